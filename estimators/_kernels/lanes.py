"""Give Numba a vector of 16 doubles, which LLVM maps to whatever registers the processor has.

Numba's own vectoriser cannot keep a row in registers across a loop over coordinates, or turn
a comparison into a bit mask. Each intrinsic is an instruction or a few, for use in a kernel.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from .compile import inlined

WIDTH = 16
_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class Lanes(types.Type):
    """The Numba type of WIDTH doubles."""


_LANES = Lanes("Lanes")
extending.register_model(Lanes)(partial(extending.models.PrimitiveModel, be_type=_VECTOR))

# Numba's annotations count the typing context among an intrinsic's arguments; callers omit it.
intrinsic: Any = extending.intrinsic


def full_rows(value: float, *shape: int) -> np.ndarray:
    """An array of shape (*shape, WIDTH), full of `value`, whose rows start on cache lines."""
    size = WIDTH * math.prod(shape)
    memory = np.full(size + 8, value)
    offset = -memory.ctypes.data % 64 // 8
    return memory[offset : offset + size].reshape(*shape, WIDTH)


far_rows = partial(full_rows, np.inf)


def _pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@intrinsic
def load_at(_: Any, array: Any, start: Any) -> Any:
    """`array.flat[start : start + WIDTH]`, for a C-ordered float64 array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_pointer(context, builder, signature, arguments), align=8, typ=_VECTOR)

    return _LANES(array, types.intp), emit


@intrinsic
def store_at(_: Any, array: Any, start: Any, value: Any) -> Any:
    """`array.flat[start : start + WIDTH] = value`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _pointer(context, builder, signature, arguments), align=8)

    return types.void(array, types.intp, _LANES), emit


@inlined
def load(array: np.ndarray, row: int) -> Lanes:
    """`array[row]`, for an array whose rows are WIDTH long."""
    return load_at(array, WIDTH * np.intp(row))


@inlined
def store(array: np.ndarray, row: int, value: Lanes) -> None:
    store_at(array, WIDTH * np.intp(row), value)


def _call(name: str, builder: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * len(arguments))
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, arguments)


def _emit(instruction: Callable[..., Any]) -> Callable[..., Any]:
    return lambda context, builder, signature, arguments: instruction(builder, *arguments)


@intrinsic
def broadcast(_: Any, value: Any) -> Any:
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
def divide(_: Any, a: Any, b: Any) -> Any:
    return _LANES(a, b), _emit(ir.IRBuilder.fdiv)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """`a * b + c`."""
    return _LANES(a, b, c), _emit(partial(_call, "fmuladd"))


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return _LANES(a), _emit(partial(_call, "fabs"))


@intrinsic
def frexp(_: Any, a: Any) -> Any:
    """Split positive, normal numbers into mantissas from 1 to 2, and powers of 2."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        words, halves = (ir.VectorType(ir.IntType(bits), WIDTH) for bits in (64, 32))
        bits = builder.bitcast(arguments[0], words)
        power = builder.sub(builder.lshr(bits, words([52] * WIDTH)), words([1023] * WIDTH))
        mantissa = builder.sub(bits, builder.shl(power, words([52] * WIDTH)))
        parts = (
            builder.bitcast(mantissa, _VECTOR),
            builder.sitofp(builder.trunc(power, halves), _VECTOR),
        )
        return context.make_tuple(builder, signature.return_type, parts)

    return types.UniTuple(_LANES, 2)(a), emit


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
