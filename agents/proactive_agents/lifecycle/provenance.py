"""What a leaderboard tells of an agent beside its score: its training, and what it observes."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from proactive_agents.lifecycle import names, sources
from proactive_agents.lifecycle.loading import Source
from proactive_agents.zoo import ZOO
from proactive_gym import Policy, Settings
from proactive_gym.settings import OPTIONAL_OBSERVATIONS
from proactive_gym.utils import versions
from proactive_gym.utils.interfaces import with_defaults

UNKNOWN = "not stated"
_OBSERVED = {
    **{setting: each.label for setting, each in OPTIONAL_OBSERVATIONS.items()},
    "inference": "inference",
    "true_preferences": "true preferences",
}


def observes(observation: Mapping[str, Any]) -> str:
    slots = observation.get("max_candidates", Settings.max_candidates)
    extras = [words for key, words in _OBSERVED.items() if observation.get(key)]
    extras += ["no prior"] * (not observation.get("prior", True))
    return ", ".join([f"{slots} candidates" if slots else "all neighbours", *extras])


def learning(source: Source, policy: Any) -> dict[str, Any]:
    """Its `steps`, None if unknown, and what it was `trained_on`."""
    if source.record:
        training = source.record.get("training", {})
        return {"steps": training.get("steps"), "trained_on": _worlds(source.record)}
    declared = with_defaults(policy, Policy)
    steps, data = declared.training_steps, declared.training_data
    if source.name in ZOO and data is None:
        return {"steps": 0, "trained_on": "nothing"}
    return {"steps": None if steps is None else int(steps), "trained_on": str(data or UNKNOWN)}


def commits(plugins: Iterable[str]) -> dict[str, str]:
    """The git commits of our code and of each plug-in's, where there is one."""
    found = {"proactive-gym": versions.our_commit()}
    for name in plugins:
        for _, path in sources.module_files(names.module_of(name)):
            found[name] = versions.commit_of(path)
    return {name: commit for name, commit in found.items() if commit}


def _worlds(record: Mapping[str, Any]) -> str:
    labels = ["synthetic" if w.get("generated") else w["label"] for w in record["worlds"]]
    kinds = Counter(label.partition("-")[0] for label in labels)
    if len(labels) <= 3 and len(set(labels)) == len(labels):
        return ", ".join(labels)
    return ", ".join(f"{count} {kind} world{'s' * (count > 1)}" for kind, count in kinds.items())
