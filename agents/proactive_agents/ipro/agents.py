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
    rank_score,
    ranks,
    scaled_factors,
    turns_played,
)
from proactive_agents.learning.neural import NeuralAgent
from proactive_agents.lifecycle.training import Training
from proactive_agents.sb3.learning import fit, training_env
from proactive_agents.sb3.masked_dqn import NUM_ENVS, members_for, q_learner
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
        learning_rate: float = 1e-2,
    ) -> None:
        super().__init__()
        switches = (turn, difficulty, satisfaction, cooperation)
        self.network = self.network_class(list(compress(FACTORS, switches)))
        self.learning_rate = learning_rate

    @torch.inference_mode()
    def score(self, batch: Batch) -> np.ndarray:
        weigh, dialogue = self.network.goal_weight, batch["dialogue"]
        played, factors = turns_played(batch), scaled_factors(dialogue)
        shown = {
            "turn": played + 1,
            "difficulty": (dialogue[:, DIFFICULTY] * MAX_DISTANCE).round(),
            "satisfaction": dialogue[:, SATISFACTION].copy(),
        }
        if weigh.cooperation:
            degree, sign = weigh.cooperation.recall(batch["derailed"], played.astype(np.int64))
            factors["cooperation"], shown["cooperation"] = degree, sign * degree
        if weigh.factors:
            columns = np.array([factors[name] for name in weigh.factors], np.float32).T
            goal_weight = weigh.weigh(torch.from_numpy(columns)).numpy()
        else:
            goal_weight = weigh({"dialogue": dialogue}).numpy().copy()
        self.diagnostics = {"goal_weight": goal_weight, **shown}
        return rank_score(goal_weight[:, None], *ranks(batch["candidates"], batch["action_mask"]))

    def learn(self, training: Training) -> None:
        # The network is so small that one step on a large batch costs less than several on parts.
        changes: dict[str, Any] = {"batch_size": 2 * members_for(training), "gradient_steps": 1}
        fit(
            q_learner(self.network, training, learning_rate=self.learning_rate, **changes), training
        )


class IProDegrade(IPro):
    """The goal weight is one parameter, the same in every state."""

    def __init__(self, learning_rate: float = 1e-2) -> None:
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
            training_env(training, NUM_ENVS),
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
