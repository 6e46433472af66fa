"""The products of one vector with many rows, where most of a step's time goes.

Each loop is a function of its own. Inlined, it would share its registers with the whole turn.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from proactive_gym.rules.compiler import intrinsic
from proactive_gym.rules.simd import (
    FLOATS,
    INT,
    LANES,
    ask_for,
    blocks_of,
    broadcast,
    each_block,
    lane_sums,
    pick,
    read,
)

ROUGH_LANES = 64  # A rough row has a multiple of this many numbers.
_WORDS, _WIDE = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
_FOUR = ir.VectorType(ir.FloatType(), 4)
_AHEAD = 32  # Rough rows, that are asked for before they are needed.


def _call(builder: Any, body: Any, *values: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, __name__ + body.__name__)
    if not function.blocks:
        function.linkage = "linkonce_odr"
        function.attributes.add("noinline")
        for argument in function.args:
            if isinstance(argument.type, ir.PointerType):
                argument.add_attribute("noalias")
        inner = ir.IRBuilder(function.append_basic_block())
        body(inner, *function.args)
        inner.ret_void()
    builder.call(function, values)


def _fours(builder: Any, topics: Any, count: Any, body: Any, spare: int = 0) -> None:
    """Emit `body(place, topic)` for every fourth place, where `topic(k)` is the one `k` further on.

    `k` may reach `spare` + 3. The last topic stands in for those past the end.
    """
    number = count.type
    last, inner = builder.sub(count, number(1)), builder.sub(count, number(spare))
    inner = builder.select(builder.icmp_signed(">", inner, number(0)), inner, number(0))
    inner = builder.and_(inner, number(-4))
    for ends in ((number(0), inner), (inner, count)):
        with cgutils.for_range_slice(builder, *ends, number(4)) as (place, _):

            def topic(step: int, place: Any = place, is_near_end: bool = ends[1] is count) -> Any:
                at = builder.add(place, number(step))
                if is_near_end:
                    at = builder.select(builder.icmp_signed("<", at, last), at, last)
                return builder.zext(read(builder, topics, at), number)

            body(place, topic)


def _fold_four(builder: Any, blocks: list[Any], join: Any) -> Any:
    """`fold` each of four, in an order that moves few numbers between a register's halves."""

    def step(first: Any, second: Any, lanes: list[int], apart: int) -> Any:
        return join(*(pick(builder, first, second, [n + k for n in lanes]) for k in (0, apart)))

    fours = [step(blocks[k], blocks[k + 2], [0, 1, 2, 3, 8, 9, 10, 11], 4) for k in (0, 1)]
    twos = step(fours[0], fours[1], [0, 1, 8, 9, 4, 5, 12, 13], 2)
    return step(twos, twos, [0, 2, 4, 6], 1)


def _put(builder: Any, four: Any, scores: Any, place: Any) -> None:
    builder.store(four, builder.bitcast(builder.gep(scores, [place]), _FOUR.as_pointer()), align=4)


def _exact(
    builder: Any, table: Any, width: Any, topics: Any, count: Any, vector: Any, scores: Any
) -> None:
    def score(place: Any, topic: Any) -> None:
        rows = [builder.gep(table, [builder.mul(topic(k), width)]) for k in range(4)]
        sums = lane_sums(builder, rows, vector, width)
        _put(builder, _fold_four(builder, sums, builder.fadd), scores, place)

    _fours(builder, topics, count, score)


def _leftovers(builder: Any, table: Any, width: Any, topics: Any, count: Any, *others: Any) -> None:
    basis, sizes, first, known = others

    def score(place: Any, topic: Any) -> None:
        rows = [builder.gep(table, [builder.mul(topic(k), width)]) for k in range(4)]
        into = builder.bitcast(builder.gep(sizes, [place]), _FOUR.as_pointer())
        with builder.if_then(cgutils.is_null(builder, first)):
            own = [lane_sums(builder, [row], row, width)[0] for row in rows]
            _put(builder, _fold_four(builder, own, builder.fadd), sizes, place)
        left = cgutils.alloca_once_value(builder, builder.load(into, align=4))
        with cgutils.for_range(builder, known, start=first) as loop:
            vector = builder.gep(basis, [builder.mul(loop.index, width)])
            found = _fold_four(builder, lane_sums(builder, rows, vector, width), builder.fadd)
            builder.store(builder.fsub(builder.load(left), builder.fmul(found, found)), left)
        _put(builder, builder.load(left), sizes, place)

    _fours(builder, topics, count, score)


def _rough_sums(builder: Any, rows: list[Any], weights: Any, width: Any) -> list[Any]:
    totals = [cgutils.alloca_once_value(builder, ir.VectorType(INT, LANES)(None)) for _ in rows]

    def pairs(*factors: Any) -> Any:  # Multiplying and adding neighbours is one instruction.
        each = builder.mul(*(builder.sext(factor, _WIDE) for factor in factors))
        return builder.add(*(pick(builder, each, each, range(k, _WIDE.count, 2)) for k in (0, 1)))

    def add(index: Any) -> None:
        high, low = (builder.add(index, builder.mul(width, width.type(k))) for k in (0, 1))
        for row, total in zip(rows, totals, strict=True):
            words = read(builder, row, index)
            lifted = builder.shl(words, _WORDS([8] * _WORDS.count))
            both = (
                pairs(words, read(builder, weights, high)),
                pairs(lifted, read(builder, weights, low)),
            )
            builder.store(builder.add(builder.load(total), builder.add(*both)), total)

    each_block(builder, width, add, usual=2)
    return [builder.load(total) for total in totals]


def _rough(builder: Any, table: Any, width: Any, topics: Any, count: Any, *others: Any) -> None:
    weights, scores, distances, found, scale = others

    def score(place: Any, topic: Any) -> None:
        rows = [builder.gep(table, [builder.mul(topic(k), width)]) for k in range(4)]
        for k in range(4):
            ask_for(builder, builder.gep(table, [builder.mul(topic(_AHEAD + k), width)]))
            distance = builder.zext(read(builder, distances, topic(k)), INT)
            builder.store(distance, builder.gep(found, [builder.add(place, place.type(k))]))
        sums = _fold_four(builder, _rough_sums(builder, rows, weights, width), builder.add)
        products = builder.fmul(builder.sitofp(sums, _FOUR), broadcast(builder, scale, _FOUR))
        _put(builder, products, scores, place)

    _fours(builder, topics, count, score, _AHEAD)


def _start(context: Any, builder: Any, body: Any, block: Any, kinds: Any, values: Any) -> Any:
    """Call `body` with the table, the topics and the vector as blocks, and then the rest."""
    parts = [
        context.make_array(kind)(context, builder, value)
        for kind, value in zip(kinds, values, strict=True)
        if isinstance(kind, types.Array)
    ]
    table, topics, _, scores = parts[:4]
    if context.enable_boundscheck:
        with cgutils.for_range(builder, topics.nitems) as loop:
            topic = builder.sext(read(builder, topics.data, loop.index), loop.index.type)
            cgutils.do_boundscheck(context, builder, topic, builder.extract_value(table.shape, 0))
            last = builder.or_(loop.index, loop.index.type(3))
            cgutils.do_boundscheck(context, builder, last, scores.nitems)
    rows, vector = (blocks_of(context, builder, kinds[k], values[k], block) for k in (0, 2))
    rest = *(part.data for part in parts[3:]), *values[len(parts) :]
    _call(builder, body, *rows, topics.data, topics.nitems, vector[0], *rest)
    return context.get_dummy_value()


@intrinsic
def project(_: Any, table: Any, topics: Any, vector: Any, scores: Any) -> Any:
    """`scores[j] = dot(table[topics[j]], vector)`, to the last bit. It needs room for 3 more."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _start(context, builder, _exact, FLOATS, signature.args, arguments)

    return types.void(table, topics, vector, scores), generate


@intrinsic
def leftovers(
    _: Any, table: Any, topics: Any, basis: Any, sizes: Any, first: Any, known: Any
) -> Any:
    """For the row `e` of each of `topics`, `e·e` less `(e·b)²` for each `b` in `basis[:known]`.

    If `first` isn't 0, `sizes` already has the result for that many rows.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _start(context, builder, _leftovers, FLOATS, signature.args, arguments)

    return types.void(table, topics, basis, sizes, types.intp, types.intp), generate


@intrinsic
def project_roughly(
    _: Any,
    table: Any,
    topics: Any,
    weights: Any,
    scores: Any,
    distances: Any,
    found: Any,
    scale: Any,
) -> Any:
    """`project` times `scale`, for a `Rough` table and int16s. And `found = distances[topics]`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _start(context, builder, _rough, _WORDS, signature.args, arguments)

    return types.void(table, topics, weights, scores, distances, found, types.float32), generate
