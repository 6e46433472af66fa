"""A batch of dialogues in progress: the state, and the calls into the compiled rules."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from proactive_gym.envs.options import choose_task, parse_options
from proactive_gym.envs.packing import pack_graph, pack_rules, read_only
from proactive_gym.envs.plugins import Plugins
from proactive_gym.envs.threads import run_together
from proactive_gym.rules.state import Output, new_output, new_scratch, new_state
from proactive_gym.rules.turn import BEGIN, DESCRIBE, advance
from proactive_gym.settings import Settings
from proactive_gym.worlds import World
from proactive_gym.worlds.world import SPLITS


class Dialogues:
    """`source` and `arguments` are those of `gym.make`, kept for transcripts."""

    def __init__(
        self,
        source: str,
        arguments: Mapping[str, Any],
        world: World,
        settings: Settings,
        size: int,
        threads: int = 1,
    ) -> None:
        self.source, self.arguments = source, dict(arguments)
        self.world, self.settings, self.size = world, settings, size
        self.n_slots = settings.max_candidates or world.max_degree
        self.graph = pack_graph(world, settings.split)
        self.rules = pack_rules(settings)
        self.state = new_state(size, self.graph, self.n_slots, settings.max_turns)
        self.plugins = Plugins.of(settings, size)
        self.seeds = np.zeros(size, np.uint64)
        self.options: list[Mapping[str, Any]] = [{}] * size
        # The episode that each entry of `options` was for.
        self.options_episode = np.zeros(size, np.uint64)
        self._other_goals: list[int] = []
        self._threads = min(threads, size)
        self._share_out()

    def _share_out(self) -> None:
        bounds = [self.size * lane // self._threads for lane in range(self._threads + 1)]
        self.lanes = [
            (new_scratch(self.graph, self.rules), first, last) for first, last in pairwise(bounds)
        ]

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("graph", "lanes")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.graph = pack_graph(self.world, self.settings.split)
        self._tabulate_other_goals()
        self._share_out()

    def new_output(self) -> Output:
        return new_output(self.size, self.n_slots)

    def seed(self, members: Any, seeds: Any, episodes: Any = 0) -> None:
        """The members' next dialogues will depend only on (split, seed, episode)."""
        self.seeds[members] = seeds
        # Each split has its own users, so that tuning on valid never meets those of test.
        salt = np.uint64(SPLITS.index(self.settings.split) << 62)
        self.state.dialogues["seed"][members] = self.seeds[members] ^ salt
        self.state.dialogues["episode"][members] = episodes
        self.options_episode[members] = 0

    def begin(self, members: np.ndarray, options: Mapping[str, Any] | None, out: Output) -> None:
        """Start the next dialogue of the members that the boolean `members` picks."""
        if options:
            self._apply(np.flatnonzero(members), options)
        self.advance(np.where(members, np.int64(BEGIN), DESCRIBE), out)

    def as_commands(self, actions: Any, count: int) -> np.ndarray:
        """A checked copy of `count` actions. The compiled rules check no index themselves."""
        actions = np.asarray(actions)
        if actions.shape != (count,) or actions.dtype.kind not in "iu":
            got = f"{actions.dtype} of shape {actions.shape}"
            raise ValueError(f"Expected {count} integer actions, one a dialogue, but got {got}")
        commands = actions.astype(np.int64)
        if commands.view(np.uint64).max() >= self.n_slots:
            bad = actions[(actions < 0) | (actions >= self.n_slots)][0]
            raise ValueError(f"The action {bad} is outside Discrete({self.n_slots})")
        return commands

    def _apply(self, members: np.ndarray, options: Mapping[str, Any]) -> None:
        start, goal, tolerance = parse_options(self.world, options)
        rows = self.state.dialogues
        if start is not None or goal is not None:
            tasks = [
                choose_task(self.world, self.settings.split, start, goal, self.generator(i, 0))
                for i in members
            ]
            self.set_tasks(members, *np.transpose(tasks))
        if tolerance is not None:
            rows["tolerance"][members], rows["tolerance_given"][members] = tolerance, True
        kept = dict(options)
        for i in members:
            self.options[i] = kept
        self.options_episode[members] = rows["episode"][members] + np.uint64(1)

    def set_tasks(self, members: np.ndarray, starts: np.ndarray, goals: np.ndarray) -> None:
        """Choose the tasks of the members' next dialogues."""
        rows, usual = self.state.dialogues, self.world.goals
        rows["start"][members], rows["goal"][members] = starts, goals
        rows["task_given"][members] = True
        place = np.searchsorted(usual, goals).clip(max=len(usual) - 1)
        rows["goal_row"][members] = np.where(usual[place] == goals, place, -1)
        others = rows["goal_row"] < 0
        in_use, place = np.unique(rows["goal"][others], return_inverse=True)
        rows["goal_row"][others] = ~place
        if in_use.tolist() != self._other_goals:
            self._other_goals = in_use.tolist()
            self._tabulate_other_goals()

    def _tabulate_other_goals(self) -> None:
        table = np.array([self.world.distances_to(goal) for goal in self._other_goals], np.uint8)
        table = read_only(table.reshape(-1, self.world.n_topics))
        self.graph = self.graph._replace(other_distances=table)

    def generator(self, i: int, purpose: int) -> np.random.Generator:
        """Random numbers for Python code, tied to member `i`'s seed and episode."""
        row = self.state.dialogues[i]
        return np.random.default_rng([purpose, int(row["episode"]), int(row["seed"])])

    def distances(self, i: int) -> np.ndarray:
        """Every topic's distance to member `i`'s goal."""
        row = self.state.dialogues["goal_row"][i]
        return self.graph.distances[row] if row >= 0 else self.graph.other_distances[~row]

    def advance(self, commands: np.ndarray, out: Output) -> None:
        """Give each member its int64 command: a slot, or one of those in `rules.turn`."""
        if self.plugins is None:
            self.run_rules(commands, out)
        else:
            self.plugins.advance(self, commands, out)

    def run_rules(self, commands: np.ndarray, out: Output) -> None:
        if self._threads == 1:
            scratch, first, last = self.lanes[0]
            advance.run(self.graph, self.rules, self.state, scratch, out, commands, first, last)
        else:
            jobs = [
                (self.graph, self.rules, self.state, scratch, out, commands, first, last)
                for scratch, first, last in self.lanes
            ]
            run_together(advance.run, jobs)
