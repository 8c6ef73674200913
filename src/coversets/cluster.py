"""Running tasks on Dask distributed. They are the functions that a local run uses."""

import uuid
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib.util import find_spec
from typing import Any

from threadpoolctl import threadpool_limits

from coversets.errors import InputError

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_BATCHES_PER_THREAD = 24


class Cluster:
    def __init__(self, client: Any) -> None:
        self._client = client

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
        threads = self._threads()
        [data] = self._client.scatter([_Parcel(shared)], broadcast=True, hash=False)
        size = 1 if rescue else max(1, len(items) // (threads * _BATCHES_PER_THREAD))
        waiting = deque(items[start : start + size] for start in range(0, len(items), size))
        ahead: deque[tuple[Sequence[Any], Any]] = deque()
        while waiting or ahead:
            while waiting and len(ahead) < 4 * threads:
                key = f"{getattr(task, '__name__', 'task')}-{uuid.uuid4().hex}"
                ahead.append(
                    (waiting[0], self._client.submit(_run_batch, task, _Parcel(waiting.popleft()), data, key=key))
                )
            try:
                outputs = self._result(ahead[0][1])
            except KilledWorker as error:
                if rescue is None:
                    raise InputError(
                        "a task killed several of the cluster's workers: they may need more memory"
                    ) from error
                outputs = [rescue("crashed")]
            except CancelledError:  # Every copy of the shared data was lost with its worker.
                self._threads()
                [data] = self._client.scatter([_Parcel(shared)], broadcast=True, hash=False)
                waiting.extendleft(batch for batch, _ in reversed(ahead))
                ahead.clear()
                continue
            ahead.popleft()
            yield from outputs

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
            raise InputError(f"the cluster has had no workers for {_WORKER_SECONDS} seconds") from error
        except (OSError, RuntimeError, AttributeError) as error:
            raise InputError("the connection to the cluster's scheduler was lost") from error


class _Parcel:
    """Keeps Dask from looking inside tuples and lists for tasks of its own."""

    def __init__(self, contents: Any) -> None:
        self.contents = contents


def _run_batch(task: Callable[..., Any], items: _Parcel, shared: _Parcel) -> list[Any]:
    threadpool_limits(1)  # The worker's own threads fill its cores.
    return [task(item, *shared.contents) for item in items.contents]


@contextmanager
def connected(cluster: Any) -> Iterator[Cluster]:
    """`cluster` is a scheduler's address, or a client, which is left open."""
    if not isinstance(cluster, str):
        yield Cluster(cluster)
        return
    if find_spec("distributed") is None:
        raise InputError("a cluster needs Dask: install the `cluster` extra")
    from distributed import Client

    try:
        client = Client(cluster, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {cluster}") from error
    with client:
        yield Cluster(client)
