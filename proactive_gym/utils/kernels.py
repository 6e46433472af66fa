"""Functions that numba compiles once, and keeps on disk."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from proactive_gym.utils.terminal import say

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels allocate nothing, so they can do without reference counts (`_nrt`), whose atomic
# updates would make threads fight over the arrays that they share.
OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    options: dict[str, Any] = OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


class _Notice(event.Listener):
    """numba tells of each function that it compiles, and of none that it loads."""

    given = False

    def on_start(self, event: Any) -> None:
        if not _Notice.given:
            _Notice.given = True
            say("Compiling, which takes some seconds. It happens once: the result is cached.")

    def on_end(self, event: Any) -> None:
        pass


class Compiled:
    """A compiled entry point. Every call of `run` must pass the same types as the first.

    numba watches only the function's own file, so `build` must change with all else that it uses.
    """

    def __init__(self, function: Callable[..., Any], build: int) -> None:
        checked = bool(vars(numba.config)["BOUNDSCHECK"])
        function.__qualname__ += f"_{build:08x}{'_checked' * checked}"  # which names its cache
        if vars(numba.config)["DISABLE_JIT"]:
            raise ValueError(
                "NUMBA_DISABLE_JIT is set, but the rules use vector instructions and only run "
                "compiled. Unset it. To debug them, set NUMBA_BOUNDSCHECK=1 instead"
            )
        self._dispatcher = numba.njit(nogil=True, **OPTIONS)(function)
        # If neither the package nor the home folder is writable, each process compiles afresh.
        with suppress(RuntimeError):
            self._dispatcher.enable_caching()
        self.run: Callable[..., Any] = self._compile_and_run

    def _compile_and_run(self, *arguments: Any) -> Any:
        # Later calls skip numba's dispatch, which takes longer to check the types than a turn.
        types = tuple(map(numba.typeof, arguments))
        with event.install_listener("numba:compile", _Notice()):
            try:
                self.run = self._dispatcher.compile(types)
            except Exception:  # A damaged cache file can raise anything. This empties the cache.
                self._dispatcher.recompile()
                self.run = self._dispatcher.compile(types)
        return self.run(*arguments)
