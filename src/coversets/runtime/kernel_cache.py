"""Numba's disk cache, made to notice a change in any source that a kernel depends on, and to survive damage.

Numba looks at a kernel's own file only, though it builds in the kernels, intrinsics and constants of other files.
"""

import inspect
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from coversets.runtime.source_digest import source_digest


def cache_on_disk(dispatcher: Any) -> None:
    """Cache a compiled function, unless no folder is writable or its source is unreadable or has just changed."""
    with suppress(RuntimeError, OSError):
        function = inspect.unwrap(dispatcher)
        if digest := source_digest(Path(inspect.getfile(function))):
            dispatcher._cache = _KernelCache(function, digest)


class _KernelCache(FunctionCache):
    def __init__(self, function: Any, digest: str) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, (digest, numba.__version__))


class _CheckedFiles(IndexDataCacheFile):
    """One kernel's index and code files. Whatever cannot be read counts as absent, and is written again.

    Numba writes the index first and reuses the names of code files, so an interrupted or simultaneous run can leave a
    fresh index that points to other code. Each code file therefore says what it was compiled from, and for.
    """

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # A full disk costs only the next run's time.
            super().save(key, (self._source_stamp, key, data))

    def load(self, key: Any) -> Any:
        with suppress(Exception):  # A damaged pickle can raise anything.
            stamp, saved_key, data = super().load(key)
            if (stamp, saved_key) == (self._source_stamp, key):
                return data
        return None

    def _load_index(self) -> Any:
        with suppress(Exception):
            return super()._load_index()
        return {}
