"""The one way in which this package compiles a function."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba import extending
from numba.core import event

from coversets.runtime.kernel_cache import cache_on_disk
from coversets.runtime.progress import log


class _FirstUse(event.Listener):
    """Says once why the first run after an install is slow."""

    is_said = False

    def on_start(self, event: Any) -> None:
        if not self.is_said and event.data["dispatcher"].py_func.__module__.startswith("coversets."):
            self.is_said = True
            log.info("Compiling for this computer, which each kind of job needs once.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _FirstUse())


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk wherever Numba finds room.

    A change to the kernel's file, or to any of the package that its imports lead to, compiles it again.
    Arrays as large as the collection are best made outside: NumPy asks for huge pages, and Numba does not.
    """
    return _compiled(function)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that neither makes nor returns arrays, and so counts no references, over which threads would fight.

    Other kernels take it in whole, since passing a tuple of arrays can cost more than the work.
    """
    return _compiled(function, _nrt=False, forceinline=True)


def frozen(array: np.ndarray, kind: type) -> np.ndarray:
    """A contiguous, read-only view. Numba compiles a kernel again for each other form that it is given."""
    view: np.ndarray = np.ascontiguousarray(array, kind).view()
    view.flags.writeable = False
    return view


intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic  # Callers do not pass the typing context.


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    cache_on_disk(compiled)
    return cast(Function, compiled)
