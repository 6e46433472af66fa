"""Each world of a batch, with distances to the goals that `reset` has been given."""

from itertools import pairwise

import numpy as np

from proactive_gym.configuration import Setup
from proactive_gym.envs.packing import Packing, pack_world, width_of
from proactive_gym.worlds.world import World, read_only


class BatchWorld:
    """A world, and the `members` of a batch that play in it."""

    def __init__(
        self, world: World, packing: Packing, members: range, goals: tuple[int, ...] = ()
    ) -> None:
        self.world, self.members, self._packing = world, members, packing
        self.arrays = pack_world(world, packing)
        self._goals: list[int] = []  # A goal for each row of the table.
        self._table = np.empty((0, world.n_topics), np.uint8)
        for row, goal in enumerate(goals):
            self._fill(row, goal)

    def __reduce__(self) -> tuple[type, tuple]:
        return BatchWorld, (self.world, self._packing, self.members, tuple(self._goals))

    def among(self, members: np.ndarray) -> np.ndarray:
        """Which of `members` are this world's."""
        return (members >= self.members.start) & (members < self.members.stop)

    def distances(self, row: int) -> np.ndarray:
        return self.arrays.distances[row] if row >= 0 else self.arrays.other_distances[~row]

    def goal_rows(self, goals: np.ndarray, in_use: np.ndarray) -> np.ndarray:
        """The `goal_row` of each goal. Rows that are `in_use` stay as they are."""
        usual = self.world.goals
        rows = np.minimum(usual.searchsorted(goals), len(usual) - 1)
        others = usual[rows] != goals
        if np.count_nonzero(others):
            wanted, known = set(goals[others].tolist()), {g: r for r, g in enumerate(self._goals)}
            busy = {~row for row in in_use.tolist()} | {known.get(goal) for goal in wanted}
            free = (row for row in range(len(self._goals) + len(wanted)) if row not in busy)
            for goal in wanted - known.keys():
                known[goal] = next(free)
                self._fill(known[goal], goal)
            rows[others] = [~known[goal] for goal in goals[others].tolist()]
        return rows

    def _fill(self, row: int, goal: int) -> None:
        # In an order that an interrupt can cut anywhere: a row is named only once it is whole.
        if row >= len(self._table):
            larger = np.zeros((2 * row + 1, self.world.n_topics), np.uint8)
            larger[: len(self._table)] = self._table
            self._table = larger
        if self.arrays.other_distances.base is not self._table:
            self.arrays = self.arrays._replace(other_distances=read_only(self._table.view()))
        self._goals[row : row + 1] = [-1]
        if goal >= 0:
            self._table[row] = self.world.distances_to(goal)
            self._goals[row] = goal


def shares(size: int, count: int) -> list[range]:
    """`size` members in `count` runs of nearly equal length."""
    return [range(*ends) for ends in pairwise(size * part // count for part in range(count + 1))]


def make_batch_worlds(setup: Setup, size: int) -> list[BatchWorld]:
    worlds, settings = setup.worlds, setup.settings
    if size < len(worlds):
        raise ValueError(
            f"{len(worlds)} worlds need a batch with a member for each, and this one has {size}: "
            "use gym.make_vec with that many, or give one world"
        )
    people = "train" if setup.is_fork else settings.split
    prior = settings.prior or settings.true_preferences  # The truth is in the prior's terms.
    needs_cosines = bool(settings.traits.influence or settings.goal_effects)
    packing = Packing(settings.split, people, prior, max(map(width_of, worlds)), needs_cosines)
    parts = zip(worlds, shares(size, len(worlds)), strict=True)
    return [BatchWorld(world, packing, members) for world, members in parts]
