"""`mirex`: running as an entry in the MIREX evaluation."""

from pathlib import Path

import numpy as np
import polars as pl

from coversets.api.find import find
from coversets.core.paths import absolute, common_root, id_of
from coversets.inputs.recordings.playlists import listed_files, read_list
from coversets.outputs.exports import write_mirex_matrix
from coversets.outputs.files import refuse_replacing, staged
from coversets.runtime.progress import log


def run_mirex(collection: Path, queries: Path, workdir: Path, output: Path, *, jobs: int | None = None) -> None:
    """Every listed file gets its column and every query its row, even one that cannot be read."""
    asked = listed_files(queries, read_list(queries))
    entries = listed_files(collection, read_list(collection))
    known = set(entries.values())
    entries |= {entry: file for entry, file in asked.items() if file not in known}
    files = [file for file in entries.values() if file]
    refuse_replacing(output, [collection, queries, *files])
    result = find([collection, queries], kind="audio", tags=False, output=workdir, report=False, jobs=jobs)
    for name, reason in result.skipped:
        log.warning(f"{name} is far from everything: {reason}.")
    root, place_of = (
        common_root([absolute(file) for file in files]),
        {file: place for place, file in enumerate(entries.values())},
    )
    places = {id_of(file, root): place_of[file] for file in files}
    ranking = result.ranking(len(files)).with_columns(
        pl.col("query", "match").replace_strict(places, return_dtype=pl.Int64)
    )
    with staged(output.parent) as stage:
        rows = np.array([place_of[file] for file in asked.values()])
        write_mirex_matrix(stage / output.name, list(entries), rows, ranking.sort("query", "rank"))
