from pathlib import Path
from typing import Annotated

import typer

import coversets
from coversets.cli import options
from coversets.cli.terminal import figure, say, say_json, say_table
from coversets.core.defaults import SEARCH_TOP


def search(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Audio, chroma or embeddings: files or folders.")
    ],
    library: options.Folder,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Matches per query.")] = SEARCH_TOP,
    ids: options.Ids = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """Say which songs in a library these are versions of."""
    found = coversets.search(files, library, top=top, ids=ids, jobs=jobs)
    if as_json:
        say_json(found.to_dicts())
        return
    for (query,), matches in found.group_by("query", maintain_order=True):
        best = matches.row(0, named=True)
        in_set = "" if best["set"] is None else f", in set {best['set']}"
        say(
            f"{query} is a version of {best['match']}{in_set}."
            if best["same_song"]
            else f"{query} is not a version of any song in the library. The nearest:"
        )
        rows = [
            [str(rank), figure(probability, 2), str(number or ""), str(match)]
            for rank, probability, number, match in matches.select("rank", "probability", "set", "match").iter_rows()
        ]
        say_table([["Rank", "Probability", "Set", "Match"], *rows], "  ")
        say()
