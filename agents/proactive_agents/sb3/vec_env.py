"""The batched environment behind Stable-Baselines3's own vector interface."""

from collections.abc import Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices, VecEnvStepReturn


class SB3VecEnv(VecEnv):
    """Gives what a `DummyVecEnv` of `num_envs` environments gives, from one batched step.

    The members share their settings, so attributes are read from, and set on, the whole batch.
    """

    def __init__(self, env_id: str, num_envs: int, **env_kwargs: Any) -> None:
        same_step = gym.vector.AutoresetMode.SAME_STEP
        self.env: Any = gym.make_vec(env_id, num_envs, autoreset_mode=same_step, **env_kwargs)
        super().__init__(num_envs, self.env.single_observation_space, self.env.single_action_space)
        self._blank: dict[str, Any] = {}

    def reset(self) -> dict[str, np.ndarray]:
        if all(options == self._options[0] for options in self._options):
            observation, info = self.env.reset(seed=self._seeds, options=self._options[0] or None)
        else:
            observation, info = self._reset_one_by_one()
        self.reset_infos = _rows(info)
        self._first_info = dict(self.reset_infos[0])  # All begin alike, but for the mask.
        self._blank = {**self._first_info, "TimeLimit.truncated": False}  # It never truncates.
        self._reset_seeds()
        self._reset_options()
        return observation

    def _reset_one_by_one(self) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
        observation, info = self.env.reset(seed=self._seeds)
        for member, options in enumerate(self._options):
            only = {"reset_mask": np.arange(self.num_envs) == member}
            observation, latest = self.env.reset(seed=self._seeds, options=options | only)
            for key in info:
                info[key][member] = latest[key][member] if key[0] != "_" else True
        return observation, info

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observation, rewards, infos, last = self.env.step_by_member(self._actions, self._blank)
        dones, masks = np.zeros(self.num_envs, np.bool_), observation["action_mask"]
        for member, seen in last.items():
            dones[member], infos[member]["terminal_observation"] = True, seen
            self.reset_infos[member] = {**self._first_info, "action_mask": masks[member].copy()}
        return observation, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.env.close()

    def get_images(self) -> list[np.ndarray | None]:
        return list(self.env.render())

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        value = getattr(self.env, attr_name)
        return [value for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise ValueError(f"the members of a batch share {attr_name}: set it for all of them")
        setattr(self.env, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name not in ("action_masks", "render"):
            raise ValueError(
                f"the members of a batch have action_masks() and render(), not {method_name}(): "
                "use DummyVecEnv for separate environments"
            )
        results = getattr(self.env, method_name)(*args, **kwargs)
        return [results[member] for member in self._get_indices(indices)]

    def env_is_wrapped(
        self, wrapper_class: type[gym.Wrapper], indices: VecEnvIndices = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def _rows(info: Mapping[str, Any]) -> list[dict[str, Any]]:
    """A vector environment's dict of arrays as a dict a member."""
    columns = {k: v.tolist() if v.ndim == 1 else v for k, v in info.items() if k[0] != "_"}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
