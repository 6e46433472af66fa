"""Settings and options as JSON data: how they are merged, and the files that they name."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from proactive_gym import OBSERVATION_SETTINGS
from proactive_gym.utils.files import file_digest

# Past this, a folder's files count by size and time of change, and it isn't sent to a cluster.
MAX_FOLDER_BYTES = 2**30
_FILE_SETTINGS = ("triples", "pairs", "ratings", "links", "names", "embeddings")
_NOT_CONTENT = {"__pycache__", ".git", ".proactive"}


Values = dict[str, Any]


def merge(*layers: Values) -> Values:
    """Later layers win, table by table, so that `reward.success` leaves `reward.quit` alone."""
    merged: Values = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def split_shared(shared: Values, own: Values) -> tuple[Values, Values]:
    """What one agent of many is given, and the defaults that yield to what it asks to observe."""
    defaults = {key: shared[key] for key in OBSERVATION_SETTINGS if key in shared}
    return merge({k: v for k, v in shared.items() if k not in defaults}, own), defaults


def map_texts(value: Any, change: Callable[[str, str], Any], place: str = "") -> Any:
    """`value` with `change(place, text)` for each text in it. A place is as "options.model"."""
    if isinstance(value, dict):
        return {k: map_texts(v, change, f"{place}.{k}".lstrip(".")) for k, v in value.items()}
    if isinstance(value, list):
        return [map_texts(item, change, f"{place}[{i}]") for i, item in enumerate(value)]
    return change(place, value) if isinstance(value, str) else value


def texts(value: Any) -> list[str]:
    found: list[str] = []
    map_texts(value, lambda _, text: found.append(text))
    return found


def served_models(value: Any) -> set[str]:
    """The names of models at servers. They are sent as typed, even if a folder has the name too."""
    if isinstance(value, dict) and value.get("base_url") and isinstance(value.get("model"), str):
        return {value["model"]}
    inside = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return set().union(*map(served_models, inside))


def substitute(value: Any, replacements: Mapping[str, Any]) -> Any:
    return map_texts(value, lambda _, text: replacements.get(text, text))


def existing(text: str, folder: Path = Path()) -> Path | None:
    """What `text` names, if anything. A lone "/" or "." is more likely a separator."""
    with suppress(OSError, RuntimeError, ValueError):  # such as a prompt, too long to be a path
        path = (folder / Path(text).expanduser()).absolute()
        if any(map(str.isalnum, text)) and (path.is_file() or path.is_dir()):
            return path
    return None


def locate(value: Any, folder: Path) -> Any:
    """Settings or options with every path made absolute.

    A path is the value of a setting that takes files, or a text with a dot or a slash that names
    something. Plain words stay as they are, so a stray file called "travel" changes nothing.
    """
    served = served_models(value)

    def absolute(place: str, text: str) -> str:
        if text in served:
            return text
        takes_files = place.rpartition(".")[2].partition("[")[0] in _FILE_SETTINGS
        if (takes_files or "." in text or "/" in text) and (path := existing(text, folder)):
            return str(path)
        if takes_files and Path(text).suffix and "," not in text and place[-1] != "]":
            return str((folder / text).absolute())  # the world's loader says that it is missing
        return text

    return map_texts(value, absolute)


def contents(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.rglob("*")):
        if path.is_file() and _NOT_CONTENT.isdisjoint(path.relative_to(folder).parts):
            yield path


def is_large(folder: Path) -> bool:
    return sum(path.stat().st_size for path in contents(folder)) > MAX_FOLDER_BYTES


def digest(path: Path) -> str:
    """Of a file's content, or of all that a folder holds."""
    if path.is_file():
        return file_digest(path)
    large, hasher = is_large(path), hashlib.sha256()
    for file in contents(path):
        mark = (file.stat().st_size, file.stat().st_mtime_ns) if large else file_digest(file)
        hasher.update(ascii((file.relative_to(path).as_posix(), mark)).encode())
    return hasher.hexdigest()
