"""The settings that an agent gets among others, who must all meet the same task."""

from typing import Any

from proactive_gym import OBSERVATION_SETTINGS

Settings = dict[str, Any]


def merge(*layers: Settings) -> Settings:
    """Later layers win, table by table, so that `reward.success` leaves `reward.quit` alone."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def settings_for(name: str, policy: Any, shared: Settings, own: Settings) -> Settings:
    """The `shared` settings, but for what the policy asks to observe, and then its `own`."""
    wanted = dict(getattr(policy, "env_kwargs", {}))
    observed = {key: wanted.pop(key) for key in OBSERVATION_SETTINGS if key in wanted}
    for key, value in wanted.items():
        if shared.get(key, ...) != value:
            raise ValueError(
                f"{name} asks for {key}={value!r} in its env_kwargs, which would give "
                "it a task of its own: set that for every agent, or remove it"
            )
    return merge(shared, observed, own)
