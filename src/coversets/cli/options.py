"""Options that several commands share."""

import os
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from coversets.core.defaults import WORDS_MODEL
from coversets.core.errors import OptionError


def _limit_polars(jobs: int | None) -> int | None:
    """Polars sizes its pool of threads once, as it loads."""
    if jobs is not None and "polars" not in sys.modules:
        os.environ["POLARS_MAX_THREADS"] = str(jobs)
    return jobs


Kind = Annotated[
    str | None,
    typer.Option(
        "--kind",
        metavar="KIND",
        help="audio, chroma, embeddings, distance, similarity or neighbours, where the input leaves it open.",
    ),
]
Ids = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Names for the rows: a list, or a table with an id column and any others."),
]
Columns = Annotated[
    str | None,
    typer.Option(
        metavar="ROLE=NAME,...",
        help="A table's columns for query, match, distance, similarity, score, id or embedding.",
    ),
]
Labels = Annotated[Path, typer.Option(metavar="FILE", help="Each song's work: a table of id,work.")]
Folder = Annotated[Path, typer.Option("--in", metavar="DIR", help="A result folder of find.")]
Partial = Annotated[bool, typer.Option("--partial", help="Count songs with no label as lone.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", callback=_limit_polars, help="Cores to use.  [default: all]")
]
Scorer = Annotated[str, typer.Option(metavar="NAME", help="For audio and chroma: auto, qmax, dmax or ellis.")]
FrameRate = Annotated[float | None, typer.Option(metavar="N", help="Frames a second of chroma input.")]
Metric = Annotated[
    str,
    typer.Option(metavar="NAME", help="For embeddings: auto (centred, partly whitened cosine), cosine or euclidean."),
]
Words = Annotated[bool, typer.Option("--words", help="Use the sung words too: lyrics, or else what Whisper hears.")]
WordsModel = Annotated[
    str | None,
    typer.Option(metavar="NAME_OR_FOLDER", help=f"The Whisper model for --words.  [default: {WORDS_MODEL}]"),
]
Parameters = Annotated[
    list[str] | None, typer.Option("--param", metavar="KEY=VALUE", help="A parameter of the method. May be repeated.")
]


def method_parameters(method: str, assignments: list[str] | None) -> dict[str, Any]:
    from coversets.api.methods import checked_parameters

    parameters = {}
    for assignment in assignments or []:
        key, equals, value = assignment.partition("=")
        if not equals:
            raise OptionError(f"--param takes KEY=VALUE, not {assignment!r}")
        parameters[key.strip().replace("-", "_")] = value.strip()
    return checked_parameters(method, parameters)
