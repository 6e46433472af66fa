"""Argument checks whose messages name the argument and the cause."""

import difflib
import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    is_real = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    if not is_real or not math.isfinite(value):
        raise ValueError(f"{name} must be a finite number, not {value!r}")
    if not low <= float(value) <= high:
        raise ValueError(f"{name} must be between {low:g} and {high:g}, not {value!r}")
    return float(value)


def integer(name: str, value: Any, low: int, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {bounds}, not {value!r}")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def tolerance(value: Any) -> float:
    if type(value) is float and 0 < value < math.inf:  # A batch asks for each of its members.
        return value
    if number("tolerance", value) <= 0:
        raise ValueError(f"tolerance must be above 0, as the thresholds are divided by it: {value}")
    return float(value)


def known(kind: str, names: Iterable[Any], allowed: Iterable[str]) -> None:
    choices = sorted(allowed)
    for name in names:
        if name not in choices:
            near = difflib.get_close_matches(str(name), choices, n=1)
            hint = f" Did you mean {near[0]!r}?" if near else ""
            raise ValueError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}")


def one_of(kind: str, name: str, allowed: Iterable[str]) -> str:
    known(kind, [name], allowed)
    return name
