"""Vectors of `LANES` floats for kernels, whose loops are too short for numba to vectorise well.

They are generic LLVM vectors, which become whatever instructions the processor has. These functions work only
inside a kernel, take contiguous arrays, count positions in the flattened array, and check no bounds.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from gap_env.arrays import Floats

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_NumbaType: Any = types.Type  # which has no annotations
_instruction: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic
"""Decorates a function from the arguments' types to a signature and a writer of LLVM code."""


class _Lanes(_NumbaType):  # type: ignore[misc]
    """The type that numba gives a vector."""


_lanes = _Lanes("lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned_zeros(count: int) -> Floats:
    """`count` vectors, (count, LANES), none of which straddles two cache lines. For use outside kernels."""
    spare = np.zeros((count + 1) * LANES, np.float32)
    first = -spare.ctypes.data // spare.itemsize % LANES
    return spare[first : first + count * LANES].reshape(count, LANES)


def _address(context: Any, builder: Any, kind: Any, array: Any, position: Any) -> Any:
    first = builder.gep(context.make_array(kind)(context, builder, array).data, [position])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


def _pick(builder: Any, vector: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


@_instruction
def repeat(_: Any, value: Any) -> Any:
    """`value` in every lane."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.insert_element(_VECTOR(None), arguments[0], ir.IntType(32)(0))
        return _pick(builder, vector, [0] * LANES)

    return _lanes(types.float32), write


@_instruction
def load(_: Any, array: Any, position: Any) -> Any:
    """The `LANES` floats or bytes from `position` on, as floats."""
    if array.layout != "C" or array.dtype not in (types.float32, types.uint8):
        return None

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = builder.load(_address(context, builder, array, *arguments), align=1)
        return builder.uitofp(vector, _VECTOR) if array.dtype == types.uint8 else vector

    return _lanes(array, types.intp), write


@_instruction
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write `vector` to the `LANES` floats from `position` on."""
    if array.layout != "C" or array.dtype != types.float32:
        return None

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, array, *arguments[:2]), align=1)
        return context.get_dummy_value()

    return types.none(array, types.intp, _lanes), write


@_instruction
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, lane by lane."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(function, arguments)

    return _lanes(_lanes, _lanes, _lanes), write


@_instruction
def total(_: Any, vector: Any) -> Any:
    """The sum of the lanes, always added in the same order."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums = arguments[0]
        while half := sums.type.count // 2:
            lanes = list(range(2 * half))
            sums = builder.fadd(_pick(builder, sums, lanes[:half]), _pick(builder, sums, lanes[half:]))
        return builder.extract_element(sums, ir.IntType(32)(0))

    return types.float32(_lanes), write
