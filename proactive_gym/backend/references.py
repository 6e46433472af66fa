"""Named tuples that a kernel reads through an address.

Converting a step's 30 arrays for every call would take longer than the step's own work.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, typeof, types
from numba.core import cgutils
from numba.core.typing import templates

BYTES = 4096


class Reference(int):
    """The address of `parts` in numba's own layout. It keeps that memory, and theirs, alive."""

    parts: Any
    memory: np.ndarray

    def __reduce__(self) -> tuple[type, tuple]:
        raise TypeError("An address means nothing in a copy")


class ReferenceType(types.Type):
    def __init__(self, parts: Any) -> None:
        self.parts = parts
        super().__init__(f"Reference({parts})")

    @property
    def key(self) -> Any:
        return self.parts


extending.register_model(ReferenceType)(extending.models.OpaqueModel)
extending.typeof_impl.register(Reference)(lambda value, _: ReferenceType(typeof(value.parts)))


@extending.unbox(ReferenceType)
def _unbox(kind: Any, reference: Any, context: Any) -> Any:
    return extending.NativeValue(context.pyapi.long_as_voidptr(reference))


@extending.infer_getattr
class _Fields(templates.AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference: ReferenceType, name: str) -> Any:  # type: ignore[override]
        """A named tuple inside another is passed by reference too."""
        field = dict(zip(reference.parts.fields, reference.parts, strict=True)).get(name)
        return ReferenceType(field) if isinstance(field, types.BaseNamedTuple) else field


@extending.lower_getattr_generic(ReferenceType)
def _read_field(context: Any, builder: Any, kind: Any, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(kind.parts).as_pointer())
    index = kind.parts.fields.index(name)
    field = cgutils.gep_inbounds(builder, whole, 0, index)
    if isinstance(kind.parts[index], types.BaseNamedTuple):
        return builder.bitcast(field, address.type)
    return _load_constant(builder, field)


def _load_constant(builder: Any, pointer: Any) -> Any:
    """Number by number, each marked as never changing, so that LLVM keeps it in a register."""
    kind = pointer.type.pointee
    if not isinstance(kind, ir.Aggregate):
        value = builder.load(pointer)
        value.set_metadata("invariant.load", builder.module.add_metadata([]))
        return value
    value = kind(None)
    for index in range(len(kind)):
        part = _load_constant(builder, cgutils.gep_inbounds(builder, pointer, 0, index))
        value = builder.insert_value(value, part, index)
    return value


@extending.intrinsic
def _write(_: Any, memory: Any, parts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        assert context.get_abi_sizeof(arguments[1].type) <= BYTES
        data = context.make_array(memory)(context, builder, arguments[0]).data
        builder.store(arguments[1], builder.bitcast(data, arguments[1].type.as_pointer()))
        return builder.ptrtoint(data, context.get_value_type(types.uintp))

    return types.uintp(memory, parts), generate


def store(memory: np.ndarray, parts: tuple) -> int:
    """Write `parts` into `memory`, and return its address."""
    return _write(memory, parts)  # type: ignore[call-arg]
