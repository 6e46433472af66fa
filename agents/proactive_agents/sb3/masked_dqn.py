"""Stable-Baselines3's DQN, made to respect the action mask in every phase.

Greedy choices and targets are masked by the Q-network, exploration by `predict`, and the warm-up
by `_sample_action`.
"""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from proactive_agents.agent import random_slots
from proactive_agents.learning.neural import MASKED
from proactive_agents.lifecycle.training import Training
from proactive_agents.sb3.learning import training_env
from proactive_agents.sb3.policies import MaskedDQNPolicy
from proactive_agents.sb3.replay import SlotReplayBuffer

NUM_ENVS = 64  # The steps played for each gradient step.
_SHARED_STEPS = 4


def _mask(network: nn.Module, arguments: tuple, values: torch.Tensor) -> torch.Tensor:
    return values.masked_fill(arguments[0]["action_mask"] == 0, MASKED)


class MaskedDQN(DQN):
    """DQN that never plays an empty slot, with the squared loss of the I-Pro paper's Eq. 8.

    It takes DQN's arguments. The policy is "MultiInputPolicy", `IProPolicy` or one of your own.
    """

    def _setup_model(self) -> None:
        space = self.observation_space
        if not isinstance(space, spaces.Dict) or "action_mask" not in space.spaces:
            raise ValueError("MaskedDQN needs the observation's action_mask: remove the adapter")
        if space["action_mask"].shape != (getattr(self.action_space, "n", None),):
            raise ValueError("MaskedDQN needs one action_mask: remove VecFrameStack")
        by_slot = issubclass(self.policy_class, MaskedDQNPolicy)
        if by_slot and self.replay_buffer_class is None:
            self.replay_buffer_class = SlotReplayBuffer
        self._check_normalisation()
        super()._setup_model()
        if not by_slot:
            for network in (self.q_net, self.q_net_target):
                network.register_forward_hook(_mask)
        self.rng = np.random.default_rng(None if self.seed is None else [self.seed, 2])

    def set_env(self, env: Any, force_reset: bool = True) -> None:
        super().set_env(env, force_reset)
        self._check_normalisation()

    def _check_normalisation(self) -> None:
        wrapper = self.get_vec_normalize_env()
        if wrapper is None or not wrapper.norm_obs:
            return
        if issubclass(self.policy_class, MaskedDQNPolicy):
            raise ValueError(
                f"{self.policy_class.__name__} reads the observation as it comes: "
                "give VecNormalize norm_obs=False, which still normalises the rewards"
            )
        if "action_mask" in (wrapper.norm_obs_keys or ()):
            raise ValueError(
                "VecNormalize would rescale action_mask, which MaskedDQN needs: "
                'give it norm_obs_keys=["candidates", "dialogue"], or norm_obs=False'
            )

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
        optimizer, parameters = self.policy.optimizer, list(self.q_net.parameters())
        self._update_learning_rate(optimizer)
        # The target network stands still meanwhile, so several steps share one pass through it.
        for first in range(0, gradient_steps, _SHARED_STEPS):
            count = min(_SHARED_STEPS, gradient_steps - first) * batch_size
            sample: Any = self.replay_buffer.sample(count, env=self._vec_normalize_env)
            targets = self.targets(sample)
            for rows in (slice(at, at + batch_size) for at in range(0, count, batch_size)):
                seen = {key: value[rows] for key, value in sample.observations.items()}
                values = self.q_net(seen).gather(1, sample.actions[rows].long())
                loss = nn.functional.mse_loss(values, targets[rows])
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(parameters, self.max_grad_norm, foreach=True)
                optimizer.step()
                self.logger.record_mean("train/loss", loss.item())
        self._n_updates += gradient_steps


def members_for(training: Training) -> int:
    """Many dialogues cost little more to step than a few, but a short run needs turns."""
    return NUM_ENVS * int(np.clip(training.steps // 25_000, 1, _SHARED_STEPS))


def q_learner(
    network: nn.Module, training: Training, env: VecEnv | None = None, **changes: Any
) -> MaskedDQN:
    """The settings that the zoo's Q-learners share. The network names its `inputs`."""
    env = env or training_env(training, members_for(training))
    settings: dict[str, Any] = {
        "buffer_size": 20_000,
        "batch_size": 128,
        "gamma": 0.9,
        "train_freq": 1,
        "gradient_steps": max(1, env.num_envs // NUM_ENVS),
        "learning_starts": min(1000, training.steps // 10),
        "target_update_interval": min(2000, max(NUM_ENVS, training.steps // 20)),
        "exploration_fraction": 0.2,
        "exploration_final_eps": 0.1,
    }
    return MaskedDQN(
        MaskedDQNPolicy,
        env,
        policy_kwargs={"network": network},
        replay_buffer_kwargs={"keys": network.inputs},
        seed=training.seed,
        device="cpu",
        **(settings | changes),
    )
