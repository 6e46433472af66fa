"""A batch of dialogues: the state, and the calls into the compiled rules.

Whether a member may be stepped is its `phase`, which lives in the state and which the kernel obeys.
"""

import math
import operator
import threading
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from proactive_gym.backend import by_reference
from proactive_gym.backend.threads import (
    Call,
    available_threads,
    one_thread_at_a_time,
    run_together,
)
from proactive_gym.configuration import Setup
from proactive_gym.envs.batch_worlds import BatchWorld, make_batch_worlds, shares
from proactive_gym.envs.options import (
    choose_task,
    episode_generator,
    options_by_member,
    parse_options,
)
from proactive_gym.envs.packing import pack_rules
from proactive_gym.envs.python_rewards import PythonRewards
from proactive_gym.envs.python_users import PythonUsers
from proactive_gym.features import Key, Sizes
from proactive_gym.rewards import Reward
from proactive_gym.rules.commands import (
    BEGIN,
    BEGIN_AS_GIVEN,
    DESCRIBE,
    REPLIED,
    advance_kernel,
    first_outside,
)
from proactive_gym.rules.constants import NOTHING, PLAYING, UNREADY
from proactive_gym.rules.state import (
    Output,
    Rules,
    Shard,
    State,
    new_output,
    new_scratch,
    new_state,
)
from proactive_gym.settings import OPTIONAL_OBSERVATIONS, Settings
from proactive_gym.users import Reply
from proactive_gym.worlds.world import SPLITS, World

MAX_BATCH_BYTES = 4 * 2**30
_STEPS_PER_THREAD = 256  # For fewer than this, waking a thread costs more than it saves.

Calls = Sequence[Sequence[Call]]  # For each thread.


def usual_threads(members: int, settings: Settings) -> int:
    cost = 1 + sum(OPTIONAL_OBSERVATIONS[name].cost for name in settings.optional_observations)
    return max(1, min(available_threads(), members * cost // _STEPS_PER_THREAD))


def _overlap(a: range, b: range) -> tuple[int, int]:
    return max(a.start, b.start), min(a.stop, b.stop)


class Dialogues:
    """Every environment, fork, replay and evaluation is one of these."""

    def __init__(
        self,
        setup: Setup,
        size: int = 1,
        threads: int = 1,
        copied: bool = False,
        rules: Rules | None = None,
    ) -> None:
        """A batch of one uses the caller's own Python user and reward, unless they are `copied`.

        `rules` spares packing the settings again.
        """
        self.setup, self.settings, self.size = setup, setup.settings, size
        self.parts = make_batch_worlds(setup, size)
        self.n_slots = self.settings.max_candidates or max(w.max_degree for w in setup.worlds)
        self.rules = rules or pack_rules(self.settings)
        self.observed = self.settings.optional_observations
        self._keys: dict[str, dict[str, Key]] = {}
        if size > 1:
            self._check_size()
        own_user, reward = self.settings.has_python_user, self.settings.reward
        self.python_users = PythonUsers(self.settings, size, copied) if own_user else None
        self._rewards = None if isinstance(reward, Reward) else PythonRewards(reward, size, copied)
        self.seeds = np.zeros(size, np.uint64)
        self.options: list[Mapping[str, Any]] = [{}] * size
        # The episode that each entry of `options` was for.
        self.options_episode = np.zeros(size, np.uint64)
        self._utterances: dict[int, dict[int, str]] = {}  # By member and turn, from 0.
        self._threads = min(threads, size)
        self._allocate()

    def _new_state(self, size: int) -> State:
        largest = max(self.parts, key=lambda part: part.world.n_topics)
        return new_state(size, largest.arrays, self.rules, self.n_slots)

    def _check_size(self) -> None:
        """Refuse a batch whose state and one observation would pass the limit."""
        member = sum(array.nbytes for array in (*self._new_state(1), *new_output(1, self.n_slots)))
        for key in (key for setting in self.observed for key in self.keys_of(setting).values()):
            member += math.prod(key.full_shape(self.n_slots)) * np.dtype(key.dtype).itemsize
        if self.size * member > MAX_BATCH_BYTES:
            raise ValueError(
                f"{self.size:,} members with {self.n_slots:,} slots and {self.settings.max_turns} "
                f"turns would take {self.size * member / 2**30:.1f} GiB, past the limit of "
                f"{MAX_BATCH_BYTES >> 30} GiB: use at most {MAX_BATCH_BYTES // member:,} members, "
                "or a smaller max_candidates"
            )

    def _allocate(self) -> None:
        """All that a kernel is handed is made here, so its types never change."""
        self.lock = self._lock = threading.RLock()
        self.state = self._new_state(self.size)
        self.phases, self._filled = self.state.phases, self.state.dialogues["n_slots"]
        self._workspaces: dict[str, list[Any]] = {}
        # A shard for each thread and world that have members in common.
        self._layout = [
            (thread, part, ends)
            for thread, share in enumerate(shares(self.size, self._threads))
            for part in self.parts
            if range(*(ends := _overlap(share, part.members)))
        ]
        self._make_shards()

    def _make_shards(self) -> None:
        rules, state = self.rules, self.state
        self.shards = [
            by_reference(Shard(part.arrays, rules, state, new_scratch(part.arrays, rules), *ends))
            for _, part, ends in self._layout
        ]
        self._sharded_arrays = [part.arrays for part in self.parts]
        self._kernel = advance_kernel(rules, self._sharded_arrays)

    @one_thread_at_a_time
    def __getstate__(self) -> dict[str, Any]:
        remade = [
            "lock",
            "_lock",
            "rules",
            "phases",
            "_filled",
            "shards",
            "_kernel",
            "_layout",
            "_sharded_arrays",
            "_workspaces",
        ]
        kept = {key: value for key, value in vars(self).items() if key not in remade}
        return kept | {"state": State(*(array.copy() for array in self.state))}

    def __setstate__(self, kept: dict[str, Any]) -> None:
        # The arrays that arrive may be read-only maps, as joblib's are.
        vars(self).update(
            kept, seeds=np.array(kept["seeds"]), options_episode=np.array(kept["options_episode"])
        )
        self.rules = pack_rules(self.settings)
        self._allocate()
        for ours, theirs in zip(self.state, kept["state"], strict=True):
            if (ours.shape, ours.dtype.names) != (theirs.shape, theirs.dtype.names):
                raise ValueError("This environment was pickled by another release")
            ours[...] = theirs

    def new_output(self) -> Output:
        return new_output(self.size, self.n_slots)

    @cached_property
    def output(self) -> Output:
        """One that each rollout reuses, as new memory for thousands of slots is slow to get."""
        return self.new_output()

    @property
    def has_begun(self) -> bool:
        return np.count_nonzero(self._filled) == self.size

    def require_begun(self) -> "Dialogues":
        if not self.has_begun:
            raise ResetNeeded("There is no dialogue yet: call reset() first")
        return self

    def seed(self, members: Any, seeds: Any, episodes: Any = 0) -> None:
        """The members' next dialogues will depend only on (split, seed, episode)."""
        self.phases[members] = UNREADY
        self.seeds[members] = seeds
        # Each split has its own users, so that tuning on valid never meets those of test.
        salt = np.uint64(SPLITS.index(self.settings.split) << 62)
        self.state.dialogues["seed"][members] = self.seeds[members] ^ salt
        self.state.dialogues["episode"][members] = episodes
        self.options_episode[members] = 0

    def begin(self, members: np.ndarray, options: Mapping[str, Any] | None, out: Output) -> None:
        """Start the next dialogue of the members that the boolean `members` picks."""
        if options:
            self._give(np.flatnonzero(members), options)
        if self._utterances:
            self._utterances = {i: each for i, each in self._utterances.items() if not members[i]}
        command = np.int64(BEGIN_AS_GIVEN if options else BEGIN)
        self.advance(np.where(members, command, DESCRIBE), out)

    def _give(self, members: np.ndarray, options: Mapping[str, Any]) -> None:
        rows, each = self.state.dialogues, options_by_member(options, self.size)
        tasks, tolerances = np.full((len(members), 2), NOTHING), np.zeros(len(members))
        worlds = [part.world for part in self.parts for _ in part.members]
        world = given = None
        for place, i in enumerate(members.tolist()):
            if worlds[i] is not world or each[i] is not given:  # Most often they are everyone's.
                world, given = worlds[i], each[i]
                start, goal, tolerance = parse_options(world, given)
            tolerances[place] = tolerance or NOTHING
            if start is not None and goal is not None:
                tasks[place] = start, goal
            elif start is not None or goal is not None:
                rng = episode_generator(rows[i], 0)
                tasks[place] = choose_task(world, self.settings.split, start, goal, rng)
        self.give(members, tasks, tolerances)
        for i in members.tolist():
            self.options[i] = each[i]
        self.options_episode[members] = rows["episode"][members] + np.uint64(1)

    def give(
        self, members: np.ndarray, tasks: np.ndarray, tolerances: Any, users: Any = NOTHING
    ) -> None:
        """Choose what BEGIN_AS_GIVEN starts with. What is NOTHING is drawn."""
        rows = self.state.dialogues
        rows["given_tolerance"][members], rows["given_user"][members] = tolerances, users
        given = np.full((len(members), 3), NOTHING)
        given[:, :2] = tasks
        for part in self.parts:
            ours = part.among(members) & (tasks[:, 0] != NOTHING)
            in_use = rows["goal_row"][part.members.start : part.members.stop]
            given[ours, 2] = part.goal_rows(tasks[ours, 1], in_use)
        rows["given_task"][members] = given
        if any(map(operator.is_not, self._sharded_arrays, (part.arrays for part in self.parts))):
            self._make_shards()

    def as_commands(self, actions: Any, count: int) -> np.ndarray:
        """A checked copy of `count` actions."""
        actions = np.asarray(actions)
        if actions.shape != (count,) or actions.dtype.kind not in "iu":
            got = f"{actions.dtype} of shape {actions.shape}"
            raise ValueError(f"Expected {count} integer actions, one a dialogue, but got {got}")
        commands = actions.astype(np.int64)
        if (bad := first_outside.run(commands, self.n_slots)) != NOTHING:
            raise ValueError(f"The action {actions[bad]} is outside Discrete({self.n_slots})")
        return commands

    def replies(self, i: int) -> list[Reply]:
        """What a Python user has replied in member `i`'s dialogue."""
        if self.python_users is None:
            return []
        return [*self.python_users.replies[i].values()][: self.state.dialogues["turn"][i]]

    def user_texts(self, i: int) -> list[str]:
        return [reply.text for reply in self.replies(i)] if self.python_users else []

    def say(self, i: int, utterance: str) -> None:
        """Give the agent's next move its words. They last until `begin`, not an autoreset."""
        self._utterances.setdefault(i, {})[int(self.state.dialogues["turn"][i])] = utterance

    def agent_texts(self, i: int) -> list[str]:
        """What the agent has said on each turn so far. Empty if it has never spoken."""
        said = self._utterances.get(i)
        return (
            [said.get(turn, "") for turn in range(self.state.dialogues["turn"][i])] if said else []
        )

    def part_of(self, i: int) -> BatchWorld:
        member = range(self.size)[i]
        return next(part for part in self.parts if member in part.members)

    def advance(self, commands: np.ndarray, out: Output, then: Calls | None = None) -> None:
        """Give each member its int64 command: a slot, or one of `rules.commands`.

        The calls that are `then` to read the new state needn't wake the threads again.
        """
        if self.python_users is None:
            self.run_rules(commands, out, then)
        else:
            playing = (commands >= 0) & (self.phases == PLAYING)
            self.python_users.ask(
                self.state, self._with_worlds(playing), commands, self._utterances
            )
            commands = np.where(playing, REPLIED, commands)
            self.run_rules(commands, out, then)
            begun = (commands == BEGIN) | (commands == BEGIN_AS_GIVEN)
            self.python_users.reset(self.state, self._with_worlds(begun))
        if self._rewards is not None:
            self._rewards(self.shards, commands, out)

    def _with_worlds(self, chosen: np.ndarray) -> list[tuple[int, World]]:
        flags = chosen.tolist()
        return [(i, part.world) for part in self.parts for i in part.members if flags[i]]

    def run_rules(self, commands: np.ndarray, out: Output, then: Calls | None = None) -> None:
        if len(self.shards) == 1 and not then:
            refused = self._kernel.run(self.shards[0], out, commands)
        else:
            calls = [list(each) for each in then or [()] * self._threads]
            for shard, (thread, _, _) in zip(self.shards, self._layout, strict=True):
                calls[thread].insert(0, (self._kernel, (shard, out, commands)))
            refused = run_together(calls)
        if refused:
            raise ResetNeeded("No dialogue is in progress: call reset() before step()")

    @cached_property
    def _sizes(self) -> Sizes:
        return Sizes(
            turns=self.settings.max_turns,
            topics=max(part.world.n_topics for part in self.parts),
            relations=max(len(part.world.relations) for part in self.parts),
            dimensions=max(part.arrays.dimensions for part in self.parts),
        )

    def keys_of(self, setting: str) -> dict[str, Key]:
        """The keys that an optional observation adds."""
        if setting not in self._keys:
            self._keys[setting] = OPTIONAL_OBSERVATIONS[setting].keys(self._sizes)
        return self._keys[setting]

    def prepare(
        self, settings: Iterable[str], skipped: np.ndarray | None = None
    ) -> tuple[dict[str, np.ndarray], Calls]:
        """Empty arrays for these optional observations, and the calls that will fill them."""
        arrays: dict[str, np.ndarray] = {}
        calls: list[list[Call]] = [[] for _ in range(self._threads)]
        skipped = np.zeros(self.size, np.bool_) if skipped is None else skipped
        for setting in settings:
            observation = OPTIONAL_OBSERVATIONS[setting]
            own = {
                name: np.empty((self.size, *key.full_shape(self.n_slots)), key.dtype)
                for name, key in self.keys_of(setting).items()
            }
            arrays |= own
            if setting not in self._workspaces:
                make = observation.workspace
                self._workspaces[setting] = [
                    make and by_reference(make(part.world, part.arrays))
                    for _, part, _ in self._layout
                ]
            each = zip(self.shards, self._layout, self._workspaces[setting], strict=True)
            for shard, (thread, _, _), workspace in each:
                calls[thread].append(
                    (observation.write, (shard, workspace, skipped, *own.values()))
                )
        return arrays, calls
