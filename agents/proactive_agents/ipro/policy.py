"""I-Pro's networks: the goal weight (Eq. 5), the rank score (Eq. 4), and Q-values from them."""

from collections.abc import Collection
from typing import Any

import torch
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from proactive_agents.learning.neural import Tensors, fill_slots, mlp
from proactive_agents.sb3.masked_dqn import MaskedDQNPolicy
from proactive_gym import CANDIDATE_COLUMNS, DIALOGUE_COLUMNS

FACTORS = ("turn", "difficulty", "satisfaction", "cooperation")

TURN, DIFFICULTY, SATISFACTION = (
    DIALOGUE_COLUMNS.index(name) for name in ("turn", "distance", "satisfaction")
)
DISTANCE, PROGRESS, PREFERENCE = (
    CANDIDATE_COLUMNS.index(name) for name in ("distance", "progress", "preference")
)


def turns_played(observation: Tensors) -> torch.Tensor:
    return (observation["dialogue"][:, TURN] * observation["derailed"].shape[1]).round().long()


def scaled_factors(dialogue: Any) -> dict[str, Any]:
    """Those that need no network, each at about -1..1. It takes an array or a tensor."""
    return {
        "turn": 2 * dialogue[:, TURN] - 1,
        "difficulty": 3.5 * dialogue[:, DIFFICULTY] - 1.5,
        "satisfaction": 8 * (dialogue[:, SATISFACTION] - 0.5),
    }


def ranks(values: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
    """How many of its row are strictly smaller, for each of `values`, which lie in -1..1."""
    keys = 4.0 * rows + values.double()  # one sort then serves all rows
    below = torch.searchsorted(keys.sort().values, keys)
    return (below - torch.searchsorted(rows, rows)).float()


class CooperativeDegree(nn.Module):
    """A GRU over the one-hot history of cooperating and derailing, read out as one number."""

    def __init__(self, width: int = 8) -> None:
        super().__init__()
        self.gru = nn.GRU(2, width, batch_first=True)
        self.readout = nn.Linear(width, 1)

    def forward(self, derailed: torch.Tensor, played: torch.Tensor) -> torch.Tensor:
        history = derailed[:, : max(int(played.max()), 1)].long()
        states, _ = self.gru(nn.functional.one_hot(history, 2).float())
        states = nn.functional.pad(states, (0, 0, 1, 0))  # the state before any turn
        return torch.tanh(self.readout(states[torch.arange(len(played)), played]))[:, 0]

    def direction(self) -> float:
        """Training leaves the sign open. This one makes cooperating users score higher."""
        cooperating, derailing = self(torch.tensor([[0] * 5, [1] * 5]), torch.tensor([5, 5]))
        return 1.0 if cooperating >= derailing else -1.0


class GoalWeight(nn.Module):
    """Eq. 5 over the chosen factors. With none it is I-Pro-degrade's single parameter."""

    def __init__(self, factors: Collection[str] = FACTORS, width: int = 32) -> None:
        super().__init__()
        if unknown := set(factors) - set(FACTORS):
            raise ValueError(f"unknown factors {sorted(unknown)}: choose among {FACTORS}")
        self.factors = [name for name in FACTORS if name in factors]
        self.cooperation = CooperativeDegree() if "cooperation" in factors else None
        if self.factors:
            self.mlp = mlp(len(self.factors), width, 1)
        else:
            self.constant = nn.Parameter(torch.zeros(1))

    def inputs(self, observation: Tensors) -> dict[str, torch.Tensor]:
        """The factors, each scaled to about -1..1."""
        values = scaled_factors(observation["dialogue"])
        if self.cooperation:
            played = turns_played(observation)
            values["cooperation"] = self.cooperation(observation["derailed"], played)
        return values

    def forward(self, inputs: Tensors) -> torch.Tensor:
        if not self.factors:
            return torch.sigmoid(self.constant).expand(len(inputs["turn"]))
        factors = torch.stack([inputs[name] for name in self.factors], dim=1)
        return torch.sigmoid(self.mlp(factors))[:, 0]


class RankScore(nn.Module):
    """Eq. 4, which the paper also takes as the Q-value."""

    inputs = ("candidates", "dialogue", "derailed")

    def __init__(self, factors: Collection[str] = FACTORS) -> None:
        super().__init__()
        self.goal_weight = GoalWeight(factors)

    def scores(self, observation: Tensors, goal_weight: torch.Tensor) -> torch.Tensor:
        filled = observation["action_mask"] > 0
        rows, candidates = filled.nonzero()[:, 0].contiguous(), observation["candidates"][filled]
        closeness = ranks(-candidates[:, DISTANCE], rows)
        liking = ranks(candidates[:, PREFERENCE], rows)
        return fill_slots(goal_weight[rows] * closeness + (1 - goal_weight[rows]) * liking, filled)

    def forward(self, observation: Tensors) -> torch.Tensor:
        return self.scores(observation, self.goal_weight(self.goal_weight.inputs(observation)))


class DuelingRankScore(RankScore):
    """Q = V(s) + c(s) * (score - mean score), with c > 0 and the ranks scaled to 0..1.

    A rank cannot fit a return, and this can. The best slot is still Eq. 4's, so V and c only
    serve training, and see the whole state whichever factors are off.
    """

    def __init__(self, factors: Collection[str] = FACTORS, width: int = 64) -> None:
        super().__init__(factors)
        self.critic = mlp(len(DIALOGUE_COLUMNS) + 5, width, width, 2)

    def forward(self, observation: Tensors) -> torch.Tensor:
        filled = observation["action_mask"] > 0
        count = filled.sum(dim=1, keepdim=True)
        scores = super().forward(observation) * filled / (count - 1).clamp(min=1)
        advantages = scores - scores.sum(dim=1, keepdim=True) / count
        # Returns are in the tens, so the outputs are scaled up to learn them in few updates.
        value, scale = self.critic(self._state(observation, filled)).split(1, dim=1)
        return 10 * (value + nn.functional.softplus(scale) * advantages)

    def _state(self, observation: Tensors, filled: torch.Tensor) -> torch.Tensor:
        candidates, played = observation["candidates"], turns_played(observation)
        liking = candidates[..., PREFERENCE] * filled
        closer = candidates[..., PROGRESS] > 0
        summary = [
            4 * (liking.amax(dim=1) - 0.5),
            4 * ((liking * closer).amax(dim=1).clamp(min=0.25) - 0.5),
            closer.sum(dim=1) / filled.sum(dim=1),
            observation["derailed"].sum(dim=1) / played.clamp(min=1),
            1 / (played + 1),  # how much this turn will count in the mean satisfaction
        ]
        return torch.cat([4 * (observation["dialogue"] - 0.5), torch.stack(summary, dim=1)], dim=1)


class IProPolicy(MaskedDQNPolicy):
    """I-Pro for your own Stable-Baselines3 code: `MaskedDQN(IProPolicy, env)`."""

    def __init__(
        self,
        observation_space: Any,
        action_space: Any,
        lr_schedule: Schedule,
        factors: Collection[str] = FACTORS,
    ) -> None:
        super().__init__(observation_space, action_space, lr_schedule, DuelingRankScore(factors))

    @torch.no_grad()
    def goal_weight(self, observation: Any) -> Any:
        """Eq. 5 for each row of the observation."""
        weight: Any = self.q_net.get_submodule("network.goal_weight")
        batch, _ = self.obs_to_tensor(observation)
        return weight(weight.inputs(batch)).cpu().numpy()
