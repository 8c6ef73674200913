"""Progress and warnings. The library prints neither: the command line listens and shows them."""

import logging
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[float], None]
Listener = Callable[[str, float | None], AbstractContextManager[Advance]]

log = logging.getLogger("coversets")
log.addHandler(logging.NullHandler())

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


def step(description: str, total: float | None = None) -> AbstractContextManager[Advance]:
    """A stretch of work. Call what it yields with each amount done."""
    listener = _listener.get()
    return listener(description, total) if listener else nullcontext(lambda amount: None)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def counted(number: int, noun: str, plural: str = "") -> str:
    """`1 song`, `2,135 songs`."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def duration(seconds: float) -> str:
    """`about 3 minutes`."""
    unit, length = ("hour", 3600) if seconds > 6000 else ("minute", 60) if seconds > 90 else ("second", 1)
    return "about " + counted(max(1, round(seconds / length)), unit)
