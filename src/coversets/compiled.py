"""The one way in which this package compiles a function."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba import extending
from numba.core import cgutils, event

from coversets.progress import log

Function = TypeVar("Function", bound=Callable[..., Any])


class _FirstUse(event.Listener):
    """Says once why the first run after an install is slow."""

    is_said = False

    def on_start(self, event: Any) -> None:
        if not self.is_said and event.data["dispatcher"].py_func.__module__.startswith(__package__):
            self.is_said = True
            log.info("Compiling for this computer. Later runs start at once.")

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _FirstUse())


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk wherever Numba finds room.

    Numba's cache misses changes in other files, so a kernel calls kernels of its own file only.
    """
    return _compiled(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that neither makes nor returns arrays, and so counts no references, over which threads would fight."""
    return _compiled(function, _nrt=False)


intrinsic: Callable[[Callable[..., Any]], Any] = extending.intrinsic  # Callers do not pass the typing context.


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """In a kernel: start loading a contiguous array at a flat offset, which may be out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, whole = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, whole(0), whole(3), whole(1)],
        )

    return numba.void(array, numba.intp), generate


def _compiled(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # Neither the install nor the user's cache folder is writable.
        compiled.enable_caching()
    return cast(Function, compiled)
