"""Small pieces that kernels of several files use."""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils

from coversets.runtime.compiled import intrinsic, lean_kernel

# A Shell sort needs no room, is quick on short lists and fair on long ones, and compiles far faster than `argsort`.
SHELL_GAPS = (1149241, 510774, 227011, 100894, 44842, 19930, 8858, 3937, 1750, 701, 301, 132, 57, 23, 10, 4, 1)


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading a contiguous array at a flat offset, which may be out of bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, whole = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), cgutils.int32_t
        kind = ir.FunctionType(ir.VoidType(), [address.type, whole, whole, whole])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"),
            [address, whole(0), whole(3), whole(1)],
        )

    return numba.void(array, numba.intp), generate


@lean_kernel
def keep_highest(highest: np.ndarray, value: float) -> int:
    """Put a value among falling ones, of which the last drops out. Returns its place, or their count if it is lower."""
    place = len(highest)
    if value > highest[place - 1]:
        place -= 1
        while place > 0 and highest[place - 1] < value:
            highest[place] = highest[place - 1]
            place -= 1
        highest[place] = value
    return place
