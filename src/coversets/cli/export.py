from pathlib import Path
from typing import Annotated

import typer

import coversets


def export(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder.")],
    format: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="table, mirex, mirex-sparse, trec, json, parquet, parquet-sets, graphml, m3u8 or decisions.",
        ),
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="PATH", help="The file to write, or for m3u8 the folder.")
    ],
) -> None:
    """Write a result in another tool's format."""
    coversets.export(folder, output, format=format)
