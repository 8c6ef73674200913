"""Feeding pools of threads or processes, and outliving a process that crashes or hangs."""

import faulthandler
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import suppress
from typing import Any

import loky
import psutil

TASKS_AHEAD = 3  # Per worker.
_ONE_THREAD = dict.fromkeys(["OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"], "1")


def in_guarded_processes[Output](
    task: Callable[..., Output],
    items: Sequence[Any],
    shared: tuple[Any, ...],
    jobs: int,
    rescue: Callable[[str], Output] | None,
    patience: float | None,
) -> Iterator[Output]:
    """After a failure the items that were under way run one at a time, which shows whose fault it was."""
    done = suspects_end = 0
    while done < len(items):
        is_alone = done < suspects_end or done == len(items) - 1
        batch = items[done : max(suspects_end, done + 1)] if is_alone else items[done:]
        pool = loky.ProcessPoolExecutor(
            1 if is_alone else jobs, initializer=_serve, initargs=(os.getpid(),), env=_ONE_THREAD
        )
        try:
            for output in in_order(pool, task, batch, shared, 0 if is_alone else TASKS_AHEAD * jobs, patience):
                done += 1
                yield output
        except (loky.BrokenProcessPool, TimeoutError) as error:
            if rescue is None:
                raise
            if is_alone or isinstance(error, TimeoutError):
                done += 1
                yield rescue("hung" if isinstance(error, TimeoutError) else "crashed")
            else:
                suspects_end = min(len(items), done + TASKS_AHEAD * jobs + 1)
        finally:
            pool.shutdown(kill_workers=True)


def _serve(parent: int) -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it."""

    def watch() -> None:
        with suppress(psutil.Error):
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.disable()
    threading.Thread(target=watch, daemon=True).start()


def in_order[Output](
    pool: Executor,
    task: Callable[..., Output],
    items: Sequence[Any],
    shared: tuple[Any, ...],
    lead: int,
    patience: float | None = None,
) -> Iterator[Output]:
    """Only `lead` tasks run ahead, so outputs do not pile up and an interrupt is quick."""
    ahead: deque[Future[Output]] = deque()
    for item in items:
        ahead.append(pool.submit(task, item, *shared))
        if len(ahead) > lead:
            yield ahead.popleft().result(patience)
    while ahead:
        yield ahead.popleft().result(patience)
