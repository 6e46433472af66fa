"""The files that plug-ins open, such as a model's weights, which no option need name.

Python's audit hooks report every `open`. A library that opens files in compiled code isn't seen.
"""

import os
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from types import FrameType
from typing import Any

from proactive_agents.lifecycle import sources
from proactive_gym.utils.files import cache_dir

Stamps = dict[str, list[int]]  # Each file's size and time of change, as it was opened.
_plugin_files: dict[str, set[str]] = {}
# For as long as the process lives, since a module reads its files only when it is first imported.
_read_by: dict[str, Stamps] = {}
_NOT_DATA = (".py", ".pyc")


def watch(plugins: Iterable[str]) -> None:
    """Call before they are imported."""
    for name in plugins:
        if not _plugin_files:
            sys.addaudithook(_note)
        files = sources.source_files(name).values()
        _plugin_files[name] = {str(path) for path in files if not sources.is_ours(path)}
        for file in _plugin_files[name]:
            _read_by.setdefault(file, {})


def files_read(plugins: Iterable[str]) -> Stamps:
    found = [_read_by[file] for name in plugins for file in _plugin_files[name]]
    return {
        file: stamp
        for stamps in found
        for file, stamp in [*stamps.items()]
        if not sources.is_installed(Path(file)) and not Path(file).is_relative_to(cache_dir())
    }


def changed(stamps: Mapping[str, list[int]]) -> list[str]:
    return [file for file, stamp in stamps.items() if _stamp(file) != stamp]


def _stamp(file: str) -> list[int] | None:
    with suppress(OSError):
        status = os.stat(file)
        # What has no size, such as /proc/cpuinfo, is no stored data.
        return [status.st_size, status.st_mtime_ns] if status.st_size else None
    return None


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int) or arguments[2] & os.O_WRONLY:
        return
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_code.co_filename not in _read_by:
        frame = frame.f_back
    file = os.path.abspath(os.fsdecode(arguments[0]))
    if frame and not file.endswith(_NOT_DATA) and (stamp := _stamp(file)):
        _read_by[frame.f_code.co_filename][file] = stamp
