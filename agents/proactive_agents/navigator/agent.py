"""The two agents."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from proactive_agents.agent import Batch
from proactive_agents.learning.neural import NeuralAgent
from proactive_agents.lifecycle.training import Training
from proactive_agents.navigator import ppo
from proactive_agents.navigator.features import features
from proactive_agents.navigator.network import Network
from proactive_agents.navigator.worlds import varied_world
from proactive_gym import Report


class Navigator(NeuralAgent):
    """`tradeoff` runs from 0, for GCR alone, to 1, for US alone. One set of weights serves all.

    `varied_worlds` is how many synthetic worlds to train on, beside the one that it is given.
    """

    env_kwargs: Mapping[str, Any] = {"lookahead": True}
    needs = ("lookahead", "hindsight")
    runtime_options = ("tradeoff",)
    frontier: Mapping[str, Sequence[Any]] = {
        "tradeoff": (0, 0.2, 0.3, 0.4, 0.45, 0.5, 0.55, 0.6, 0.7, 0.8, 0.9)
    }
    balanced = 0.52  # The trade-off with the best balance on the valid splits.

    def __init__(
        self, tradeoff: float | None = None, varied_worlds: int = 0, learning_rate: float = 2e-3
    ) -> None:
        super().__init__()
        tradeoff = self.balanced if tradeoff is None else tradeoff
        if not isinstance(tradeoff, int | float) or not 0 <= tradeoff <= 1:
            raise ValueError(f"tradeoff must be a number from 0 to 1, not {tradeoff!r}")
        self.tradeoff = float(tradeoff)
        self.varied_worlds = varied_worlds
        self.learning_rate = learning_rate
        self.network: Network = Network()

    @torch.no_grad()
    def score(self, batch: Batch) -> np.ndarray:
        tradeoff = np.full(len(batch["dialogue"]), self.tradeoff, np.float32)
        return self.network(features(batch, tradeoff))[0].numpy()

    def learn(self, training: Training) -> None:
        others = [varied_world(number) for number in range(self.varied_worlds)]
        self._training, training.other_worlds = training, others
        ppo.learn(self.network, training, others, self.learning_rate)

    def validation_score(self, report: Report) -> float:
        """Keep the last checkpoint: a score at one trade-off says little of the whole frontier."""
        return self._training.step


class Oracle(Navigator):
    """A reference, not a rival: every preference in its observation is the user's true one."""

    env_kwargs: Mapping[str, Any] = {"lookahead": True, "true_preferences": True}
