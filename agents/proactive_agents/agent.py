"""A learner's interface, and the zoo's base class. A plug-in only has to offer `predict`."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from proactive_gym import Policy
from proactive_gym.metrics import ACCEPTED
from proactive_gym.settings import SLOT_KEYS
from proactive_gym.utils.interfaces import with_defaults

if TYPE_CHECKING:
    from proactive_gym import Report, World

Batch = dict[str, np.ndarray]

#: A learner's budget of environment steps, unless it has another.
DEFAULT_STEPS = 100_000
_FEW_SLOTS, _MANY_SLOTS = 256, 2000


def trim(batch: Batch) -> Batch:
    """Cut off the slots that no row fills. With `max_candidates=None` that is most of them."""
    width = int(np.flatnonzero(batch["action_mask"].any(axis=0))[-1]) + 1
    return {key: value[:, :width] if key in SLOT_KEYS else value for key, value in batch.items()}


def best_slots(scores: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Each row's best filled slot. Ties are uniform, because the environment shuffles slots."""
    if scores.shape[1] <= _MANY_SLOTS:
        return np.where(mask[:, : scores.shape[1]] > 0, scores, -np.inf).argmax(axis=1)
    # There are slots for the largest hub, and most rows fill only the first few.
    slots = best_slots(scores[:, :_FEW_SLOTS], mask)
    for row in np.flatnonzero(mask[:, _FEW_SLOTS:].max(axis=1) > 0).tolist():
        filled = mask[row, : scores.shape[1]] > 0
        slots[row] = filled.nonzero()[0][scores[row][filled].argmax()]
    return slots


def random_slots(mask: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A filled slot of each row, uniformly."""
    filled = np.flatnonzero(mask > 0)
    firsts = filled.searchsorted(np.arange(len(mask) + 1) * mask.shape[1])
    return filled[firsts[:-1] + rng.integers(np.diff(firsts))] % mask.shape[1]


class Learner(Policy, Protocol):
    """An agent that `train` takes. It needs the first three methods, and nothing else here."""

    def learn(self, training: Any) -> None:
        """Step the environments of a `Training` until it is finished."""

    def get_weights(self) -> dict[str, np.ndarray]: ...

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None: ...

    #: Its budget of environment steps.
    default_steps: int = DEFAULT_STEPS
    #: Constructor options that can be changed without training again.
    runtime_options: tuple[str, ...] = ()
    #: Settings of the training environment only, such as `reward`. The caller's win.
    training_kwargs: Mapping[str, Any] = {}
    #: Whether `learn` can go on from a checkpoint's weights and `training.step`.
    resumable: bool = False
    #: Whether the weights mean nothing on any world but the one that they were trained on.
    tied_to_world: bool = False

    @property
    def keeps_last_checkpoint(self) -> bool:
        """Otherwise the one with the best `validation_score` is kept."""
        return False

    def validation_score(self, report: "Report") -> float:
        """The percentage accepted, where the goal can be refused.

        Otherwise it is the paper's reward: 1 a point of US, and 30 for a goal over a failure.
        """
        return report.score if report.scoring == ACCEPTED.name else report.us + 0.3 * report.gcr


class Agent(Policy):
    """A policy with Stable-Baselines3's `predict`. Subclasses define `score`, or else `act`."""

    #: Observation keys that only its `env_kwargs` provide.
    needs: tuple[str, ...] = ()
    #: The `label` and `fingerprint` of the world that it was trained on.
    trained_on: Mapping[str, str] = {}
    #: The folder of the run that it was loaded from.
    saved_in: Path | None = None
    _seed = 0

    def __init__(self) -> None:
        self.diagnostics: dict[str, np.ndarray] = {}

    @cached_property
    def rng(self) -> np.random.Generator:
        """Made on first use, since a `Conversation` reseeds on every turn."""
        return np.random.default_rng(self._seed)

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
        self._seed = seed
        vars(self).pop("rng", None)

    def bind(self, world: "World") -> None:
        """Learn which world is about to be played, and refuse it if the weights don't fit."""
        home = self.trained_on
        # With other tasks the fingerprint changes, and on another CPU the checksum.
        known = {world.fingerprint, world.embedding_checksum}
        if with_defaults(self, Learner).tied_to_world and home and known.isdisjoint(home.values()):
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
