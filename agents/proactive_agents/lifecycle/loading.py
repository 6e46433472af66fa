"""Turning what a user calls an agent into a policy that is ready to play."""

import functools
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from proactive_agents.lifecycle import names, saved, trust
from proactive_agents.zoo import SHIPPED, ZOO

if TYPE_CHECKING:
    from proactive_gym import World

Spec = Any  # A name, the folder of a saved run, or a class.


class Source(NamedTuple):
    """What a spec refers to, and the saved or shipped run that goes with it, if any."""

    name: str
    target: Any
    folder: Path | None
    record: dict[str, Any]

    def retraining_options(self, options: Mapping[str, Any]) -> list[str]:
        """Those of `options` that the run's weights were not trained for."""
        trained = names.default_options(self.target) | self.record.get("options", {})
        free = getattr(self.target, "runtime_options", ())
        return [k for k, v in options.items() if k not in free and trained.get(k, ...) != v]


def is_path(spec: Spec) -> bool:
    """A zoo name wins over a folder of the same name, which is then written ./name."""
    if not isinstance(spec := names.name_of(spec), str):
        return True
    return spec not in ZOO and (saved.is_saved(Path(spec)) or ("/" in spec and ":" not in spec))


def find(spec: Spec, options: Mapping[str, Any]) -> Source:
    """Look `spec` up, and check the names of the options."""
    names.refuse_a_zip(spec := names.name_of(spec))
    folder = _shipped(spec)
    if is_path(spec):
        folder = Path(spec).expanduser()
        if folder.name in (saved.RECORD, saved.WEIGHTS):
            folder = folder.parent
    record = saved.read_record(folder) if folder else {}
    name = record.get("agent", str(spec))
    if folder:
        trust.check_import(name, folder)
    target = names.resolve(name)
    if folder and not names.is_learner(target):
        raise ValueError(f"{folder / saved.RECORD} names {name}, which is not a trainable agent")
    if folder:
        record["options"] = dict(getattr(target, "former_options", {})) | record["options"]
    names.check_options(name, target, record.get("options", {}) | dict(options))
    return Source(name, target, folder, record)


def trainable(spec: Spec) -> bool:
    """Whether `train` takes this agent. A saved run is finished, and is not."""
    return not is_path(spec) and names.is_learner(names.resolve(str(names.name_of(spec))))


def _shipped(spec: Spec) -> Path | None:
    """The folder of a zoo agent's shipped weights, if it has any."""
    return SHIPPED / spec if spec in ZOO and saved.is_saved(SHIPPED / spec) else None


def needs_training(spec: Spec, **options: Any) -> bool:
    """Whether this is a learner with no shipped weights for these options."""
    source = find(spec, options)
    return trainable(spec) and (source.folder is None or bool(source.retraining_options(options)))


def check(spec: Spec, **options: Any) -> None:
    """Raise ValueError for an unknown agent or a bad option, without training anything."""
    source = find(spec, options)
    if is_path(spec):
        load(spec, **options)
    elif spec in ZOO:  # a plug-in's constructor may be costly, so only its signature is checked
        source.target(**options)


def load(spec: Spec, *, world: "World | None" = None, **options: Any) -> Any:
    """A policy from a zoo name, a saved run's folder, "module:name", an entry point or a class.

    Options go to the constructor. An agent that is tied to one world refuses another `world`.
    """
    source = find(spec, options)
    if source.folder:
        policy = _restore(source, source.folder, options)
    elif names.is_learner(source.target):
        raise ValueError(
            f"{spec} has no shipped weights: train it with `proactive train` and load that "
            "folder, or call proactive_agents.obtain(), which trains it on first use"
        )
    elif inspect.isclass(source.target):
        policy = source.target(**options)
    elif options:
        policy = functools.partial(source.target, **options)
        vars(policy).update(vars(source.target))  # such as env_kwargs
    else:
        policy = source.target
    if world is not None and hasattr(policy, "bind"):
        policy.bind(world)
    return policy


def _restore(source: Source, folder: Path, options: Mapping[str, Any]) -> Any:
    if changed := source.retraining_options(options):
        raise ValueError(
            f"these weights of {source.name} were trained with another {', '.join(changed)}: "
            "train it with the options that you want"
        )
    policy = source.target(**(source.record["options"] | dict(options)))
    policy.set_weights(saved.read_weights(folder, source.record))
    trust.check_settings(source.record["env_kwargs"], getattr(policy, "env_kwargs", {}), folder)
    policy.env_kwargs = source.record["env_kwargs"]
    policy.trained_on = source.record["world"]
    policy.saved_in = folder
    return policy
