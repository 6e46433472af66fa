"""Finds what "module:name" stands for. The one place that edits `sys.path`."""

import importlib
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

_folders: list[str] = []
_providers: dict[str, str] = {}


def is_name(value: Any) -> bool:
    return isinstance(value, str) and ":" in value


def search_path() -> list[str]:
    """`sys.path`, then the user's own folders: last, so that they can't shadow a library."""
    return list(dict.fromkeys([*sys.path, *_folders, os.getcwd()]))


@contextmanager
def searching(folder: Path) -> Iterator[None]:
    """Look for plug-ins in `folder` too, ahead of the working folder."""
    before, here = list(sys.path), os.getcwd()
    if here in before and here != str(folder):
        sys.path[:] = [*(entry for entry in before if entry != here), str(folder), here]
    _folders.append(str(folder))
    try:
        yield
    finally:
        _folders.remove(str(folder))
        sys.path[:] = before


def resolve(name: str, what: str) -> Any:
    """Import `name`, which the user gave as their `what`, such as "agent"."""
    module, _, attribute = name.partition(":")
    parts = [*module.split("."), *attribute.split(".")]
    if module.endswith(".py") or not all(part.isidentifier() for part in parts):
        example = f"My{what.title()}"
        raise ValueError(
            f"Cannot import the {what} {name!r}: write my_module:{example} for {example} "
            "in my_module.py, installed or in the current folder"
        )
    if module not in sys.modules:
        # It stays, as a plug-in may import more of its own later.
        sys.path[:] = search_path()
        importlib.invalidate_caches()
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise ValueError(
            f"Cannot import the {what} {name}: no module named {error.name!r} is installed "
            "or in the current folder"
        ) from error
    try:
        return pkgutil.resolve_name(name)
    except AttributeError as error:
        raise ValueError(
            f"Cannot import the {what} {name}: {found!r} has no {attribute!r}"
        ) from error


def instance(value: Any, what: str) -> Any:
    """`value` itself, or what its "module:name" names. A class is instantiated."""
    if isinstance(value, str):
        value = resolve(value, what)
    return value() if isinstance(value, type) else value


def provide(role: str, name: str) -> None:
    """Say which class, as "module:name", makes a language model the "user" or the "speaker"."""
    _providers[role] = name


def provided(role: str) -> Any:
    if role not in _providers:
        for plugin in entry_points(group="proactive_gym.plugins"):
            plugin.load()
    if role not in _providers:
        raise ValueError(f"No installed package provides a language model as the {role}")
    return resolve(_providers[role], role)
