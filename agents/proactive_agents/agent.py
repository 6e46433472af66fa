"""The base class of the zoo. A plug-in may use it, but only has to offer `predict`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from proactive_gym import World

Batch = dict[str, np.ndarray]

SLOT_KEYS = (
    "action_mask",
    "candidates",
    "candidate_ids",
    "candidate_relations",
    "candidate_is_head",
    "lookahead",
)


def trim(batch: Batch) -> Batch:
    """Cut off the slots that no row fills. With `max_candidates=None` that is most of them."""
    width = int(np.flatnonzero(batch["action_mask"].any(axis=0))[-1]) + 1
    return {key: value[:, :width] if key in SLOT_KEYS else value for key, value in batch.items()}


def best_slots(scores: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Each row's best filled slot. Ties are uniform, because the environment shuffles slots."""
    return np.where(mask[:, : scores.shape[1]] > 0, scores, -np.inf).argmax(axis=1)


def random_slots(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A filled slot of each row, uniformly."""
    filled = np.cumsum(mask > 0, axis=1)
    return (filled > rng.integers(filled[:, -1])[:, None]).argmax(axis=1)


class Agent:
    """A policy with Stable-Baselines3's `predict`. Subclasses define `score`, or else `act`."""

    #: What the agent needs from `gym.make`.
    env_kwargs: Mapping[str, Any] = {}
    #: Observation keys that only those settings provide.
    needs: tuple[str, ...] = ()
    #: Constructor options that can be changed without training again.
    runtime_options: tuple[str, ...] = ()
    #: Whether `learn` can go on from a checkpoint's weights and `training.step`.
    resumable = False
    #: What an option meant before it existed, for runs whose record lacks it.
    former_options: Mapping[str, Any] = {}
    #: The settings that the suite scores it over, such as {"tradeoff": [0, 0.5, 1]}: up to 11.
    frontier: Mapping[str, Sequence[Any]] = {}
    #: Whether the weights mean nothing on any world but the one that they were trained on.
    tied_to_world = False
    #: The `label` and `fingerprint` of that world, once trained.
    trained_on: Mapping[str, str] = {}
    #: The folder of the run that it was loaded from.
    saved_in: Path | None = None

    def __init__(self) -> None:
        self.diagnostics: dict[str, np.ndarray] = {}
        self.rng = np.random.default_rng(0)

    @property
    def stateless(self) -> bool:
        """Lets `evaluate` drop ended rows. Only another `predict` could remember rows."""
        return type(self).predict is Agent.predict

    def predict(
        self,
        observation: Mapping[str, Any],
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = True,
    ) -> tuple[np.ndarray, Any]:
        """The action for one observation, or an action a row for a batch, and `state` as given."""
        self._check(observation)
        batch = {key: np.asarray(value) for key, value in observation.items()}
        if batch["action_mask"].ndim > 1:
            return self.act(batch, deterministic), state
        batch = {key: value[None] for key, value in batch.items()}
        return self.act(batch, deterministic)[0], state

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        """A slot for each row."""
        return best_slots(self.score(batch), batch["action_mask"])

    def score(self, batch: Batch) -> np.ndarray:
        """A number a slot, higher for better. Empty slots are ignored, and may be cut off."""
        raise NotImplementedError(f"{type(self).__name__} must define score() or act()")

    def reseed(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def bind(self, world: "World") -> None:
        """Learn which world is about to be played, and refuse it if the weights don't fit."""
        home = self.trained_on
        # With other tasks the fingerprint changes, and on another CPU the checksum.
        known = {world.fingerprint, world.embedding_checksum}
        if self.tied_to_world and home and known.isdisjoint(home.values()):
            raise ValueError(
                f"this {type(self).__name__} learned the topics of {home['label']} "
                f"({home['fingerprint'][:12]}) and cannot play on {world.label} "
                f"({world.fingerprint[:12]}): train it on that world"
            )

    def _check(self, observation: Mapping[str, Any]) -> None:
        name = type(self).__name__
        if not isinstance(observation, Mapping):
            raise ValueError(
                f"{name} takes the environment's observation, a dict of arrays, "
                f"not a {type(observation).__name__}"
            )
        missing = [key for key in ("action_mask", *self.needs) if key not in observation]
        if missing:
            raise ValueError(
                f"{name} needs {', '.join(missing)} in the observation: make the environment "
                f"with gym.make(..., **agent.env_kwargs), which is {dict(self.env_kwargs)}"
            )
