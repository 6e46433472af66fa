"""Brings what earlier releases saved of agents and of their models' answers up to today's form."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

# What an option meant before it existed, by the class that gained it.
_FORMER_OPTIONS: dict[str, dict[str, Any]] = {
    "proactive_agents.navigator.agent.Navigator": {
        "cap_repeats": False,
        "width": 64,
        "second_width": 64,
    },
    "proactive_agents.baselines.nicf.NICF": {"fresh_picks": False},
}


def _class_names(target: type) -> list[str]:
    return [f"{each.__module__}.{each.__qualname__}" for each in target.__mro__]


def upgrade_record(record: dict[str, Any], target: type) -> dict[str, Any]:
    """An `agent.json`, whose agent is of the class `target`."""
    options = record["options"]
    for name in _class_names(target):
        options = _FORMER_OPTIONS.get(name, {}) | options
    # 0.1.0 named only the first of its worlds.
    generated = [{"generated": True}] * options.get("varied_worlds", 0)
    return {"worlds": [record["world"], *generated], **record, "options": options}


def upgrade_weights(weights: Mapping[str, np.ndarray], target: type) -> Mapping[str, np.ndarray]:
    """0.1.0 saved navigator's critic too, and half of the context's outputs served that alone."""
    has_critic = any(name.startswith("critic.") for name in weights)
    if not (has_critic and "proactive_agents.navigator.agent.Navigator" in _class_names(target)):
        return weights
    width = len(weights["first.bias"])
    kept = {name: value for name, value in weights.items() if not name.startswith("critic.")}
    return {k: v[:width] if k.startswith("context.2.") else v for k, v in kept.items()}


def answer_is_finished(record: Mapping[str, Any], looks_whole: Callable[[str], bool]) -> bool:
    """Version 1 kept cut-off replies too. A function's count no tokens, and are whole."""
    return "finished" in record or not record["completion_tokens"] or looks_whole(record["text"])
