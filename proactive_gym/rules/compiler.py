"""How the rules are compiled and cached."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import extending

from proactive_gym.worlds import MAX_DISTANCE, people

Function = TypeVar("Function", bound=Callable[..., Any])

# The rules allocate nothing, so they can do without reference counts (`_nrt`), whose atomic
# updates would make threads fight over the arrays that they share.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_FILES = sorted(Path(__file__).parent.glob("*.py"))
# numba watches only a kernel's own file, and not whether bounds are checked.
_BUILD = zlib.crc32(
    repr(
        [
            MAX_DISTANCE,
            people.SPREAD,
            vars(numba.config)["BOUNDSCHECK"],
            *map(Path.read_bytes, _FILES),
        ]
    ).encode()
)


def rule(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    options: dict[str, Any] = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def view(function: Function) -> Function:
    """A rule that returns part of an array, which without reference counts needs inlining."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


def intrinsic(generator: Callable[..., Any]) -> Any:
    """A rule written as LLVM instructions. Callers leave out its first argument."""
    return extending.intrinsic(generator)


class Kernel:
    """A compiled entry point. Every call must pass the same types as the first."""

    def __init__(self, function: Callable[..., Any]) -> None:
        function.__qualname__ += f"_{_BUILD:08x}"  # which names its cache
        self._dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
        # If neither the package nor the home folder is writable, each process compiles afresh.
        with suppress(RuntimeError):
            self._dispatcher.enable_caching()
        self.run: Callable[..., Any] = self._compile_and_run

    def _compile_and_run(self, *arguments: Any) -> Any:
        # Later calls skip numba's dispatch, which takes longer to check the types than a turn.
        types = tuple(map(numba.typeof, arguments))
        try:
            self.run = self._dispatcher.compile(types)
        except Exception:  # A damaged cache file can raise anything. This empties the cache.
            self._dispatcher.recompile()
            self.run = self._dispatcher.compile(types)
        return self.run(*arguments)
