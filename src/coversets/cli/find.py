import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import coversets
from coversets.cli import options
from coversets.cli.evaluate import say_further_evidence
from coversets.cli.terminal import command_line, figure, say
from coversets.core.defaults import LONGEST_MINUTES, MAX_MINUTES, TOP
from coversets.core.layout import CHANGES, REPORT, SETS, SKIPPED
from coversets.runtime.progress import counted

if TYPE_CHECKING:
    from coversets.api.result import CoverSet, Result

_SETS_SHOWN, _MEMBERS_SHOWN = {"covers": 10, "copies": 3}, 6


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
    columns: options.Columns = None,
    top: Annotated[int, typer.Option(min=1, metavar="N", help="Matches per song in ranking.csv.")] = TOP,
    also: Annotated[
        list[str] | None,
        typer.Option(metavar="[KIND=]FILE", help="Another system's scores for the same songs. May be repeated."),
    ] = None,
    known: Annotated[Path | None, typer.Option(metavar="FILE", help="Pairs to obey: a table of a,b,same.")] = None,
    originals: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A list of songs that are their set's original.")
    ] = None,
    add: Annotated[
        bool, typer.Option("--add", help="Add the input to the songs that the result folder holds.")
    ] = False,
    tags: Annotated[
        bool | None,
        typer.Option("--tags/--no-tags", help="Whether titles, work ids and credits count.  [default: for audio]"),
    ] = None,
    words: options.Words = False,
    words_model: options.WordsModel = None,
    scorer: options.Scorer = "auto",
    metric: options.Metric = "auto",
    original: Annotated[
        str,
        typer.Option(
            metavar="RULE",
            help="How to pick originals: auto (by dates, tags and centrality), medoid, closeness or betweenness.",
        ),
    ] = "auto",
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="GLOB", help="Files or folders to leave out. May be repeated.")
    ] = None,
    array: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which array of an .npz or HDF5 file to use.")
    ] = None,
    frame_rate: options.FrameRate = None,
    max_minutes: Annotated[
        float, typer.Option(metavar="N", help=f"Skip longer recordings. At most {LONGEST_MINUTES:g}.")
    ] = MAX_MINUTES,
    exhaustive: Annotated[
        bool, typer.Option("--exhaustive", help="Compare all pairs of recordings, however many.")
    ] = False,
    jobs: options.Jobs = None,
    cluster: Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to do the work.")] = None,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.html.")] = False,
) -> None:
    """Find the sets of recordings that are one song."""
    minimum = [] if min_probability is None else [f"min_probability={min_probability}"]
    result = coversets.find(
        inputs, kind=kind, method=method, ids=ids, columns=columns,
        also=list(map(_with_kind, also or [])), known=known, originals=originals, add=add, scorer=scorer,
        metric=metric, original=original, tags=tags, words=words, words_model=words_model,
        exclude=exclude or (), array=array, frame_rate=frame_rate, max_minutes=max_minutes, exhaustive=exhaustive,
        output=output, top=top, report=not no_report, command=_next_command(), jobs=jobs, cluster=cluster,
        **options.method_parameters(method, [*(param or []), *minimum]),
    )  # fmt: skip
    _say_summary(result)
    say(f"Results are in {output}" + ("" if no_report else f": open {output / REPORT}"))
    say(f"To listen and to correct them: {command_line('serve', output)}")


def _with_kind(text: str) -> Path | tuple[Path, str]:
    from coversets.inputs.loaded import KINDS

    kind, _, path = text.partition("=")
    return (Path(path), kind) if kind in KINDS and path else Path(text)


def _next_command() -> str:
    """This call again, with the review's decisions as its known pairs."""
    words = sys.argv[1:]
    kept = [
        word
        for before, word in zip(["", *words], words, strict=False)
        if "--known" not in (before, word.partition("=")[0])
    ]
    return command_line(*kept[:1], "--known", "decisions.csv", *kept[1:])


def _say_summary(result: Result) -> None:
    say(f"Read {result.collection.description}.")
    if also := result.outcome.run.also:
        say(f"Combined it with {', '.join(also)}.")
    say_further_evidence(result.outcome.run.tags, result.outcome.run.words is not None)
    if (method := result.outcome.run.method) != "auto":
        used = {
            key: f"{value:.6g}" if isinstance(value, float) else value
            for key, value in result.grouping.parameters.items()
        }
        settings = ", ".join(f"{key}={value}" for key, value in used.items() if value is not None)
        say(f"Used {method} with {settings}.")
    if result.skipped:
        say(f"Skipped {counted(len(result.skipped), 'file')}: see {SKIPPED}.")
    if any(reason.startswith("too long") for _, reason in result.skipped):
        say("To list the songs of a file that is too long, use `coversets setlist`.")
    for name, held in result.songs.select("id", "holds").drop_nulls()[:3].rows() if "holds" in result.songs else ():
        say(f"{name} holds several songs, and is a version of none: {held}")
    sets, set_count = result.songs["set"], result.songs["set"].drop_nulls().n_unique()
    lone = counted(sets.null_count(), "lone song")
    say(f"Found {counted(set_count, 'set')} holding {counted(sets.count(), 'song')}, and {lone}.")
    covers, copies = (result.largest_sets(kind, count) for kind, count in _SETS_SHOWN.items())
    copy_of = dict(result.songs.select("id", "duplicate_of").drop_nulls().iter_rows())
    for cover_set in covers:
        _say_set(cover_set, copy_of)
    if copies:
        say()
        say("Sets that are only copies of one recording:")
    for cover_set in copies:
        _say_set(cover_set, copy_of)
    say()
    if hidden := set_count - len(covers) - len(copies):
        say(f"{SETS} has {counted(hidden, 'more set')}.")
    if flagged := sets.filter(result.songs["set_flag"].is_not_null()).n_unique():
        say(f"Different work ids are in {counted(flagged, 'set')}: see set_flag in {SETS}.")
    if result.since_last_run is not None:
        _say_changes(result)


def _say_changes(result: Result) -> None:
    changes, sets = result.changes, result.songs["set"]
    if changes.is_empty():
        say("Nothing has changed since the last run.")
        return
    songs = dict(changes["change"].value_counts().rows())
    joined, left = (changes[column].drop_nulls() for column in ("set", "previous_set"))
    new = len(joined.filter(~joined.is_in(left.implode())).value_counts().join(sets.value_counts(), ["set", "count"]))
    gone = left.filter(~left.is_in(sets.implode())).n_unique()
    counts = {"new": new, "changed": joined.append(left).n_unique() - new - gone, "gone": gone}
    parts = [
        f"{counted(songs[change], 'song')} {change}" for change in ("added", "removed", "moved") if change in songs
    ]
    parts += [f"{counted(count, 'set')} {what}" for what, count in counts.items() if count]
    say(f"Since the last run: {', '.join(parts)}. See {CHANGES}.")


def _say_set(cover_set: CoverSet, copy_of: dict[str | int, str | int]) -> None:
    copies = sum(member in copy_of for member in cover_set.members)
    size = counted(len(cover_set.members) - copies, "version")
    size += f" and {counted(copies, 'copy', 'copies')}" if copies else ""
    size = size if cover_set.kind == "covers" else f"{len(cover_set.members)} copies"
    confidence = "" if cover_set.confidence is None else f", confidence {cover_set.confidence:.2f}"
    tie = f", {len(cover_set.original_candidates)} tied for the original" if cover_set.original_basis == "tie" else ""
    say()
    say(f"Set {cover_set.id}: {size}{confidence}{tie}" + (f", with {cover_set.flag}" if cover_set.flag else ""))
    for member in sorted(cover_set.members, key=lambda member: member != cover_set.original)[:_MEMBERS_SHOWN]:
        note = f"  (a copy of {copy_of[member]})" if member in copy_of and cover_set.kind == "covers" else ""
        if member == cover_set.original:
            note = f"  (likely original, at {figure(cover_set.original_probability, 2)}: {cover_set.original_reason})"
        say(f"  {member}{note}")
    if len(cover_set.members) > _MEMBERS_SHOWN:
        say(f"  and {len(cover_set.members) - _MEMBERS_SHOWN:,} more")
