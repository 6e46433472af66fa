"""Arguments that are converted for a kernel once, and not on every call.

Converting a step's 30 arrays would take longer than the turn that they are for.
"""

from typing import Any

import numpy as np
from numba import extending, typeof, types

from proactive_gym.rules.compiler import Kernel, intrinsic

_BYTES = 4096


class Bundle(int):
    """The address of `parts` in numba's own layout. It keeps that memory, and theirs, alive."""

    parts: tuple[Any, ...]
    memory: np.ndarray

    def __new__(cls, *parts: Any) -> "Bundle":
        memory = np.zeros(_BYTES // 8, np.int64)
        bundle = super().__new__(cls, _stow.run(memory, parts))
        bundle.parts, bundle.memory = parts, memory
        return bundle

    def __reduce__(self) -> tuple[type, tuple]:
        raise TypeError("An address means nothing in a copy")


class BundleType(types.Type):
    def __init__(self, parts: Any) -> None:
        self.parts = parts
        super().__init__(f"Bundle({parts})")

    @property
    def key(self) -> Any:
        return self.parts


extending.register_model(BundleType)(extending.models.OpaqueModel)
extending.typeof_impl.register(Bundle)(lambda bundle, _: BundleType(typeof(bundle.parts)))


@extending.unbox(BundleType)
def _unbox(kind: Any, bundle: Any, context: Any) -> Any:
    return extending.NativeValue(context.pyapi.long_as_voidptr(bundle))


@intrinsic
def _store(_: Any, memory: Any, parts: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        assert context.get_abi_sizeof(arguments[1].type) <= _BYTES
        data = context.make_array(memory)(context, builder, arguments[0]).data
        builder.store(arguments[1], builder.bitcast(data, arguments[1].type.as_pointer()))
        return builder.ptrtoint(data, context.get_value_type(types.uintp))

    return types.uintp(memory, parts), generate


@Kernel
def _stow(memory: np.ndarray, parts: tuple) -> int:
    return _store(memory, parts)


@intrinsic
def unpack(_: Any, bundle: Any) -> Any:
    """A bundle's parts, inside a kernel."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        layout = context.get_value_type(bundle.parts)
        return builder.load(builder.bitcast(arguments[0], layout.as_pointer()))

    return bundle.parts(bundle), generate
