"""How the rules are compiled and cached."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba import extending

from proactive_gym.utils.kernels import OPTIONS, Compiled, Function, inlined
from proactive_gym.worlds import MAX_DISTANCE, people

_FILES = sorted(Path(__file__).parent.glob("*.py"))
_BUILD = zlib.crc32(repr([MAX_DISTANCE, people.SPREAD, *map(Path.read_bytes, _FILES)]).encode())


rule = inlined


def view(function: Function) -> Function:
    """A rule that returns part of an array, which without reference counts needs inlining."""
    return cast(Function, numba.njit(inline="always", **OPTIONS)(function))


def intrinsic(generator: Callable[..., Any]) -> Any:
    """A rule written as LLVM instructions. Callers leave out its first argument."""
    return extending.intrinsic(generator)


class Kernel(Compiled):
    """An entry point of the rules."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, _BUILD)
