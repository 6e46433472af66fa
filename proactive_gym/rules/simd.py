"""Arithmetic on float32 vectors whose length is a multiple of 8, eight lanes at a time.

Written as LLVM instructions because numba vectorises a sum only under `fastmath`, which would let
the order of additions, and so the dialogues, vary with the CPU.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), _LANES)
_INT = ir.IntType(32)


def _blocks(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    """A 1-D array as a pointer to vectors, and their number."""
    array = context.make_array(kind)(context, builder, value)
    length = builder.extract_value(array.shape, 0)
    return builder.bitcast(array.data, _VECTOR.as_pointer()), builder.udiv(
        length, length.type(_LANES)
    )


def _load(builder: Any, blocks: Any, index: Any) -> Any:
    return builder.load(builder.gep(blocks, [index]), align=4, typ=_VECTOR)


def _pick(builder: Any, first: Any, second: Any, lanes: list[int]) -> Any:
    return builder.shuffle_vector(
        first, second, ir.Constant(ir.VectorType(_INT, len(lanes)), lanes)
    )


@intrinsic
def dot(_: Any, first: Any, second: Any) -> Any:
    """`first · second`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, count = _blocks(context, builder, first, arguments[0])
        right, _ = _blocks(context, builder, second, arguments[1])
        total = cgutils.alloca_once_value(builder, _VECTOR([0.0] * _LANES))
        with cgutils.for_range(builder, count) as loop:
            product = builder.fmul(
                _load(builder, left, loop.index), _load(builder, right, loop.index)
            )
            builder.store(builder.fadd(builder.load(total), product), total)
        lanes = builder.load(total)
        for half in (4, 2, 1):
            low = _pick(builder, lanes, lanes, list(range(half)))
            high = _pick(builder, lanes, lanes, list(range(half, 2 * half)))
            lanes = builder.fadd(low, high)
        return builder.extract_element(lanes, _INT(0))

    return types.float32(first, second), generate


@intrinsic
def combine(_: Any, target: Any, keep: Any, source: Any, weight: Any) -> Any:
    """`target = keep * target + weight * source`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, count = _blocks(context, builder, target, arguments[0])
        added, _ = _blocks(context, builder, source, arguments[2])
        kept, scale = (
            _pick(builder, lane, lane, [0] * _LANES)
            for lane in (
                builder.insert_element(_VECTOR(None), arguments[i], _INT(0)) for i in (1, 3)
            )
        )
        with cgutils.for_range(builder, count) as loop:
            old = builder.fmul(kept, _load(builder, into, loop.index))
            new = builder.fmul(scale, _load(builder, added, loop.index))
            builder.store(builder.fadd(old, new), builder.gep(into, [loop.index]), align=4)
        return context.get_dummy_value()

    return types.void(target, types.float32, source, types.float32), generate
