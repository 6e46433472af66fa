"""I-Pro's policy with a trade-off as a fifth factor, trained for the suite's score."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import nn

from proactive_agents.agent import Batch
from proactive_agents.ipro.policy import rank_score, ranks, scaled_factors, turns_played
from proactive_agents.learning.neural import Tensors, mlp
from proactive_agents.learning.varied import VariedAgent
from proactive_gym import ACCEPTANCE_COLUMNS


class TunedRankScore(nn.Module):
    """Eq. 4 and 5. The GRU of the cooperative degree reads one turn a call."""

    memory_size = 8

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.gru, self.readout = nn.GRUCell(2, self.memory_size), nn.Linear(self.memory_size, 1)
        self.mlp = mlp(5, width, 2)
        self.goal_weight = torch.zeros(0)

    def forward(self, seen: Tensors, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        memory = self.gru(seen["last_reply"], memory) * seen["last_reply"].sum(dim=1, keepdim=True)
        factors = torch.cat([seen["factors"], torch.tanh(self.readout(memory))], dim=1)
        weight, sharpness = self.mlp(factors).split(1, dim=1)
        weight = torch.sigmoid(weight)
        self.goal_weight = weight.detach()[:, 0]
        closeness, liking = seen["ranks"].unbind(dim=2)
        # The sharpness only sets how much training explores. The best slot is still Eq. 4's.
        return nn.functional.softplus(sharpness + 1) * rank_score(weight, closeness, liking), memory


class IProTuned(VariedAgent):
    """The same four factors and the same choice among ranks as `ipro`, and navigator's training."""

    env_kwargs: Mapping[str, Any] = {"inference": True}
    frontier: Mapping[str, Sequence[Any]] = {
        "tradeoff": (0.05, 0.15, 0.3, 0.4, 0.55, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9)
    }
    network: TunedRankScore
    network_class = TunedRankScore

    def __init__(
        self,
        tradeoff: float = 0.65,
        varied_worlds: int = 0,
        learning_rate: float = 1e-2,
        device: str = "cpu",
    ) -> None:
        super().__init__(tradeoff, varied_worlds, learning_rate, device)

    def inputs(self, batch: Batch, tradeoff: np.ndarray) -> Batch:
        played = turns_played(batch).astype(np.int64)
        derailed = batch["derailed"][np.arange(len(played)), played - 1] > 0
        factors = [*scaled_factors(batch["dialogue"]).values(), 4 * tradeoff - 2]
        return {
            "action_mask": batch["action_mask"],
            "ranks": np.stack(list(ranks(batch["candidates"], batch["action_mask"])), axis=2),
            "factors": np.stack(factors, axis=1),
            "last_reply": np.stack(
                [~derailed & (played > 0), derailed & (played > 0)], axis=1, dtype=np.float32
            ),
            # For the critic alone.
            "candidates": batch["candidates"],
        }

    def score(self, batch: Batch) -> np.ndarray:
        scores = super().score(batch)
        self.diagnostics = {"goal_weight": self.network.goal_weight.cpu().numpy()}
        return scores


class IProTunedPersuasion(IProTuned):
    """For a goal that can be refused. Its fifth factor is the chance of acceptance."""

    env_kwargs: Mapping[str, Any] = {"inference": True, "goal_effects": True}
    needs = ("acceptance",)
    frontier: Mapping[str, Sequence[Any]] = {}
    runtime_options = ("device",)

    def __init__(
        self, varied_worlds: int = 0, learning_rate: float = 1e-2, device: str = "cpu"
    ) -> None:
        super().__init__(0.0, varied_worlds, learning_rate, device)

    def inputs(self, batch: Batch, tradeoff: np.ndarray) -> Batch:
        chance = batch["acceptance"][:, ACCEPTANCE_COLUMNS.index("chance")]
        critics = {key: batch[key] for key in ("goal_effects", "acceptance")}
        return super().inputs(batch, chance) | critics
