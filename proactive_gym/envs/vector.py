"""The environment behind `gym.make_vec`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from proactive_gym.backend.threads import one_thread_at_a_time
from proactive_gym.configuration import configure
from proactive_gym.envs import objectives, observations
from proactive_gym.envs.dialogues import Dialogues, usual_threads
from proactive_gym.envs.observations import Observation
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.recording import picture, record
from proactive_gym.envs.results import OutputPool, as_info, member_infos
from proactive_gym.rendering import format_transcript
from proactive_gym.rules.commands import BEGIN, SKIP, count_not_playing
from proactive_gym.rules.constants import PLAYING, REWARD, TERMINATED, UNREADY
from proactive_gym.rules.state import Output
from proactive_gym.settings import shows_settings
from proactive_gym.transcripts import Transcript
from proactive_gym.utils import checks
from proactive_gym.worlds import World


class ProactiveVectorEnv(gym.vector.VectorEnv):
    """Many dialogues in one call. Member `i` equals a single environment seeded with `seed + i`."""

    @shows_settings
    def __init__(
        self,
        source: str,
        num_envs: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        **arguments: Any,
    ) -> None:
        size = checks.integer("num_envs", num_envs, 1)
        mode = AutoresetMode(autoreset_mode)
        setup = configure(source, arguments)
        if threads is None:
            threads = usual_threads(size, setup.settings)
        threads = checks.integer("threads", threads, 1, 1024)
        if setup.settings.render_mode == "human":
            raise ValueError('render_mode="human" shows one dialogue: use gym.make, or "rgb_array"')
        self._attach(Dialogues(setup, size, threads), mode)

    @classmethod
    def in_progress(cls, batch: Dialogues) -> "ProactiveVectorEnv":
        """Wrap dialogues that have already begun."""
        env = object.__new__(cls)
        env._attach(batch, AutoresetMode.NEXT_STEP)
        return env

    def _attach(self, batch: Dialogues, mode: AutoresetMode) -> None:
        self._batch, self.autoreset_mode = batch, mode
        self._restarts = mode is AutoresetMode.NEXT_STEP
        self._restarts_at_once = mode is AutoresetMode.SAME_STEP
        self._pool = OutputPool(batch.size, batch.n_slots)
        self._everyone = np.ones(batch.size, np.bool_)
        self.num_envs, self.settings, self.worlds = batch.size, batch.settings, batch.setup.worlds
        #: Each member's index in `worlds`.
        self.world_index = np.repeat(
            range(len(self.worlds)), [len(part.members) for part in batch.parts]
        )
        self._can_refuse = batch.settings.traits.acceptance > 0
        self._pays_vector = batch.settings.vector_reward
        if self._pays_vector:
            objectives.declare(self)
        self.render_mode = batch.settings.render_mode
        self.metadata = {
            "autoreset_mode": mode,
            "render_modes": ["ansi", "rgb_array"],
            "render_fps": 1,
        }

    @property
    def world(self) -> World:
        if len(self.worlds) > 1:
            raise AttributeError("This batch has several: use worlds, and world_index")
        return self.worlds[0]

    @property
    def _lock(self) -> Any:
        return self._batch.lock

    @cached_property
    def single_action_space(self) -> gym.Space:  # type: ignore[override]
        return gym.spaces.Discrete(self._batch.n_slots)

    @cached_property
    def action_space(self) -> gym.Space:  # type: ignore[override]
        return batch_space(self.single_action_space, self.num_envs)

    @cached_property
    def single_observation_space(self) -> gym.Space:  # type: ignore[override]
        return observations.observation_space(self._batch)

    @cached_property
    def observation_space(self) -> gym.Space:  # type: ignore[override]
        return batch_space(self.single_observation_space, self.num_envs)

    @one_thread_at_a_time
    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        options = dict(options or {})
        members = np.asarray(options.pop("reset_mask", self._everyone))
        if members.shape != (self.num_envs,) or members.dtype != np.bool_ or not members.any():
            raise ValueError(f"reset_mask must be {self.num_envs} booleans, at least one True")
        if not self._batch.has_begun and not members.all():
            raise gym.error.ResetNeeded("The first reset() must include every member")
        if not self._batch.has_begun:  # Load step's kernels now: numba drops a Ctrl-C meanwhile.
            idle = self._batch.as_commands(np.zeros(self.num_envs, np.int64), self.num_envs)
            count_not_playing.run(self._batch.phases, idle, self._restarts)
        self._seed(seed, members)
        out = self._batch.new_output()
        self._batch.begin(members, options, out)
        info = as_info(
            out.action_mask * members[:, None],
            members.copy(),
            out.flags,
            out.values,
            self._can_refuse,
        )
        return observations.observe(self._batch, out), info

    def _seed(self, seed: Any, members: np.ndarray) -> None:
        if seed is None:
            seeds = [None] * self.num_envs
        elif np.ndim(seed) == 0:
            first = parse_seed(seed)
            super().reset(seed=first)
            seeds = [first + i for i in range(self.num_envs)]  # type: ignore[misc]
        elif len(seed) == self.num_envs:
            seeds = list(seed)
        else:
            raise ValueError(f"Got {len(seed)} seeds for {self.num_envs} members")
        if not self._batch.has_begun:
            self._batch.seed(members, self.np_random.integers(2**63, size=self.num_envs))
        given = [i for i in np.flatnonzero(members).tolist() if seeds[i] is not None]
        self._batch.seed(given, np.array([parse_seed(seeds[i]) for i in given], np.uint64))

    @one_thread_at_a_time
    def step(
        self, actions: Any
    ) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        batch, pool, commands = self._batch, self._pool, self._commands(actions)
        out, flags, values, truncated, present = next(pool.ready, None) or pool.refill()
        reward, terminated, final = values[REWARD], flags[TERMINATED], None
        if not self._restarts_at_once:
            seen = observations.observe(batch, out, None, commands)
        else:
            batch.advance(commands, out)
            restarts = None
            if np.count_nonzero(terminated):
                reward, terminated = self._rewards(out).copy(), terminated.copy()
                final = self._final(out, terminated)
                restarts = np.where(terminated, np.int64(BEGIN), SKIP)
            seen = observations.observe(batch, out, None, restarts)
        info = as_info(seen["action_mask"].copy(), present, flags, values, self._can_refuse)
        if final:
            info |= final
        elif self._pays_vector:
            reward = self._rewards(out)
        return seen, reward, terminated, truncated, info

    @one_thread_at_a_time
    def step_by_member(
        self, actions: Any, blank: dict[str, Any]
    ) -> tuple[Observation, np.ndarray, list[dict[str, Any]], dict[int, Observation]]:
        """`step` under SAME_STEP, for libraries that want an info for each member.

        Returns the observation, the rewards, the infos as copies of `blank`, and the last
        observation of each member that has ended. Such a member's info is its last too.
        """
        batch, pool, commands = self._batch, self._pool, self._commands(actions)
        out, *_ = next(pool.ready, None) or pool.refill()
        batch.advance(commands, out)
        rewards, ended = self._rewards(out).copy(), out.flags[TERMINATED]
        infos, last = member_infos(out, blank), self._last_observations(out, ended)
        restarts = np.where(ended, np.int64(BEGIN), SKIP) if last else None
        return observations.observe(batch, out, None, restarts), rewards, infos, last

    def _commands(self, actions: Any) -> np.ndarray:
        """Any fault is found before a member has moved."""
        batch, restart = self._batch, self._restarts
        commands = batch.as_commands(actions, self.num_envs)
        if count_not_playing.run(batch.phases, commands, restart):
            batch.require_begun()
            waiting = batch.phases == UNREADY if restart else batch.phases != PLAYING
            raise gym.error.ResetNeeded(
                f"Members {np.flatnonzero(waiting).tolist()} have no dialogue in progress: "
                "call reset(), for all or with a reset_mask"
            )
        return commands

    def _last_observations(self, out: Output, ended: np.ndarray) -> dict[int, Observation]:
        members = ended.nonzero()[0].tolist()
        seen = observations.observe(self._batch, out, ~ended).items() if members else ()
        return {i: {key: rows[i].copy() for key, rows in seen} for i in members}

    def _rewards(self, out: Output) -> np.ndarray:
        return objectives.vector_rewards(out) if self._pays_vector else out.values[REWARD]

    def _final(self, out: Output, ended: np.ndarray) -> dict[str, Any]:
        """The last observation and info of the members that are about to start again."""
        final_obs = np.empty(self.num_envs, object)
        for i, seen in self._last_observations(out, ended).items():
            final_obs[i] = seen
        last = out.action_mask * ended[:, None], ended.copy(), out.flags & ended, out.values * ended
        return {
            "final_obs": final_obs,
            "_final_obs": ended.copy(),
            "final_info": as_info(*last, self._can_refuse),
            "_final_info": ended.copy(),
        }

    def action_masks(self) -> np.ndarray:
        return observations.action_masks(self._batch.require_begun())

    def transcript(self, member: int) -> Transcript:
        """One member's dialogue so far."""
        return record(self._batch.require_begun(), member)

    def render(self) -> tuple[Any, ...] | None:
        members = range(self.num_envs)
        if self.render_mode == "ansi":
            return tuple(format_transcript(self.transcript(i)) for i in members)
        if self.render_mode == "rgb_array":
            return tuple(picture(self._batch.require_begun(), i) for i in members)
        return None
