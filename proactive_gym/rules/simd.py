"""Vector arithmetic. Every float32 vector here has a length that is a multiple of 8.

Written as LLVM instructions because numba vectorises a sum only under `fastmath`, which would let
the order of additions, and so the dialogues, vary with the CPU.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from proactive_gym.rules.compiler import intrinsic

LANES = 8
FLOATS, INT = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)
_USUAL_BLOCKS = 7  # 50 dimensions, padded.


def blocks_of(context: Any, builder: Any, kind: Any, value: Any, block: Any = FLOATS) -> Any:
    """An array as a pointer to blocks of numbers, and how many blocks a row has."""
    array = context.make_array(kind)(context, builder, value)
    length = builder.extract_value(array.shape, kind.ndim - 1)
    pointer = builder.bitcast(array.data, block.as_pointer())
    return pointer, builder.udiv(length, length.type(block.count))


def read(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(builder.gep(pointer, [index]), align=1)


def pick(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT, len(lanes))(list(lanes)))


def broadcast(builder: Any, value: Any, block: Any = FLOATS) -> Any:
    lane = builder.insert_element(block(None), value, INT(0))
    return pick(builder, lane, lane, [0] * block.count)


def fold(builder: Any, block: Any, join: Any) -> Any:
    """Reduce a block to a number, always by joining its two halves."""
    while (half := block.type.count // 2) > 0:
        block = join(*(pick(builder, block, block, range(k, k + half)) for k in (0, half)))
    return builder.extract_element(block, INT(0))


def _keep_rolled(module: Any, branch: Any) -> None:
    """LLVM would unroll the loop that `branch` repeats, which only lengthens the compilation."""
    hint = module.add_metadata(["llvm.loop.unroll.disable"])
    loop = module.add_metadata([str(len(module.metadata))])  # One of its own,
    loop.operands = loop, hint  # which must start with itself.
    branch.set_metadata("llvm.loop", loop)


def each_block(builder: Any, count: Any, body: Any, usual: int = _USUAL_BLOCKS) -> None:
    """Emit `body(index)` for every block: in a loop, or in a straight line at the usual width."""
    with builder.if_else(builder.icmp_unsigned("==", count, count.type(usual))) as cases:
        with cases[0]:
            for index in range(usual):
                body(count.type(index))
        with cases[1]:
            with cgutils.for_range(builder, count) as loop:
                body(loop.index)
                last = builder.block
            _keep_rolled(builder.module, last.terminator)


def lane_sums(builder: Any, rows: list[Any], vector: Any, count: Any) -> list[Any]:
    """A block for each row, whose lanes add up to its product with `vector`."""
    totals = [cgutils.alloca_once_value(builder, FLOATS([-0.0] * LANES)) for _ in rows]

    def add(index: Any) -> None:
        shared = read(builder, vector, index)
        for row, total in zip(rows, totals, strict=True):
            product = builder.fmul(read(builder, row, index), shared)
            builder.store(builder.fadd(builder.load(total), product), total)

    each_block(builder, count, add)
    return [builder.load(total) for total in totals]


@intrinsic
def dot(_: Any, row: Any, vector: Any) -> Any:
    """`row · vector`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [blocks_of(context, builder, row, arguments[0])[0]]
        (sums,) = lane_sums(builder, rows, *blocks_of(context, builder, vector, arguments[1]))
        return fold(builder, sums, builder.fadd)

    return types.float32(row, vector), generate


@intrinsic
def combine(_: Any, target: Any, keep: Any, source: Any, weight: Any) -> Any:
    """`target = keep * target + weight * source`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        into, count = blocks_of(context, builder, target, arguments[0])
        added, _ = blocks_of(context, builder, source, arguments[2])
        kept, scale = broadcast(builder, arguments[1]), broadcast(builder, arguments[3])

        def update(index: Any) -> None:
            old = builder.fmul(kept, read(builder, into, index))
            new = builder.fmul(scale, read(builder, added, index))
            builder.store(builder.fadd(old, new), builder.gep(into, [index]), align=4)

        each_block(builder, count, update)
        return context.get_dummy_value()

    return types.void(target, types.float32, source, types.float32), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), generate


@intrinsic
def part(_: Any, array: Any, first: Any, last: Any) -> Any:
    """`array[first:last]`, without a slice's work to mend bounds that lie outside."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        found = context.make_array(array)(context, builder, arguments[0])
        if context.enable_boundscheck:
            for index, limit in ((arguments[1], arguments[2]), (arguments[2], found.nitems)):
                cgutils.do_boundscheck(context, builder, index, builder.add(limit, limit.type(1)))
        found.data = builder.gep(found.data, [arguments[1]])
        found.nitems = builder.sub(arguments[2], arguments[1])
        found.shape = cgutils.pack_array(builder, [found.nitems])
        return found._getvalue()

    return array(array, types.intp, types.intp), generate


@intrinsic
def flat(_: Any, array: Any) -> Any:
    """A contiguous array in one dimension. numba's `reshape` calls a function to find out how."""
    kind = array.copy(ndim=1)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given = context.make_array(array)(context, builder, arguments[0])
        found = context.make_array(kind)(context, builder)
        size = given.itemsize
        context.populate_array(
            found,
            data=given.data,
            shape=[given.nitems],
            strides=[size],
            itemsize=size,
            meminfo=None,
        )
        return found._getvalue()

    return (kind(array), generate) if array.layout == "C" else None


def ask_for(builder: Any, pointer: Any) -> None:
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, INT(0), INT(3), INT(1)])


@intrinsic
def prefetch(_: Any, array: Any, byte: Any) -> Any:
    """Start loading the cache line at an offset into `array`. Any offset is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        ask_for(builder, builder.gep(builder.bitcast(data, cgutils.voidptr_t), [arguments[1]]))
        return context.get_dummy_value()

    return types.void(array, types.intp), generate
