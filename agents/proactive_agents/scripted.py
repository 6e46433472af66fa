"""Agents that follow a rule and learn nothing."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from proactive_agents.agent import Agent, Batch, random_slots, trim
from proactive_gym import CANDIDATE_COLUMNS, DIALOGUE_COLUMNS, MAX_DISTANCE

DISTANCE = CANDIDATE_COLUMNS.index("distance")
PREFERENCE = CANDIDATE_COLUMNS.index("preference")
TURN = DIALOGUE_COLUMNS.index("turn")


class Scripted(Agent):
    """As in the paper, a baseline chooses among all neighbours."""

    env_kwargs: Mapping[str, Any] = {"max_candidates": None}


class Random(Scripted):
    """Any neighbour. It draws from its own generator, whatever `deterministic` says."""

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        return random_slots(trim(batch)["action_mask"], self.rng)


class PopGCR(Scripted):
    """The neighbour closest to the goal."""

    def score(self, batch: Batch) -> np.ndarray:
        return -trim(batch)["candidates"][..., DISTANCE]


class PopUS(Scripted):
    """The neighbour with the highest estimated preference."""

    def score(self, batch: Batch) -> np.ndarray:
        return trim(batch)["candidates"][..., PREFERENCE]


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
        candidates = trim(batch)["candidates"]
        hops = np.rint(candidates[..., DISTANCE] * MAX_DISTANCE)
        limit = batch["derailed"].shape[1]
        played = np.rint(batch["dialogue"][:, TURN] * limit)
        stalling = played < min(self.stall, limit - self.radius)
        stalling_cost = np.where(hops == 0, MAX_DISTANCE, np.maximum(hops - self.radius, 0))
        cost = np.where(stalling[:, None], stalling_cost, hops)
        # A preference is at most 1, so it only breaks ties.
        return candidates[..., PREFERENCE] - 2 * cost
