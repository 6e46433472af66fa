"""The files and the code that a run depends on, so that changing them makes it another run."""

import ast
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

import proactive_agents

SAVED_FILES = ("agent.json", "weights.safetensors")

_FILE_SETTINGS = ("triples", "pairs", "names", "embeddings")
_OURS = ("proactive_gym", "proactive_agents", "proactive_bench")


def file_digest(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def locate_files(value: Any, folder: Path, found: set[str], key: str = "") -> Any:
    """Settings or options with every file made absolute, and added to `found`.

    A file is the value of a setting that takes files, or any text that looks like the name of a
    file and is one. Plain words never are, so a stray file called "travel" changes nothing.
    """
    if isinstance(value, dict):
        return {name: locate_files(item, folder, found, name) for name, item in value.items()}
    if isinstance(value, list):
        return [locate_files(item, folder, found, key) for item in value]
    if isinstance(value, str) and (key in _FILE_SETTINGS or "." in value or "/" in value):
        with suppress(OSError, RuntimeError):  # such as a prompt, too long to be a path
            path = (folder / Path(value).expanduser()).absolute()
            if path.is_file():
                found.add(str(path))
                return str(path)
            if key in _FILE_SETTINGS and path.suffix:
                return str(path)  # the world's loader says that it is missing
    return value


def texts(value: Any) -> list[str]:
    """Every text among nested values."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in texts(item)]
    return [value] if isinstance(value, str) else []


def substitute(value: Any, replacements: Mapping[str, Any]) -> Any:
    """`value` with each text in it that is a key of `replacements` replaced."""
    if isinstance(value, dict):
        return {name: substitute(item, replacements) for name, item in value.items()}
    if isinstance(value, list):
        return [substitute(item, replacements) for item in value]
    return replacements.get(value, value) if isinstance(value, str) else value


def code_digest(name: str) -> str:
    """A hash of the source behind a zoo name, an entry point or "module:name"."""
    digests = sorted((key, file_digest(path)) for key, path in source_files(name).items())
    return hashlib.sha256(repr(digests).encode()).hexdigest()


def source_files(name: str) -> dict[str, Path]:
    """The files behind `name`, by their place under an entry of `sys.path`.

    For a plug-in these are its module and, at any depth, whatever that imports from the same
    package or from the user's other modules. Installed libraries are left out.
    """
    if name in proactive_agents.ZOO:
        return _zoo_files(name)
    installed = entry_points(group="proactive_gym.agents")
    module = installed[name].module if name in installed.names else name.partition(":")[0]
    if module == "__main__":
        raise ValueError(f"workers cannot import {name}: move it to a module of its own")
    files: dict[str, Path] = {}
    pending, seen = [module], {module}
    while pending:
        for key, path in _module_files(pending.pop(), home=module.partition(".")[0]):
            if key not in files:
                files[key] = path
                imported = set(_imports(path, package=".".join(Path(key).parent.parts))) - seen
                seen |= imported
                pending += imported
    return files


def is_installed(path: Path) -> bool:
    """Whether a file belongs to the Python environment, and not to the user's own work."""
    return (
        not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        or path.is_relative_to(Path(proactive_agents.__file__).parent)
    )


def _zoo_files(name: str) -> dict[str, Path]:
    root = Path(proactive_agents.__file__).parent
    module = root.joinpath(*proactive_agents.ZOO[name].target.partition(":")[0].split(".")[1:])
    paths = [module.with_suffix(".py"), *module.rglob("*.py")]
    if shipped := proactive_agents.find(name, {}).folder:
        paths += [shipped / file for file in SAVED_FILES]
    return {path.relative_to(root.parent).as_posix(): path for path in paths if path.is_file()}


def _module_files(module: str, home: str) -> Iterator[tuple[str, Path]]:
    """The source of a module and of its parent packages, found without running any of them."""
    top, *inner = module.split(".")
    if top != home and (top in _OURS or top in sys.stdlib_module_names or top == "__main__"):
        return
    spec = None
    with suppress(ValueError):  # made in memory
        spec = importlib.util.find_spec(top)
    if spec is None:
        return
    candidates = {}
    if spec.submodule_search_locations is None:
        candidates[f"{top}.py"] = Path(spec.origin or "")
    for location in spec.submodule_search_locations or ():
        stems = ["/".join(inner[: depth + 1]) for depth in range(len(inner))]
        names = ["__init__.py", *(stem + end for stem in stems for end in (".py", "/__init__.py"))]
        candidates |= {f"{top}/{name}": Path(location, name) for name in names}
    for key, path in candidates.items():
        if path.suffix == ".py" and path.is_file() and (top == home or not is_installed(path)):
            yield key, path


def _imports(path: Path, package: str) -> Iterator[str]:
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # a relative import that can't work
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield from (f"{base}.{alias.name}" for alias in node.names)
