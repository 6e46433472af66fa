"""The environment behind `gym.make`."""

import operator
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np

from proactive_gym.backend.threads import one_thread_at_a_time, run_in_order
from proactive_gym.configuration import configure
from proactive_gym.envs import objectives, observations
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.forking import fork
from proactive_gym.envs.history import own_history, read_history
from proactive_gym.envs.observations import Observation
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.recording import picture, record
from proactive_gym.envs.vector import ProactiveVectorEnv
from proactive_gym.rendering import Window, format_transcript
from proactive_gym.rules.constants import (
    FOR_DISTANCE,
    FOR_ENDING,
    FOR_SATISFACTION,
    GOAL_COMPLETION,
    GOAL_REFUSED,
    INVALID_ACTION,
    IS_SUCCESS,
    PLAYING,
    REWARD,
    SATISFACTION,
    TERMINATED,
    USER_DERAILED,
    USER_QUIT,
)
from proactive_gym.settings import RENDER_MODES, shows_settings
from proactive_gym.transcripts import Transcript
from proactive_gym.users import require_modelled
from proactive_gym.utils import checks

_THE_MEMBER = np.ones(1, np.bool_)


class ProactiveEnv(gym.Env):
    """One dialogue at a time. `Settings` describes the arguments, and the docs the spaces."""

    metadata = {"render_modes": list(RENDER_MODES), "render_fps": 1}  # noqa: RUF012

    @shows_settings
    def __init__(self, source: str, **arguments: Any) -> None:
        self._attach(Dialogues(configure(source, arguments)))

    def _attach(self, batch: Dialogues) -> None:
        self._batch = batch
        self._can_refuse = batch.settings.traits.acceptance > 0
        self._pays_vector = batch.settings.vector_reward
        if self._pays_vector:
            objectives.declare(self)
        self._window: Window | None = None
        self.world, self.render_mode = batch.setup.world, batch.settings.render_mode
        self.settings = batch.settings
        self._take_views()

    def _take_views(self) -> None:
        self._lock, self._command = self._batch.lock, np.zeros(1, np.int64)
        self._out = out = self._batch.new_output()
        derailed = self._batch.state.derailed
        self._views = (out.action_mask[0], out.candidates[0], out.dialogue[0], derailed[0])
        self._flags, self._values = out.flags[:, 0], out.values[:, 0]
        self._prepare_optional()

    def _prepare_optional(self) -> None:
        arrays, (self._writers,) = self._batch.prepare(self._batch.observed)
        self._optional = [(key, rows[0]) for key, rows in arrays.items()]
        self._shards = self._batch.shards

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_window": None, "_lock": None, "_writers": None, "_shards": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._take_views()

    # The spaces are built on demand, as they would be much of the cost of a fork.
    @cached_property
    def action_space(self) -> gym.spaces.Discrete:  # type: ignore[override]
        return gym.spaces.Discrete(self._batch.n_slots)

    @cached_property
    def observation_space(self) -> gym.spaces.Dict:  # type: ignore[override]
        return observations.observation_space(self._batch)

    @one_thread_at_a_time
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        if seed is not None:
            seed = parse_seed(seed)
            super().reset(seed=seed)
            self._batch.seed(0, seed)
        elif not self._batch.has_begun:
            self._batch.seed(0, self.np_random.integers(2**63))
        self._batch.begin(_THE_MEMBER, options, self._out)
        observation, _, _, _, info = self._result()
        return observation, info

    @one_thread_at_a_time
    def step(self, action: Any) -> tuple[Observation, Any, bool, bool, dict[str, Any]]:
        try:
            slot = operator.index(action)
        except TypeError:
            slot = -1
        if not 0 <= slot < self._batch.n_slots:
            raise ValueError(f"The action {action!r} is outside {self.action_space}")
        self._command[0] = slot
        self._batch.advance(self._command, self._out)
        return self._result()

    def _result(self) -> tuple[Observation, Any, bool, bool, dict[str, Any]]:
        mask, candidates, dialogue, derailed = self._views
        observation = {
            "action_mask": mask.copy(),
            "candidates": candidates.copy(),
            "dialogue": dialogue.copy(),
            "derailed": derailed.copy(),
        }
        if self._optional:
            if self._shards is not self._batch.shards:  # A new goal may bring new ones.
                self._prepare_optional()
            run_in_order(self._writers)
            for key, row in self._optional:
                observation[key] = row.copy()
        # Spelt out: a loop would take as long as the turn.
        flags, values = self._flags.tolist(), self._values.tolist()
        info = {
            "action_mask": mask.copy(),
            "invalid_action": flags[INVALID_ACTION],
            "user_derailed": flags[USER_DERAILED],
            "user_quit": flags[USER_QUIT],
            "is_success": flags[IS_SUCCESS],
            "satisfaction": values[SATISFACTION],
            "goal_completion": values[GOAL_COMPLETION],
            "reward_satisfaction": values[FOR_SATISFACTION],
            "reward_distance": values[FOR_DISTANCE],
            "reward_ending": values[FOR_ENDING],
        }
        if self._can_refuse:
            info["goal_refused"] = flags[GOAL_REFUSED]
        if self.render_mode == "human":
            self.render()
        reward = objectives.vector_rewards(self._out)[0] if self._pays_vector else values[REWARD]
        return observation, reward, flags[TERMINATED], False, info

    def action_masks(self) -> np.ndarray:
        """Which slots are filled, as MaskablePPO asks for it."""
        return observations.action_masks(self._batch.require_begun())[0]

    def transcript(self) -> Transcript:
        """The dialogue so far. It holds the user's true preferences: keep it from a policy."""
        return record(self._batch.require_begun(), 0)

    def say(self, utterance: str) -> None:
        """Give the next `step` its words, for a Python user and the transcript."""
        if not isinstance(utterance, str):
            raise ValueError(f"An utterance is a string, not {type(utterance).__name__}")
        self._batch.require_begun().say(0, utterance)

    def agent_texts(self) -> list[str]:
        """What the agent has said on each turn so far. Empty if it has never spoken."""
        return self._batch.agent_texts(0)

    def user_texts(self) -> list[str]:
        """What a Python user has said on each turn so far."""
        return self._batch.user_texts(0)

    def fork(self, observation: Observation | None = None, *, seed: Any = None) -> "ProactiveEnv":
        """A copy of the dialogue, with a fresh user drawn from what has been revealed.

        Given an `observation` with topic ids, it copies the dialogue that that came from instead.
        """
        twin = object.__new__(ProactiveEnv)
        twin._attach(self._fork(1, observation, seed))
        return twin

    def fork_many(
        self, count: int, observation: Observation | None = None, *, seed: Any = None
    ) -> ProactiveVectorEnv:
        """`count` forks, each with its own user, as one vector environment."""
        batch = self._fork(checks.integer("count", count, 1), observation, seed)
        return ProactiveVectorEnv.in_progress(batch)

    def _fork(self, count: int, observation: Observation | None, seed: Any) -> Dialogues:
        batch = self._batch
        require_modelled(batch.settings.traits, "forks")
        if observation is None and batch.phases[0] != PLAYING:
            raise gym.error.ResetNeeded("No dialogue is in progress, so there is none to fork")
        history = own_history(batch) if observation is None else read_history(batch, observation)
        return fork(batch, history, count, np.random.default_rng(seed))

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn("render() does nothing unless gym.make is given a render_mode")
            return None
        if self.render_mode == "ansi":
            return format_transcript(self.transcript())
        frame = picture(self._batch.require_begun(), 0)
        if self.render_mode == "rgb_array":
            return frame
        self._window = self._window or Window()
        self._window.show(frame)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None
