"""A vector of floats for Numba kernels, as wide as two of the processor's widest registers.

Numba vectorises loops over arrays but keeps their sums in memory. Matrix products need their sums
in registers, and these have rows of unlike lengths or many zeros, which BLAS cannot exploit.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from dsp.backends.cpu.jit import inner
from dsp.grid import Floats

LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16
ROWS = LANES // 4  # vectors that fill half of the registers
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Vector(types.Type):
    def __init__(self) -> None:
        super().__init__(name="SimdVector")


@register_model(_Vector)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


_vector = _Vector()
_block = types.UniTuple(_vector, ROWS)


def _pointer(context: Any, builder: Any, array_type: Any, array: Any, place: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [place]), _VECTOR.as_pointer())


@inner
def aligned(length: int) -> Floats:
    """Empty memory that starts on a cache line: a load that straddles two costs double."""
    memory = np.empty(length + 16, np.float32)
    start = -np.int64(memory.ctypes.data) % 64 // memory.itemsize
    return memory[start : start + length]


def aligned_copy(array: Floats) -> Floats:
    """A contiguous copy in `aligned` memory."""
    copy = aligned(array.size).reshape(array.shape)
    copy[...] = array
    return copy


@intrinsic
def zeros(_typing: Any) -> Any:
    return _vector(), lambda *_: ir.Constant(_VECTOR, None)


@intrinsic
def load(_typing: Any, array: Any, place: Any) -> Any:
    """`array.ravel()[place : place + LANES]`, of contiguous float32."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_pointer(context, builder, array, *args), align=4)

    return _vector(array, types.intp), generate


@intrinsic
def store(_typing: Any, array: Any, place: Any, vector: Any) -> Any:
    """`array.ravel()[place : place + LANES] = vector`."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        builder.store(args[2], _pointer(context, builder, array, *args[:2]), align=4)

    return types.void(array, types.intp, vector), generate


@intrinsic
def in_order(_typing: Any, one: Any, other: Any) -> Any:
    """The lesser and the greater of the two, lane by lane."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        choices = [builder.fcmp_ordered(comparison, *args) for comparison in "<>"]
        return cgutils.pack_array(builder, [builder.select(each, *args) for each in choices])

    return types.UniTuple(_vector, 2)(one, other), generate


def _multiply_add(builder: Any, weight: Any, vector: Any, total: Any) -> Any:
    lane_zero = ir.Constant(ir.VectorType(ir.IntType(32), LANES), None)
    single = builder.insert_element(ir.Constant(_VECTOR, None), weight, cgutils.int32_t(0))
    weights = builder.shuffle_vector(single, single, lane_zero)
    product = builder.fmul(weights, vector, flags=["contract"])
    return builder.fadd(product, total, flags=["contract"])


@intrinsic
def multiply_add(_typing: Any, weight: Any, vector: Any, total: Any) -> Any:
    """`weight * vector + total`."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _multiply_add(builder, *args)

    return _vector(types.float32, vector, total), generate


@intrinsic
def block_of(_typing: Any, vector: Any) -> Any:
    """A tuple that holds `vector` `ROWS` times."""

    def generate(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return cgutils.pack_array(builder, ROWS * [args[0]])

    return _block(vector), generate


@intrinsic
def add_products(
    _typing: Any, array: Any, starts: Any, offset: Any, vector: Any, block: Any
) -> Any:
    """`block[row] + array[starts[row] + offset] * vector`, for each of `ROWS` rows."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        weights = context.make_array(array)(context, builder, args[0]).data
        places = context.make_array(starts)(context, builder, args[1]).data
        totals = []
        for row, total in enumerate(cgutils.unpack_tuple(builder, args[4])):
            start = builder.load(builder.gep(places, [cgutils.int32_t(row)]))
            weight = builder.load(builder.gep(builder.gep(weights, [start]), [args[2]]))
            totals.append(_multiply_add(builder, weight, args[3], total))
        return cgutils.pack_array(builder, totals)

    return _block(array, starts, types.intp, vector, block), generate


@intrinsic
def prefetch(_typing: Any, array: Any, place: Any) -> Any:
    """Start to bring `array.ravel()[place]` into the second cache. It may lie past the end."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> None:
        address = builder.bitcast(_pointer(context, builder, array, *args), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [address.type, *3 * [cgutils.int32_t]])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        to_read, locality, of_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [address, to_read, locality, of_data])

    return types.void(array, types.intp), generate
