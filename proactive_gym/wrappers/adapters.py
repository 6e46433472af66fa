"""The observation layouts that other RL libraries want. None of those libraries is imported."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces


def flatten_observation(observation: Mapping[str, Any]) -> np.ndarray:
    """One observation, or a batch, as float32 rows: `candidates`, then the other keys by name.

    Gymnasium's own flattening gives float64 once there are ids. float32 holds every id below
    2**24 exactly.
    """
    batch = np.shape(observation["action_mask"])[:-1]
    keys = sorted(observation, key=lambda key: (key != "candidates", key))
    parts = [np.reshape(observation[key], (*batch, -1)) for key in keys]
    return np.concatenate(parts, axis=-1, dtype=np.float32)


class _Adapter(gym.Wrapper, gym.utils.RecordConstructorArgs):
    """Passes what both `reset` and `step` return through `adapt`."""

    def __init__(self, env: gym.Env) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        space = env.observation_space
        if not isinstance(space, spaces.Dict) or "candidates" not in space.spaces:
            raise ValueError(
                f"{type(self).__name__} needs Proactive Gym's own observations: "
                "apply it first, and no other adapter with it"
            )
        self.observation_space = self.adapt_space(space.spaces)

    def adapt_space(self, boxes: dict[str, Any]) -> gym.Space:
        raise NotImplementedError

    def adapt(self, observation: dict, info: dict) -> tuple[Any, dict]:
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict]:
        return self.adapt(*self.env.reset(seed=seed, options=options))

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        observation, info = self.adapt(observation, info)
        return observation, reward, terminated, truncated, info


def _flat_space(boxes: dict[str, Any]) -> spaces.Box:
    low = flatten_observation({key: box.low for key, box in boxes.items()})
    high = flatten_observation({key: box.high for key, box in boxes.items()})
    return spaces.Box(low, high, dtype=np.float32)


def _mask_space(boxes: dict[str, Any], dtype: Any) -> spaces.Box:
    return spaces.Box(0, 1, boxes["action_mask"].shape, dtype)


class FlatAdapter(_Adapter):
    """For CleanRL-style loops: a flat float32 observation, and a bool `info["action_mask"]`."""

    def adapt_space(self, boxes: dict[str, Any]) -> gym.Space:
        return _flat_space(boxes)

    def adapt(self, observation: dict, info: dict) -> tuple[Any, dict]:
        mask = observation["action_mask"].astype(bool)
        return flatten_observation(observation), {**info, "action_mask": mask}


class TianshouAdapter(_Adapter):
    """`{"obs": flat, "mask": bool}`. Under any other key Tianshou silently ignores the mask."""

    def adapt_space(self, boxes: dict[str, Any]) -> gym.Space:
        return spaces.Dict(obs=_flat_space(boxes), mask=_mask_space(boxes, bool))

    def adapt(self, observation: dict, info: dict) -> tuple[Any, dict]:
        mask = observation["action_mask"].astype(bool)
        return {"obs": flatten_observation(observation), "mask": mask}, info


class RLlibAdapter(_Adapter):
    """`{"observations": flat, "action_mask": float32}`, for RLlib's action-masking module."""

    def adapt_space(self, boxes: dict[str, Any]) -> gym.Space:
        mask = _mask_space(boxes, np.float32)
        return spaces.Dict(observations=_flat_space(boxes), action_mask=mask)

    def adapt(self, observation: dict, info: dict) -> tuple[Any, dict]:
        mask = observation["action_mask"].astype(np.float32)
        return {"observations": flatten_observation(observation), "action_mask": mask}, info


class TorchRLAdapter(_Adapter):
    """The same keys with a bool mask, which leaves `info`: TorchRL puts both in one TensorDict."""

    def adapt_space(self, boxes: dict[str, Any]) -> gym.Space:
        return spaces.Dict({**boxes, "action_mask": _mask_space(boxes, bool)})

    def adapt(self, observation: dict, info: dict) -> tuple[Any, dict]:
        info = {key: np.asarray(value)[()] for key, value in info.items() if key not in observation}
        return {**observation, "action_mask": observation["action_mask"].astype(bool)}, info
