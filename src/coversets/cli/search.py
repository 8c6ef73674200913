from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import coversets
from coversets.cli import options
from coversets.cli.terminal import figure, say, say_json, say_table, span
from coversets.core.defaults import SEARCH_TOP

if TYPE_CHECKING:
    import polars as pl

_RELATIONS = {"copy": "a copy", "excerpt": "an excerpt", "version": "a version"}


def search(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Audio, chroma or embeddings: files or folders.")
    ],
    library: options.Folder,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Matches per query.")] = SEARCH_TOP,
    ids: options.Ids = None,
    words: options.Words = False,
    words_model: options.WordsModel = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
    csv: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the matches to a new CSV file.")] = None,
) -> None:
    """Say which songs in a library these are copies, excerpts or versions of, and where."""
    from coversets.outputs.files import refuse_existing

    if csv is not None:
        refuse_existing(csv)
    found = coversets.search(files, library, top=top, ids=ids, words=words, words_model=words_model, jobs=jobs)
    if csv is not None:
        _write_matches(csv, found)
    if as_json:
        say_json(found.to_dicts())
        return
    for (query,), matches in found.group_by("query", maintain_order=True):
        say(_verdict(query, matches.row(0, named=True)))
        if csv is None:
            rows = [
                [str(match["rank"]), figure(match["probability"], 2), str(match["set"] or ""), *_what_and_where(match)]
                for match in matches.iter_rows(named=True)
            ]
            say_table(
                [["Rank", "Probability", "Set", "Match", "Relation", "In the query", "In the match"], *rows], "  "
            )
            say()


def _verdict(query: object, best: dict[str, Any]) -> str:
    if not best["same_song"]:
        return f"{query} is not a version of any song in the library."
    in_set = "" if best["set"] is None else f", in set {best['set']}"
    return f"{query} is {_RELATIONS[best['relation']]} of {best['match']}{in_set}."


def _what_and_where(match: dict[str, Any]) -> list[str]:
    sides = ([[passage[f"{side}_{end}"] for passage in match["passages"]] for end in ("start", "end")] for side in "ab")
    places = [span(min(starts), max(ends)) if starts else "" for starts, ends in sides]
    return [str(match["match"]), match["relation"] or "", *places]


def _write_matches(path: Path, found: pl.DataFrame) -> None:
    """With the times from the first passage to the last, and then all passages as JSON."""
    import polars as pl

    from coversets.outputs.files import write_table

    def times(name: str) -> pl.Expr:
        return pl.col("passages").list.eval(pl.element().struct.field(name))

    table = found.select(
        pl.exclude("passages"), query_start=times("a_start").list.min(), query_end=times("a_end").list.max(),
        match_start=times("b_start").list.min(), match_end=times("b_end").list.max(), passages="passages",
    )  # fmt: skip
    write_table(path, table)
