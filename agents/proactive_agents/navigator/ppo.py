"""PPO on the two metrics themselves, with a trade-off drawn afresh for each dialogue."""

from collections.abc import Sequence
from typing import NamedTuple

import gymnasium as gym
import numpy as np
import torch

from proactive_agents.lifecycle.training import Training
from proactive_agents.navigator.features import Features, features
from proactive_agents.navigator.network import Network
from proactive_agents.navigator.objective import Objective
from proactive_gym import World

_VALUE_SCALE = np.array([1.3, 8.0], np.float32)  # Brings both returns to about 1.
_HORIZON = 16
_MINIBATCHES = 12
_GAE = 0.7
_CLIP = 0.2


class _Samples(NamedTuple):
    seen: Features
    actions: torch.Tensor
    log_probabilities: torch.Tensor
    advantages: torch.Tensor
    returns: torch.Tensor


class _Players:
    """Dialogues in several worlds, played as one batch."""

    def __init__(self, training: Training, others: Sequence[World], size: int) -> None:
        self.rng = training.rng
        worlds = [*training.worlds, *others]
        members = max(1, size // len(worlds))
        self.envs = [
            gym.make_vec(training.env_id, members, threads=1, **training.settings_in(world))
            for world in worlds
        ]
        self.objectives = [Objective(training.env_id, world) for world in worlds]
        starts = [env.reset(seed=int(self.rng.integers(2**62)))[0] for env in self.envs]
        self.size = sum(env.num_envs for env in self.envs)
        self.tradeoff = self._draw_tradeoffs()
        self.satisfaction = np.full(self.size, 0.5)
        self.ended = np.zeros(self.size, np.bool_)
        self._look(starts)

    def _draw_tradeoffs(self) -> np.ndarray:
        # Mostly near the middle, where the balanced point is, and now and then at either end.
        middle, anywhere = self.rng.beta(10, 10, self.size), self.rng.uniform(-0.1, 1.1, self.size)
        drawn = np.where(self.rng.random(self.size) < 0.7, middle, anywhere.clip(0, 1))
        return drawn.astype(np.float32)

    def _look(self, observations: Sequence[dict[str, np.ndarray]]) -> None:
        batch = {key: np.concatenate([o[key] for o in observations]) for key in observations[0]}
        self.seen = features(batch, self.tradeoff)

    def step(self, actions: np.ndarray) -> np.ndarray:
        """Play a turn, and return what it added to GCR and to US."""
        parts = np.split(actions, len(self.envs))
        results = [env.step(part) for env, part in zip(self.envs, parts, strict=True)]
        completion, satisfaction = (
            np.concatenate([result[4][key] for result in results])
            for key in ("goal_completion", "satisfaction")
        )
        gains = np.stack([completion, satisfaction - self.satisfaction], axis=1)
        self.tradeoff = np.where(self.ended, self._draw_tradeoffs(), self.tradeoff)
        self.satisfaction = satisfaction
        self.ended = np.concatenate([result[2] for result in results])
        self._look([result[0] for result in results])
        return gains.astype(np.float32)

    def weigh(self, tradeoff: np.ndarray, ended: np.ndarray, finals: np.ndarray) -> np.ndarray:
        """Adjust each world's objective to its finished dialogues, and weigh every turn."""
        weights = []
        for objective, members in zip(
            self.objectives, np.split(np.arange(self.size), len(self.envs)), strict=True
        ):
            done = ended[:, members]
            objective.adjust(tradeoff[:, members][done], *finals[:, members][done].T)
            weights.append(objective.weights(tradeoff[:, members]))
        return np.concatenate(weights, axis=1)


@torch.no_grad()
def _collect(network: Network, players: _Players) -> _Samples:
    steps = []
    for _ in range(_HORIZON):
        # The step after an ending only starts the next dialogue, and is left out.
        seen, played, tradeoff = players.seen, ~players.ended, players.tradeoff
        log_probabilities, values = network(seen)
        noise = torch.rand_like(log_probabilities).clamp_(min=1e-20).log_().neg_().log_()
        actions = (log_probabilities - noise).argmax(dim=1, keepdim=True)
        gains = players.step(actions[:, 0].numpy())
        taken = log_probabilities.gather(1, actions)[:, 0]
        finals = np.stack([gains[:, 0], players.satisfaction], axis=1)
        outcome = (values.numpy(), gains * _VALUE_SCALE, players.ended, finals)
        steps.append((seen, actions, taken, played, tradeoff, *outcome))

    seen, actions, taken, *arrays = zip(*steps, strict=True)
    played, tradeoff, values, gains, ended, finals = map(np.array, arrays)
    advantages, following, trace = np.empty_like(values), network(players.seen)[1].numpy(), 0.0
    for t in reversed(range(_HORIZON)):
        goes_on = ~ended[t, :, None]
        advantages[t] = trace = gains[t] + goes_on * (following + _GAE * trace) - values[t]
        following = values[t]
    weights = players.weigh(tradeoff, ended, finals) / _VALUE_SCALE
    combined = (advantages * weights).sum(axis=-1, dtype=np.float32)[played]
    kept = torch.from_numpy(played.ravel())
    return _Samples(
        Features(*(torch.cat(part)[kept] for part in zip(*seen, strict=True))),
        torch.cat(actions)[kept],
        torch.cat(taken)[kept],
        torch.from_numpy((combined - combined.mean()) / (combined.std() + 1e-8)),
        torch.from_numpy((advantages + values)[played]),
    )


def _loss(network: Network, samples: _Samples, rows: torch.Tensor, entropy: float) -> torch.Tensor:
    log_probabilities, values = network(Features(*(part[rows] for part in samples.seen)))
    taken = log_probabilities.gather(1, samples.actions[rows])[:, 0]
    ratio, advantages = (taken - samples.log_probabilities[rows]).exp(), samples.advantages[rows]
    gain = torch.minimum(ratio * advantages, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantages)
    spread = -(log_probabilities.exp() * log_probabilities).sum(dim=1)
    return (values - samples.returns[rows]).square().mean() - (gain + entropy * spread).mean()


def learn(
    network: Network, training: Training, others: Sequence[World], learning_rate: float
) -> None:
    # A short run takes small batches and reuses them. A long one is better off with fresh turns.
    players = _Players(training, others, size=int(np.clip(training.steps // 3000, 48, 1536)))
    epochs = 1 if training.steps > 2_000_000 else 3
    optimizer = torch.optim.Adam(network.parameters(), learning_rate, eps=1e-6, fused=True)
    while not training.finished:
        remaining = 1 - training.fraction
        optimizer.param_groups[0]["lr"] = learning_rate * min(1.0, 0.02 + 1.5 * remaining)
        samples = _collect(network, players)
        for _ in range(epochs):
            for rows in torch.randperm(len(samples.actions)).chunk(_MINIBATCHES):
                loss = _loss(network, samples, rows, entropy=0.001 + 0.02 * remaining)
                optimizer.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
                optimizer.step()
        shift = np.mean([objective.shift for objective in players.objectives])
        training.advance(len(samples.actions), loss=loss.item(), weight_shift=float(shift))
