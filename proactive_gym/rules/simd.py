"""Vector arithmetic. Every float32 vector here has a length that is a multiple of 8.

Written as LLVM instructions because numba vectorises a sum only under `fastmath`, which would let
the order of additions, and so the dialogues, vary with the CPU.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from proactive_gym.rules.compiler import intrinsic

LANES, ROUGH_LANES, WORD = 8, 32, 64
_USUAL_BLOCKS = 7  # 50 dimensions, padded.
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_DOUBLES = ir.VectorType(ir.DoubleType(), LANES)
_INT = ir.IntType(32)


def _blocks(context: Any, builder: Any, kind: Any, value: Any, block: Any = _FLOATS) -> Any:
    """A 1-D array as a pointer to blocks of numbers, and how many blocks there are."""
    array = context.make_array(kind)(context, builder, value)
    length = builder.extract_value(array.shape, 0)
    return builder.bitcast(array.data, block.as_pointer()), builder.udiv(
        length, length.type(block.count)
    )


def _load(builder: Any, blocks: Any, index: Any) -> Any:
    return builder.load(builder.gep(blocks, [index]), align=1)


def _put(context: Any, builder: Any, block: Any, kind: Any, array: Any, at: Any) -> None:
    place = builder.gep(context.make_array(kind)(context, builder, array).data, [at])
    builder.store(block, builder.bitcast(place, block.type.as_pointer()), align=4)


def _pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INT, len(lanes))(list(lanes)))


def _broadcast(builder: Any, value: Any, block: Any = _FLOATS) -> Any:
    lane = builder.insert_element(block(None), value, _INT(0))
    return _pick(builder, lane, lane, [0] * block.count)


def _fold(builder: Any, blocks: list[Any], join: Any) -> Any:
    """Reduce each block to one lane of the result, always by joining its two halves."""
    width = LANES
    while width > 1:
        pairs = list(zip(blocks[::2], blocks[1::2], strict=False)) or [(blocks[0], blocks[0])]
        lanes = range(blocks[0].type.count * min(len(blocks), 2))
        width //= 2
        halves = [[lane for lane in lanes if lane // width % 2 == half] for half in (0, 1)]
        blocks = [join(*(_pick(builder, *pair, half) for half in halves)) for pair in pairs]
    return blocks[0]


def _each_block(builder: Any, count: Any, body: Any) -> None:
    """Emit `body(index)` for every block: in a loop, or in a straight line at the usual width."""
    with builder.if_else(builder.icmp_unsigned("==", count, count.type(_USUAL_BLOCKS))) as cases:
        with cases[0]:
            for index in range(_USUAL_BLOCKS):
                body(count.type(index))
        with cases[1], cgutils.for_range(builder, count) as loop:
            body(loop.index)


def _dots(builder: Any, rows: list[Any], vector: Any, count: Any) -> Any:
    totals = [cgutils.alloca_once_value(builder, _FLOATS([-0.0] * LANES)) for _ in rows]

    def add(index: Any) -> None:
        shared = _load(builder, vector, index)
        for row, total in zip(rows, totals, strict=True):
            product = builder.fmul(_load(builder, row, index), shared)
            builder.store(builder.fadd(builder.load(total), product), total)

    _each_block(builder, count, add)
    return _fold(builder, [builder.load(total) for total in totals], builder.fadd)


@intrinsic
def dot(_: Any, row: Any, vector: Any) -> Any:
    """`row · vector`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [_blocks(context, builder, row, arguments[0])[0]]
        product = _dots(builder, rows, *_blocks(context, builder, vector, arguments[1]))
        return builder.extract_element(product, _INT(0))

    return types.float32(row, vector), generate


@intrinsic
def dot_four(_: Any, rows: Any, vector: Any, into: Any, at: Any) -> Any:
    """`into[at + k] = dot(rows[k], vector)` for a tuple of four rows, to the same last bit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        four = cgutils.unpack_tuple(builder, arguments[0])
        pointers = [_blocks(context, builder, rows.dtype, row)[0] for row in four]
        products = _dots(builder, pointers, *_blocks(context, builder, vector, arguments[1]))
        _put(context, builder, products, into, *arguments[2:])
        return context.get_dummy_value()

    return types.void(rows, vector, into, types.intp), generate


@intrinsic
def rough_four(_: Any, rows: Any, vector: Any, scale: Any, into: Any, at: Any) -> Any:
    """`dot_four` times `scale`, for int8 rows and an int16 vector, of a multiple of ROUGH_LANES."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        small, large, whole = (ir.VectorType(ir.IntType(bits), ROUGH_LANES) for bits in (8, 16, 32))
        four = cgutils.unpack_tuple(builder, arguments[0])
        pointers = [_blocks(context, builder, rows.dtype, row, small)[0] for row in four]
        shared, count = _blocks(context, builder, vector, arguments[1], large)
        zeros = ir.VectorType(_INT, ROUGH_LANES // 2)(None)
        totals = [cgutils.alloca_once_value(builder, zeros) for _ in four]

        def halved(block: Any, first: range, second: range) -> Any:
            return builder.add(*(_pick(builder, block, block, lanes) for lanes in (first, second)))

        with cgutils.for_range(builder, count) as loop:
            weights = builder.sext(_load(builder, shared, loop.index), whole)
            for row, total in zip(pointers, totals, strict=True):
                products = builder.mul(
                    builder.sext(_load(builder, row, loop.index), whole), weights
                )
                # Multiplying and adding neighbours is one instruction.
                pairs = halved(products, range(0, ROUGH_LANES, 2), range(1, ROUGH_LANES, 2))
                builder.store(builder.add(builder.load(total), pairs), total)
        sums = [halved(builder.load(t), range(LANES), range(LANES, 2 * LANES)) for t in totals]
        kind = ir.VectorType(ir.FloatType(), 4)
        each = _broadcast(builder, arguments[2])
        scales = _pick(builder, each, each, range(4))
        found = builder.fmul(builder.sitofp(_fold(builder, sums, builder.add), kind), scales)
        _put(context, builder, found, into, *arguments[3:])
        return context.get_dummy_value()

    return types.void(rows, vector, types.float32, into, types.intp), generate


@intrinsic
def combine(_: Any, target: Any, keep: Any, source: Any, weight: Any) -> Any:
    """`target = keep * target + weight * source`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, count = _blocks(context, builder, target, arguments[0])
        added, _ = _blocks(context, builder, source, arguments[2])
        kept, scale = _broadcast(builder, arguments[1]), _broadcast(builder, arguments[3])

        def update(index: Any) -> None:
            old = builder.fmul(kept, _load(builder, into, index))
            new = builder.fmul(scale, _load(builder, added, index))
            builder.store(builder.fadd(old, new), builder.gep(into, [index]), align=4)

        _each_block(builder, count, update)
        return context.get_dummy_value()

    return types.void(target, types.float32, source, types.float32), generate


@intrinsic
def largest_below(_: Any, keys: Any, bound: Any) -> Any:
    """The largest of the int64 `keys` under `bound`, or 0. All must lie from 0 to 2**62.

    They are compared as the doubles with the same bits: most CPUs have no int64 vector maximum.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def larger(first: Any, second: Any) -> Any:
            return builder.select(builder.fcmp_ordered(">", first, second), first, second)

        blocks, count = _blocks(context, builder, keys, arguments[0], _DOUBLES)
        limit = _broadcast(builder, builder.bitcast(arguments[1], ir.DoubleType()), _DOUBLES)
        zeros = _DOUBLES([0.0] * LANES)
        best = cgutils.alloca_once_value(builder, zeros)
        with cgutils.for_range(builder, count) as loop:
            block = _load(builder, blocks, loop.index)
            allowed = builder.select(builder.fcmp_ordered("<", block, limit), block, zeros)
            builder.store(larger(allowed, builder.load(best)), best)
        found = builder.extract_element(_fold(builder, [builder.load(best)], larger), _INT(0))
        return builder.bitcast(found, ir.IntType(64))

    return types.int64(keys, types.int64), generate


@intrinsic
def between(_: Any, values: Any, low: Any, high: Any) -> Any:
    """A bit for each of the first WORD int32 `values` that lies in [low, high). All are read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.VectorType(_INT, WORD)
        block = _load(builder, _blocks(context, builder, values, arguments[0], kind)[0], _INT(0))
        least, most = (_broadcast(builder, bound, kind) for bound in arguments[1:])
        inside = builder.icmp_unsigned("<", builder.sub(block, least), builder.sub(most, least))
        return builder.bitcast(inside, ir.IntType(WORD))

    return types.int64(values, types.int32, types.int32), generate


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its position, in an int64 that isn't 0."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.uint64(types.int64), generate


@intrinsic
def prefetch(_: Any, array: Any, byte: Any) -> Any:
    """Start loading the cache line at an offset into `array`. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]])
        kind = ir.FunctionType(ir.VoidType(), [address.type, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(3), _INT(1)])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate
