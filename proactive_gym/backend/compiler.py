"""Compiles plain Python functions with numba, and keeps the result on disk."""

import functools
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

import numpy as np

from proactive_gym.backend import operations
from proactive_gym.utils.terminal import say

Parts = TypeVar("Parts", bound=tuple)

# Kernels allocate nothing, so they can do without reference counts (`_nrt`), whose atomic
# updates would make threads fight over the arrays that they share.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_callees: dict[tuple[Any, int], Any] = {}


class Economies(NamedTuple):
    """Ways to compile a large kernel sooner."""

    # Optimise it only as a whole, and not also function by function. A tight loop can lose 6%.
    optimise_once: bool = False
    # Functions that its caller will never reach. If one is reached, the kernel raises.
    left_out: tuple[Callable[..., Any], ...] = ()


_NO_ECONOMIES = Economies()


class Kernel:
    """An entry point into compiled code. Every call of `run` must pass the same types as the first.

    The function, and those that it calls by name, may use what numba supports, but may allocate no
    array. One that returns part of an array, or a named tuple, must say so in its annotation.
    """

    def __init__(self, function: Callable[..., Any], economies: Economies = _NO_ECONOMIES) -> None:
        self._function, self._economies = function, economies
        self.run: Callable[..., Any] = self._compile_and_run

    def _compile_and_run(self, *arguments: Any) -> Any:
        if _numba_setting("DISABLE_JIT"):
            with np.errstate(over="ignore"):  # Random streams wrap around on purpose.
                return self._function(*map(_with_attributes, arguments))
        # Later calls skip numba's dispatch, which takes longer to check the types than a turn.
        self.run = _compile(self._function, self._economies, arguments)
        return self.run(*arguments)


def by_reference(parts: Parts) -> Parts:
    """A named tuple, converted for kernels once and not on every call. Only they can read it."""
    if _numba_setting("DISABLE_JIT"):
        return parts
    from proactive_gym.backend import references

    memory = np.zeros(references.BYTES // 8, np.int64)
    reference: Any = references.Reference(_storing_kernel(type(parts)).run(memory, parts))
    reference.parts, reference.memory = parts, memory
    return reference


@functools.cache
def _storing_kernel(kind: type) -> Kernel:
    from proactive_gym.backend import references

    return Kernel(references.store)


def _numba_setting(name: str) -> Any:
    import numba

    return vars(numba.config)[name]


def _with_attributes(value: Any) -> Any:
    """In numba, the fields of a structured array are attributes. In NumPy that takes a view."""
    if isinstance(value, tuple) and hasattr(value, "_make"):
        return value._make(map(_with_attributes, value))
    is_structured = isinstance(value, np.ndarray) and value.dtype.names
    return value.view(np.recarray) if is_structured else value


def _compile(function: Any, economies: Economies, arguments: tuple) -> Callable[..., Any]:
    import numba

    linked, _ = _link(function, economies)
    linked.__qualname__ += "_checked" * bool(_numba_setting("BOUNDSCHECK"))
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(linked)
    # If neither the package nor the home folder is writable, each process compiles afresh.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    types = tuple(map(numba.typeof, arguments))
    with numba.core.event.install_listener("numba:compile", _notice()):
        try:
            return dispatcher.compile(types)
        except numba.NumbaError:
            raise
        except Exception:  # A damaged cache file can raise anything. This empties the cache.
            dispatcher.recompile()
            return dispatcher.compile(types)


def _link(function: Any, economies: Economies) -> tuple[Any, int]:
    """A copy of `function` that calls compiled functions, and a checksum of all that it uses."""
    used = {name: function.__globals__.get(name) for name in function.__code__.co_names}
    version = _checksum(Path(function.__code__.co_filename).parent) ^ economies.optimise_once
    scope = dict(function.__globals__)
    for name, value in used.items():
        if isinstance(value, FunctionType):
            called = _unreachable if value in economies.left_out else value
            scope[name], value = _callee(called, economies)
        if isinstance(value, int | float | tuple | np.generic):
            version = zlib.crc32(repr(value).encode(), version)
    linked = FunctionType(function.__code__, scope, None, function.__defaults__)
    # numba watches only the function's own file. The name is part of its cache's.
    linked.__qualname__ += f"_{version:08x}"
    return linked, version


def _unreachable(*arguments: Any) -> int:
    _fail()  # With a `raise` here, numba would give the result no type.
    return 0


def _fail() -> None:
    raise RuntimeError("A kernel reached a function that was left out of it")


@functools.cache
def _callee(function: Any, economies: Economies) -> tuple[Any, int]:
    import numba

    from proactive_gym.backend import callees, selection, simd

    if function.__module__ == operations.__name__:
        function = (vars(simd) | vars(selection))[function.__name__]
        if not isinstance(function, FunctionType):
            return function, _checksum(Path(__file__).parent)
    linked, version = _link(function, economies)
    # Without reference counts, numba can return views only from a call that it inlines itself.
    result = function.__annotations__.get("return")
    inline = "always" if result is np.ndarray or hasattr(result, "_fields") else "never"
    options: Any = _OPTIONS | {"inline": inline, "forceinline": True, "no_cpython_wrapper": True}
    if economies.optimise_once:
        options["pipeline_class"] = callees.CalleeCompiler
    # Kernels share a function unless they leave out different parts of it.
    return _callees.setdefault((function, version), numba.njit(**options)(linked)), version


@functools.cache
def _checksum(folder: Path) -> int:
    files = sorted({*folder.glob("*.py"), *Path(__file__).parent.glob("*.py")})
    return zlib.crc32(b"".join(map(Path.read_bytes, files)))


@functools.cache
def _notice() -> Any:
    from numba.core import event

    class Notice(event.Listener):
        """numba tells of each function that it compiles, and of none that it loads."""

        given = False

        def on_start(self, event: Any) -> None:
            if not self.given:
                self.given = True
                say("Compiling, which takes some seconds. It happens once: the result is cached.")

        def on_end(self, event: Any) -> None:
            pass

    return Notice()
