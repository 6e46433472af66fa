"""Shows a Stable-Baselines3 model the observation as it was trained to see it.

The model's own spaces tell which settings and wrappers that took. Nothing here imports SB3.
"""

import inspect
import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from proactive_gym.configuration import configure
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import observation_space
from proactive_gym.settings import ESTIMATE_SETTINGS, MAX_CANDIDATES, OPTIONAL_KEYS
from proactive_gym.wrappers.adapters import flatten_observation

Shapes = dict[str, tuple[int, ...]]


def accepted(policy: Any) -> set[str]:
    """The keywords that its `predict` takes."""
    parameters = list(inspect.signature(policy.predict).parameters.values())[1:]
    names = {parameter.name for parameter in parameters}
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        names |= {"state", "episode_start", "deterministic"}
    return names


def is_sb3(policy: Any) -> bool:
    names = (kind.__module__.partition(".")[0] for kind in type(policy).__mro__)
    return "stable_baselines3" in names and hasattr(policy, "observation_space")


def _shapes(space: Any) -> Shapes:
    return {key: box.shape for key, box in space.items()}


def _size(space: spaces.Dict) -> int:
    return sum(map(math.prod, _shapes(space).values()))


def observed_in_training(
    model: Any, env_id: str, defaults: Mapping[str, Any], given: Mapping[str, Any]
) -> dict[str, Any]:
    """The observation settings that give an SB3 model its spaces, beside those that are `given`."""
    space, found = model.observation_space, dict(defaults)
    home = _training_settings(model)
    if home is not None:  # These change values and no shape, so only its environment can tell.
        found |= {key: getattr(home, key) for key in ESTIMATE_SETTINGS}
    if isinstance(model.action_space, spaces.Discrete):
        found["max_candidates"] = min(int(model.action_space.n), MAX_CANDIDATES)
    if isinstance(space, spaces.Dict):
        found |= {
            name: not keys.keys().isdisjoint(space.spaces) for name, keys in OPTIONAL_KEYS.items()
        }
    elif len(space.shape or ()) == 1:
        for switches in itertools.product((False, True), repeat=len(OPTIONAL_KEYS)):
            tried = found | dict(zip(OPTIONAL_KEYS, switches, strict=True))
            if (
                _size(observation_space(Dialogues(configure(env_id, tried | dict(given)))))
                == space.shape[0]
            ):
                return tried
    return found


def _training_settings(model: Any) -> Any:
    env = getattr(model, "env", None)
    return env.get_attr("settings", 0)[0] if env is not None and _is_ours(env) else None


def _is_ours(env: Any) -> bool:
    return not getattr(env.unwrapped, "closed", False) and env.has_attr("settings")


class AsTrained:
    """`model` behind the flattening, frame stack and normalisation of its training."""

    def __init__(self, model: Any) -> None:
        self.model, self.name, self._accepted = model, type(model).__name__, accepted(model)
        theirs = model.observation_space
        self._flat = not isinstance(theirs, spaces.Dict)
        self._shapes = {"": theirs.shape} if self._flat else _shapes(theirs)
        self._depth = 0  # Known once there is an observation.
        self._stack: dict[str, np.ndarray] = {}
        self._normaliser = self._find_normaliser()
        self._normalises_first = self._normaliser and self._normaliser.observation_space != theirs

    def _frames(self, have: Shapes) -> int:
        """How many observations it sees at once."""
        ratios = set()
        for key, shape in self._shapes.items():
            if key not in have or len(shape) != len(have[key]) or shape[:-1] != have[key][:-1]:
                ratios.add(0.0)
            else:
                ratios.add(shape[-1] / have[key][-1])
        depth = max(ratios)
        if len(ratios) > 1 or depth < 1 or not depth.is_integer():
            raise ValueError(
                f"This {self.name} was trained on observations of shape {_told(self._shapes)}, and "
                f"these are {_told(have)}. Give evaluate the max_candidates, max_turns and other "
                "settings of its training. Apply a wrapper of your own in a predict() of your own"
            )
        return int(depth)

    def _find_normaliser(self) -> Any:
        model = self.model
        if wrapper := getattr(model, "get_vec_normalize_env", lambda: None)():
            return wrapper if wrapper.norm_obs else None
        # A loaded model has no statistics, but its last observations show that there were some.
        last, raw = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
        if last is None:
            doubtful = raw is not None and not hasattr(model, "replay_buffer")
        else:
            boxes = model.observation_space
            pairs = [(last, boxes)] if self._flat else [(last[k], boxes[k]) for k in boxes]
            doubtful = any(
                ((seen < box.low.min()) | (seen > box.high.max())).any() for seen, box in pairs
            )
        if doubtful:
            raise ValueError(
                f"This {self.name} was trained under VecNormalize, and its statistics aren't with "
                f"it. Load both: {self.name}.load(file, env=VecNormalize.load(path, venv))"
            )
        return None

    def predict(
        self, observation: Any, episode_start: np.ndarray, action_masks: np.ndarray, **offered: Any
    ) -> tuple[Any, Any]:
        parts = {"": flatten_observation(observation)} if self._flat else observation
        self._depth = self._depth or self._frames(
            {key: rows.shape[1:] for key, rows in parts.items()}
        )
        seen: Any = parts[""] if self._flat else {key: parts[key] for key in self._shapes}
        if self._normalises_first:
            seen = self._normaliser.normalize_obs(seen)
        if self._depth > 1:
            seen = self._stacked({"": seen} if self._flat else seen, bool(episode_start.all()))
            seen = seen[""] if self._flat else seen
        if self._normaliser and not self._normalises_first:
            seen = self._normaliser.normalize_obs(seen)
        offered |= {"episode_start": episode_start, "action_masks": action_masks}
        return self.model.predict(seen, **{k: v for k, v in offered.items() if k in self._accepted})

    def _stacked(self, seen: dict[str, np.ndarray], starting: bool) -> dict[str, np.ndarray]:
        """As VecFrameStack does it: along the last axis, oldest first, from zeros."""
        space = self.model.observation_space
        for key, values in seen.items():
            new = values.astype((space[key] if key else space).dtype)
            old = np.tile(np.zeros_like(new), self._depth) if starting else self._stack[key]
            self._stack[key] = np.concatenate([old[..., new.shape[-1] :], new], axis=-1)
        return dict(self._stack)


def _told(shapes: Shapes) -> Any:
    return shapes.get("", shapes)
