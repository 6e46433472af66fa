"""The source files behind an agent, a user or a reward, found without running any of them."""

import ast
import functools
import hashlib
import importlib.util
import struct
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

import proactive_gym
from proactive_agents.lifecycle import names
from proactive_agents.zoo import ZOO
from proactive_gym.utils import plugins
from proactive_gym.utils.files import file_digest

_PACKAGES = (Path(proactive_gym.__file__).parent, Path(__file__).parents[1])
# Taken now: a process goes on running the code that it imported, whatever happens on disk.
_OURS = {
    path.relative_to(package.parent).as_posix(): file_digest(path)
    for package in _PACKAGES
    for path in package.rglob("*.py")
}
#: Of every file of the environment and the agents.
DIGEST = hashlib.sha256(repr(sorted(_OURS.items())).encode()).hexdigest()
#: No training depends on this, so only evaluations have it in their keys.
METRICS_DIGEST = _OURS.pop("proactive_gym/metrics/catalogue.py")
_LIFECYCLE = ("proactive_agents.lifecycle.runs",)
# Of the environment every file counts, and of the commands and reports none.
_NOT_FOLLOWED = ("proactive_gym", "proactive_bench", "__main__")
_last_seen: dict[str, dict[str, str]] = {}


def code_digests(name: str) -> dict[str, str]:
    """A checksum for each file that may decide what `name` does, our own included."""
    theirs = forget_if_edited(name)
    common = _our_files(*_LIFECYCLE).keys() | source_files(name).keys()
    return {
        k: v for k, v in _OURS.items() if k in common or k.startswith("proactive_gym/")
    } | theirs


def forget_if_edited(name: str) -> dict[str, str]:
    """Have a plug-in imported again if it has been edited, so that what runs is what is hashed.

    Returns the checksums of its files.
    """
    files = source_files(name)
    theirs = {key: file_digest(path) for key, path in files.items() if key not in _OURS}
    if _last_seen.get(name, theirs) != theirs or any(_has_stale_bytecode(files[k]) for k in theirs):
        _forget({key: files[key] for key in theirs if not is_installed(files[key])})
    _last_seen[name] = theirs
    return theirs


def source_files(name: str) -> dict[str, Path]:
    """The module behind `name` and, at any depth, what it imports. Libraries are left out.

    Files are named by their place under an entry of `sys.path`.
    """
    module = names.module_of(name)
    if module == "__main__":
        return {}
    return _our_files(module) if name in ZOO else _follow([module], lazily=True)


def is_installed(path: Path) -> bool:
    """Whether a file belongs to the Python environment, and not to the user's own work."""
    return (
        not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        or is_ours(path)
    )


def is_ours(path: Path) -> bool:
    return any(map(path.is_relative_to, _PACKAGES))


@functools.cache
def _our_files(*modules: str) -> dict[str, Path]:
    return _follow(list(modules), lazily=False)


def _follow(pending: list[str], lazily: bool) -> dict[str, Path]:
    """`lazily` includes all that `proactive_agents` can import on demand."""
    files: dict[str, Path] = {}
    seen, homes = set(pending), {pending[0].partition(".")[0], "proactive_agents"}
    while pending:
        module = pending.pop()
        top = module.partition(".")[0]
        if top in _NOT_FOLLOWED or (top in sys.stdlib_module_names and top not in homes):
            continue
        for key, path in module_files(module):
            if key not in files and (top in homes or not is_installed(path)):
                files[key] = path
                if lazily or key != "proactive_agents/__init__.py":
                    imported = set(_imports(path, ".".join(Path(key).parent.parts))) - seen
                    seen |= imported
                    pending += imported
    return files


def locations(top: str) -> list[Path]:
    """The file of a top-level module, or the folders of a package."""
    with suppress(ValueError):  # made in memory
        spec = importlib.util.find_spec(top) or PathFinder.find_spec(top, plugins.search_path())
        if spec is not None:
            return [Path(each) for each in spec.submodule_search_locations or [spec.origin or top]]
    return []


def module_files(module: str) -> Iterator[tuple[str, Path]]:
    """The source of a module's parent packages, and then its own."""
    top, *inner = module.split(".")
    stems = ["/".join(inner[: depth + 1]) for depth in range(len(inner))]
    within = ["__init__.py", *(stem + end for stem in stems for end in (".py", "/__init__.py"))]
    for location in locations(top):
        if location.is_dir():
            yield from ((f"{top}/{n}", location / n) for n in within if (location / n).is_file())
        elif location.suffix == ".py":
            yield f"{top}.py", location


def _imports(path: Path, package: str) -> Iterator[str]:
    for node in _statements(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import that can't work
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """`ast.walk` without the expressions, which are most of a file and hold no import."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _has_stale_bytecode(path: Path) -> bool:
    """Whether the file has changed since it was last imported, by its .pyc's header (PEP 552)."""
    with (
        suppress(OSError, struct.error),
        open(importlib.util.cache_from_source(str(path)), "rb") as file,
    ):
        by_hash, *stamp = struct.unpack("<4xIII", file.read(16))
        return not by_hash and stamp != [int(path.stat().st_mtime) % 2**32, path.stat().st_size]
    return False


def _forget(files: dict[str, Path]) -> None:
    for key, path in files.items():
        module = key.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        sys.modules.pop(module, None)
        with suppress(OSError):  # Python tells an edit by whole seconds and the size.
            Path(importlib.util.cache_from_source(str(path))).unlink()
