"""Running blocks of work on several cores, or on a cluster. A task is a pure function: `task(item, *shared)`."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

import loky

from coversets.core.errors import OptionError
from coversets.runtime import blas
from coversets.runtime.cluster import Cluster, connected
from coversets.runtime.pools import TASKS_AHEAD, in_guarded_processes, in_order
from coversets.runtime.progress import step

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)
_is_guarding: ContextVar[bool] = ContextVar("is guarding", default=False)
_cluster: ContextVar[Cluster | None] = ContextVar("cluster", default=None)


@cache
def _cores() -> int:
    return int(loky.cpu_count())  # It knows about containers' quotas.


def jobs() -> int:
    return _jobs.get() or _cores()


@contextmanager
def using(job_count: int | None, cluster: Any = None) -> Iterator[None]:
    """Use this many cores within the block (None is all), and a Dask cluster if an address or client is given."""
    if job_count is not None and job_count < 1:
        raise OptionError(f"jobs must be 1 or more, not {job_count}")
    with ExitStack() as stack:
        stack.callback(_jobs.reset, _jobs.set(job_count or _jobs.get()))
        stack.enter_context(blas.limited(job_count))
        if cluster is not None:
            stack.callback(_cluster.reset, _cluster.set(stack.enter_context(connected(cluster))))
        yield


@contextmanager
def guarding() -> Iterator[None]:
    """Within the block even a single file is decoded in a process of its own, as befits a stranger's."""
    token = _is_guarding.set(True)
    try:
        yield
    finally:
        _is_guarding.reset(token)


def is_guarding() -> bool:
    return _is_guarding.get()


def on_cluster() -> bool:
    return _cluster.get() is not None


def unchanging(value: object) -> AbstractContextManager[None]:
    """Within the block this value stays as it is, so a cluster gets it once for all the steps that share it."""
    cluster = _cluster.get()
    return cluster.holding(value) if cluster else nullcontext()


def blocks(size: int, length: int) -> list[range]:
    """Consecutive ranges of at most `length` that cover `range(size)`."""
    length = max(1, length)
    return [range(start, min(size, start + length)) for start in range(0, size, length)]


def spans(size: int, length: int) -> list[tuple[int, int]]:
    """The same as starts and stops, which is how kernels take them."""
    return [(block.start, block.stop) for block in blocks(size, length)]


def in_threads[Output](
    task: Callable[..., Output], items: Sequence[Any], *shared: Any, label: str = ""
) -> Iterator[Output]:
    """Each item's output, in order. For tasks that release the GIL."""
    # BLAS rounds differently on more threads, and results must not depend on the number of jobs.
    with blas.limited(1):
        if jobs() == 1 or len(items) < 2:
            yield from _tracked((task(item, *shared) for item in items), label, len(items))
            return
        with ThreadPoolExecutor(jobs()) as pool:
            yield from _tracked(in_order(pool, task, items, shared, TASKS_AHEAD * jobs()), label, len(items))


def fill(task: Callable[..., None], items: Sequence[Any], *shared: Any) -> None:
    """Run tasks that each write their own part of the shared arrays."""
    deque(in_threads(task, items, *shared), maxlen=0)


def in_processes[Output](
    task: Callable[..., Output],
    items: Sequence[Any],
    *shared: Any,
    label: str = "",
    rescue: Callable[[str], Output] | None = None,
    patience: float | None = None,
) -> Iterator[Output]:
    """Each item's output, in order. For tasks that hold the GIL. The caller needs no main guard.

    With `rescue`, a task that kills its process or outlasts `patience` seconds gives `rescue(what happened)`.
    """
    if _cluster.get() or (rescue is None and min(jobs(), len(items)) < 2):
        yield from anywhere(task, items, *shared, label=label, rescue=rescue)
    else:
        yield from _tracked(in_guarded_processes(task, items, shared, jobs(), rescue, patience), label, len(items))


def anywhere[Output](
    task: Callable[..., Output],
    items: Sequence[Any],
    *shared: Any,
    label: str = "",
    rescue: Callable[[str], Output] | None = None,
) -> Iterator[Output]:
    """As `in_threads`, but on the cluster if there is one. The task, items and shared data must pickle."""
    if cluster := _cluster.get():
        return _tracked(cluster.run(task, items, shared, rescue), label, len(items))
    return in_threads(task, items, *shared, label=label)


def _tracked[Output](outputs: Iterable[Output], label: str, total: int) -> Iterator[Output]:
    if not label:
        yield from outputs
        return
    with step(label, total) as advance:
        for output in outputs:
            advance(1)
            yield output
