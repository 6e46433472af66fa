"""The interface of whatever plays the agent's part."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import numpy as np

from proactive_gym.settings import Settings
from proactive_gym.worlds import World


class Policy(Protocol):
    """Only `predict` is required, and there is no need to inherit from this.

    A plain function from one observation to a slot is a policy too, and may carry these attributes.
    To say something, it returns the pair (slot, utterance).
    """

    #: What it wants to observe, such as {"max_candidates": None}. It can't change the task.
    env_kwargs: Mapping[str, Any] = {}
    #: About the last call of `predict`: a number a row, under each name.
    diagnostics: Mapping[str, Any] = {}
    #: What transcripts call it, if not by its class.
    name: str = ""
    #: The options that the suite scores it over, such as {"tradeoff": [0, 0.5, 1]}: up to 11.
    frontier: Mapping[str, Sequence[Any]] = {}
    #: For reports, if it was trained elsewhere: for how many steps, and on what.
    training_steps: int | None = None
    training_data: str | None = None
    #: How many dialogues it may play at once, on threads. It is copied for each.
    concurrency: int = 0
    #: Whether a row's slot depends on that row alone, and it keeps and changes no array. `evaluate`
    #: then spares it the copying, which is much of the work with thousands of slots.
    pure: bool = False
    #: Whether its observations hold "agent_texts" and "user_texts", and it leaves `answers`.
    reads_text: bool = False
    #: What it wrote in the last call of `predict`, a text a row.
    answers: Sequence[str] = ()
    #: What it said with each row's topic in the last call of `predict`, or "" for nothing.
    utterances: Sequence[str] = ()

    def predict(
        self,
        observation: Mapping[str, Any],
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[Any, Any]:
        """A slot for each row, and the state for the next call, as in Stable-Baselines3.

        It may leave out any argument after the first, and may take `action_masks`.
        """

    @property
    def stateless(self) -> bool | None:
        """Whether rows may be dropped as they end. By default, unless it takes `episode_start`."""
        return None

    def bind(self, world: World) -> None:
        """Learn which world is about to be played."""
        return

    def reseed(self, seed: int) -> None:
        """Seed its own random draws."""
        return

    def read_rules(self, settings: Settings | None) -> None:
        """Learn the settings in force."""
        return

    def provenance(self) -> dict[str, Any]:
        """What a run should record of it, such as a model's revision and prompt, as JSON data."""
        return {}
