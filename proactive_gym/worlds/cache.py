"""Builds each world once, whichever processes ask for it."""

import hashlib
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

from proactive_gym._support.files import cache_dir
from proactive_gym.worlds import store
from proactive_gym.worlds.world import World, open_world

# Raise this whenever the same inputs would give another world.
BUILD_VERSION = 1


def cached_world(recipe: dict[str, Any], build: Callable[[Path], None]) -> World:
    """The world of `recipe`, which must hold all that decides it. `build(path)` writes its file."""
    described = json.dumps([store.FORMAT_VERSION, BUILD_VERSION, recipe], sort_keys=True)
    key = hashlib.sha256(described.encode()).hexdigest()[:24]
    path = cache_dir().absolute() / "worlds" / f"{recipe['source']}-{key}.world"
    world = open_world(path) or _build_once(path, build)
    for caveat in world.caveats:
        warnings.warn(f"{world.label}: {caveat}", stacklevel=3)
    return world


def _build_once(path: Path, build: Callable[[Path], None]) -> World:
    from filelock import FileLock

    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"Can't cache worlds ({error}): set PROACTIVE_GYM_CACHE") from error
    with FileLock(path.with_suffix(".lock")):
        if world := open_world(path):
            return world
        build(path)
        if world := open_world(path):
            return world
    raise store.DamagedWorldError(f"{path} was damaged as soon as it was written")
