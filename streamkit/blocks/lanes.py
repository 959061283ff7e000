"""Sixteen float32 values that kernels treat as one, so that sums stay in SIMD registers.

numba vectorises only innermost loops, which keeps a block's running sums in memory. These
operations map to LLVM's portable vector type, which it lowers to whatever the processor has.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

LANES = 16

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), _VECTOR.as_pointer())


def _in_every_lane(builder: Any, vector: Any, value: Any) -> Any:
    first = builder.insert_element(vector(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _load(typing_context: Any, array: Any, start: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _LANES(array, types.intp), emit


def _column(typing_context: Any, matrix: Any, row: Any, column: Any, origin: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array, doubles = context.make_array(matrix)(context, builder, arguments[0]), _DOUBLES(None)
        for lane in range(LANES):
            place = [builder.add(arguments[1], arguments[1].type(lane)), arguments[2]]
            value = builder.load(cgutils.get_item_pointer(context, builder, matrix, array, place))
            value = context.cast(builder, value, matrix.dtype, types.float64)
            doubles = builder.insert_element(doubles, value, ir.IntType(32)(lane))
        shifted = builder.fsub(doubles, _in_every_lane(builder, _DOUBLES, arguments[3]))
        return builder.fptrunc(shifted, _VECTOR)

    return _LANES(matrix, types.intp, types.intp, types.float64), emit


def _store(typing_context: Any, array: Any, start: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.none(array, types.intp, _LANES), emit


def _repeat(typing_context: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _in_every_lane(builder, _VECTOR, arguments[0])

    return _LANES(types.float32), emit


def _add_squared_gap(typing_context: Any, total: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        gap = builder.fsub(arguments[1], arguments[2])
        square = builder.fmul(gap, gap, flags=["contract"])
        return builder.fadd(arguments[0], square, flags=["contract"])

    return _LANES(_LANES, _LANES, _LANES), emit


def _where_less(typing_context: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        less = builder.fcmp_ordered("<", arguments[0], arguments[1])
        return builder.select(less, arguments[2], arguments[3])

    return _LANES(_LANES, _LANES, _LANES, _LANES), emit


def _tagged(typing_context: Any, lanes: Any, mask: Any, tag: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        mask, tag = (_in_every_lane(builder, _INDICES, each) for each in arguments[1:])
        bits = builder.and_(builder.bitcast(arguments[0], _INDICES), builder.not_(mask))
        return builder.bitcast(builder.or_(bits, tag), _VECTOR)

    return _LANES(_LANES, types.int32, types.int32), emit


def _in_order(typing_context: Any, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Floats that are not negative sort as their bits do, and integers compare faster.
        a, b = (builder.bitcast(each, _INDICES) for each in arguments)
        less = builder.icmp_signed("<", a, b)
        pair = [builder.bitcast(builder.select(less, *two), _VECTOR) for two in ((a, b), (b, a))]
        return context.make_tuple(builder, signature.return_type, pair)

    return types.UniTuple(_LANES, 2)(_LANES, _LANES), emit


def _bits(values: Any) -> Any:
    return np.asarray(values, np.float32).view(np.int32)


def _operation(compiled: Callable[..., Any], plain: Callable[..., Any]) -> Callable[..., Any]:
    """NUMBA_DISABLE_JIT runs kernels as Python, where the lanes are a NumPy array."""
    return plain if config.DISABLE_JIT else intrinsic(compiled)


load = _operation(_load, lambda array, start: array.flat[start : start + LANES])
"""`load(array, start)`: the values of a contiguous float32 array from a flat position on."""
column = _operation(_column, lambda matrix, row, j, origin: matrix[row : row + LANES, j] - origin)
"""`column(matrix, row, j, origin)`: `matrix[row:, j] - origin`, subtracted before it is rounded."""
store = _operation(_store, lambda array, start, lanes: array.put(start + np.arange(LANES), lanes))
"""`store(array, start, lanes)`: the reverse of `load`."""
repeat = _operation(_repeat, lambda value: np.full(LANES, value, np.float32))
"""`repeat(value)`: one value in every lane."""
add_squared_gap = _operation(_add_squared_gap, lambda total, a, b: total + (a - b) ** 2)
where_less = _operation(_where_less, lambda a, b, x, y: np.where(a < b, x, y))
tagged = _operation(_tagged, lambda x, mask, tag: (_bits(x) & ~mask | tag).view(np.float32))
"""`tagged(lanes, mask, tag)`: the values with `tag` in place of the last bits, those of `mask`."""
in_order = _operation(_in_order, lambda a, b: np.sort(_bits([a, b]), axis=0).view(np.float32))
"""`in_order(a, b)`: the lesser and the greater in each lane, of values that are not negative."""
