"""A Stable-Baselines3 DQN policy around any module that gives a value to each slot."""

import copy
from typing import Any

import torch
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from proactive_agents.learning.neural import MASKED, Tensors
from proactive_gym.settings import SLOT_KEYS


class MaskedQNetwork(BasePolicy):
    """Wraps a module that gives a value a slot, and puts `MASKED` in the empty ones."""

    def __init__(self, observation_space: Any, action_space: Any, network: nn.Module) -> None:
        super().__init__(observation_space, action_space)
        self.network = network

    def forward(self, observation: Tensors) -> torch.Tensor:
        filled = observation["action_mask"] > 0
        width = int(filled.sum(dim=1).max())
        if width == filled.shape[1]:
            return self.network(observation).masked_fill(~filled, MASKED)
        trimmed = {k: v[:, :width] if k in SLOT_KEYS else v for k, v in observation.items()}
        return nn.functional.pad(self(trimmed), (0, filled.shape[1] - width), value=MASKED)

    def _predict(self, observation: Any, deterministic: bool = True) -> torch.Tensor:
        return self(observation).argmax(dim=1)


class MaskedDQNPolicy(DQNPolicy):
    """A DQN policy that trains `network` in place, with a copy of it as the target."""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Schedule,
        network: nn.Module,
        optimizer_class: type[torch.optim.Optimizer] = torch.optim.Adam,
        optimizer_kwargs: dict[str, Any] | None = None,
    ) -> None:
        if optimizer_kwargs is None and optimizer_class is torch.optim.Adam:
            optimizer_kwargs = {"fused": True}
        self._unwrapped = [copy.deepcopy(network), network]
        super().__init__(
            observation_space,
            action_space,
            lr_schedule,
            optimizer_class=optimizer_class,
            optimizer_kwargs=optimizer_kwargs,
        )

    def make_q_net(self) -> Any:
        # SB3 asks for the online network first, then for the target.
        return MaskedQNetwork(self.observation_space, self.action_space, self._unwrapped.pop())

    def set_training_mode(self, mode: bool) -> None:
        if mode != self.training or mode != self.q_net.training:  # It visits every module.
            super().set_training_mode(mode)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return {
            "observation_space": self.observation_space,
            "action_space": self.action_space,
            "lr_schedule": self._dummy_schedule,
            "optimizer_class": self.optimizer_class,
            "optimizer_kwargs": self.optimizer_kwargs,
            **self._network_arguments(),
        }

    def _network_arguments(self) -> dict[str, Any]:
        return {"network": self.q_net.network}
