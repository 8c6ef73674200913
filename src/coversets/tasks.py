"""Running blocks of work on several cores. A task is a pure function: `task(item, *shared)`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any, TypeVar

import loky
from threadpoolctl import ThreadpoolController

from coversets.errors import OptionError
from coversets.progress import step

Output = TypeVar("Output")

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _cores() -> int:
    return int(loky.cpu_count())  # It knows about containers' quotas.


def jobs() -> int:
    return _jobs.get() or _cores()


@contextmanager
def using(job_count: int | None) -> Iterator[None]:
    """Use this many cores within the block. None is all of them."""
    if job_count is not None and job_count < 1:
        raise OptionError(f"jobs must be 1 or more, not {job_count}")
    token = _jobs.set(job_count or _jobs.get())
    try:
        with _blas().limit(limits=job_count):
            yield
    finally:
        _jobs.reset(token)


def blocks(size: int, length: int) -> list[range]:
    """Consecutive ranges of at most `length` that cover `range(size)`."""
    length = max(1, length)
    return [range(start, min(size, start + length)) for start in range(0, size, length)]


def in_threads(task: Callable[..., Output], items: Sequence[Any], *shared: Any, label: str = "") -> Iterator[Output]:
    """Each item's output, in order. For tasks that release the GIL."""
    if jobs() == 1 or len(items) < 2:
        yield from _tracked((task(item, *shared) for item in items), label, len(items))
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(jobs()) as pool:
        yield from _tracked(_in_order(pool, task, items, shared), label, len(items))


def fill(task: Callable[..., None], items: Sequence[Any], *shared: Any) -> None:
    """Run tasks that each write their own part of the shared arrays."""
    deque(in_threads(task, items, *shared), maxlen=0)


def in_processes(task: Callable[..., Output], items: Sequence[Any], *shared: Any, label: str = "") -> Iterator[Output]:
    """Each item's output, in order. For tasks that hold the GIL. The caller needs no main guard."""
    workers = min(jobs(), len(items))
    if workers < 2:
        yield from in_threads(task, items, *shared, label=label)
        return
    pool = loky.ProcessPoolExecutor(workers, env=_ONE_THREAD)
    try:
        yield from _tracked(_in_order(pool, task, items, shared), label, len(items))
    finally:
        pool.shutdown(kill_workers=True)


def _in_order(
    pool: Executor, task: Callable[..., Output], items: Sequence[Any], shared: tuple[Any, ...]
) -> Iterator[Output]:
    """Only a few tasks run ahead, so outputs do not pile up and an interrupt is quick."""
    ahead: deque[Future[Output]] = deque()
    for item in items:
        ahead.append(pool.submit(task, item, *shared))
        if len(ahead) > 3 * jobs():
            yield ahead.popleft().result()
    while ahead:
        yield ahead.popleft().result()


def _tracked(outputs: Iterable[Output], label: str, total: int) -> Iterator[Output]:
    if not label:
        yield from outputs
        return
    with step(label, total) as advance:
        for output in outputs:
            advance(1)
            yield output
