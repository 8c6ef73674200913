"""Files that have been encoded again, as by a new rip or a remux. Their digests change, and the songs stay."""

import numpy as np
import polars as pl

from coversets.library.feature_cache import FeatureCache
from coversets.library.files import digests_with_any
from coversets.library.registry import Registry
from coversets.library.store import Store
from coversets.matching.copies import are_copies
from coversets.matching.scorers import Scorer


def follow_reencodings(
    store: Store, registry: Registry, ids: pl.Series, digests: pl.Series, feature: str, scorer: Scorer
) -> None:
    """Pass the key of a song that has left to a new one with its name, but for the extension, if that is its copy."""
    stem = pl.col("id").cast(pl.String).str.replace(r"\.\w{2,4}$", "")
    here, known = pl.DataFrame({"id": ids, "digest": digests}), registry.songs.with_row_index("key")
    new = here.join(known, "digest", "anti").select(stem, new="digest")
    gone = known.join(here, "digest", "anti").select("key", "digest", stem)
    if (pairs := gone.join(new, "id")).is_empty():
        return
    pairs = pairs.filter(pl.col("digest").is_in(pl.Series(list(digests_with_any(store, feature))).implode()))
    cache = FeatureCache(store, feature, [*pairs["digest"], *pairs["new"]], scorer)
    is_copy = np.array(
        [are_copies(cache.frames(row), cache.frames(len(pairs) + row)) for row in range(len(pairs))], bool
    )
    heirs = pairs.filter(is_copy).unique("new", keep="last").unique("key")
    registry.set_digests(heirs["key"].to_numpy(), heirs["new"])
