"""The `coversets` command. Commands import their work when they run, so that `--help` is quick."""

import atexit
import gc
import os
import sys
from typing import Annotated

import typer

import coversets
from coversets.cli import compare, demo, evaluate, explain, export, find, mirex, reproduce, search, serve, setlist, tune
from coversets.cli.reporting import reporting
from coversets.cli.terminal import warn
from coversets.core.errors import CoversetsError, OptionError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    find.find,
    compare.compare,
    search.search,
    setlist.setlist,
    serve.serve,
    explain.explain,
    evaluate.evaluate,
    tune.tune,
    export.export,
    reproduce.reproduce,
    mirex.mirex,
    demo.demo,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(coversets.__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find the recordings that are one song."""


def main() -> None:
    # Searching the libraries' objects for garbage, as they load and again at the end, is a third of a short run.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        with reporting():
            app(prog_name="coversets")
    except CoversetsError as error:
        warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, OptionError) else 1)
    except MemoryError:
        warn("Error: out of memory.")
        sys.exit(1)
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
