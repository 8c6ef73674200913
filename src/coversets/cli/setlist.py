from pathlib import Path
from typing import Annotated

import typer

import coversets
from coversets.cli import options
from coversets.cli.terminal import figure, say, say_json, say_table, span


def setlist(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A concert, a mix or an album, of up to six hours.")],
    library: options.Folder,
    cue: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a new cue sheet.")] = None,
    jobs: options.Jobs = None,
    as_json: options.Json = False,
) -> None:
    """List the songs of a long recording, with their times."""
    songs = coversets.setlist(file, library, cue=cue, jobs=jobs)
    if as_json:
        say_json(songs.to_dicts())
    elif songs.is_empty():
        say(f"{file} has no music.")
    else:
        rows = [
            [span(start, end), figure(probability, 2), relation or "", str(number or ""), match or "Unknown music"]
            for start, end, match, number, relation, probability in songs.iter_rows()
        ]
        say_table([["Time", "Probability", "Relation", "Set", "Match"], *rows])
