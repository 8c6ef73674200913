"""Running tasks on Dask distributed. They are the functions that a local run uses."""

import ctypes
import os
import platform
import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from functools import cache
from importlib.util import find_spec
from typing import Any

from threadpoolctl import ThreadpoolController

from coversets.core.errors import ClusterError

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_BATCHES_PER_THREAD, _TRIES = 24, 3
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client, self._is_checked = client, False
        self._held: dict[int, Any] = {}  # By a value's identity: its future, or None until it is sent.
        self._key_prefix, self._is_keeping = f"shared-{uuid.uuid4().hex}", False

    def close(self) -> None:
        """Leave the scheduler as it was found."""
        if self._is_keeping and self._client.status == "running":
            from coversets.runtime import replicas

            with suppress(OSError):  # The scheduler undoes it by itself for a client that it has lost.
                self._client.run_on_scheduler(replicas.release, self._key_prefix)

    @contextmanager
    def holding(self, value: object) -> Iterator[None]:
        self._held[id(value)] = None
        try:
            yield
        finally:
            del self._held[id(value)]

    def run(
        self,
        task: Callable[..., Any],
        items: Sequence[Any],
        shared: tuple[Any, ...],
        rescue: Callable[[str], Any] | None,
    ) -> Iterator[Any]:
        """Each item's output, in order. The shared data goes out once, and every worker keeps a copy."""
        from distributed import KilledWorker

        if not len(items):
            return
        self._check_installs()
        # What may kill workers shares only a few settings, which go with each task and so cannot be lost.
        threads, data = self._threads(), list(map(_Parcel, shared)) if rescue else self._sent(shared)
        size = 1 if rescue else max(1, len(items) // (threads * _BATCHES_PER_THREAD))
        waiting = deque(items[start : start + size] for start in range(0, len(items), size))
        ahead: deque[tuple[Sequence[Any], Any]] = deque()

        def submit(batch: Sequence[Any]) -> tuple[Sequence[Any], Any]:
            key = f"{getattr(task, '__name__', 'task')}-{uuid.uuid4().hex}"
            return batch, self._client.submit(_run_batch, task, _Parcel(batch), *data, key=key)

        is_alone = False
        while waiting or ahead:
            while waiting and len(ahead) < 4 * threads:
                ahead.append(submit(waiting.popleft()))
            try:
                outputs = self._result(ahead[0][1])
            except KilledWorker as error:
                if not is_alone:  # Dask blames every task that a dying worker had, so this one gets a turn alone.
                    for _, future in ahead:
                        with suppress(Exception):  # Its own turn will tell.
                            self._result(future)
                    ahead[0], is_alone = submit(ahead[0][0]), True
                    continue
                if rescue is None:
                    raise ClusterError("a task killed several workers: they may need more memory") from error
                outputs = [rescue("crashed")]
            except CancelledError:  # Every copy of the shared data was lost with its worker.
                self._held = dict.fromkeys(self._held)
                threads, data = self._threads(), self._sent(shared)
                waiting.extendleft(batch for batch, _ in reversed(ahead))
                ahead.clear()
                continue
            ahead.popleft()
            is_alone = False
            yield from outputs

    def _check_installs(self) -> None:
        def installed() -> str:  # A local function is sent whole, so it runs where this package is missing.
            from importlib.metadata import distributions

            return next((found.version for found in distributions(name="coversets")), "")

        if self._is_checked:
            return
        self._threads()
        versions = {"scheduler": self._client.run_on_scheduler(installed)}
        answers = self._client.run(installed, on_error="ignore")
        for name, version in (versions | {f"worker at {address}": found for address, found in answers.items()}).items():
            if version != installed():
                has = f"coversets {version}" if version else "no coversets"
                raise ClusterError(f"the cluster's {name} has {has}: install {installed()} on every machine")
        self._is_checked = True

    def _sent(self, shared: tuple[Any, ...]) -> list[Any]:
        """A future for each value."""
        new = {id(value): _Parcel(value) for value in shared if self._held.get(id(value)) is None}
        sent = self._scattered(list(new.values())) if new else []
        futures = self._held | dict(zip(new, sent, strict=True))
        self._held = {key: futures[key] for key in self._held}
        return [futures[id(value)] for value in shared]

    def _scattered(self, parcels: list[_Parcel]) -> list[Any]:
        from coversets.runtime import replicas

        for _ in range(_TRIES):
            by_key = {f"{self._key_prefix}-{uuid.uuid4().hex}": parcel for parcel in parcels}
            with suppress(OSError):  # A worker died as the data was on its way.
                if not self._is_keeping:
                    self._client.run_on_scheduler(replicas.keep, self._key_prefix, self._client.id)
                    self._is_keeping = True
                futures = self._client.scatter(by_key, broadcast=True)
                return [futures[key] for key in by_key]
            self._threads()
        raise ClusterError("the cluster's workers died as they were sent the data: they may need more memory")

    def _result(self, future: Any) -> list[Any]:
        while True:
            try:
                return future.result(_WORKER_SECONDS)
            except TimeoutError:
                self._threads()

    def _threads(self) -> int:
        try:
            self._client.wait_for_workers(1, _WORKER_SECONDS)
            return sum(self._client.nthreads().values())
        except TimeoutError as error:
            raise ClusterError(f"the cluster has had no workers for {_WORKER_SECONDS} seconds") from error
        except (OSError, RuntimeError, AttributeError) as error:
            raise ClusterError("the connection to the cluster's scheduler was lost") from error


class _Parcel:
    """Keeps Dask from looking inside tuples and lists for tasks of its own."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _run_batch(task: Callable[..., Any], items: _Parcel, *shared: _Parcel) -> list[Any]:
    values = [parcel.contents for parcel in shared]
    _thread_pools(task.__module__).limit(limits=1)  # Workers fill the cores.
    with _reusing_memory():
        return [task(item, *values) for item in items.contents]


@cache
def _thread_pools(module: str) -> ThreadpoolController:
    """Finding them is slow, so it is done once for each module that may have loaded more."""
    return ThreadpoolController()


@contextmanager
def _reusing_memory() -> Iterator[None]:
    """Dask tells glibc to hand all freed memory back at once, which makes tasks of many arrays take twice as long."""
    trim = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
    if not trim.isdigit() or platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 << 20)
    libc.mallopt(_M_TRIM_THRESHOLD, 128 << 20)
    try:
        yield
    finally:
        libc.mallopt(_M_MMAP_THRESHOLD, 128 << 10)
        libc.mallopt(_M_TRIM_THRESHOLD, int(trim))


@contextmanager
def connected(cluster: Any) -> Iterator[Cluster]:
    """`cluster` is a scheduler's address, or a client, which is left open."""
    with _client_of(cluster) as client, closing(Cluster(client)) as opened:
        yield opened


def _client_of(cluster: Any) -> AbstractContextManager[Any]:
    if not isinstance(cluster, str):
        return nullcontext(cluster)
    if find_spec("distributed") is None:
        raise ClusterError("a cluster needs Dask: install the `cluster` extra")
    from distributed import Client

    try:
        return Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"no Dask scheduler answers at {cluster}") from error
