from pathlib import Path
from typing import Annotated

import typer

import coversets
from coversets.cli.evaluate import say_measures
from coversets.cli.terminal import command_line, figure, say, say_table


def demo(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="Where the music and the result go.")
    ] = Path("coversets-demo"),
) -> None:
    """Make up a small collection, and find its sets."""
    from coversets.cli.demo_music import write_demo_music
    from coversets.outputs.folder import check_writable

    check_writable(output)
    truth = write_demo_music(output)
    command = command_line("find", "--known", "decisions.csv", output / "music", "-o", output, "--no-tags")
    files = [output / "music" / name for name in truth["id"]]
    result = coversets.find(files, output=output, tags=False, command=command)
    songs = result.songs.join(truth, "id").sort("set", "id", nulls_last=True)
    rows = [
        [name, f"set {number}" if number else "alone", figure(confidence, 2), work]
        for name, number, confidence, work in songs.select("id", "set", "confidence", "work").iter_rows()
    ]
    say_table([["File", "Found", "Confidence", "True song"], *rows])
    say()
    say_measures(coversets.evaluate(result, truth))
    say()
    say(f"To see and hear the sets, open {output / 'report.html'}, or run: {command_line('serve', output)}")
