"""Two rules of thumb: warm the user to the goal, and name it once they seem ready."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proactive_agents.agent import Agent, Batch, trim
from proactive_agents.scripted import DISTANCE, MENTIONS, PREFERENCE, TURN
from proactive_gym import ACCEPTANCE_COLUMNS, GOAL_EFFECT_COLUMNS, MAX_DISTANCE
from proactive_gym.utils import checks

MARGIN = ACCEPTANCE_COLUMNS.index("margin")
SIMILARITY = GOAL_EFFECT_COLUMNS.index("similarity")


class WarmThenPitch(Agent):
    """Liked topics within `radius` hops of the goal, and then the best-liked shortest path.

    It turns to the goal when its estimate passes the threshold by `margin`, or time runs out.
    """

    env_kwargs: Mapping[str, Any] = {
        "max_candidates": None,
        "inference": True,
        "goal_effects": True,
    }
    needs = ("goal_effects", "acceptance")

    def __init__(self, radius: int = 2, margin: float = 0.08) -> None:
        super().__init__()
        self.radius = checks.integer("radius", radius, 1)
        self.margin = checks.number("margin", margin, -1, 1)

    def appeal(self, batch: Batch) -> np.ndarray:
        """Ranks the candidates while it warms the user, from -1 to 1."""
        return batch["candidates"][..., PREFERENCE]

    def score(self, batch: Batch) -> np.ndarray:
        batch = trim(batch)
        hops = np.rint(batch["candidates"][..., DISTANCE] * MAX_DISTANCE)
        left = np.rint((1 - batch["dialogue"][:, TURN, None]) * batch["derailed"].shape[1])
        is_ready = batch["acceptance"][:, MARGIN, None] >= self.margin
        radius = np.minimum(self.radius, left - 1)
        cost = np.where(hops == 0, MAX_DISTANCE, np.maximum(hops - radius, 0))
        pitch = batch["candidates"][..., PREFERENCE] - 3 * hops
        return np.where(is_ready | (left == 1), pitch, self.appeal(batch) - 3 * cost)


class IPG(WarmThenPitch):
    """Ranks by the chance of a like times the gain toward the goal (Bi et al., 2024).

    A recommender may offer anything, but a dialogue has to arrive. So it keeps within `radius`
    hops, and turns to the goal as `WarmThenPitch` does.
    """

    def __init__(self, radius: int = 3, margin: float = 0.04) -> None:
        super().__init__(radius, margin)

    def appeal(self, batch: Batch) -> np.ndarray:
        slots = batch["candidates"]
        gain = batch["goal_effects"][..., SIMILARITY] * (slots[..., MENTIONS] == 0)
        return slots[..., PREFERENCE] * gain
