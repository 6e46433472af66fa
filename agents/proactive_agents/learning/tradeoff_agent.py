"""The base class that turns a network into a trained agent with a whole frontier."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from proactive_agents.agent import Batch
from proactive_agents.learning import rollouts
from proactive_agents.learning.neural import NeuralAgent
from proactive_agents.learning.ppo import Trainer
from proactive_agents.lifecycle.training import Training
from proactive_agents.scripted import TURN
from proactive_gym import Report
from proactive_gym.utils import checks


def _is_new(array: np.ndarray, given: np.ndarray | None) -> bool:
    return array is not given and array.base is None


class TradeoffAgent(NeuralAgent):
    """Set `network_class` to a torch module that gives a score to each slot.

    Its `forward(seen)` gets the observation as a dict of tensors, a row a dialogue, with
    `seen["tradeoff"]` of shape [rows, 1] added: 0 asks for GCR alone, and 1 for US alone. A
    recurrent one has a `memory_size`, and its `forward(seen, memory)` returns the new memory too.
    Where the user may refuse the goal, it is trained for acceptance, whatever the trade-off.
    """

    network_class: type[nn.Module]
    runtime_options: tuple[str, ...] = ("tradeoff", "device")
    frontier: Mapping[str, Sequence[Any]] = {
        "tradeoff": (0.05, 0.2, 0.3, 0.4, 0.55, 0.65, 0.7, 0.75, 0.8, 0.85, 0.95)
    }
    default_steps = 2_000_000
    resumable = True
    #: The weight of the policy's entropy at the start of training. It falls to a twentieth.
    entropy = 0.02

    def __init__(
        self, tradeoff: float = 0.5, learning_rate: float = 2e-3, device: str = "cpu"
    ) -> None:
        super().__init__()
        self.tradeoff = checks.number("tradeoff", tradeoff, 0, 1)
        self.learning_rate, self.device = learning_rate, device
        self.network = self.make_network()
        try:
            self.network.to(device)
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"device={device!r} can't be used: {error}") from error

    def make_network(self) -> nn.Module:
        return self.network_class()

    def inputs(self, batch: Batch, tradeoff: np.ndarray) -> Batch:
        """What the network gets. Work that needs no gradient is done only once if it goes here."""
        return batch | {"tradeoff": tradeoff[:, None]}

    def places(self, training: Training) -> list[dict[str, Any]]:
        """The arguments of each environment to train in."""
        return [training.env_kwargs]

    def wrap(self, env: gym.vector.VectorEnv) -> gym.vector.VectorEnv:
        """A training environment, with anything that `inputs` needs added to its observation."""
        return env

    def learn(self, training: Training) -> None:
        trainer = Trainer(
            self.network, self.inputs, training, self.places(training), self.device, self.wrap
        )
        trainer.run(self.learning_rate, self.entropy)

    def validation_score(self, report: Report) -> float:
        return report.score

    @property
    def keeps_last_checkpoint(self) -> bool:
        """A score at one trade-off says little of the whole frontier, unless a subclass's does."""
        return type(self).validation_score is TradeoffAgent.validation_score

    @property
    def stateless(self) -> bool:
        return not hasattr(self.network, "memory_size")

    def predict(
        self,
        observation: Mapping[str, Any],
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, Any]:
        """A recurrent network's memory goes in `state`. It is cleared where a dialogue starts."""
        if self.stateless:
            return super().predict(observation, state, episode_start, deterministic)
        self._check(observation)
        starting = np.atleast_2d(observation["dialogue"])[:, TURN] == 0
        if state is None and not starting.all():
            raise ValueError(
                f"{type(self).__name__} is recurrent: pass on the state that predict returns"
            )
        self._memory = (
            None if state is None else torch.tensor(state * ~starting[:, None], device=self.device)
        )
        actions, _ = super().predict(observation, None, episode_start, deterministic)
        assert self._memory is not None
        return actions, self._memory.cpu().numpy()

    _memory: torch.Tensor | None = None

    @torch.no_grad()
    def score(self, batch: Batch) -> np.ndarray:
        rows = len(batch["action_mask"])
        prepared = self.inputs(batch, np.full(rows, self.tradeoff, np.float32))
        seen = {
            # What is the caller's own is copied, in case the network writes into it.
            key: torch.from_numpy(value if _is_new(value, batch.get(key)) else np.array(value)).to(
                self.device
            )
            for key, value in prepared.items()
        }
        if self._memory is None:
            self._memory = rollouts.blank_memory(self.network, rows, self.device)
        log_probs, self._memory = rollouts.policy(self.network, seen, self._memory)
        return log_probs.cpu().numpy()
