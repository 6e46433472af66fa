"""Agents that follow a rule and learn nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from proactive_agents.agent import Agent, Batch, random_slots, trim
from proactive_gym import CANDIDATE_COLUMNS, DIALOGUE_COLUMNS, MAX_DISTANCE, World

DISTANCE = CANDIDATE_COLUMNS.index("distance")
PROGRESS = CANDIDATE_COLUMNS.index("progress")
PREFERENCE = CANDIDATE_COLUMNS.index("preference")
MENTIONS = CANDIDATE_COLUMNS.index("mentions")
TURN, SATISFACTION = map(DIALOGUE_COLUMNS.index, ("turn", "satisfaction"))


class Scripted(Agent):
    """As in the paper, a baseline chooses among all neighbours."""

    env_kwargs: Mapping[str, Any] = {"max_candidates": None}


class Random(Scripted):
    """Any neighbour. It draws from its own generator, whatever `deterministic` says."""

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        return random_slots(batch["action_mask"], self.rng)


class _Greedy(Scripted):
    """The neighbour that is highest in one column of `candidates`."""

    column: int

    def __init__(self) -> None:
        super().__init__()
        self.pure |= type(self) in (PopGCR, PopUS)  # A subclass may do anything.

    def score(self, batch: Batch) -> np.ndarray:
        return batch["candidates"][..., self.column]


class PopGCR(_Greedy):
    """The neighbour closest to the goal."""

    column = PROGRESS


class PopUS(_Greedy):
    """The neighbour with the highest estimated preference."""

    column = PREFERENCE


class StallThenDash(Scripted):
    """Liked topics within `radius` hops of the goal for `stall` turns, then the shortest path."""

    frontier: Mapping[str, Sequence[Any]] = {
        "stall": (0, 3, 4, 5, 6, 7, 8, 10, 12, 14, 15),
        "radius": (5,),
    }

    def __init__(self, stall: int = 16, radius: int = 4) -> None:
        super().__init__()
        if stall < 0 or radius < 1:
            raise ValueError(f"stall must be 0 or more and radius 1 or more, not {stall}, {radius}")
        self.stall = stall
        self.radius = radius

    def score(self, batch: Batch) -> np.ndarray:
        batch = trim(batch)
        hops = np.rint(batch["candidates"][..., DISTANCE] * MAX_DISTANCE)
        limit = batch["derailed"].shape[1]
        played = np.rint(batch["dialogue"][:, TURN] * limit)
        stalling = played < min(self.stall, limit - self.radius)
        stalling_cost = np.where(hops == 0, MAX_DISTANCE, np.maximum(hops - self.radius, 0))
        cost = np.where(stalling[:, None], stalling_cost, hops)
        # A preference is at most 1, so it only breaks ties.
        return self.preferences(batch) - 2 * cost

    def preferences(self, batch: Batch) -> np.ndarray:
        return batch["candidates"][..., PREFERENCE]


class PriorOnly(StallThenDash):
    """Goes by what the crowd likes, whatever this user says. Without people, all topics tie."""

    env_kwargs: Mapping[str, Any] = {"max_candidates": None, "topic_ids": True}
    needs = ("candidate_ids",)
    _crowd: np.ndarray | None = None

    def bind(self, world: World) -> None:
        self._crowd = world.prior.mean if world.prior else np.full(world.n_topics, 0.5)

    def preferences(self, batch: Batch) -> np.ndarray:
        if self._crowd is None:
            raise ValueError("PriorOnly needs the world's prior: call bind(world) first")
        # Any topic that has come up is worth less than a typical new one.
        unused = 1 - batch["candidates"][..., MENTIONS]
        return self._crowd[batch["candidate_ids"]].clip(0, 1) * unused


class ExploreThenDash(Scripted):
    """The best-liked neighbour while it beats the satisfaction so far, then the shortest path.

    It must beat it by `margin`, which may be negative. After `patience` turns, or when the goal
    would be out of reach with `spare` turns to spare, it dashes anyway.
    """

    env_kwargs: Mapping[str, Any] = {"max_candidates": None, "inference": True}
    frontier: Mapping[str, Sequence[Any]] = {
        "margin": (-0.1, -0.035, -0.01, 0, 0.01, 0.02, 0.04, 0.06, 0.08, 0.1, 0.3)
    }

    def __init__(self, margin: float = 0.0, patience: int = 20, spare: int = 0) -> None:
        super().__init__()
        self.margin, self.patience, self.spare = margin, patience, spare

    def score(self, batch: Batch) -> np.ndarray:
        batch = trim(batch)
        liking = batch["candidates"][..., PREFERENCE]
        hops = np.rint(batch["candidates"][..., DISTANCE] * MAX_DISTANCE)
        limit = batch["derailed"].shape[1]
        played = np.rint(batch["dialogue"][:, TURN, None] * limit)
        worthwhile = liking > batch["dialogue"][:, SATISFACTION, None] + self.margin
        in_time = (played + 1 + hops + self.spare <= limit) & (hops < MAX_DISTANCE)
        exploring = worthwhile & in_time & (hops > 0) & (played < self.patience)
        # A preference is at most 1, so it only breaks ties.
        return liking + np.where(exploring, 2, -2 * hops)
