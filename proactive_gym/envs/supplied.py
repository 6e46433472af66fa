"""A dialogue whose replies the caller supplies. It plays by the same rules as any other.

A batch's working space is far larger than a dialogue's state. So dialogues with the same settings
share a batch of one, and one that makes way for another keeps only its own bytes.
"""

import json
import threading
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from proactive_gym.configuration import Setup, configure, world_options
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import Observation, observe
from proactive_gym.envs.packing import pack_rules
from proactive_gym.envs.recording import record
from proactive_gym.envs.replies import Likings, as_record, replies_in
from proactive_gym.rewards import Reward
from proactive_gym.rules.commands import DESCRIBE, REPLIED
from proactive_gym.rules.constants import ENDINGS, NOTHING, PLAYING, REFUSED, SUCCESS, UNFINISHED
from proactive_gym.transcripts import Transcript
from proactive_gym.users import SimulatedUser
from proactive_gym.worlds import World

_DESCRIBE, _REPLIED = (np.array([command], np.int64) for command in (DESCRIBE, REPLIED))
_VERDICTS = {None: UNFINISHED, True: SUCCESS, False: REFUSED}
_THE_MEMBER = np.zeros(1, np.int64)


class _SharedBatch:
    def __init__(self, setup: Setup) -> None:
        # The simulated user's traits stay, as what the agent's estimates assume.
        self.batch = Dialogues(setup, rules=pack_rules(setup.settings)._replace(python_user=True))
        self.lock, self.out = threading.Lock(), self.batch.new_output()
        state = self.batch.state
        self.row, self.replies = state.dialogues[0], replies_in(state.turns[0])
        arrays = [each for each in state if each is not state.basis] + [state.basis]
        *self._memory, self._basis = (each.reshape(-1).view(np.uint8).data for each in arrays)
        self._basis_row = state.basis[0, 0].nbytes
        self.holder: SuppliedDialogue | None = None  # Whose state is in the batch.
        self.is_described = False  # Whether `out` has that dialogue's observation.

    def set_aside(self) -> None:
        """Give the dialogue in the batch its bytes to keep."""
        if self.holder:
            used = self._basis[: self._basis_row * int(self.row["n_basis"])]
            self.holder.saved = [*map(bytes, self._memory), bytes(used)]
        self.holder, self.is_described = None, False

    def load(self, dialogue: "SuppliedDialogue") -> None:
        if dialogue is not self.holder:
            self.set_aside()
            for memory, content in zip((*self._memory, self._basis), dialogue.saved, strict=True):
                memory[: len(content)] = content
            if self.row["goal_row"] < 0:  # Another goal may have taken that row of distances.
                task = np.array([[dialogue.start, dialogue.goal]])
                self.batch.give(_THE_MEMBER, task, NOTHING)
                self.row["goal_row"] = self.row["given_task"][2]
            self.holder = dialogue


@lru_cache(32)
def _shared_batch(env_id: str, world: World, settings: str) -> _SharedBatch:
    """The settings may come from a file, so they can name no code, model or other file."""
    arguments = json.loads(settings)
    for name, kind in (("user", SimulatedUser), ("reward", Reward)):
        if name in arguments:
            if not isinstance(arguments[name], dict):
                raise ValueError(f"The caller gives the replies, so {name}= can't be Python code")
            arguments[name] = kind(**arguments[name])
    setup = configure(env_id, {**arguments, "world": world})
    if setup.settings.true_preferences:
        raise ValueError(
            "This agent reads a simulated user's true preferences, and nobody knows yours: "
            "choose another agent"
        )
    return _SharedBatch(setup)


def names_a_world(env_id: str, arguments: Mapping[str, Any]) -> set[str]:
    """Those of the arguments that decide the world."""
    return arguments.keys() & {"world", *world_options(env_id)}


class SuppliedDialogue:
    """`arguments` are as a transcript records them, and `options` are `reset`'s."""

    saved: list[bytes]

    def __init__(
        self,
        env_id: str,
        arguments: dict[str, Any],
        world: World,
        seed: int,
        episode: int,
        options: dict[str, Any],
    ) -> None:
        self.env_id, self.arguments, self.world = env_id, arguments, world
        self.seed, self.episode, self.options = seed, episode, options
        of_world = names_a_world(env_id, arguments)
        settings = {key: value for key, value in arguments.items() if key not in of_world}
        self._shared = shared = _shared_batch(env_id, world, json.dumps(settings, sort_keys=True))
        self.settings = shared.batch.settings
        with shared.lock:
            shared.set_aside()
            shared.batch.seed(0, seed, episode)
            shared.batch.begin(np.ones(1, np.bool_), options, shared.out)
            shared.batch.phases[0] = PLAYING
            self.start, self.goal = int(shared.row["start"]), int(shared.row["goal"])
            shared.holder, shared.is_described = self, True
        self.current, self.turn, self.outcome = self.start, 0, ENDINGS[UNFINISHED]

    def observation(self) -> Observation:
        """As a batch of one."""
        shared = self._shared
        with shared.lock:
            shared.load(self)
            seen = observe(
                shared.batch, shared.out, commands=None if shared.is_described else _DESCRIBE
            )
            shared.is_described = True
            return {key: rows.copy() for key, rows in seen.items()}

    def topic_in(self, slot: int) -> int:
        shared = self._shared
        if not 0 <= slot < shared.batch.n_slots:
            raise ValueError(f"The action {slot} is outside Discrete({shared.batch.n_slots})")
        with shared.lock:
            shared.load(self)
            return shared.batch.state.slots.item(slot % shared.row["n_slots"])

    def play(self, slot: int, likings: Likings, accepted: bool | None, quits: bool) -> None:
        """Take a turn, whose first topic is the one in `slot`. `accepted` is said of the goal."""
        shared, verdict = self._shared, _VERDICTS[accepted if self.goal in likings else None]
        with shared.lock:
            shared.load(self)
            shared.replies[self.turn] = as_record(slot, likings, verdict, quits)
            shared.batch.run_rules(_REPLIED, shared.out)
            shared.is_described, self.outcome = True, ENDINGS[shared.row["ending"]]
            self.turn, self.current = self.turn + 1, next(reversed(likings))

    def transcript(self) -> Transcript:
        with self._shared.lock:
            self._shared.load(self)
            played = record(self._shared.batch, 0)
        given = {"env_kwargs": dict(self.arguments), "options": dict(self.options)}
        return replace(played, seed=self.seed, replies_supplied=True, **given)  # type: ignore[arg-type]
