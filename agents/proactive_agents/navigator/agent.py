"""`navigator`, and the two variants that it is measured against."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from proactive_agents.agent import Batch
from proactive_agents.learning.neural import one_thread_an_operation
from proactive_agents.learning.varied import VariedAgent
from proactive_agents.navigator.features import features
from proactive_agents.navigator.network import Network
from proactive_agents.scripted import SATISFACTION
from proactive_gym import HINDSIGHT_COLUMNS, LOOKAHEAD_COLUMNS
from proactive_gym.utils import checks


class Navigator(VariedAgent):
    """`tradeoff` runs from 0, for GCR alone, to 1, for US alone. One set of weights serves all.

    With `cap_repeats`, it takes every repeat for stale, whatever the environment's rule.
    """

    env_kwargs: Mapping[str, Any] = {"lookahead": True, "inference": True}
    needs: tuple[str, ...] = ("lookahead", "hindsight")

    def __init__(
        self,
        tradeoff: float | None = None,
        varied_worlds: int = 0,
        learning_rate: float = 2e-3,
        device: str = "cpu",
        cap_repeats: bool = True,
        width: int = 48,
        second_width: int = 24,
    ) -> None:
        self.width = checks.integer("width", width, 1)
        self.second_width = checks.integer("second_width", second_width, 1)
        super().__init__(
            0.52 if tradeoff is None else tradeoff, varied_worlds, learning_rate, device
        )
        self.cap_repeats = cap_repeats

    def make_network(self) -> Network:
        return Network(self.width, self.second_width)

    def inputs(self, batch: Batch, tradeoff: np.ndarray) -> Batch:
        return features(batch, tradeoff, self.cap_repeats)

    def score(self, batch: Batch) -> np.ndarray:
        with one_thread_an_operation():
            return super().score(batch)


class NavigatorWithoutLookahead(Navigator):
    """It observes just what `ipro-tuned` does, which shows how much the lookahead is worth."""

    env_kwargs: Mapping[str, Any] = {"inference": True}
    needs: tuple[str, ...] = ()

    def inputs(self, batch: Batch, tradeoff: np.ndarray) -> Batch:
        rows, slots = batch["action_mask"].shape
        lookahead = np.full((rows, slots, len(LOOKAHEAD_COLUMNS)), 0.5, np.float32)
        hindsight = np.full((rows, len(HINDSIGHT_COLUMNS)), 0.5, np.float32)
        hindsight[:, HINDSIGHT_COLUMNS.index("satisfaction")] = batch["dialogue"][:, SATISFACTION]
        return super().inputs(batch | {"lookahead": lookahead, "hindsight": hindsight}, tradeoff)


class Oracle(Navigator):
    """A reference, not a rival: every preference in its observation is the user's true one."""

    env_kwargs: Mapping[str, Any] = {"lookahead": True, "true_preferences": True}
