"""Training an agent into a folder, and the cache of agents trained on first use."""

import dataclasses
import hashlib
import inspect
import json
import numbers
import os
import random
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

import proactive_gym
from proactive_agents.lifecycle import loading, names, saved
from proactive_agents.lifecycle.loading import Spec
from proactive_agents.lifecycle.training import DEFAULT_STEPS, Training
from proactive_agents.zoo import ZOO
from proactive_gym._support.files import cache_dir
from proactive_gym._support.terminal import printable

_LIBRARIES = ("proactive-gym", "gymnasium", "numpy", "torch", "stable-baselines3")


def train(
    spec: Spec,
    env_id: str,
    env_kwargs: Mapping[str, Any] | None,
    out: str | os.PathLike[str],
    *,
    seed: int = 0,
    steps: int | None = None,
    options: Mapping[str, Any] | None = None,
    progress: bool = True,
    command: str | Sequence[str] | None = None,
) -> Any:
    """Train on the `train` split, save the best checkpoint on `valid` in `out`, and return it."""
    folder, given, options = Path(out), dict(env_kwargs or {}), dict(options or {})
    target = loading.find(spec, options).target
    _check_run(spec, given, folder, steps)
    budget = int(steps or getattr(target, "default_steps", DEFAULT_STEPS))
    try:
        options = _plain(options)
    except TypeError as error:
        raise ValueError(f"the options of {spec} could not be saved: {error}") from None
    proactive_gym.check_settings(env_id, **given)

    with _seeded(proactive_gym.run_seed(seed), one_thread=spec in ZOO):
        agent = target(**options)
        needed = dict(getattr(agent, "env_kwargs", {}))
        settings = needed | dict(getattr(agent, "training_kwargs", {})) | given
        # It plays with what it was trained to observe, but not with its training reward or users.
        observed = {k: v for k, v in settings.items() if k in proactive_gym.OBSERVATION_SETTINGS}
        agent.env_kwargs = needed | observed
        for interrupted in folder.glob("tensorboard/events.out.tfevents.*"):
            interrupted.unlink()
        label = printable(str(spec)) if progress else None
        run = Training(agent, env_id, settings, folder, seed=seed, steps=budget, progress=label)
        with closing(run):
            if hasattr(agent, "bind"):
                agent.bind(run.world)
            agent.learn(run)
            if not run.curve or run.curve[-1].step != run.step:
                run.validate()

    assert run.best is not None
    record = {
        "agent": str(spec),
        "options": _trained_defaults(target) | options,
        "env_kwargs": agent.env_kwargs,
        "world": {
            "label": run.world.label,
            "fingerprint": run.world.fingerprint,
            "embedding_checksum": run.world.embedding_checksum,
        },
        "training": {
            "env_id": env_id,
            "env_kwargs": settings,
            "seed": seed,
            "steps": run.step,
            "best": run.best._asdict(),
            "command": command,
            "versions": {name: version(name) for name in _LIBRARIES},
        },
    }
    saved.save(folder, _plain(record, describe=True), run.best_weights)
    with _seeded(0, one_thread=False):  # a constructor draws its initial weights
        return loading.load(folder, world=run.world)


def obtain(
    spec: Spec,
    env_id: str,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    seed: int = 0,
    steps: int | None = None,
    options: Mapping[str, Any] | None = None,
    progress: bool = True,
) -> Any:
    """`load`, except that a learner without weights is trained on first use, and cached."""
    given, options = dict(env_kwargs or {}), dict(options or {})
    world = proactive_gym.load_world(env_id, **given)
    if not loading.needs_training(spec, **options):
        return loading.load(spec, world=world, **options)

    target = names.resolve(str(spec))
    settings = {k: v for k, v in given.items() if k not in ("split", "render_mode")}
    run: dict[str, Any] = {"seed": seed, "steps": steps, "options": options}
    try:
        identity = _plain([spec, env_id, world.fingerprint, settings | {"world": None}, run])
    except TypeError:
        # A Python user or reward can differ from one call to the next under the same name.
        with tempfile.TemporaryDirectory() as scratch:
            agent = train(spec, env_id, settings, scratch, progress=progress, **run)
        agent.saved_in = None
        return agent

    identity += [version("proactive-gym"), _code(target, settings)]
    key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
    folder = cache_dir() / "agents" / f"{target.__name__}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        with suppress(ValueError, OSError):  # not there yet, or damaged
            return loading.load(folder, world=world)
        (folder / saved.RECORD).unlink(missing_ok=True)
        return train(spec, env_id, settings, folder, progress=progress, **run)


def _check_run(spec: Spec, settings: Mapping[str, Any], folder: Path, steps: Any) -> None:
    if not loading.trainable(spec):
        raise ValueError(
            f"{spec} cannot be trained: that takes a class with the methods "
            f"{', '.join(names.LEARNER_METHODS)}"
        )
    if settings.get("split", "train") != "train":
        raise ValueError(f"training uses the train split, not split={settings['split']!r}")
    if steps is not None and not (isinstance(steps, numbers.Integral) and int(steps) > 0):
        raise ValueError(f"steps must be a whole number above 0, not {steps!r}")
    if saved.is_saved(folder):
        raise FileExistsError(f"{folder} already holds a trained agent: choose another folder")


def _trained_defaults(target: type) -> dict[str, Any]:
    """Saved with the options, so that a run keeps its meaning if a default changes later."""
    free = getattr(target, "runtime_options", ())
    defaults = names.default_options(target).items()
    return {k: v for k, v in defaults if k not in free and isinstance(v, int | float | str)}


@contextmanager
def _seeded(seed: int, one_thread: bool) -> Iterator[None]:
    """Seed the global generators, on which torch and SB3 draw, and put them back afterwards."""
    import torch

    python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(seed)
            np.random.seed(seed)
            torch.manual_seed(seed)
            if one_thread:  # small networks gain nothing from more, and sums would be reordered
                torch.set_num_threads(1)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        torch.set_num_threads(threads)


def _plain(value: Any, describe: bool = False) -> Any:
    """`value` in JSON's types. Anything else raises TypeError or, with `describe`, is named."""

    def convert(item: Any) -> Any:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, np.generic):
            return item.item()
        if type(item) is proactive_gym.Reward:
            return dataclasses.asdict(item)
        kind = item if hasattr(item, "__qualname__") else type(item)
        if describe:
            return f"<{kind.__module__}.{kind.__qualname__}>"
        raise TypeError(f"{kind.__qualname__} is not a number, text, list or dict")

    return json.loads(json.dumps(value, default=convert))


def _code(target: type, settings: Mapping[str, Any]) -> str:
    """A hash of the learner's source and of a named user's or reward's, so an edit retrains."""
    modules = [base.__module__ for base in target.__mro__]
    for value in (settings.get("user"), settings.get("reward")):
        if isinstance(value, str) and ":" in value:
            modules.append(names.import_target(value).__module__)
    digest = hashlib.sha256()
    for module in modules:
        with suppress(TypeError, OSError):  # built in, or typed at a prompt
            digest.update(Path(inspect.getfile(sys.modules[module])).read_bytes())
    return digest.hexdigest()
