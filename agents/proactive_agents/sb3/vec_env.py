"""The batched environment behind Stable-Baselines3's own vector interface."""

import functools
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

    def reset(self) -> dict[str, np.ndarray]:
        if all(options == self._options[0] for options in self._options):
            observation, info = self.env.reset(seed=self._seeds, options=self._options[0] or None)
        else:
            observation, info = self._reset_one_by_one()
        self.reset_infos = _rows(info)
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
        # The environment never truncates.
        observation, rewards, dones, _, info = self.env.step(self._actions)
        infos = _rows(info)
        if "final_info" in info:
            ended, last_seen = dones.nonzero()[0], info["final_obs"]
            for member, final in zip(ended.tolist(), _rows(info["final_info"], ended), strict=True):
                self.reset_infos[member], infos[member] = infos[member], final
                final["terminal_observation"] = last_seen[member]
        for row in infos:
            row["TimeLimit.truncated"] = False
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


@functools.cache
def _own_keys(keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if not key.startswith(("_", "final_"))]


def _rows(info: Mapping[str, Any], members: Any = None) -> list[dict[str, Any]]:
    """A vector environment's dict of arrays as a dict a member."""
    keys = _own_keys(tuple(info))
    arrays = [info[key] if members is None else info[key].take(members, 0) for key in keys]
    # NumPy's own scalars take several times as long to make as Python's.
    columns = [array.tolist() if array.ndim == 1 else array for array in arrays]
    return [dict(zip(keys, row)) for row in zip(*columns)]  # noqa: B905
