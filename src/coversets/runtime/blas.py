"""Limits on BLAS's threads. BLAS has one setting for the whole process, which calls on several threads must share."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_wanted: list[int] = []  # By the blocks under way. The least is in force.
_original: list[Any] = []
_is_left_alone: ContextVar[bool] = ContextVar("is BLAS left alone", default=False)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def limited(threads: int | None) -> Iterator[None]:
    """Let BLAS use at most this many threads. The last block to end puts back what the first one found."""
    if threads is None or _is_left_alone.get():
        yield
        return
    with _lock:
        _wanted.append(threads)
        before = _libraries().limit(limits=min(_wanted))
        _original[:] = _original or [before]
    try:
        yield
    finally:
        with _lock:
            _wanted.remove(threads)
            if _wanted:
                _libraries().limit(limits=min(_wanted))
            else:
                _original.pop().restore_original_limits()


@contextmanager
def left_alone() -> Iterator[None]:
    """Within the block this thread sets no limit, as befits a call inside somebody else's service."""
    token = _is_left_alone.set(True)
    try:
        yield
    finally:
        _is_left_alone.reset(token)
