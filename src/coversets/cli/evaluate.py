from pathlib import Path
from typing import Annotated, Any

import typer

import coversets
from coversets.cli import options
from coversets.cli.terminal import figure, say, say_json, say_table
from coversets.runtime.progress import counted


def evaluate(
    run: Annotated[Path, typer.Argument(help="A result folder, a file of scores, or a table of id,cluster.")],
    labels: options.Labels,
    kind: options.Kind = None,
    ids: options.Ids = None,
    columns: options.Columns = None,
    partial: options.Partial = False,
    split: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Use only the queries with this value in the labels' split column."),
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Add the scores and the wrong sets to the result's report.html.")
    ] = False,
    against: Annotated[
        Path | None, typer.Option(metavar="RUN", help="Another run of the same songs, for a paired test of MAP.")
    ] = None,
    queries: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write each query's values to a new CSV file.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Score a run against known works."""
    measures = coversets.evaluate(
        run, labels, kind=kind, ids=ids, columns=columns, partial=partial, split=split, report=report,
        against=against, queries=queries,
    )  # fmt: skip
    (say_json if as_json else say_measures)(measures)


def say_further_evidence(tags: bool, words: bool) -> None:
    if tags:
        say("Titles and tags were used, so this is not a result by sound or scores alone: see --no-tags.")
    if words:
        say("The words were used too, from lyrics where songs had them.")


def say_measures(measures: dict[str, Any]) -> None:
    say_further_evidence(measures["used_tags"], measures["used_words"])
    if measures["depth"] or measures["f"] is None:
        _say_ranking(measures)
    if measures["f"] is not None:
        _say_sets(measures)


def _say_ranking(measures: dict[str, Any]) -> None:
    say(
        f"Ranking of {counted(measures['queries'], 'query', 'queries')} to depth {measures['depth']:,}, "
        f"leaving out {measures['queries_without_cover']:,} with no cover"
    )
    has_sets, unlisted = measures["f"] is not None, measures["queries_with_no_cover_listed"]
    rows = [
        ["MAP", figure(measures["map"]), f"the input's own: {figure(measures['input_map'])}" if has_sets else ""],
        ["Its 95 % interval", " to ".join(map(figure, measures["map_interval"] or [None])), "by resampling works"],
        *(
            [["Gain over the other run", figure(measures["map_difference"]), f"p = {figure(measures['p_value'], 4)}"]]
            if "p_value" in measures
            else []
        ),
        *([f"MAP of {name} alone", figure(value), ""] for name, value in (measures["also_map"] or {}).items()),
        ["MRR", figure(measures["mrr"]), ""],
        [
            "Mean rank of the first cover",
            figure(measures["mean_first_rank"], 1),
            f"estimated for {unlisted:,} with none listed" if unlisted else "",
        ],
        ["Covers in the top 10", figure(measures["top10"], 2), ""],
    ]
    say_table(rows, "  ")


def _say_sets(measures: dict[str, Any]) -> None:
    say(f"Sets of {counted(measures['songs'], 'song')}")
    names = {
        "f": "F (B-cubed)",
        "f_literal": "F (a song not counting itself)",
        "pair_precision": "Pairwise precision",
        "pair_recall": "Pairwise recall",
    }
    say_table([[name, figure(measures[key])] for key, name in names.items()], "  ")
    if measures["originals"]:
        say("Likely originals, in the sets that hold a labelled one")
        rows = [
            [str(row["size"]), str(row["sets"]), *(figure(row[key]) for key in ("hit_rate", "chance", "p_value"))]
            for row in measures["originals"]
        ]
        say_table([["Set size", "Sets", "Hit rate", "By chance", "p"], *rows], "  ")
