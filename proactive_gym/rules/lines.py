"""A cache line of numbers as one value in a kernel: 16 of 32 bits, or 8 of 64.

`+ - * & | << < > >= ==`, `min` and `max` work lane by lane, with a line or a number on the right.
numba's own vector loops end in a scalar one, whose branches cost more than a short list's work.
"""

import operator
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from proactive_gym.rules.compiler import intrinsic, rule
from proactive_gym.rules.simd import INT, broadcast, count_bits, fold, read

NARROW, WIDE = 16, 8  # Lanes in a line of 32-bit numbers, and of 64-bit ones.


class Line(types.Type):
    def __init__(self, dtype: Any, count: int | None = None) -> None:
        self.dtype, self.count = dtype, count or 512 // dtype.bitwidth
        super().__init__(f"Line({dtype}, {self.count})")


@extending.register_model(Line)
class _Model(extending.models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Line) -> None:
        lane = manager.lookup(kind.dtype).get_value_type()
        super().__init__(manager, kind, ir.VectorType(lane, kind.count))


def _as_line(context: Any, builder: Any, value: Any, given: Any, wanted: Line) -> Any:
    if isinstance(given, Line):
        return value
    lane = context.cast(builder, value, given, wanted.dtype)
    return broadcast(builder, lane, context.get_value_type(wanted))


def _apply(builder: Any, dtype: Any, name: str, left: Any, right: Any) -> Any:
    is_float = isinstance(dtype, types.Float)
    if name in _CHOICES.values():
        is_right = _apply(builder, dtype, ">" if name == "max" else "<", right, left)
        return builder.select(is_right, right, left)
    if name in _TESTS.values():
        return (builder.fcmp_ordered if is_float else builder.icmp_signed)(name, left, right)
    return getattr(builder, "f" * is_float + name)(left, right)


def _define(function: Any, name: str) -> None:
    def typer(left: Any, right: Any) -> Line | None:
        if isinstance(left, Line) and (right == left or isinstance(right, types.Number)):
            return Line(types.boolean, left.count) if name in _TESTS.values() else left
        return None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _as_line(context, builder, arguments[1], *signature.args[::-1])
        return _apply(builder, signature.args[0].dtype, name, arguments[0], right)

    extending.type_callable(function)(lambda _: typer)
    extending.lower_builtin(function, Line, types.Any)(generate)


_SUMS = {getattr(operator, name): name for name in ("add", "sub", "mul", "and_", "or_")}
_TESTS = {operator.lt: "<", operator.gt: ">", operator.ge: ">=", operator.eq: "=="}
_CHOICES = {min: "min", max: "max"}
for _function, _name in [*_SUMS.items(), *_TESTS.items(), *_CHOICES.items()]:
    _define(_function, _name)
_define(operator.lshift, "shl")


def _place(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: int) -> Any:
    """A pointer to `count` numbers of a 1-D array."""
    parts = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for index in (at, builder.add(at, at.type(count - 1))):
            cgutils.do_boundscheck(context, builder, index, parts.nitems)
    return builder.gep(parts.data, [at])


@intrinsic
def filled(_: Any, number: Any) -> Any:
    """A line with `number` in every lane."""
    line = Line(number)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_line(context, builder, arguments[0], number, line)

    return line(number), generate


@intrinsic
def load(_: Any, array: Any, at: Any) -> Any:
    """The line that starts at `array[at]`. All of it must lie in the array."""
    line = Line(array.dtype)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _place(context, builder, array, arguments[0], arguments[1], line.count)
        return builder.load(
            builder.bitcast(place, context.get_value_type(line).as_pointer()), align=1
        )

    return line(array, types.intp), generate


@intrinsic
def store(_: Any, array: Any, at: Any, line: Any) -> Any:
    """The reverse of `load`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _place(context, builder, array, arguments[0], arguments[1], line.count)
        builder.store(arguments[2], builder.bitcast(place, arguments[2].type.as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, Line(array.dtype, line.count)), generate


@intrinsic
def gather(_: Any, table: Any, indices: Any, at: Any) -> Any:
    """`table[indices[at : at + 8]]`. All eight must lie in the arrays."""
    line = Line(table.dtype, WIDE)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = _place(context, builder, indices, arguments[1], arguments[2], WIDE)
        found = context.get_value_type(line)(None)
        for lane in map(INT, range(WIDE)):
            index = builder.zext(read(builder, first, lane), arguments[2].type)
            value = builder.load(_place(context, builder, table, arguments[0], index, 1))
            found = builder.insert_element(found, value, lane)
        return found

    return line(table, indices, types.intp), generate


@intrinsic
def only(_: Any, tests: Any, line: Any) -> Any:
    """`line`, with 0 in the lanes that failed their test."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(*arguments, arguments[1].type(None))

    return line(tests, line), generate


@intrinsic
def passed(_: Any, tests: Any) -> Any:
    """A bit for each lane that passed its test."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.zext(builder.bitcast(arguments[0], ir.IntType(tests.count)), ir.IntType(64))

    return types.int64(tests), generate


@intrinsic
def truncated(_: Any, numbers: Any) -> Any:
    """A float32, or a line of them, as int32."""
    whole = Line(types.int32) if isinstance(numbers, Line) else types.int32

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fptosi(arguments[0], context.get_value_type(whole))

    return whole(numbers), generate


@intrinsic
def recast(_: Any, numbers: Any) -> Any:
    """The float64 with an int64's bits, or the reverse. Likewise for a line of them.

    Positive ones sort alike, and most CPUs have a vector maximum for the floats alone.
    """
    is_line = isinstance(numbers, Line)
    lane = {types.int64: types.float64, types.float64: types.int64}[
        numbers.dtype if is_line else numbers
    ]
    other = Line(lane) if is_line else lane

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(other))

    return other(numbers), generate


def _reduction(name: str) -> Any:
    def reduce(_: Any, line: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return fold(builder, arguments[0], partial(_apply, builder, line.dtype, name))

        return line.dtype(line), generate

    return intrinsic(reduce)


largest, total = _reduction("max"), _reduction("add")


@intrinsic
def _spread(_: Any, packed: Any) -> Any:
    """An int64's eight bytes, as int32s."""
    line = Line(types.int32, WIDE)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        eight = builder.bitcast(arguments[0], ir.VectorType(ir.IntType(8), WIDE))
        return builder.zext(eight, context.get_value_type(line))

    return line(types.int64), generate


# Lines of zeros, ones and zeros again, from which `window` takes its mask.
_RAMP = np.repeat(np.array([0, -1, 0], np.int64), WIDE)


@rule
def window(indices: np.ndarray, first: int, end: int) -> tuple[int, Any]:
    """Where to `gather` from `first` on, and a line with all bits in the lanes before `end`.

    At the end of `indices` it starts early, and the lanes before `first` are left out too.
    """
    at = min(first, len(indices) - WIDE)
    return at, load(_RAMP, WIDE + at - first) & load(_RAMP, 2 * WIDE - min(end - at, WIDE))


# For each byte, the positions of its ones, and then those of its zeros.
_ZEROS = np.unpackbits(~np.arange(256, dtype=np.uint8)[:, None], axis=1, bitorder="little")
_POSITIONS = _ZEROS.argsort(kind="stable").astype(np.int8).view(np.int64).ravel()


@rule
def list_bits(bits: int, width: int, first: int, places: np.ndarray, count: int) -> int:
    """Add `first` plus each bit's position to `count` int32 places. They need room for 8 more."""
    for shift in range(0, width, 8):
        byte = bits >> shift & 255
        store(places, count, _spread(_POSITIONS[byte]) + (first + shift))
        count += count_bits(byte)
    return count
