from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import coversets
from coversets.cli import options
from coversets.cli.terminal import say, say_json, say_table, span


def compare(
    a: Annotated[Path, typer.Argument(metavar="A", help="An audio or chroma file.")],
    b: Annotated[Path, typer.Argument(metavar="B", help="Another.")],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write a page for looking and listening.")
    ] = None,
    frame_rate: options.FrameRate = None,
    first_note: Annotated[str, typer.Option(metavar="NOTE", help="The note of chroma's first bin: C or A.")] = "C",
    words: options.Words = False,
    words_model: options.WordsModel = None,
    as_json: options.Json = False,
) -> None:
    """Say whether two recordings are one song."""
    comparison = coversets.compare(
        a, b, frame_rate=frame_rate, first_note=first_note, report=report, words=words, words_model=words_model
    )
    if as_json:
        say_json(asdict(comparison))
        return
    if not comparison.same_song:
        say(f"No: these are different songs (probability that they are one: {comparison.probability:.2f}).")
        return
    kind = "copies of one recording" if comparison.duplicate else "versions of one song"
    part = "A" if comparison.relation == "excerpt" else "B" if comparison.reverse_relation == "excerpt" else None
    verdict = f"{part} is an excerpt of that very recording" if part else f"these are {kind}"
    say(f"Yes: {verdict} (probability {min(comparison.probability, 0.99):.2f}).")
    if comparison.phrases:
        say("Both sing " + ", ".join(f'"{phrase}"' for phrase in comparison.phrases) + ".")
    if not comparison.passages:
        return
    steps = comparison.semitones
    key = (
        f"{abs(steps)} semitone{'s' * (abs(steps) > 1)} {'above' if steps > 0 else 'below'} A"
        if steps
        else "in the same key as A"
    )
    say(f"B is {key}, at {comparison.tempo_ratio:.2f} times its tempo.")
    rows = [
        [span(passage.a_start, passage.a_end), span(passage.b_start, passage.b_end)] for passage in comparison.passages
    ]
    say_table([["In A", "In B"], *rows], "  ")
