"""The arithmetic of `operations`, as LLVM vector instructions.

numba vectorises a sum only under `fastmath`, which would let the order of additions, and so the
results, vary with the CPU.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from proactive_gym.backend.operations import LANES

INT = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_BYTES, _WORDS, _INTS = (ir.VectorType(ir.IntType(bits), 4 * LANES) for bits in (8, 16, 32))
_AHEAD = 32
_USUAL_WIDTH = 50  # Loops over a row of this width, padded, are unrolled.

intrinsic: Callable[..., Any] = extending.intrinsic  # Callers leave out the first argument.


def blocks_of(context: Any, builder: Any, kind: Any, value: Any, block: Any = _FLOATS) -> Any:
    """An array as a pointer to blocks of numbers, and how many blocks a row has."""
    array = context.make_array(kind)(context, builder, value)
    length = builder.extract_value(array.shape, kind.ndim - 1)
    pointer = builder.bitcast(array.data, block.as_pointer())
    return pointer, builder.udiv(length, length.type(block.count))


def read(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.load(builder.gep(pointer, [index]), align=1)


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(INT, len(lanes))(list(lanes)))


def broadcast(builder: Any, value: Any, block: Any = _FLOATS) -> Any:
    lane = builder.insert_element(block(None), value, INT(0))
    return _shuffle(builder, lane, lane, [0] * block.count)


def fold(builder: Any, block: Any, join: Any) -> Any:
    """Reduce a block to a number, always by joining its two halves."""
    while (half := block.type.count // 2) > 0:
        block = join(*(_shuffle(builder, block, block, range(k, k + half)) for k in (0, half)))
    return builder.extract_element(block, INT(0))


def _add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b) if a.type.element == INT else builder.fadd(a, b)


def _multiply(builder: Any, a: Any, b: Any) -> Any:
    """Eight float32 products, or eight int32 sums of products of int8s and int16s."""
    if a.type == _FLOATS:
        return builder.fmul(a, b)
    each = builder.mul(builder.sext(a, _INTS), builder.sext(b, _INTS))
    # Multiplying and then adding neighbours is one instruction.
    pairs = builder.add(*(_shuffle(builder, each, each, range(k, 32, 2)) for k in (0, 1)))
    return builder.add(*(_shuffle(builder, pairs, pairs, range(k, k + 8)) for k in (0, 8)))


def _sum_four(builder: Any, blocks: list[Any]) -> Any:
    """The sum of each of four blocks, in `fold`'s order but with fewer shuffles."""

    def step(first: Any, second: Any, lanes: list[int], apart: int) -> Any:
        halves = (_shuffle(builder, first, second, [n + k for n in lanes]) for k in (0, apart))
        return _add(builder, *halves)

    fours = [step(blocks[k], blocks[k + 2], [0, 1, 2, 3, 8, 9, 10, 11], 4) for k in (0, 1)]
    twos = step(fours[0], fours[1], [0, 1, 8, 9, 4, 5, 12, 13], 2)
    return step(twos, twos, [0, 2, 4, 6], 1)


def _each_block(builder: Any, vector: Any, count: Any, body: Any) -> None:
    """Emit `body(index)` for every block: in a loop, or in a straight line at the usual width."""
    usual = -(-_USUAL_WIDTH // vector.type.pointee.count)
    with builder.if_else(builder.icmp_unsigned("==", count, count.type(usual))) as cases:
        with cases[0]:
            for index in range(usual):
                body(count.type(index))
        with cases[1]:
            with cgutils.for_range(builder, count) as loop:
                body(loop.index)
                last = builder.block
            # Unrolling this loop would only lengthen the compilation.
            module = builder.module
            hint = module.add_metadata(["llvm.loop.unroll.disable"])
            node = module.add_metadata([str(len(module.metadata))])
            node.operands = node, hint  # LLVM wants a loop's metadata to start with itself.
            last.terminator.set_metadata("llvm.loop", node)


def _lane_sums(builder: Any, rows: list[Any], vector: Any, count: Any) -> list[Any]:
    """A block for each row, whose lanes add up to its product with `vector`."""
    is_float = vector.type.pointee == _FLOATS
    zeros = _FLOATS([-0.0] * LANES) if is_float else ir.VectorType(INT, LANES)(None)
    totals = [cgutils.alloca_once_value(builder, zeros) for _ in rows]

    def add(index: Any) -> None:
        shared = read(builder, vector, index)
        for row, total in zip(rows, totals, strict=True):
            product = _multiply(builder, read(builder, row, index), shared)
            builder.store(_add(builder, builder.load(total), product), total)

    _each_block(builder, vector, count, add)
    return [builder.load(total) for total in totals]


@intrinsic
def dot(_: Any, x: Any, y: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows = [blocks_of(context, builder, x, arguments[0])[0]]
        (sums,) = _lane_sums(builder, rows, *blocks_of(context, builder, y, arguments[1]))
        return fold(builder, sums, builder.fadd)

    return types.float32(x, y), generate


@intrinsic
def axpby(_: Any, a: Any, x: Any, b: Any, y: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        added, _ = blocks_of(context, builder, x, arguments[1])
        into, count = blocks_of(context, builder, y, arguments[3])
        scale, kept = broadcast(builder, arguments[0]), broadcast(builder, arguments[2])

        def update(index: Any) -> None:
            old = builder.fmul(kept, read(builder, into, index))
            new = builder.fmul(scale, read(builder, added, index))
            builder.store(builder.fadd(old, new), builder.gep(into, [index]), align=4)

        _each_block(builder, into, count, update)
        return context.get_dummy_value()

    return types.void(types.float32, x, types.float32, y), generate


def _prefetch(builder: Any, pointer: Any) -> None:
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    kind = ir.FunctionType(ir.VoidType(), [address.type, INT, INT, INT])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, [address, INT(0), INT(3), INT(1)])


def _dot_rows_body(
    builder: Any, table: Any, width: Any, rows: Any, count: Any, x: Any, out: Any
) -> None:
    """Four rows at a time. The last row stands in for those past the end."""
    number = count.type
    last, whole = builder.sub(count, number(1)), builder.and_(count, number(-4))
    for first, end in ((number(0), whole), (whole, count)):
        with cgutils.for_range_slice(builder, first, end, number(4)) as (place, _):
            four = []
            for step in range(4):
                at = builder.add(place, number(step))
                if end is count:
                    at = builder.select(builder.icmp_signed("<", at, last), at, last)
                row = builder.zext(read(builder, rows, at), number)
                four.append(builder.gep(table, [builder.mul(row, width)]))
                if table.type.pointee == _BYTES:  # Such a table is one that outgrows the cache.
                    at = builder.add(at, number(_AHEAD))
                    at = builder.select(builder.icmp_signed("<", at, last), at, last)
                    row = builder.zext(read(builder, rows, at), number)
                    _prefetch(builder, builder.gep(table, [builder.mul(row, width)]))
            sums = _sum_four(builder, _lane_sums(builder, four, x, width))
            into = builder.bitcast(builder.gep(out, [place]), sums.type.as_pointer())
            builder.store(sums, into, align=4)
    builder.ret_void()


@intrinsic
def dot_rows(_: Any, table: Any, rows: Any, x: Any, out: Any) -> Any:
    """It also takes an int8 table, int16s and an int32 `out`.

    It is a function of its own. Inlined, it would share its registers with the whole caller.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        matrix, indices, _, results = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        if context.enable_boundscheck:
            with cgutils.for_range(builder, indices.nitems) as loop:
                row = builder.zext(read(builder, indices.data, loop.index), loop.index.type)
                last = builder.or_(loop.index, loop.index.type(3))
                height = builder.extract_value(matrix.shape, 0)
                cgutils.do_boundscheck(context, builder, row, height)
                cgutils.do_boundscheck(context, builder, last, results.nitems)
        layout = (_BYTES, _WORDS) if table.dtype == types.int8 else (_FLOATS, _FLOATS)
        blocks, width = blocks_of(context, builder, table, arguments[0], layout[0])
        vector, _ = blocks_of(context, builder, x, arguments[2], layout[1])
        values = [blocks, width, indices.data, indices.nitems, vector, results.data]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        function = cgutils.get_or_insert_function(builder.module, kind, f"dot_rows_{table.dtype}")
        if not function.blocks:
            function.linkage = "linkonce_odr"
            function.attributes.add("noinline")
            function.args[-1].add_attribute("noalias")
            _dot_rows_body(ir.IRBuilder(function.append_basic_block()), *function.args)
        builder.call(function, values)
        return context.get_dummy_value()

    return types.void(table, rows, x, out), generate


@intrinsic
def prefetch(_: Any, array: Any, row: Any, n_bytes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        parts, number = context.make_array(array)(context, builder, arguments[0]), arguments[1].type
        start = builder.mul(arguments[1], builder.extract_value(parts.strides, 0))
        data = builder.gep(builder.bitcast(parts.data, cgutils.voidptr_t), [start])
        with cgutils.for_range_slice(builder, number(0), arguments[2], number(64)) as (offset, _):
            _prefetch(builder, builder.gep(data, [offset]))
        return context.get_dummy_value()

    return types.void(array, types.intp, types.intp), generate
