"""Reads users' objects through a `Protocol` whose members have defaults."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar, cast

Interface = TypeVar("Interface")


class _WithDefaults:
    def __init__(self, target: Any, interface: Any) -> None:
        self._target, self._interface = target, interface

    def __getattr__(self, name: str) -> Any:
        try:
            return getattr(self._target, name)
        except AttributeError:
            default = inspect.getattr_static(self._interface, name)
        return default.__get__(self) if hasattr(default, "__get__") else default


def with_defaults(target: Any, interface: Callable[..., Interface]) -> Interface:
    """A view of `target`, an object or a class, in which `interface` supplies what it lacks."""
    return cast(Interface, _WithDefaults(target, interface))
