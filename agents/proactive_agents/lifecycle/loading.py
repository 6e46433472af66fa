"""Turning what a user calls an agent into a policy that is ready to play."""

import functools
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from proactive_agents.agent import Learner
from proactive_agents.lifecycle import migrations, names, saved, trust
from proactive_agents.zoo import SHIPPED, ZOO
from proactive_gym.utils.interfaces import with_defaults

if TYPE_CHECKING:
    from proactive_gym import World

Spec = Any  # A name, the folder of a saved run, or a class.


class Source(NamedTuple):
    """What a spec refers to, and the saved or shipped run that goes with it, if any."""

    name: str
    target: Any
    folder: Path | None
    record: dict[str, Any]
    is_saved_run: bool  # If not, `folder` has shipped weights.

    @property
    def declared(self) -> Learner:
        """What its class or function says of itself."""
        return with_defaults(self.target, Learner)

    @property
    def trainable(self) -> bool:
        """Whether `train` takes it. A saved run is finished, and is not."""
        return not self.is_saved_run and names.is_learner(self.target)

    def needs_training(self, options: Mapping[str, Any]) -> bool:
        return self.trainable and (self.folder is None or bool(self.retraining_options(options)))

    def check(self, options: Mapping[str, Any]) -> None:
        """Raise ValueError for a bad option, without training anything."""
        names.check_options(self.name, self.target, self.record.get("options", {}) | dict(options))
        if self.is_saved_run:
            self.make(options)
        elif self.name in ZOO:  # A plug-in's constructor may be costly, so it isn't called.
            self.target(**options)

    def make(self, options: Mapping[str, Any]) -> Any:
        """The policy, with its weights if it has any."""
        if self.folder:
            return _restore(self, self.folder, options)
        if self.trainable:
            raise ValueError(
                f"{self.name} has no shipped weights: train it with `proactive train` and load "
                "that folder, or call proactive_agents.obtain(), which trains it on first use"
            )
        if inspect.isclass(self.target):
            return self.target(**options)
        if not options:
            return self.target
        policy = functools.partial(self.target, **options)
        vars(policy).update(vars(self.target))  # such as env_kwargs
        return policy

    def retraining_options(self, options: Mapping[str, Any]) -> list[str]:
        """Those of `options` that the run's weights were not trained for."""
        trained = names.default_options(self.target) | self.record.get("options", {})
        free = self.declared.runtime_options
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
        record = migrations.upgrade_record(record, target)
    names.check_options(name, target, record.get("options", {}) | dict(options))
    return Source(name, target, folder, record, is_path(spec))


def trainable(spec: Spec) -> bool:
    """Whether `train` takes this agent. A saved run is finished, and is not."""
    return not is_path(spec) and names.is_learner(names.resolve(str(names.name_of(spec))))


def _shipped(spec: Spec) -> Path | None:
    """The folder of a zoo agent's shipped weights, if it has any."""
    return SHIPPED / spec if spec in ZOO and saved.is_saved(SHIPPED / spec) else None


def needs_training(spec: Spec, **options: Any) -> bool:
    """Whether this is a learner with no shipped weights for these options."""
    return find(spec, options).needs_training(options)


def check(spec: Spec, **options: Any) -> None:
    """Raise ValueError for an unknown agent or a bad option, without training anything."""
    find(spec, options).check(options)


def load(spec: Spec, *, world: "World | None" = None, **options: Any) -> Any:
    """A policy from a zoo name, a saved run's folder, "module:name", an entry point or a class.

    Options go to the constructor. An agent that is tied to one world refuses another `world`.
    """
    policy = find(spec, options).make(options)
    if world is not None:
        with_defaults(policy, Learner).bind(world)
    return policy


def _restore(source: Source, folder: Path, options: Mapping[str, Any]) -> Any:
    if changed := source.retraining_options(options):
        raise ValueError(
            f"these weights of {source.name} were trained with another {', '.join(changed)}: "
            "train it with the options that you want"
        )
    policy = source.target(**(source.record["options"] | dict(options)))
    policy.set_weights(
        migrations.upgrade_weights(saved.read_weights(folder, source.record), source.target)
    )
    trust.check_settings(
        source.record["env_kwargs"], with_defaults(policy, Learner).env_kwargs, folder
    )
    policy.env_kwargs = source.record["env_kwargs"]
    policy.trained_on = source.record["world"]
    policy.saved_in = folder
    return policy
