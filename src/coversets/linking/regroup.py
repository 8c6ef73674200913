"""Sets from stored probabilities, under other known pairs than the link model ran with."""

import numpy as np

from coversets.core.collection import Known, Links
from coversets.core.evidence import inferred_probabilities
from coversets.core.graph import owners, starts_of
from coversets.linking.sets import confidence_of, link_sets


def constrained_links(links: Links, known: Known) -> Links:
    """The links with these pairs at 1 or 0, and any others that were held there back at what their evidence says."""
    size = len(links.starts) - 1
    known = known.with_implied_pairs(size)
    pairs = np.concatenate([known.same, known.same[:, ::-1], known.different, known.different[:, ::-1]])
    values = np.repeat(np.array([1, 0], np.float32), [2 * len(known.same), 2 * len(known.different)])
    queries = owners(links.starts)
    is_kept = np.ones(len(queries), bool)
    slots = np.flatnonzero(np.isin(queries, pairs))
    is_kept[slots] = ~np.isin(queries[slots].astype(np.int64) * size + links.matches[slots], pairs @ [size, 1])
    queries, places = queries[is_kept], np.argsort(pairs[:, 0], kind="stable")
    at = queries.searchsorted(pairs[places, 0])
    return Links(
        starts_of(np.bincount(queries, minlength=size) + np.bincount(pairs[:, 0], minlength=size)),
        np.insert(links.matches[is_kept], at, pairs[places, 1]),
        np.insert(inferred_probabilities(links.probabilities, links.evidence.values())[is_kept], at, values[places]),
    )


def regrouped(
    links: Links, saturation: np.ndarray, known: Known, threshold: float, leniency: float
) -> tuple[np.ndarray, np.ndarray]:
    """A label and a confidence for each of some songs. In their links, -1 is any song outside, which none may join."""
    outside = len(saturation)  # One more song stands for those.
    matches = np.where(links.matches < 0, outside, links.matches).astype(np.int32)
    links = constrained_links(
        Links(np.r_[links.starts, links.starts[-1]], matches, links.probabilities, links.evidence), known
    )
    inside = Links(links.starts, links.matches, links.probabilities * (links.matches != outside))
    labels = link_sets(inside, np.r_[saturation, 0], known, threshold, leniency)
    return labels[:-1], confidence_of(links, labels)[:-1]
