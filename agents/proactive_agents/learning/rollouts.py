"""One thread's share of PPO: its dialogues, and what it has seen of them."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from proactive_agents.agent import Batch
from proactive_agents.learning import tradeoffs
from proactive_agents.learning.neural import MASKED

Inputs = dict[str, torch.Tensor]
HORIZON = 16
_GAE = 0.7


def policy(network: nn.Module, seen: Inputs, memory: Any) -> tuple[torch.Tensor, Any]:
    """Each slot's log-probability, and a recurrent network's new memory."""
    scores, memory = (network(seen), None) if memory is None else network(seen, memory)
    if scores.shape != seen["action_mask"].shape:
        raise ValueError(
            f"{type(network).__name__} must return a score for each slot, of shape "
            f"{list(seen['action_mask'].shape)}, and not {list(scores.shape)}"
        )
    return scores.masked_fill(seen["action_mask"] == 0, MASKED).log_softmax(dim=1), memory


def blank_memory(network: nn.Module, rows: int, device: Any = "cpu") -> torch.Tensor | None:
    size = getattr(network, "memory_size", None)
    return None if size is None else torch.zeros(rows, size, device=device)


def summary(seen: Inputs, chances: torch.Tensor, satisfaction: torch.Tensor) -> torch.Tensor:
    """What the critic reads: the dialogue's numbers, and those of the likely candidates.

    It is told the true satisfaction too, which steadies training. The policy never sees that.
    """
    floats = [value for value in seen.values() if value.is_floating_point()]
    likely = [(chances[:, None] @ each)[:, 0] for each in floats if each.dim() == 3]
    return torch.cat([*likely, *(each for each in floats if each.dim() == 2), satisfaction], dim=1)


class Rollout(NamedTuple):
    """Tensors of turns by members."""

    seen: Inputs
    memory: torch.Tensor | None  # before the first turn
    actions: torch.Tensor
    log_probs: torch.Tensor
    summaries: torch.Tensor  # with one turn more, for the value of what follows
    gains: torch.Tensor
    ended: torch.Tensor
    played: torch.Tensor  # False on the step after an ending, which only starts a dialogue
    tradeoff: torch.Tensor


class Collector:
    """Dialogues in several environments, played as one batch."""

    def __init__(
        self,
        envs: Sequence[gym.vector.VectorEnv],
        prepare: Callable[[Batch, np.ndarray], Batch],
        rng: np.random.Generator,
        device: str,
    ) -> None:
        self.envs, self.prepare, self.rng, self.device = envs, prepare, rng, device
        self._persuades = bool(envs[0].unwrapped.settings.traits.acceptance)  # type: ignore[attr-defined]
        self.bounds = np.cumsum([env.num_envs for env in envs])
        self.size = int(self.bounds[-1])
        self.tradeoff = tradeoffs.draw(rng, self.size)
        self.satisfaction, self.ended = np.full(self.size, 0.5), np.zeros(self.size, np.bool_)
        self.memory: torch.Tensor | None = None
        self._look([env.reset(seed=int(rng.integers(2**62)))[0] for env in envs])

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device)

    def _look(self, observations: Sequence[Batch]) -> None:
        batch = {key: _joined([each[key] for each in observations]) for key in observations[0]}
        self.seen = {k: self._tensor(v) for k, v in self.prepare(batch, self.tradeoff).items()}

    def _step(self, actions: np.ndarray) -> np.ndarray:
        """Play a turn, and return what it added to GCR and to US, scaled."""
        parts = np.split(actions, self.bounds[:-1])
        results = [env.step(part) for env, part in zip(self.envs, parts, strict=True)]
        completion, satisfaction = (
            _joined([result[4][key] for result in results])
            for key in ("goal_completion", "satisfaction")
        )
        gains = np.stack([completion, satisfaction - self.satisfaction], axis=1, dtype=np.float32)
        gains *= tradeoffs.RETURN_SCALE
        if self._persuades:  # There is one objective, so both columns are its reward.
            gains[:] = _joined([result[1] for result in results])[:, None]
        self.tradeoff = self.tradeoff.copy()
        self.tradeoff[self.ended] = tradeoffs.draw(self.rng, int(self.ended.sum()))
        self.satisfaction, self.ended = satisfaction, _joined([result[2] for result in results])
        self._look([result[0] for result in results])
        return gains

    def _consider(self, network: nn.Module) -> tuple[torch.Tensor, Any, torch.Tensor]:
        log_probs, memory = policy(network, self.seen, self.memory)
        hidden = self._tensor(self.satisfaction.astype(np.float32))[:, None]
        return log_probs, memory, summary(self.seen, log_probs.exp(), hidden)

    @torch.no_grad()
    def collect(self, network: nn.Module) -> Rollout:
        if self.memory is None:
            self.memory = blank_memory(network, self.size, self.device)
        first_memory, turns = self.memory, []
        for _ in range(HORIZON):
            seen, played, tradeoff = (
                self.seen,
                self._tensor(~self.ended),
                self._tensor(self.tradeoff),
            )
            log_probs, memory, summed = self._consider(network)
            totals = log_probs.exp().cumsum(dim=1)
            drawn = self._tensor(self.rng.random((self.size, 1), np.float32)) * totals[:, -1:]
            actions = (totals < drawn).sum(dim=1, keepdim=True)
            gains = self._tensor(self._step(actions[:, 0].cpu().numpy()))
            self.memory = None if memory is None else memory * played[:, None]
            taken = log_probs.gather(1, actions)[:, 0]
            turns.append(
                (seen, actions, taken, summed, gains, self._tensor(self.ended), played, tradeoff)
            )
        inputs, *columns = zip(*turns, strict=True)
        columns[2] += (self._consider(network)[2],)
        stacked = {key: torch.stack([each[key] for each in inputs]) for key in inputs[0]}
        return Rollout(stacked, first_memory, *map(torch.stack, columns))


def _joined(arrays: list[np.ndarray]) -> np.ndarray:
    """Along the rows. Where every neighbour is listed, worlds differ in their number of slots."""
    if len(arrays) == 1:
        return arrays[0]
    if len({array.shape[1:] for array in arrays}) > 1:
        raise ValueError("training on varied worlds needs a number for max_candidates")
    return np.concatenate(arrays)


def advantages(rollout: Rollout, values: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """GAE without discounting: the advantage at each dialogue's trade-off, and both returns."""
    both, trace = torch.empty_like(rollout.gains), torch.zeros_like(values[0])
    for t in reversed(range(HORIZON)):
        goes_on = ~rollout.ended[t, :, None]
        both[t] = trace = rollout.gains[t] + goes_on * (values[t + 1] + _GAE * trace) - values[t]
    weights = torch.from_numpy(tradeoffs.weights(rollout.tradeoff.cpu().numpy())).to(both.device)
    combined = (both * weights).sum(dim=2)
    real = combined[rollout.played]
    return (combined - real.mean()) / (real.std() + 1e-8), both + values[:-1]
