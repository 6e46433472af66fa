"""Training an agent into a folder."""

import numbers
import os
import random
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import proactive_gym
from proactive_agents.agent import Learner
from proactive_agents.lifecycle import checkpoints, inputs, keys, loading, names, saved
from proactive_agents.lifecycle.loading import Spec
from proactive_agents.lifecycle.training import CURVE, TENSORBOARD, Training
from proactive_agents.zoo import ZOO
from proactive_gym.evaluation.policies import settings_for
from proactive_gym.utils.folders import claim
from proactive_gym.utils.interfaces import with_defaults
from proactive_gym.utils.terminal import printable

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
    spec = names.name_of(spec)
    folder, given, options = Path(out), dict(env_kwargs or {}), dict(options or {})
    source = loading.find(spec, options)
    target = source.target
    _check_run(spec, given, steps)
    budget = int(steps or source.declared.default_steps)
    try:
        options = saved.plain(options)
    except TypeError as error:
        raise ValueError(f"the options of {spec} could not be saved: {error}") from None
    proactive_gym.check_settings(env_id, **given)

    with _claim_for_a_run(folder):
        with _seeded(proactive_gym.run_seed(seed), one_thread=spec in ZOO):
            agent = target(**options)
            settings = _training_settings(agent, env_id, given)
            label = printable(str(spec)) if progress else None
            worlds = proactive_gym.load_worlds(env_id, **settings)
            asked = {"seed": seed, "steps": budget, "options": options}
            key = training_key(str(spec), env_id, worlds, settings, asked)
            run = Training(
                agent,
                env_id,
                settings,
                folder,
                seed=seed,
                steps=budget,
                progress=label,
                identity=key.name if key else "",
            )
            with closing(run):
                with_defaults(agent, Learner).bind(run.world)
                run.restore_weights()
                agent.learn(run)
                if not run.curve or run.curve[-1].step != run.step:
                    run.validate()

        record = _record(str(spec), _trained_defaults(target) | options, agent, run, settings)
        record["training"] |= {"seed": seed, "command": command}
        saved.save(folder, saved.plain(record, describe=True), run.best_weights)
    with _seeded(0, one_thread=False):  # a constructor draws its initial weights
        return loading.load(folder, world=run.world)


def training_key(
    name: str,
    env_id: str,
    worlds: tuple[proactive_gym.World, ...],
    settings: dict,
    run: dict[str, Any],
) -> keys.Key | None:
    """None if it involves Python objects, which can't be compared with earlier ones."""
    try:  # The key has a built world's fingerprint.
        own, run = saved.plain([{k: v for k, v in settings.items() if k != "world"}, run])
    except TypeError:
        return None
    if any(each.startswith("__main__:") for each in keys.plugins_of(name, own)):
        return None
    own, run = inputs.locate([own, run], Path())
    return keys.Keys().training(name, env_id, worlds, {}, own, **run)


def _training_settings(agent: Any, env_id: str, given: dict[str, Any]) -> dict[str, Any]:
    """The agent keeps those of its observation as its `env_kwargs`, and no others."""
    settings = settings_for(
        agent, env_id, {**with_defaults(agent, Learner).training_kwargs, **given}
    )
    agent.env_kwargs = {
        k: v for k, v in settings.items() if k in proactive_gym.OBSERVATION_SETTINGS
    }
    return settings


def _record(name: str, options: dict, agent: Any, run: Training, settings: dict) -> dict[str, Any]:
    assert run.best is not None
    return {
        "agent": name,
        "options": options,
        "env_kwargs": agent.env_kwargs,
        "world": saved.identify(run.world),
        "worlds": [
            *map(saved.identify, run.worlds),
            *(saved.identify(world) | {"generated": True} for world in run.generated_worlds),
        ],
        "training": {
            "env_id": run.env_id,
            "env_kwargs": settings,
            "steps": run.step,
            "resumed_at": run.resumed_at,
            "best": run.best._asdict(),
            "versions": {name: version(name) for name in _LIBRARIES},
        },
    }


@contextmanager
def _claim_for_a_run(path: Path) -> Iterator[None]:
    with claim(path, "train") as folder:
        if saved.is_saved(path):
            raise FileExistsError(f"{path} already holds a trained agent: choose another folder")
        folder.reserve(saved.RECORD, saved.WEIGHTS, CURVE, TENSORBOARD, checkpoints.FILE)
        yield
        folder.remove(checkpoints.FILE)


def _check_run(spec: Spec, settings: Mapping[str, Any], steps: Any) -> None:
    if not loading.trainable(spec):
        raise ValueError(
            f"{spec} cannot be trained: that takes a class with the methods "
            f"{', '.join(names.LEARNER_METHODS)}"
        )
    if settings.get("split", "train") != "train":
        raise ValueError(f"training uses the train split, not split={settings['split']!r}")
    if steps is not None and not (isinstance(steps, numbers.Integral) and int(steps) > 0):
        raise ValueError(f"steps must be a whole number above 0, not {steps!r}")


def _trained_defaults(target: type) -> dict[str, Any]:
    """Saved with the options, so that a run keeps its meaning if a default changes later."""
    free = with_defaults(target, Learner).runtime_options
    defaults = names.default_options(target).items()
    return {k: v for k, v in defaults if k not in free and isinstance(v, int | float | str)}


def seed_globals(seed: int) -> None:
    """So that a plug-in that draws on these generators doesn't depend on what ran before it."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


@contextmanager
def _seeded(seed: int, one_thread: bool) -> Iterator[None]:
    """Seed the global generators, on which torch and SB3 draw, and put them back afterwards."""
    import torch

    python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()
    try:
        with torch.random.fork_rng(devices=range(torch.accelerator.device_count())):
            seed_globals(seed)
            if one_thread:  # small networks gain nothing from more, and sums would be reordered
                torch.set_num_threads(1)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)
        torch.set_num_threads(threads)
