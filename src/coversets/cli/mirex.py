from pathlib import Path
from typing import Annotated

import typer

from coversets.cli import options


def mirex(
    collection: Annotated[Path, typer.Argument(help="A list of all audio files, one path per line.")],
    queries: Annotated[Path, typer.Argument(help="A list of those that are queries.")],
    workdir: Annotated[Path, typer.Argument(help="A folder for features and scores, which later calls reuse.")],
    out: Annotated[Path, typer.Argument(help="The distance matrix to write.")],
    jobs: options.Jobs = None,
) -> None:
    """Run as a MIREX audio cover song identification entry."""
    from coversets.cli.mirex_entry import run_mirex

    run_mirex(collection, queries, workdir, out, jobs=jobs)
