import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from coversets.cli.terminal import say, warn


def serve(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A result folder of find.")],
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="The port, or 0 for any free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Listen to a result, correct it and search it, in your browser."""
    import webbrowser

    from coversets.server.app import serve

    def announce(address: str) -> None:
        say(address)
        sys.stdout.flush()
        warn("Decisions are stored as you make them. Press Ctrl-C to stop.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(folder, port, announce)
