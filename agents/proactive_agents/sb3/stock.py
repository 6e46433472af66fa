"""Stable-Baselines3's algorithms as they come, on the flattened observation."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.utils import ConstantSchedule

from proactive_agents.agent import Agent, Batch
from proactive_agents.lifecycle.training import Training
from proactive_agents.sb3.learning import fit, training_env

NUM_ENVS = 8
POLICY = "MultiInputPolicy"


class StockAgent(Agent):
    """Saves the policy's tensors and the observation's shapes, where SB3's `save` would pickle."""

    algorithm: Any
    policy: Any
    resumable = True

    def __init__(self, **hyperparameters: Any) -> None:
        super().__init__()
        self.hyperparameters = hyperparameters

    def learn(self, training: Training) -> None:
        env = training_env(training, NUM_ENVS)
        model = self.algorithm(
            POLICY, env, seed=training.seed, device="cpu", **self.hyperparameters
        )
        if training.step:
            model.policy.load_state_dict(self.policy.state_dict())
        self.policy = model.policy
        fit(model, training)

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        return self.policy.predict(self._inputs(batch), deterministic=deterministic)[0]

    def _inputs(self, batch: Batch) -> Batch:
        for key, space in self.policy.observation_space.items():
            found = batch[key].shape[1:] if key in batch else "none"
            if found != space.shape:
                raise ValueError(
                    f"{type(self).__name__} was trained on {key} of shape {space.shape} and got "
                    f"{found}: it needs the max_candidates, max_turns and topic_ids of its training"
                )
        return {key: batch[key] for key in self.policy.observation_space}

    def get_weights(self) -> dict[str, np.ndarray]:
        weights = {f"policy.{k}": v.numpy().copy() for k, v in self.policy.state_dict().items()}
        # Numbered, because the network reads the keys in the space's order.
        for place, (key, space) in enumerate(self.policy.observation_space.items()):
            weights[f"shape.{place:02}.{key}"] = np.array(space.shape)
        return weights

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        boxes = [
            (name.split(".")[2], spaces.Box(-np.inf, np.inf, tuple(weights[name].tolist())))
            for name in sorted(weights)
            if name.startswith("shape.")
        ]
        actions = spaces.Discrete(dict(boxes)["action_mask"].shape[0])
        build = self.algorithm.policy_aliases[POLICY]
        self.policy = build(spaces.Dict(boxes), actions, ConstantSchedule(0.0))
        self.policy.load_state_dict(
            {name: torch.tensor(weights[f"policy.{name}"]) for name in self.policy.state_dict()}
        )


class StockPPO(StockAgent):
    """It sees the mask as an input, but may play an empty slot."""

    algorithm: Any = PPO

    def __init__(self, learning_rate: float = 3e-4, gamma: float = 0.99) -> None:
        # SB3's default rollout of 2,048 steps, shared among the members.
        super().__init__(learning_rate=learning_rate, gamma=gamma, n_steps=2048 // NUM_ENVS)


class StockMaskablePPO(StockPPO):
    algorithm = MaskablePPO

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        inputs, masks = self._inputs(batch), batch["action_mask"] > 0
        return self.policy.predict(inputs, deterministic=deterministic, action_masks=masks)[0]


class StockDQN(StockAgent):
    """It plays through the policy, which is greedy, and not the algorithm, which explores."""

    algorithm = DQN

    def __init__(self, learning_rate: float = 1e-4, gamma: float = 0.99) -> None:
        # SB3's default of one update in four steps.
        super().__init__(
            learning_rate=learning_rate, gamma=gamma, train_freq=1, gradient_steps=NUM_ENVS // 4
        )
