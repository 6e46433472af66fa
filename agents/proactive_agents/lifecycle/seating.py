"""The settings that an agent gets among others, who must all meet the same task."""

from typing import Any

from proactive_gym.settings import observation_asked_by

Settings = dict[str, Any]


def merge(*layers: Settings) -> Settings:
    """Later layers win, table by table, so that `reward.success` leaves `reward.quit` alone."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def settings_for(policy: Any, shared: Settings, own: Settings) -> Settings:
    """The `shared` settings, but for what the policy asks to observe, and then its `own`."""
    return merge(shared, observation_asked_by(policy, shared), own)
