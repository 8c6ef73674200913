"""How often the likely original is the true one (2009, Table 4)."""

import numpy as np
from scipy.special import bdtrc


def original_hits(labels: np.ndarray, chosen: np.ndarray, truth: np.ndarray) -> list[dict[str, float]]:
    """How often the chosen song is a true original: a row per set size, over the sets that hold one.

    A tie earns its share of a hit. `p_value` is the one-sided binomial test against a random pick, with part hits
    rounded down.
    """
    sizes, originals = np.bincount(labels), np.bincount(labels, truth)
    hits = np.bincount(labels, chosen & truth) / np.maximum(1, np.bincount(labels, chosen))
    rows = []
    for size in np.unique(sizes[(sizes > 1) & (originals > 0)]):
        sets = (sizes == size) & (originals > 0)
        count, chance = int(sets.sum()), float(originals[sets].mean() / size)
        p_value = float(bdtrc(np.floor(hits[sets].sum() + 1e-9) - 1, count, chance))
        rows.append(
            {
                "size": int(size),
                "sets": count,
                "hit_rate": float(hits[sets].mean()),
                "chance": chance,
                "p_value": p_value,
            }
        )
    return rows
