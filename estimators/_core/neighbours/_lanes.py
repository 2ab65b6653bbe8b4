"""Give Numba a vector of 16 doubles, which LLVM maps to whatever registers the processor has.

Numba's own vectoriser cannot keep a row in registers across a loop over coordinates, or turn
a comparison into a bit mask. Each intrinsic is one instruction, callable only in a kernel.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

WIDTH = 16
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class Lanes(types.Type):
    """The Numba type of WIDTH doubles."""


_LANES = Lanes("Lanes")
extending.register_model(Lanes)(partial(extending.models.PrimitiveModel, be_type=_VECTOR))

# Numba's annotations count the typing context among an intrinsic's arguments; callers omit it.
intrinsic: Any = extending.intrinsic


def far_rows(*shape: int) -> np.ndarray:
    """An array of shape (*shape, WIDTH), full of infinity, whose rows start on cache lines."""
    size = WIDTH * math.prod(shape)
    memory = np.full(size + 8, np.inf)
    offset = -memory.ctypes.data % 64 // 8
    return memory[offset : offset + size].reshape(*shape, WIDTH)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(builder.bitcast(array.data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """`array[row]`, for a C-ordered float64 array whose rows are WIDTH long."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = _row_pointer(context, builder, signature, arguments)
        return builder.load(pointer, align=8, typ=_VECTOR)

    return _LANES(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """`array[row] = value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _LANES), emit


def _emit(instruction: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: instruction(builder, *arguments)


@intrinsic
def spread(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def instruction(builder: Any, value: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), value, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, WIDTH)(None))

    return _LANES(types.float64), _emit(instruction)


@intrinsic
def add(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _emit(ir.IRBuilder.fadd)


@intrinsic
def subtract(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _emit(ir.IRBuilder.fsub)


@intrinsic
def multiply(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _emit(ir.IRBuilder.fmul)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    def instruction(builder: Any, a: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR])
        name = f"llvm.fabs.v{WIDTH}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [a])

    return _LANES(a), _emit(instruction)


@intrinsic
def where_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`np.where(a < b, then, otherwise)`."""

    def instruction(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)

    return _LANES(a, b, then, otherwise), _emit(instruction)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    def instruction(builder: Any, a: Any, b: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", a, b), b, a)

    return _LANES(a, b), _emit(instruction)


@intrinsic
def less(_: Any, a: Any, b: Any) -> Any:
    """An integer whose bit i says whether lane i of `a` is below that of `b`."""

    def instruction(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(WIDTH))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), _emit(instruction)


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit."""
    return types.uint64(types.int64), _emit(
        lambda builder, bits: builder.cttz(bits, cgutils.true_bit)
    )


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), _emit(ir.IRBuilder.ctpop)
