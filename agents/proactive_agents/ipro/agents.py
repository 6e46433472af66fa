"""The three ways in which the zoo trains I-Pro's policy."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np
import torch

from proactive_agents.agent import Batch
from proactive_agents.ipro.policy import (
    DIFFICULTY,
    FACTORS,
    SATISFACTION,
    DuelingRankScore,
    RankScore,
    turns_played,
)
from proactive_agents.learning.neural import NeuralAgent, tensors
from proactive_agents.lifecycle.training import Training
from proactive_agents.sb3.learning import fit
from proactive_agents.sb3.masked_dqn import q_learner
from proactive_gym import MAX_DISTANCE


class IPro(NeuralAgent):
    """Eq. 4 and 5, trained through a dueling Q-value. Each factor has a switch, for ablations."""

    network: RankScore
    network_class: type[RankScore] = DuelingRankScore
    resumable = True

    def __init__(
        self,
        turn: bool = True,
        difficulty: bool = True,
        satisfaction: bool = True,
        cooperation: bool = True,
        learning_rate: float = 3e-3,
    ) -> None:
        super().__init__()
        switches = (turn, difficulty, satisfaction, cooperation)
        self.network = self.network_class(list(compress(FACTORS, switches)))
        self.learning_rate = learning_rate

    @torch.no_grad()
    def score(self, batch: Batch) -> np.ndarray:
        observation, weigh = tensors(batch), self.network.goal_weight
        inputs = weigh.inputs(observation)
        goal_weight = weigh(inputs)
        shown = {
            "goal_weight": goal_weight,
            "turn": turns_played(observation) + 1.0,
            "difficulty": (observation["dialogue"][:, DIFFICULTY] * MAX_DISTANCE).round(),
            "satisfaction": observation["dialogue"][:, SATISFACTION],
        }
        if weigh.cooperation:
            shown["cooperation"] = weigh.cooperation.direction() * inputs["cooperation"]
        self.diagnostics = {name: value.numpy().copy() for name, value in shown.items()}
        return self.network.scores(observation, goal_weight).numpy()

    def learn(self, training: Training) -> None:
        fit(q_learner(self.network, training, learning_rate=self.learning_rate), training)


class IProDegrade(IPro):
    """The goal weight is one parameter, the same in every state."""

    def __init__(self, learning_rate: float = 3e-3) -> None:
        super().__init__(False, False, False, False, learning_rate)


class IProPaper(IPro):
    """Sections 3.4 and 4.2.3 as printed: the rank score itself is the Q-value."""

    network_class = RankScore
    env_kwargs: Mapping[str, Any] = {"max_candidates": None}

    def __init__(
        self,
        turn: bool = True,
        difficulty: bool = True,
        satisfaction: bool = True,
        cooperation: bool = True,
        learning_rate: float = 1e-7,
    ) -> None:
        super().__init__(turn, difficulty, satisfaction, cooperation, learning_rate)

    def learn(self, training: Training) -> None:
        model = q_learner(
            self.network,
            training,
            learning_rate=self.learning_rate,
            buffer_size=2000,
            batch_size=100,
            learning_starts=100,
            gamma=0.9,
            exploration_initial_eps=0.2,
            exploration_final_eps=0.2,
            max_grad_norm=float("inf"),
        )
        fit(model, training)
