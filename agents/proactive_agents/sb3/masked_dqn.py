"""Stable-Baselines3's DQN, made to respect the action mask in every phase.

Greedy choices and targets are masked by the Q-network, exploration by `predict`, and the warm-up
by `_sample_action`.
"""

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import DictReplayBufferSamples, Schedule
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from proactive_agents.agent import SLOT_KEYS, Batch, random_slots
from proactive_agents.learning.memory import ObservationStore
from proactive_agents.learning.neural import MASKED, Tensors
from proactive_agents.lifecycle.training import Training
from proactive_agents.sb3.learning import training_env

NUM_ENVS = 64


class MaskedQNetwork(BasePolicy):
    """Wraps a module that gives a value a slot, and puts `MASKED` in the empty ones."""

    def __init__(self, observation_space: Any, action_space: Any, network: nn.Module) -> None:
        super().__init__(observation_space, action_space)
        self.network = network

    def forward(self, observation: Tensors) -> torch.Tensor:
        filled = observation["action_mask"] > 0
        width = int(filled.sum(dim=1).max())
        trimmed = {k: v[:, :width] if k in SLOT_KEYS else v for k, v in observation.items()}
        values = self.network(trimmed).masked_fill(~filled[:, :width], MASKED)
        return nn.functional.pad(values, (0, filled.shape[1] - width), value=MASKED)

    def _predict(self, observation: Any, deterministic: bool = True) -> torch.Tensor:
        return self(observation).argmax(dim=1)


class MaskedDQNPolicy(DQNPolicy):
    """A DQN policy that trains `network` in place, with a copy of it as the target."""

    def __init__(
        self, observation_space: Any, action_space: Any, lr_schedule: Schedule, network: nn.Module
    ) -> None:
        self._unwrapped = [copy.deepcopy(network), network]
        super().__init__(
            observation_space, action_space, lr_schedule, optimizer_kwargs={"fused": True}
        )

    def make_q_net(self) -> Any:
        # SB3 asks for the online network first, then for the target.
        return MaskedQNetwork(self.observation_space, self.action_space, self._unwrapped.pop())


class SlotReplayBuffer(BaseBuffer):
    """Replay memory without the padding, and with only the observation's `keys`, if given."""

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
        super().__init__(buffer_size, observation_space, action_space, device, n_envs)
        kept = tuple(keys or observation_space.spaces)
        self.before = ObservationStore(buffer_size, observation_space, kept)
        self.after = ObservationStore(buffer_size, observation_space, kept)
        self.actions = np.zeros((buffer_size, 1), np.int64)
        self.rewards = np.zeros((buffer_size, 1), np.float32)
        self.dones = np.zeros((buffer_size, 1), np.float32)

    def add(
        self,
        before: Batch,
        after: Batch,
        actions: np.ndarray,
        rewards: np.ndarray,
        dones: np.ndarray,
        infos: list[dict[str, Any]],
    ) -> None:
        rows = (self.pos + np.arange(self.n_envs)) % self.buffer_size
        self.before.put(rows, before)
        self.after.put(rows, after)
        self.actions[rows, 0], self.rewards[rows, 0] = actions, rewards
        # The environment never truncates, but a TimeLimit wrapper around it does.
        self.dones[rows, 0] = dones & ~np.array([i["TimeLimit.truncated"] for i in infos], bool)
        self.full = self.full or self.pos + self.n_envs >= self.buffer_size
        self.pos = (self.pos + self.n_envs) % self.buffer_size

    def _get_samples(self, batch_inds: np.ndarray, env: Any = None) -> Any:
        before, after = self.before.get(batch_inds), self.after.get(batch_inds)
        return DictReplayBufferSamples(
            observations={key: self.to_torch(value) for key, value in before.items()},
            actions=self.to_torch(self.actions[batch_inds]),
            next_observations={key: self.to_torch(value) for key, value in after.items()},
            dones=self.to_torch(self.dones[batch_inds]),
            rewards=self.to_torch(self.rewards[batch_inds]),
        )


class MaskedDQN(DQN):
    """DQN that never plays an empty slot, with the squared loss of the I-Pro paper's Eq. 8."""

    def __init__(self, policy: type[MaskedDQNPolicy], env: Any, **settings: Any) -> None:
        settings.setdefault("replay_buffer_class", SlotReplayBuffer)
        super().__init__(policy, env, **settings)
        self.rng = np.random.default_rng(None if self.seed is None else [self.seed, 2])

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, Any]:
        """Greedy unless asked to explore, which is the opposite of SB3's default."""
        actions, state = self.policy.predict(observation, state, episode_start, True)
        if not deterministic:
            explore = self.rng.random(actions.shape) < self.exploration_rate
            slots = random_slots(np.atleast_2d(observation["action_mask"]), self.rng)
            actions = np.where(explore, slots.reshape(actions.shape), actions)
        return actions, state

    def _sample_action(
        self, learning_starts: int, action_noise: Any = None, n_envs: int = 1
    ) -> tuple[np.ndarray, np.ndarray]:
        assert isinstance(self._last_obs, dict)
        if self.num_timesteps < learning_starts:
            actions = random_slots(self._last_obs["action_mask"], self.rng)
        else:
            actions, _ = self.predict(self._last_obs, deterministic=False)
        return actions, actions

    @torch.no_grad()
    def targets(self, sample: Any) -> torch.Tensor:
        """Eq. 7."""
        best = self.q_net_target(sample.next_observations).amax(dim=1, keepdim=True)
        return sample.rewards + (1 - sample.dones) * self.gamma * best

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        assert self.replay_buffer is not None
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            sample = self.replay_buffer.sample(batch_size)
            values = self.q_net(sample.observations).gather(1, sample.actions)
            loss = nn.functional.mse_loss(values, self.targets(sample))
            self.policy.optimizer.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(self.q_net.parameters(), self.max_grad_norm)
            self.policy.optimizer.step()
            self.logger.record_mean("train/loss", loss.item())
        self._n_updates += gradient_steps


def q_learner(
    network: nn.Module, training: Training, env: VecEnv | None = None, **changes: Any
) -> MaskedDQN:
    """The settings that the zoo's Q-learners share. The network names its `inputs`."""
    settings: dict[str, Any] = {
        "buffer_size": 20_000,
        "batch_size": 128,
        "gamma": 0.9,
        "train_freq": 1,
        "learning_starts": min(1000, training.steps // 10),
        "target_update_interval": min(2000, max(NUM_ENVS, training.steps // 20)),
        "exploration_fraction": 0.2,
        "exploration_final_eps": 0.1,
    }
    return MaskedDQN(
        MaskedDQNPolicy,
        env or training_env(training, NUM_ENVS),
        policy_kwargs={"network": network},
        replay_buffer_kwargs={"keys": network.inputs},
        seed=training.seed,
        device="cpu",
        **(settings | changes),
    )
