"""The result folder."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from coversets.core import layout
from coversets.core.errors import InputError
from coversets.core.formula_guard import guarded
from coversets.core.ranking import Ranked
from coversets.outputs.files import guarded_frame, refuse_replacing, write_csv, write_parquet


def check_writable(folder: Path, inputs: Sequence[Path] = ()) -> None:
    """Refuse a folder in which a result would replace a file that no earlier run wrote, or that this one reads."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder}: is a file, and the result needs a folder")
    existing = [path for name in layout.RESULT_FILES if (path := folder / name).exists()]
    for path in existing:
        refuse_replacing(path, inputs)
    if foreign := [path for path in existing if path.name not in _our_files(folder)]:
        raise InputError(f"{foreign[0]}: was not written by coversets, and would be replaced: choose another folder")


def _our_files(folder: Path) -> tuple[str, ...]:
    run = folder / layout.RUN
    facts = run.read_bytes() if run.is_file() else b""
    if b'"coversets"' not in facts:
        return ()
    return layout.RESULT_FILES if b'"format":' in facts else layout.FORMAT_1_FILES


def ranking_frame(block: Ranked, ids: pl.Series) -> pl.DataFrame:
    distance = np.where(block.distance < np.inf, block.distance, np.nan)
    probability = np.full(len(distance), np.nan, np.float32) if block.probability is None else block.probability
    return pl.DataFrame([
        ids.gather(block.query).alias("query"),
        pl.Series("rank", block.rank),
        ids.gather(block.match).alias("match"),
        pl.Series("probability", probability, nan_to_null=True),
        pl.Series("distance", distance, nan_to_null=True),
    ])  # fmt: skip


def write_sets(folder: Path, songs: pl.DataFrame) -> None:
    rounded = pl.col("confidence", "original_probability").round(4)
    write_csv(folder / layout.SETS, [guarded_frame(songs.with_columns(rounded, pl.col("is_original").cast(pl.Int8)))])


def write_result(
    folder: Path,
    songs: pl.DataFrame,
    changes: pl.DataFrame,
    ranking: Iterable[Ranked],
    input_ranking: Iterable[Ranked],
    skipped: Sequence[tuple[str, str]],
    run: dict[str, object],
) -> None:
    ids = guarded(songs["id"])
    write_sets(folder, songs)
    write_csv(folder / layout.RANKING, (ranking_frame(block, ids) for block in ranking))
    skipped_frame = pl.DataFrame(list(skipped), {"path": pl.String, "reason": pl.String}, orient="row")
    write_csv(folder / layout.SKIPPED, [guarded_frame(skipped_frame)])
    blocks = [pl.DataFrame({"query": block.query, "match": block.match}) for block in input_ranking]
    lists = pl.concat(blocks) if blocks else pl.DataFrame(schema={"query": pl.Int32, "match": pl.Int32})
    write_csv(folder / layout.CHANGES, [guarded_frame(changes)])
    write_parquet(folder / layout.INPUT_RANKING, lists, compression="lz4", statistics=False)
    write_parquet(folder / layout.INPUT_SONGS, songs.drop(layout.VERDICT_COLUMNS, strict=False), compression="lz4")
    (folder / layout.RUN).write_text(json.dumps(run | {"format": layout.FORMAT}, indent=2) + "\n", encoding="utf-8")
