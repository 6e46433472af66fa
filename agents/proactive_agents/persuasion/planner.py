"""`planner`: the search alone, which needs no training."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proactive_agents.agent import Agent, Batch, trim
from proactive_agents.persuasion.search import NEEDS, PLAN, Options, Searcher
from proactive_agents.scripted import DISTANCE
from proactive_gym import SUITES, Settings, World
from proactive_gym.configuration import configure
from proactive_gym.utils import checks

SEARCH_OBSERVES = {"topic_ids": True, "taste_estimate": True, "goal_effects": True}


class Searching(Agent):
    """An agent that searches in the world that it is bound to, under the rules that it is told.

    Until it is told any, it takes those of the persuasion suite.
    """

    options: Options
    _world: World | None = None
    _settings: Settings | None = None
    _searcher: Searcher | None = None

    def bind(self, world: World) -> None:
        self._world, self._searcher = world, None

    def read_rules(self, settings: Settings | None) -> None:
        self._settings, self._searcher = settings, None

    def plans(self, batch: Batch) -> np.ndarray:
        if self._world is None:
            name = type(self).__name__
            raise ValueError(f"{name} searches the graph: call bind(env.unwrapped.world) first")
        if self._searcher is None:
            settings = self._settings or configure(SUITES["persuasion"]["synthetic"], {}).settings
            self._searcher = Searcher(self._world, settings, self.options)
        return self._searcher.plans(batch)


class Planner(Searching):
    """Each turn it searches `depth` moves ahead, and keeps the best `width` walks of a length."""

    env_kwargs: Mapping[str, Any] = {"max_candidates": None, "inference": True, **SEARCH_OBSERVES}
    needs = NEEDS

    def __init__(self, depth: int = 8, width: int = 24) -> None:
        super().__init__()
        depth, width = (
            checks.integer("depth", depth, 1, 100),
            checks.integer("width", width, 1, 10_000),
        )
        self.options = Options(depth, width, per_candidate=False)

    def score(self, batch: Batch) -> np.ndarray:
        batch = trim(batch)
        values = self.plans(batch)[..., PLAN.value]
        return np.where(values > 0, values, -batch["candidates"][..., DISTANCE])
