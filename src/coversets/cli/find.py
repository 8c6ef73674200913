from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import coversets
from coversets.cli import options
from coversets.cli.terminal import say
from coversets.progress import counted

if TYPE_CHECKING:
    from coversets.pipeline.result import CoverSet, Result

_SETS_SHOWN, _MEMBERS_SHOWN = 10, 6


def find(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT...", help="Folders or files of music, or a file of scores.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="DIR", help="The result folder.")],
    method: Annotated[
        str, typer.Option(metavar="NAME", help="How to form the sets. A wrong name lists them all.")
    ] = "auto",
    param: options.Parameters = None,
    min_probability: Annotated[
        float | None,
        typer.Option(metavar="P", help="Join songs only at this probability or more, for fewer false sets."),
    ] = None,
    kind: options.Kind = None,
    ids: options.Ids = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Matches per song in ranking.csv.")] = 20,
    known: Annotated[Path | None, typer.Option(metavar="FILE", help="Pairs to obey: a table of a,b,same.")] = None,
    scorer: options.Scorer = "auto",
    metric: options.Metric = "auto",
    original: Annotated[
        str,
        typer.Option(
            metavar="RULE",
            help="How to pick originals: auto (dates, or else the medoid), medoid, closeness or betweenness.",
        ),
    ] = "auto",
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Files or folders to leave out. May be repeated.")
    ] = None,
    max_minutes: Annotated[float, typer.Option(metavar="N", help="Skip longer recordings.")] = 75,
    jobs: options.Jobs = None,
) -> None:
    """Find the sets of recordings that are one song."""
    from coversets import tasks
    from coversets.outputs.folder import check_writable

    minimum = [] if min_probability is None else [f"min_probability={min_probability}"]
    parameters = options.method_parameters(method, [*(param or []), *minimum])
    check_writable(output, [*inputs, *filter(None, [ids, known])])
    with tasks.using(jobs):
        result = coversets.find(
            inputs, kind=kind, method=method, ids=ids, known=known, metric=metric, exclude=exclude or (),
            scorer=scorer, original=original, max_minutes=max_minutes, **parameters,
        )  # fmt: skip
        result.save(output, top=top)
    say_summary(result, output)


def say_summary(result: "Result", folder: Path) -> None:
    sets = result.songs["set"]
    set_count = int((result.set_ids > 0).sum())
    say(f"Read {result.collection.description}.")
    if result.method != "auto":
        used = (
            f"{key}={value:.6g}" if isinstance(value, float) else f"{key}={value}"
            for key, value in result.grouping.parameters.items()
            if value is not None
        )
        say(f"Used {result.method} with {', '.join(used)}.")
    if result.skipped:
        say(f"Skipped {counted(len(result.skipped), 'file')}: see skipped.csv.")
    lone = counted(sets.null_count(), "lone song")
    say(f"Found {counted(set_count, 'set')} holding {counted(sets.count(), 'song')}, and {lone}.")
    for cover_set in result.largest_sets(_SETS_SHOWN):
        _say_set(cover_set)
    say()
    if set_count > _SETS_SHOWN:
        say(f"sets.csv has {counted(set_count - _SETS_SHOWN, 'more set')}.")
    say(f"Results are in {folder}")


def _say_set(cover_set: "CoverSet") -> None:
    confidence = "" if cover_set.confidence is None else f", confidence {cover_set.confidence:.2f}"
    tie = f", {len(cover_set.original_candidates)} tied for the original" if cover_set.original is None else ""
    say()
    say(f"Set {cover_set.id}: {counted(len(cover_set.members), 'version')}{confidence}{tie}")
    for member in sorted(cover_set.members, key=lambda member: member != cover_set.original)[:_MEMBERS_SHOWN]:
        say(
            f"  {member}"
            + (f"  (likely original, by {cover_set.original_basis})" if member == cover_set.original else "")
        )
    if len(cover_set.members) > _MEMBERS_SHOWN:
        say(f"  and {len(cover_set.members) - _MEMBERS_SHOWN:,} more")
