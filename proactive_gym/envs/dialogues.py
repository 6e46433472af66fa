"""A batch of dialogues: the state, and the calls into the compiled rules.

Whether a member may be stepped is its `phase`, which lives in the state and which the kernel obeys.
"""

import operator
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from proactive_gym.configuration import Setup
from proactive_gym.envs.limits import check_batch
from proactive_gym.envs.options import choose_task, options_by_member, parse_options
from proactive_gym.envs.packing import pack_rules
from proactive_gym.envs.paying import Payer
from proactive_gym.envs.python_users import PythonUsers
from proactive_gym.envs.stages import Stage, make_stages, shares
from proactive_gym.envs.threads import Job, alone, run_together
from proactive_gym.rewards import Reward
from proactive_gym.rules.bundles import Bundle
from proactive_gym.rules.commands import BEGIN, BEGIN_AS_GIVEN, DESCRIBE, REPLIED, first_outside
from proactive_gym.rules.constants import NOTHING, PLAYING, UNREADY
from proactive_gym.rules.scratch import new_scratch
from proactive_gym.rules.state import Graph, Output, Rules, State, new_output, new_state
from proactive_gym.rules.streams import generator
from proactive_gym.rules.turn import advance
from proactive_gym.users import Reply
from proactive_gym.worlds.world import SPLITS

_optional_parts = operator.attrgetter("topic_ids", "lookahead", "relation_ids", "taste_estimate")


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
        self.stages = make_stages(setup, size)
        self.n_slots = self.settings.max_candidates or max(w.max_degree for w in setup.worlds)
        self.rules = rules or pack_rules(self.settings)
        if size > 1:
            check_batch(size, self._largest_graph, self.rules, self.n_slots, self.settings)
        self.has_optional_parts = any(_optional_parts(self.settings))
        own_user, reward = self.settings.has_python_user, self.settings.reward
        self.python_users = PythonUsers(self.settings, size, copied) if own_user else None
        self._payer = None if isinstance(reward, Reward) else Payer(reward, size, copied)
        self.seeds = np.zeros(size, np.uint64)
        self.options: list[Mapping[str, Any]] = [{}] * size
        # The episode that each entry of `options` was for.
        self.options_episode = np.zeros(size, np.uint64)
        self._threads = min(threads, size)
        self._allocate()

    @property
    def _largest_graph(self) -> Graph:
        return max(self.stages, key=lambda stage: stage.world.n_topics).graph

    def _allocate(self) -> None:
        """All that a kernel is handed is made here, so its types never change."""
        self.lock = self._lock = threading.RLock()
        self.state = new_state(self.size, self._largest_graph, self.rules, self.n_slots)
        self.phases, self._filled = self.state.phases, self.state.dialogues["n_slots"]
        self._divide_cap()

    def _divide_cap(self) -> None:
        """A lane is one thread's members in one world, with all that a kernel needs for them."""
        self._lanes = [
            [
                self._lane(graph, first, last)
                for graph, members in ((stage.graph, stage.members) for stage in self.stages)
                if (first := max(share.start, members.start))
                < (last := min(share.stop, members.stop))
            ]
            for share in shares(self.size, self._threads)
        ]
        self._only_lane = self._lanes[0][0] if self._threads == len(self.stages) == 1 else None
        self._every_lane = [lane for share in self._lanes for lane in share]
        self._graphs = [stage.graph for stage in self.stages]

    def _lane(self, graph: Graph, first: int, last: int) -> Bundle:
        scratch = new_scratch(graph, self.rules, last - first, self.n_slots)
        return Bundle(graph, self.rules, self.state, scratch, first, last)

    @alone
    def __getstate__(self) -> dict[str, Any]:
        remade = (
            "lock",
            "_lock",
            "rules",
            "phases",
            "_filled",
            "_lanes",
            "_only_lane",
            "_every_lane",
            "_graphs",
        )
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
        command = np.int64(BEGIN_AS_GIVEN if options else BEGIN)
        self.advance(np.where(members, command, DESCRIBE), out)

    def _give(self, members: np.ndarray, options: Mapping[str, Any]) -> None:
        rows, each = self.state.dialogues, options_by_member(options, self.size)
        tasks, tolerances = np.full((len(members), 2), NOTHING), np.zeros(len(members))
        worlds = [stage.world for stage in self.stages for _ in stage.members]
        world = given = None
        for place, i in enumerate(members.tolist()):
            if worlds[i] is not world or each[i] is not given:  # Most often they are everyone's.
                world, given = worlds[i], each[i]
                start, goal, tolerance = parse_options(world, given)
            tolerances[place] = tolerance or NOTHING
            if start is not None and goal is not None:
                tasks[place] = start, goal
            elif start is not None or goal is not None:
                rng = generator(rows[i], 0)
                tasks[place] = choose_task(world, self.settings.split, start, goal, rng)
        self.give(members, tasks, tolerances)
        for i in members.tolist():
            self.options[i] = each[i]
        self.options_episode[members] = rows["episode"][members] + np.uint64(1)

    def give(self, members: np.ndarray, tasks: np.ndarray, tolerances: Any) -> None:
        """Choose what BEGIN_AS_GIVEN starts with. NOTHING leaves a task or tolerance to chance."""
        rows = self.state.dialogues
        rows["given_tolerance"][members], rows["given_task"][members] = tolerances, NOTHING
        for stage in self.stages:
            ours = stage.among(members) & (tasks[:, 0] != NOTHING)
            in_use = rows["goal_row"][stage.members.start : stage.members.stop]
            goal_rows = stage.goal_rows(tasks[ours, 1], in_use)
            rows["given_task"][members[ours]] = np.column_stack([tasks[ours], goal_rows])
        self._follow_stages()

    def give_everyone(self, start: int, goal: int) -> None:
        """The same task, to a new batch in one world. The caller will write in the users."""
        rows, stage = self.state.dialogues, self.stages[0]
        row = stage.goal_rows(np.array([goal]), rows["goal_row"][:0])[0]
        rows["given_tolerance"], rows["given_task"], rows["given_user"] = (
            NOTHING,
            (start, goal, row),
            True,
        )
        self._follow_stages()

    def _follow_stages(self) -> None:
        if any(map(operator.is_not, self._graphs, (stage.graph for stage in self.stages))):
            self._divide_cap()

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
        return [reply.text for reply in self.replies(i)]

    def stage_of(self, i: int) -> Stage:
        member = range(self.size)[i]
        return next(stage for stage in self.stages if member in stage.members)

    def advance(self, commands: np.ndarray, out: Output, then: Sequence[Job] = ()) -> None:
        """Give each member its int64 command: a slot, or one of `rules.commands`.

        What is `then` to be read of the new state needn't wake the threads again.
        """
        if self.python_users is None:
            self.run_rules(commands, out, then)
        else:
            playing = (commands >= 0) & (self.phases == PLAYING)
            self.python_users.ask(self.state, self._with_stages(playing), commands)
            commands = np.where(playing, REPLIED, commands)
            self.run_rules(commands, out)
            begun = (commands == BEGIN) | (commands == BEGIN_AS_GIVEN)
            self.python_users.seat(self.state, self._with_stages(begun))
            self.read(then)
        if self._payer is not None:
            self._payer(self._every_lane, commands, out)

    def _with_stages(self, chosen: np.ndarray) -> list[tuple[int, Stage]]:
        flags = chosen.tolist()
        return [(i, stage) for stage in self.stages for i in stage.members if flags[i]]

    def run_rules(self, commands: np.ndarray, out: Output, then: Sequence[Job] = ()) -> None:
        if self._only_lane is not None and not then:
            refused = advance.run(self._only_lane, out, commands)
        else:
            refused = run_together([(advance, (out, commands)), *then], self._lanes)
        if refused:
            raise ResetNeeded("No dialogue is in progress: call reset() before step()")

    def read(self, jobs: Sequence[Job]) -> None:
        """Have each kernel fill its arrays from every member's state."""
        if self._only_lane is not None:
            for kernel, arrays in jobs:
                kernel.run(self._only_lane, *arrays)
        elif jobs:
            run_together(jobs, self._lanes)
