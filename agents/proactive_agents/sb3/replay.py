"""Stable-Baselines3's replay memory, without the padding of empty slots."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.buffers import BaseBuffer, ReplayBuffer
from stable_baselines3.common.type_aliases import DictReplayBufferSamples

from proactive_agents.agent import Batch
from proactive_agents.learning.memory import ObservationStore


class SlotReplayBuffer(ReplayBuffer):
    """Keeps only the observation's `keys`, if given."""

    handle_timeout_termination = True
    optimize_memory_usage = False

    def __init__(
        self,
        buffer_size: int,
        observation_space: spaces.Dict,
        action_space: spaces.Space,
        device: Any = "auto",
        n_envs: int = 1,
        optimize_memory_usage: bool = False,
        keys: Iterable[str] | None = None,
    ) -> None:
        # ReplayBuffer's own constructor would allocate the padded observations.
        size = max(buffer_size, n_envs)
        BaseBuffer.__init__(self, size, observation_space, action_space, device, n_envs)
        kept = tuple(keys or observation_space.spaces)
        self.before = ObservationStore(size, observation_space, kept)
        self.after = ObservationStore(size, observation_space, kept)
        self.actions = np.zeros((size, 1), np.int64)
        self.rewards = np.zeros((size, 1), np.float32)
        self.dones = np.zeros((size, 1), np.float32)

    def add(  # type: ignore[override]
        self,
        before: Batch,
        after: Batch,
        actions: np.ndarray,
        rewards: np.ndarray,
        dones: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        rows = (self.pos + np.arange(len(dones))) % self.buffer_size
        self.before.put(rows, before)
        self.after.put(rows, after)
        self.actions[rows, 0], self.rewards[rows, 0] = actions, rewards
        # The environment never truncates, but a TimeLimit wrapper around it does.
        cut_short = np.array([info.get("TimeLimit.truncated", False) for info in infos], bool)
        self.dones[rows, 0] = dones & ~cut_short
        self.full = self.full or self.pos + len(rows) >= self.buffer_size
        self.pos = (self.pos + len(rows)) % self.buffer_size

    def _get_samples(self, batch_inds: np.ndarray, env: Any = None) -> Any:
        before, after = self.before.get(batch_inds), self.after.get(batch_inds)
        return DictReplayBufferSamples(
            observations={key: self.to_torch(value, False) for key, value in before.items()},
            actions=self.to_torch(self.actions[batch_inds], False),
            next_observations={key: self.to_torch(value, False) for key, value in after.items()},
            dones=self.to_torch(self.dones[batch_inds], False),
            rewards=self.to_torch(self._normalize_reward(self.rewards[batch_inds], env), False),
        )
