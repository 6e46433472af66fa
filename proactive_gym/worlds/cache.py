"""Builds each world once, whichever processes ask for it."""

import functools
import hashlib
import inspect
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec

from proactive_gym.utils.files import cache_dir
from proactive_gym.utils.folders import claim_cached
from proactive_gym.worlds import store
from proactive_gym.worlds.world import World, open_world

# Raise this whenever the same inputs would give another world.
BUILD_VERSION = 3

Options = ParamSpec("Options")


class Recipe(NamedTuple):
    """A world whose options have been checked, and on which no work has been done."""

    identity: Callable[[], dict[str, Any]]  # All that decides the world, and its "source".
    build: Callable[[Path], None]  # Writes its file.


def source(plan: Callable[Options, Recipe]) -> Callable[Options, World]:
    """Turn a function that gives a recipe into one that gives the world."""

    @functools.wraps(plan)
    def build(*arguments: Options.args, **options: Options.kwargs) -> World:
        return cached_world(plan(*arguments, **options))

    vars(build)["__signature__"] = inspect.signature(plan).replace(return_annotation=World)
    return build


def check_options(builder: Callable[..., World], **options: Any) -> None:
    """Raise what a `source` would for a bad option, and build nothing."""
    inspect.unwrap(builder)(**options)


def cached_world(recipe: Recipe) -> World:
    identity = recipe.identity()
    described = json.dumps([store.FORMAT_VERSION, BUILD_VERSION, identity], sort_keys=True)
    key = hashlib.sha256(described.encode()).hexdigest()[:24]
    path = cache_dir().absolute() / "worlds" / f"{identity['source']}-{key}.world"
    world = open_world(path) or _build_once(path, recipe.build)
    for caveat in world.caveats:
        warnings.warn(f"{world.label}: {caveat}", stacklevel=3)
    return world


def _build_once(path: Path, build: Callable[[Path], None]) -> World:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OSError(f"Can't cache worlds ({error}): set PROACTIVE_GYM_CACHE") from error
    with claim_cached(path):
        if world := open_world(path):
            return world
        build(path)
        if world := open_world(path):
            return world
    raise store.DamagedWorldError(f"{path} was damaged as soon as it was written")
