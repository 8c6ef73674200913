"""Printing lines and tables, in which users' text can do no harm."""

import json
import os
import shlex
import subprocess
import sys
from collections.abc import Sequence


def printable(text: str) -> str:
    """Text for a terminal, in which control characters are spelled out and so do nothing."""
    return "".join(
        character if character.isprintable() or character in "\u00a0\u3000" else ascii(character)[1:-1]
        for character in text
    )


def say(line: str = "") -> None:
    print(printable(line))


def warn(line: str) -> None:
    print(printable(line), file=sys.stderr)


def say_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def say_table(rows: Sequence[Sequence[str]], indent: str = "") -> None:
    from rich.cells import cell_len

    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        print((indent + "  ".join(padded)).rstrip())


def figure(value: float | None, digits: int = 3) -> str:
    return "-" if value is None else f"{value:.{digits}f}"


def span(start: float, end: float) -> str:
    """Such as `3:05 to 1:02:10`."""
    clocks = (f"{time // 3600}:{time // 60 % 60:02}:{time % 60:02}" for time in (int(start), int(end)))
    return " to ".join(clock.removeprefix("0:").removeprefix("0") for clock in clocks)


def command_line(*arguments: object) -> str:
    """A call of coversets, quoted for this system's shell."""
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return printable(join(["coversets", *map(str, arguments)]))
