"""What the commands show: results on standard output, progress and warnings on standard error."""

import io
import json
import logging
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from coversets import progress

_SECONDS_BETWEEN_LINES = 15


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


class _Warnings(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warn(("Warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())


@contextmanager
def reporting() -> Iterator[None]:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    handler = _Warnings()
    progress.log.addHandler(handler)
    progress.log.setLevel(logging.INFO)
    try:
        with progress.listening(_bar if sys.stderr.isatty() else _lines):
            yield
    finally:
        progress.log.removeHandler(handler)


@contextmanager
def _bar(description: str, total: float | None) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, redirect_stdout=False, speed_estimate_period=120
    ) as bar:
        task = bar.add_task(description, total=total)
        yield lambda amount: bar.advance(task, amount)


@contextmanager
def _lines(description: str, total: float | None) -> Iterator[progress.Advance]:
    """In a log file, a line now and then."""
    began = shown = time.monotonic()
    done = 0.0

    def advance(amount: float) -> None:
        nonlocal shown, done
        done += amount
        if total and 0 < done < total and (now := time.monotonic()) - shown > _SECONDS_BETWEEN_LINES:
            shown = now
            warn(f"{description}: {done / total:.0%}, {progress.duration((now - began) * (total / done - 1))} left")

    yield advance
