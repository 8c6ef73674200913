"""Keeps a run's shared data on every Dask worker. This code runs on the scheduler.

Every few seconds, Dask's memory manager drops the copies that no waiting task needs, so each step would fetch anew.
While a run lasts, the policy that does so passes over the run's data, and treats all other data as before.
"""

from typing import Any

from distributed.active_memory_manager import ActiveMemoryManagerPolicy, ReduceReplicas


class _Sparing(ActiveMemoryManagerPolicy):
    """Stands in for a policy until the last run has ended, or has lost its client."""

    def __init__(self, original: Any) -> None:
        self.original = original
        self.clients: dict[str, str] = {}  # By the prefix of each run's keys.

    def run(self) -> Any:
        for prefix, client in list(self.clients.items()):
            if client not in self.manager.scheduler.clients:
                self.forget(prefix)
        for suggestion in self.original.run():
            if not str(suggestion.ts.key).startswith(tuple(self.clients)):
                yield suggestion

    def forget(self, prefix: str) -> None:
        self.clients.pop(prefix, None)
        if not self.clients:
            _replace(self, self.original)


def keep(prefix: str, client: str, dask_scheduler: Any) -> None:
    """Spare the copies of keys with this prefix, until `release` or until the client of this id is gone."""
    for policy in _policies(dask_scheduler, ReduceReplicas):
        _replace(policy, _Sparing(policy))
    for policy in _policies(dask_scheduler, _Sparing):
        policy.clients[prefix] = client


def release(prefix: str, dask_scheduler: Any) -> None:
    """Undo `keep`."""
    for policy in _policies(dask_scheduler, _Sparing):
        policy.forget(prefix)


def _policies(scheduler: Any, kind: type) -> list[Any]:
    manager = scheduler.extensions.get("amm")
    return [policy for policy in manager.policies if isinstance(policy, kind)] if manager else []


def _replace(old: Any, new: Any) -> None:
    old.manager.policies.remove(old)
    old.manager.add_policy(new)
