"""NICF (Zou et al., 2020): an interactive recommender, by Q-learning with self-attention."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from torch import nn

from proactive_agents.agent import Batch, trim
from proactive_agents.baselines.topic_agent import (
    TOPICS_PER_TURN,
    TopicAgent,
    TopicNetwork,
    candidates,
)
from proactive_agents.learning.neural import Tensors, fill_slots, mlp
from proactive_agents.lifecycle.training import Training
from proactive_agents.sb3.learning import fit, training_env
from proactive_agents.sb3.masked_dqn import members_for, q_learner
from proactive_gym import Report

#: Upper bounds of the feedback channels. The first takes topics that the user talked past.
CHANNEL_BOUNDS = (-0.5, 0.42, 0.5, 0.58, 0.66)
CHANNELS = len(CHANNEL_BOUNDS) + 1
WINDOW = 20  # the latest topics attended to
LAST_DISCOUNT = 0.8


def rising_discount(fraction: float) -> float:
    """As in the authors' code, it runs from 0, for a myopic recommender, to 0.8."""
    return LAST_DISCOUNT * fraction


def without_own_picks(batch: Batch) -> tuple[Batch, np.ndarray]:
    """The batch less the topics that the agent has named, where there are others.

    The slots that are left come first. The second result gives each one's place in `batch`.
    """
    batch = trim(batch)
    picks = batch["history_ids"][:, ::TOPICS_PER_TURN]
    filled, ids = batch["action_mask"] > 0, batch["candidate_ids"]
    fresh = filled & (ids[:, :, None] != picks[:, None, :]).all(axis=2)
    allowed = np.where(fresh.any(axis=1, keepdims=True), fresh, filled)
    order = np.argsort(~allowed, axis=1, kind="stable")
    kept = np.take_along_axis(allowed, order, axis=1)
    moved = np.where(kept, np.take_along_axis(ids, order, axis=1), -1)
    return batch | {"action_mask": kept.astype(np.int8), "candidate_ids": moved}, order


class AttentionBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.projections = nn.Linear(width, 3 * width)
        self.feed_forward = mlp(width, width, width)

    def forward(self, items: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
        queries, keys, values = self.projections(items).chunk(3, dim=2)
        affinity = queries @ keys.transpose(1, 2) / items.shape[2] ** 0.5
        items = items + (affinity + allowed).softmax(dim=2) @ values
        return items + self.feed_forward(items)


class FeedbackNetwork(TopicNetwork):
    """Stacked self-attention within each channel of feedback, then a value for each topic."""

    inputs = ("candidate_ids", "history_ids", "history_preferences")

    def __init__(self, tables: Mapping[str, np.ndarray], width: int = 32, blocks: int = 2) -> None:
        super().__init__(tables)
        self.item = nn.Linear(self.dimensions, width)
        self.channel = nn.Embedding(CHANNELS, width)
        self.blocks = nn.ModuleList(AttentionBlock(width) for _ in range(blocks))
        self.head = mlp(CHANNELS * width, 4 * width, width + 1)
        self.direct = nn.Parameter(torch.zeros(CHANNELS))

    def forward(self, observation: Tensors) -> torch.Tensor:
        ids, channels = _latest(observation)
        same = channels[:, :, None] == channels[:, None, :]
        allowed = torch.where(same.tril(), 0.0, -torch.inf)  # a topic always attends to itself
        topics = self.embed(ids)
        items = self.item(topics) + self.channel(channels.clamp(min=0))
        for block in self.blocks:
            items = block(items, allowed)
        members = (channels[:, None, :] == torch.arange(CHANNELS)[:, None]).float()
        pooling = members / members.sum(dim=2, keepdim=True).clamp(min=1)
        summary = self.head((pooling @ items).flatten(1))
        # The user's taste, in embedding space: learned, plus a skip from the channels' topics.
        taste = summary[:, 1:] @ self.item.weight + self.direct @ (pooling @ topics)
        filled, rows, offered = candidates(observation)
        return fill_slots(summary[rows, 0] + self.similarity(taste, rows, offered), filled)


def _latest(observation: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
    """The last `WINDOW` topics in order, and their channels, with -1 for padding."""
    ids = observation["history_ids"]
    said = ids >= 0
    length = int(said.sum(dim=1).max().clamp(1, WINDOW))
    order = said.byte().argsort(dim=1, stable=True)[:, -length:]
    feedback = observation["history_preferences"].gather(1, order)
    channels = torch.bucketize(feedback, torch.tensor(CHANNEL_BOUNDS))
    return ids.gather(1, order), channels.where(said.gather(1, order), -1)


class Ratings(VecEnvWrapper):
    """A recommender's reward: the turn's mean preference, in standard deviations from neutral."""

    def __init__(self, env: VecEnv) -> None:
        super().__init__(env)
        self.turns, self.totals = np.zeros((2, env.num_envs))

    def reset(self) -> Any:
        self.turns[:], self.totals[:] = 0, 0
        return self.venv.reset()

    def step_wait(self) -> Any:
        observation, _, dones, infos = self.venv.step_wait()
        self.turns += 1
        totals = self.turns * [info["satisfaction"] for info in infos]
        ratings = 8 * (totals - self.totals - 0.5)
        self.turns, self.totals = self.turns * ~dones, totals * ~dones
        return observation, ratings.astype(np.float32), dones, infos


class FreshPicks(VecEnvWrapper):
    """Hides the agent's earlier picks, from its exploration and its targets alike."""

    def reset(self) -> Any:
        return self._hide(self.venv.reset())

    def step_async(self, actions: np.ndarray) -> None:
        self.venv.step_async(self.order[np.arange(len(actions)), actions])

    def step_wait(self) -> Any:
        observation, *rest = self.venv.step_wait()
        return self._hide(observation), *rest

    def _hide(self, observation: Any) -> Batch:
        narrow, self.order = without_own_picks(observation)
        padding = ((0, 0), (0, observation["action_mask"].shape[1] - self.order.shape[1]))
        return observation | {
            "action_mask": np.pad(narrow["action_mask"], padding),
            "candidate_ids": np.pad(narrow["candidate_ids"], padding, constant_values=-1),
        }


class NICF(TopicAgent):
    """Aims at the user's satisfaction alone, and doesn't see the goal."""

    network_class = FeedbackNetwork

    def __init__(self, learning_rate: float = 3e-3, fresh_picks: bool = True) -> None:
        super().__init__()
        self.learning_rate, self.fresh_picks = learning_rate, fresh_picks

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        if not self.fresh_picks:
            return super().act(batch, deterministic)
        narrow, order = without_own_picks(batch)
        return order[np.arange(len(order)), super().act(narrow, deterministic)]

    def validation_score(self, report: Report) -> float:
        return report.us

    def learn(self, training: Training) -> None:
        env: VecEnv = Ratings(training_env(training, members_for(training)))
        env = FreshPicks(env) if self.fresh_picks else env
        model = q_learner(self.network, training, env, learning_rate=self.learning_rate)

        def raise_discount() -> None:
            model.gamma = rising_discount(training.fraction)

        fit(model, training, raise_discount)
