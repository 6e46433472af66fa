"""I-Pro's networks: the goal weight (Eq. 5), the rank score (Eq. 4), and Q-values from them."""

from collections.abc import Collection
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.type_aliases import Schedule
from torch import nn

from proactive_agents.learning.neural import Tensors, mlp
from proactive_agents.sb3.policies import MaskedDQNPolicy
from proactive_gym import CANDIDATE_COLUMNS, DIALOGUE_COLUMNS

FACTORS = ("turn", "difficulty", "satisfaction", "cooperation")
_MAX_HISTORIES = 200_000

TURN, DIFFICULTY, SATISFACTION = (
    DIALOGUE_COLUMNS.index(name) for name in ("turn", "distance", "satisfaction")
)
DISTANCE, PROGRESS, PREFERENCE = (
    CANDIDATE_COLUMNS.index(name) for name in ("distance", "progress", "preference")
)


def turns_played(observation: Any) -> Any:
    """As floats, from arrays or tensors."""
    return (observation["dialogue"][:, TURN] * observation["derailed"].shape[1]).round()


def scaled_factors(dialogue: Any) -> dict[str, Any]:
    """Those that need no network, each at about -1..1. It takes an array or a tensor."""
    return {
        "turn": 2 * dialogue[:, TURN] - 1,
        "difficulty": 3.5 * dialogue[:, DIFFICULTY] - 1.5,
        "satisfaction": 8 * (dialogue[:, SATISFACTION] - 0.5),
    }


def ranks(candidates: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """[2, rows, slots]: how many of its row a slot beats, in closeness and in liking."""
    filled = mask > 0
    rows, listed = filled.nonzero()[0], candidates[filled]
    # The merits lie in -1..1, so with each row's set apart, one sort serves all.
    groups = 4.0 * np.concatenate([rows, rows + len(filled)])
    keys = groups + np.concatenate([-listed[:, DISTANCE], listed[:, PREFERENCE]])
    found = np.zeros((2, *filled.shape), np.float32)
    below = np.sort(keys).searchsorted(keys) - groups.searchsorted(groups)
    found[0][filled], found[1][filled] = below[: len(rows)], below[len(rows) :]
    return found


def rank_score(goal_weight: Any, closeness: Any, liking: Any) -> Any:
    """Eq. 4, on arrays or tensors."""
    return goal_weight * closeness + (1 - goal_weight) * liking


class CooperativeDegree(nn.Module):
    """A GRU over the one-hot history of cooperating and derailing, read out as one number."""

    def __init__(self, width: int = 8) -> None:
        super().__init__()
        self.gru = nn.GRU(2, width, batch_first=True)
        self.readout = nn.Linear(width, 1)
        self._known: dict[bytes, float] = {}
        self._known_for = b""

    def forward(self, derailed: torch.Tensor, played: torch.Tensor) -> torch.Tensor:
        history = derailed[:, : max(int(played.max()), 1)].long()
        states, _ = self.gru(nn.functional.one_hot(history, 2).float())
        states = nn.functional.pad(states, (0, 0, 1, 0))  # the state before any turn
        return torch.tanh(self.readout(states[torch.arange(len(played)), played]))[:, 0]

    def recall(self, derailed: np.ndarray, played: np.ndarray) -> tuple[np.ndarray, float]:
        """`forward` for play, where the same few histories keep coming, and the sign of "more".

        Training leaves that sign open. With it, cooperating users score higher.
        """
        layers = (*self.gru.all_weights[0], self.readout.weight, self.readout.bias)
        weights = torch.cat([each.view(-1) for each in layers]).numpy().tobytes()
        if weights != self._known_for or len(self._known) > _MAX_HISTORIES:
            self._known, self._known_for = {}, weights
        said, width = derailed.astype(np.int8).tobytes(), derailed.shape[1]
        histories = [said[row * width : row * width + n] for row, n in enumerate(played.tolist())]
        histories += [b"\0" * 5, b"\1" * 5]
        if new := [each for each in dict.fromkeys(histories) if each not in self._known]:
            longest = max(1, *map(len, new))
            padded = np.frombuffer(b"".join(each.ljust(longest, b"\0") for each in new), np.int8)
            degrees = self(torch.tensor(padded).view(-1, longest), torch.tensor([*map(len, new)]))
            self._known.update(zip(new, degrees.tolist(), strict=True))
        *degrees, cooperating, derailing = map(self._known.__getitem__, histories)
        return np.array(degrees, np.float32), 1.0 if cooperating >= derailing else -1.0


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

    def forward(self, observation: Tensors) -> torch.Tensor:
        if not self.factors:
            return torch.sigmoid(self.constant).expand(len(observation["dialogue"]))
        values = scaled_factors(observation["dialogue"])
        if self.cooperation:
            played = turns_played(observation).long()
            values["cooperation"] = self.cooperation(observation["derailed"], played)
        return self.weigh(torch.stack([values[name] for name in self.factors], dim=1))

    def weigh(self, factors: torch.Tensor) -> torch.Tensor:
        """From a column for each of `self.factors`."""
        return torch.sigmoid(self.mlp(factors))[:, 0]


class RankScore(nn.Module):
    """Eq. 4, which the paper also takes as the Q-value."""

    inputs = ("candidates", "dialogue", "derailed")

    def __init__(self, factors: Collection[str] = FACTORS) -> None:
        super().__init__()
        self.goal_weight = GoalWeight(factors)

    def forward(self, observation: Tensors) -> torch.Tensor:
        """An empty slot scores 0."""
        weight = self.goal_weight(observation)[:, None]
        found = ranks(*(observation[key].cpu().numpy() for key in ("candidates", "action_mask")))
        return rank_score(weight, *torch.from_numpy(found).to(weight.device))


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
        scores = super().forward(observation) / (count - 1).clamp(min=1)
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
        **optimizer: Any,
    ) -> None:
        network = DuelingRankScore(factors)
        super().__init__(observation_space, action_space, lr_schedule, network, **optimizer)
        self.factors = network.goal_weight.factors

    def _network_arguments(self) -> dict[str, Any]:
        return {"factors": self.factors}

    @torch.no_grad()
    def goal_weight(self, observation: Any) -> Any:
        """Eq. 5 for each row of the observation."""
        weight: Any = self.q_net.get_submodule("network.goal_weight")
        batch, _ = self.obs_to_tensor(observation)
        return weight(batch).cpu().numpy()
