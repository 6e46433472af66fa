"""A saved run may come from anyone. Its record gets to name a trainable class, and no more."""

import ast
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from proactive_agents.lifecycle import names, sources
from proactive_agents.zoo import ZOO
from proactive_gym.utils import plugins

VARIABLE = "PROACTIVE_GYM_TRUST"


def is_trusted(module: str) -> bool:
    return module in map(str.strip, os.environ.get(VARIABLE, "").split(","))


def check_import(name: str, folder: Path) -> None:
    """Refuse, before anything is imported, a class that the user hasn't got for themselves."""
    module = names.module_of(name)
    if name in ZOO or not plugins.is_name(name) or module in sys.modules or is_trusted(module):
        return
    home, cause = folder.resolve(), ""
    for place in map(Path.resolve, sources.locations(module.partition(".")[0])):
        # A package that holds the folder may have been unpacked with it.
        if place.is_relative_to(home) or home.is_relative_to(place):
            cause = f"whose code, in {place}, lies with the saved run"
    files = [path for _, path in sources.module_files(module)]
    if not cause and sources.locations(module.partition(".")[0]):
        cause = (
            "" if files and _declares(files[-1], name) else "which is not a trainable agent's class"
        )
    if cause:
        raise ValueError(
            f"{folder} names {name}, {cause}. Nothing was run. "
            f"If you trust that code, set {VARIABLE}={module}"
        )


def _declares(path: Path, name: str) -> bool:
    """Whether the module has such a class or, being a package, passes one on."""
    wanted = name.partition(":")[2].partition(".")[0]
    kinds = (ast.ClassDef, ast.alias) if path.name == "__init__.py" else (ast.ClassDef,)
    return path.name != "__main__.py" and any(
        isinstance(node, kinds) and wanted in (vars(node)["name"], vars(node).get("asname"))
        for node in ast.walk(ast.parse(path.read_bytes(), path))
    )


def check_settings(recorded: dict, declared: Mapping[str, Any], folder: Path) -> None:
    """A user or a reward named in the record would be imported too."""
    for key, value in recorded.items():
        if plugins.is_name(value) and declared.get(key) != value:
            raise ValueError(f"{folder} asks for {key}={value!r}, which its class doesn't")
