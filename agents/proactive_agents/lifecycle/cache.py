"""The one cache of trained agents, and `obtain`, which trains into it on first use."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import proactive_gym
from proactive_agents.lifecycle import checkpoints, keys, loading, names, saved, sources
from proactive_agents.lifecycle.keys import Key
from proactive_agents.lifecycle.loading import Spec
from proactive_agents.lifecycle.runs import train, training_key
from proactive_agents.zoo import name_in_suite
from proactive_gym import World
from proactive_gym.configuration import suite_of
from proactive_gym.utils.files import cache_dir
from proactive_gym.utils.folders import PRIVATE, claim_cached
from proactive_gym.utils.terminal import say

UNCHANGED = "nothing that decides it has changed"


def root() -> Path:
    return cache_dir() / "agents"


def holds(folder: Path, key: Key) -> bool:
    """Whether `folder` is this training, finished and undamaged."""
    return key.is_in(folder) and saved.is_intact(folder)


def copy(source: Path, target: Path) -> None:
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(PRIVATE, keys.FILE))


@contextmanager
def _replacing(key: Key, resume: bool = False) -> Iterator[Path]:
    """Yield the entry's place, emptied. Its key is written last, and marks it as whole."""
    folder = root() / key.name
    (folder / keys.FILE).unlink(missing_ok=True)
    if not (resume and (folder / checkpoints.FILE).exists() and not saved.is_saved(folder)):
        shutil.rmtree(folder, ignore_errors=True)
    yield folder
    key.save(folder)


def keep(key: Key, trained: Path) -> None:
    """Share an agent that was trained elsewhere. Failing to only costs training it again."""
    with suppress(OSError), claim_cached(root() / key.name), _replacing(key) as folder:
        copy(trained, folder)


def obtain(
    spec: Spec,
    env_id: str,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    steps: int | None = None,
    options: Mapping[str, Any] | None = None,
    progress: bool = True,
    rerun_plugins: bool = False,
) -> Any:
    """`load`, except that a learner without weights is trained on first use, and cached.

    With `rerun_plugins`, a training that involves a plug-in is never reused.
    """
    spec = name_in_suite(spec, suite_of(env_id))
    given, options, name = dict(env_kwargs or {}), dict(options or {}), str(names.name_of(spec))
    worlds = proactive_gym.load_worlds(env_id, **given)
    world = worlds[0]
    if not loading.is_path(spec):
        sources.forget_if_edited(name)
    source = loading.find(spec, options)
    if not source.needs_training(options):
        return loading.load(spec, world=world, **options)

    settings = {k: v for k, v in given.items() if k not in ("split", "render_mode")}
    run: dict[str, Any] = {
        "seed": seed,
        "steps": steps or source.declared.default_steps,
        "options": options,
    }
    key = training_key(name, env_id, worlds, settings, run)
    reason = "it involves Python objects, which can't be compared with earlier ones"
    with ExitStack() as stack:
        if key:
            reason_to_rerun = key.reason_to_rerun if rerun_plugins else ""
            if not reason_to_rerun and (agent := _reuse(name, key, world)):
                return agent
            try:
                stack.enter_context(claim_cached(root() / key.name))
            except OSError as error:
                key, reason = None, f"the cache can't be written ({error})"
        if key is None:
            say(f"Training {name}, and not keeping it: {reason}.")
            scratch = stack.enter_context(tempfile.TemporaryDirectory())
            agent = train(spec, env_id, settings, scratch, progress=progress, **run)
            agent.saved_in = None
            return agent
        # Another process may have trained it while this one waited.
        if not reason_to_rerun and (agent := _reuse(name, key, world)):
            return agent
        say(f"Training {name}{_why(key, reason_to_rerun)}.")
        with _replacing(key, resume=not reason_to_rerun) as folder:
            return train(spec, env_id, settings, folder, progress=progress, **run)


def _reuse(name: str, key: Key, world: World) -> Any:
    folder = root() / key.name
    if not holds(folder, key):
        return None
    agent = loading.load(folder, world=world)
    caveat = f", though {key.reason_to_rerun}" if key.reason_to_rerun else ""
    say(f"Reusing {name} from {folder}: {UNCHANGED}{caveat}.")
    return agent


def _why(key: Key, reason_to_rerun: str) -> str:
    if reason_to_rerun and holds(root() / key.name, key):
        return f" again: {reason_to_rerun}. To keep one set of weights, use proactive train"
    earlier = keys.latest_of_each_family(root()).get(key.family)
    return f" again: {key.differences(earlier)}" if earlier else ", which isn't in the cache"
