"""`persuader`: a network that chooses among the candidates, given a search from each."""

from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from proactive_agents.agent import Batch
from proactive_agents.learning.neural import one_thread_an_operation
from proactive_agents.learning.varied import VariedAgent
from proactive_agents.navigator.features import N_CANDIDATE_FEATURES, N_CONTEXT_FEATURES, features
from proactive_agents.navigator.network import Network
from proactive_agents.persuasion.planner import SEARCH_OBSERVES, Searching
from proactive_agents.persuasion.search import GOAL, NEEDS, Options, Searcher
from proactive_gym.rules.constants import SPREAD
from proactive_gym.utils import checks

_DEPTH = 6
_N_CANDIDATE_EXTRAS, _N_CONTEXT_EXTRAS = 9, 6
# Bring the columns of `goal_effects` to about 1 in size.
_EFFECT_SCALES = np.array([50, 2, 2], np.float32)


class _WithPlans(gym.vector.VectorWrapper):
    """Adds "plans" to the observation. Training's members are in several worlds."""

    def __init__(self, env: Any, options: Options) -> None:
        super().__init__(env)
        self._searchers = [Searcher(world, env.settings, options) for world in env.worlds]
        self._bounds = np.searchsorted(env.world_index, np.arange(len(env.worlds) + 1)).tolist()

    def _add(self, seen: Batch) -> Batch:
        parts = zip(self._searchers, self._bounds, self._bounds[1:], strict=False)
        plans = [each.plans({k: v[a:b] for k, v in seen.items()}) for each, a, b in parts]
        # Its width differs from world to world, and only the search reads it.
        del seen["taste_estimate"]
        return seen | {"plans": np.concatenate(plans)}

    def reset(self, **arguments: Any) -> Any:
        seen, info = self.env.reset(**arguments)
        return self._add(seen), info

    def step(self, actions: Any) -> Any:
        seen, *rest = self.env.step(actions)
        return self._add(seen), *rest


class Persuader(VariedAgent, Searching):
    """`navigator`'s network and features, with each candidate's effect and its best walk.

    The search takes the estimates at their word. The network learns when to trust it, when a topic
    is worth naming for what it would reveal, and what a derailment costs. `width` is how many walks
    the search keeps for each candidate.
    """

    env_kwargs: Mapping[str, Any] = {"lookahead": True, "inference": True, **SEARCH_OBSERVES}
    needs = (*NEEDS, "lookahead", "hindsight", "goal_effects")
    frontier: Mapping[str, Sequence[Any]] = {}
    runtime_options = ("width", "device")

    def __init__(
        self,
        width: int = 4,
        varied_worlds: int = 0,
        learning_rate: float = 2e-3,
        device: str = "cpu",
    ) -> None:
        super().__init__(0.0, varied_worlds, learning_rate, device)
        self.options = Options(_DEPTH, checks.integer("width", width, 1, 1000), per_candidate=True)

    def make_network(self) -> Network:
        sizes = N_CANDIDATE_FEATURES + _N_CANDIDATE_EXTRAS, N_CONTEXT_FEATURES + _N_CONTEXT_EXTRAS
        return Network(64, 32, *sizes)

    def wrap(self, env: gym.vector.VectorEnv) -> gym.vector.VectorEnv:
        """Training keeps one walk a candidate, which is several times as quick."""
        return _WithPlans(env, self.options._replace(width=1))

    def inputs(self, batch: Batch, tradeoff: np.ndarray) -> Batch:
        usual = features(batch, np.full_like(tradeoff, 0.5), cap_repeats=False)
        plans = batch["plans"] if "plans" in batch else self.plans(batch)
        value, margin, turns = np.moveaxis(plans, 2, 0)
        chance, now, deviation = (
            batch["acceptance"][:, column, None]
            for column in (GOAL.chance, GOAL.margin, GOAL.deviation)
        )
        best, is_planned = value.max(axis=1, keepdims=True), value > 0
        of_plans = [
            4 * value - 2,
            (20 * (value - best)).clip(min=-3),
            (3 * np.log((value + 1e-6) / (best + 1e-6))).clip(min=-3),
            (margin / SPREAD).clip(-3, 3),
            is_planned * ((margin - now) / SPREAD).clip(-3, 3),
            turns / 4 - 1,
        ]
        best_turns = np.take_along_axis(turns, value.argmax(axis=1)[:, None], axis=1)
        overall = [4 * chance - 2, (now / SPREAD).clip(-4, 4), 3 * deviation / SPREAD - 2]
        overall += [4 * best - 2, 8 * (best - chance), best_turns / 4 - 1]
        extras = [batch["goal_effects"] * _EFFECT_SCALES, np.stack(of_plans, axis=2)]
        return usual | {
            "candidates": np.concatenate([usual["candidates"], *extras], 2, dtype=np.float32),
            "context": np.concatenate([usual["context"], *overall], 1, dtype=np.float32),
        }

    def score(self, batch: Batch) -> np.ndarray:
        with one_thread_an_operation():
            return super().score(batch)


class PersuaderOracle(Persuader):
    """A reference, not a rival: every preference in its observation is the user's true one."""

    env_kwargs: Mapping[str, Any] = {"lookahead": True, "true_preferences": True, **SEARCH_OBSERVES}
