"""Progress and warnings, on standard error."""

import io
import logging
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from coversets.cli.terminal import warn
from coversets.runtime import progress

if TYPE_CHECKING:
    from rich.progress import Progress

_SECONDS_BETWEEN_LINES = 15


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
    lines, ended = _Lines(), threading.Event()
    threading.Thread(target=lines.tell_until, args=[ended], daemon=True).start()
    try:
        with progress.listening(_Bars() if sys.stderr.isatty() else lines):
            yield
    finally:
        ended.set()
        progress.log.removeHandler(handler)


class _Bars:
    """On a terminal, a bar for each step under way."""

    def __init__(self) -> None:
        self._progress: Progress | None = None

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        from rich.console import Console
        from rich.progress import Progress

        with ExitStack() as stack:
            if self._progress is None:
                bars = Progress(
                    console=Console(stderr=True), transient=True, redirect_stdout=False, speed_estimate_period=120
                )
                self._progress = stack.enter_context(bars)
                stack.callback(setattr, self, "_progress", None)
            bars, task = self._progress, self._progress.add_task(description, total=total)
            stack.callback(bars.remove_task, task)
            yield lambda amount: bars.advance(task, amount)


class _Lines:
    """In a log file, a line now and then about the innermost step."""

    def __init__(self) -> None:
        self._steps: list[_Step] = []

    @contextmanager
    def __call__(self, description: str, total: float | None) -> Iterator[progress.Advance]:
        self._steps.append(step := _Step(description, total, time.monotonic()))
        try:
            yield step.advance
        finally:
            self._steps.remove(step)

    def tell_until(self, ended: threading.Event) -> None:
        while not ended.wait(_SECONDS_BETWEEN_LINES):
            for step in self._steps[-1:]:
                warn(step.line())


@dataclass(eq=False)
class _Step:
    description: str
    total: float | None
    began: float
    done: float = 0

    def advance(self, amount: float) -> None:
        self.done += amount

    def line(self) -> str:
        if not self.total or not 0 < self.done < self.total:
            return f"{self.description}: under way"
        left = (time.monotonic() - self.began) * (self.total / self.done - 1)
        return f"{self.description}: {self.done / self.total:.0%}, {progress.duration(left)} left"
