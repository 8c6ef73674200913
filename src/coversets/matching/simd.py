"""Vectors of 64 small integers for Numba kernels.

Numba's own loop vectoriser widens 8-bit and 16-bit arithmetic to 64 bits and adds a scalar tail to every row.
These operations are plain LLVM vector code, which LLVM lowers to whatever the processor has: AVX-512, AVX2,
SSE or NEON. `+`, `-`, `*`, `>>`, `&` and `>=` work lane by lane, and arithmetic wraps. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from coversets.runtime.compiled import intrinsic

LANES = 64


class Lanes(types.Type):
    """The Numba type of a vector. One bit per lane is a mask."""

    def __init__(self, bits: int, signed: bool) -> None:
        self.bits, self.signed = bits, signed
        self.llvm = ir.VectorType(ir.IntType(bits), LANES)
        super().__init__(f"Lanes({bits}, {signed})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.llvm)


_MASK, _BYTES, _SHORTS = Lanes(1, False), Lanes(8, False), Lanes(16, True)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, lanes: Lanes) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), lanes.llvm.as_pointer())


def _call_llvm(builder: Any, name: str, *vectors: Any) -> Any:
    kind = vectors[0].type
    signature = ir.FunctionType(kind, [kind] * len(vectors))
    full_name = f"llvm.{name}.v{LANES}i{kind.element.width}"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, full_name), vectors)


def _filled(lanes: Lanes, value: int) -> Any:
    return ir.Constant(lanes.llvm, [value] * LANES)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """The 64 values of a contiguous array from a flat offset."""
    lanes = Lanes(array.dtype.bitwidth, array.dtype.signed)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments, lanes), align=1)

    return lanes(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector to a contiguous array at a flat offset."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments, vector), align=1)

    return types.void(array, types.intp, vector), generate


def _broadcast(lanes: Lanes, scalar: Any) -> Any:
    """An intrinsic that puts one scalar in every lane."""

    @intrinsic
    def broadcast(_: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            first = builder.insert_element(_filled(lanes, 0), arguments[0], ir.IntType(32)(0))
            return builder.shuffle_vector(first, first, _filled(Lanes(32, True), 0))

        return lanes(scalar), generate

    return broadcast


def _operation(emit: Callable[..., Any], result: Any = None) -> Any:
    """An operation on two vectors. `emit` takes a builder, the first one's type, and both."""

    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(builder, left, *arguments)

        return (result or left)(left, right), generate

    return operation


def _conversion(emit: Callable[..., Any], result: Any) -> Any:
    """An operation on one vector. `emit` takes a builder and the vector."""

    @intrinsic
    def conversion(_: Any, vector: Any) -> Any:
        return result(vector), lambda context, builder, signature, arguments: emit(builder, arguments[0])

    return conversion


def _as_operator(symbol: Callable[..., Any], operation: Any) -> None:
    """Make a Python operator run this operation on two vectors."""

    @overload(symbol)
    def implement(left, right):  # type: ignore[no-untyped-def]  # Numba wants both signatures equal.
        if isinstance(left, Lanes) and isinstance(right, Lanes):
            return lambda left, right: operation(left, right)
        return None


def _emit_at_least(builder: Any, lanes: Lanes, left: Any, right: Any) -> Any:
    return (builder.icmp_signed if lanes.signed else builder.icmp_unsigned)(">=", left, right)


def _emit_high_product(builder: Any, lanes: Lanes, left: Any, right: Any) -> Any:
    wide = Lanes(32, True)
    product = builder.mul(builder.sext(left, wide.llvm), builder.sext(right, wide.llvm))
    return builder.trunc(builder.ashr(product, _filled(wide, 16)), lanes.llvm)


def _emit_narrow(builder: Any, vector: Any) -> Any:
    positive = _call_llvm(builder, "smax", vector, _filled(_SHORTS, 0))
    return builder.trunc(_call_llvm(builder, "smin", positive, _filled(_SHORTS, 255)), _BYTES.llvm)


def _emit_count(builder: Any, mask: Any) -> Any:
    return builder.ctpop(builder.bitcast(mask, ir.IntType(LANES)))


@intrinsic
def select(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` in the lanes where the mask is set, `otherwise` elsewhere."""
    return chosen(mask, chosen, otherwise), lambda context, builder, _, values: builder.select(*values)


bytes_of = _broadcast(_BYTES, types.uint8)
shorts_of = _broadcast(_SHORTS, types.int16)
maximum = _operation(lambda builder, lanes, *both: _call_llvm(builder, "smax" if lanes.signed else "umax", *both))
high_product = _operation(_emit_high_product)  # (left * right) >> 16
narrow = _conversion(_emit_narrow, _BYTES)  # Shorts to bytes, clipped to 0..255.
widen = _conversion(lambda builder, vector: builder.zext(vector, _SHORTS.llvm), _SHORTS)
count = _conversion(_emit_count, types.int64)  # The lanes that a mask has set.

_as_operator(operator.add, _operation(lambda builder, _, *both: builder.add(*both)))
_as_operator(operator.sub, _operation(lambda builder, _, *both: builder.sub(*both)))
_as_operator(operator.mul, _operation(lambda builder, _, *both: builder.mul(*both)))
_as_operator(operator.rshift, _operation(lambda builder, _, *both: builder.ashr(*both)))
_as_operator(operator.and_, _operation(lambda builder, _, *both: builder.and_(*both)))
_as_operator(operator.ge, _operation(_emit_at_least, _MASK))
