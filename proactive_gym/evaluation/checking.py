"""Plays an evaluation's stored moves again, without the agent, to check its episodes."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from proactive_gym.configuration import Setup
from proactive_gym.evaluation.playing import batches
from proactive_gym.evaluation.policies import Moves
from proactive_gym.evaluation.protocol import Schedule
from proactive_gym.evaluation.rollout import Columns, Rollout
from proactive_gym.rules.constants import NOTHING
from proactive_gym.transcripts import Transcript

# How far a column may be off. NumPy's `exp` rounds its last digit differently with AVX-512.
_LAST_DIGITS = {"tolerance": 1e-9, "gcr": 1e-9, "us": 1e-9, "coherence": 1e-5}
# Another kind of CPU learns embeddings and tastes that differ by rounding. That moves a preference
# by 0.00004, and now and then by 0.004, but in no one direction.
_ROUNDING = _LAST_DIGITS | {"us": 0.5, "coherence": 0.005}
_ROUNDING_OF_MEAN_US = 0.005
# It also tips some near ties, as between a satisfaction and a threshold. An episode then stands
# if a user whose taste is off by one of these fractions plays it as recorded, and if few need that.
_TASTE_ERRORS = np.repeat([1e-3, 1e-2, 3e-2], 32)
_NEAR_TIES_SHARE, _NEAR_TIES_ANYWAY = 0.01, 2


class Checked(NamedTuple):
    difference: str = ""  # The first episode that is not as claimed.
    near_ties: int = 0  # The episodes that rounding had tipped the other way.


def check_moves(
    setup: Setup, schedule: Schedule, moves: Columns, claimed: Columns, exact: bool
) -> Checked:
    """`exact` says that the world's numbers are the same here, to the last bit."""
    count = len(schedule.numbers)
    shapes = [np.shape(moves.get(name, ())) for name in ("actions", "topics")]
    if shapes != [(count, setup.settings.max_turns)] * 2 or len(claimed["episode"]) != count:
        return Checked(f"it doesn't hold the {count:,} episodes that its settings call for")
    slack = _LAST_DIGITS if exact else _ROUNDING

    def play(rows: np.ndarray, errors: np.ndarray | None = None) -> tuple[Columns, Columns]:
        found = _replay(setup, schedule, moves, rows, errors)
        return found, _differing(found, {k: v[rows] for k, v in claimed.items()}, slack)

    def is_near_tie(row: int) -> bool:
        _, misses = play(np.full(len(_TASTE_ERRORS), row), _TASTE_ERRORS)
        return not np.any([*misses.values()], axis=0).all()

    def describe(row: int, name: str) -> str:
        where = f"episode {schedule.numbers[row]}, in row {row + 1},"
        if name == "impossible_move":
            return f"{where} has an impossible move on turn {found[name][row]}"
        was = claimed[name][row] if name in claimed else "missing"
        return f"{where} has {name} {was}, but its moves give {found[name][row]}"

    found, wrong = play(np.arange(count))
    differs = np.any([*wrong.values()], axis=0)
    few = not exact and differs.sum() <= _NEAR_TIES_ANYWAY + _NEAR_TIES_SHARE * count
    for row in np.flatnonzero(differs).tolist():
        if not (few and is_near_tie(row)):
            return Checked(describe(row, next(name for name in wrong if wrong[name][row])))
    gains = np.where(differs, 0, claimed["us"] - found["us"])
    if abs(gains.mean()) > _ROUNDING_OF_MEAN_US + slack["us"] / count:
        row = int(np.argmax(np.abs(gains) > _ROUNDING_OF_MEAN_US))
        return Checked(f"{describe(row, 'us')}, and the mean is {gains.mean():+.3f} off")
    return Checked(near_ties=int(differs.sum()))


def _differing(found: Columns, claimed: Columns, slack: Mapping[str, float]) -> Columns:
    """For each column, the rows in which it differs."""
    wrong = {"impossible_move": found["impossible_move"] > 0}
    for name in (name for name in found if name not in wrong):
        theirs = claimed.get(name, np.full(len(found[name]), np.nan))
        if name in slack and theirs.dtype.kind in "if":
            wrong[name] = ~(np.abs(found[name] - theirs) <= slack[name])
        else:
            wrong[name] = found[name].astype(object) != theirs
    return wrong


def transcripts_of(
    setup: Setup, schedule: Schedule, moves: Columns, rows: np.ndarray
) -> list[Transcript]:
    """The dialogues of some rows, from their moves alone."""
    found = []
    for rollout, recorded in _rollouts(setup, schedule, moves, rows):
        for member, actions in enumerate(recorded.actions.tolist()):
            told = rollout.transcript(member)
            turns = [replace(turn, action=a) for turn, a in zip(told.turns, actions, strict=False)]
            found.append(replace(told, turns=turns))
    return found


def _replay(
    setup: Setup, schedule: Schedule, moves: Columns, rows: np.ndarray, errors: np.ndarray | None
) -> Columns:
    tables = []
    for rollout, recorded in _rollouts(
        setup.unobserved(reward=None), schedule, moves, rows, errors
    ):
        table = rollout.table()
        lengths = np.count_nonzero(recorded.topics != NOTHING, axis=1)
        after_the_end = np.where(lengths > table["turns"], table["turns"] + 1, 0)
        table["impossible_move"] = np.where(recorded.impossible, recorded.impossible, after_the_end)
        table["invalid_actions"] = recorded.invalid_actions
        tables.append(table)
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def _rollouts(
    setup: Setup,
    schedule: Schedule,
    moves: Columns,
    rows: np.ndarray,
    errors: np.ndarray | None = None,
) -> Iterator[tuple[Rollout, "_RecordedMoves"]]:
    world = setup.world
    heads = np.repeat(np.arange(world.n_topics), np.diff(world.offsets))
    edges = heads * world.n_topics + world.targets
    n_slots = setup.settings.max_candidates or world.max_degree
    # Which neighbours were offered depends on what the agent observed, which is its choice. So one
    # slot is enough, into which each move is put.
    setup = setup.unobserved(max_candidates=1)
    for batch, part in batches(setup, np.arange(len(rows))):
        recorded = _RecordedMoves(edges, n_slots, {k: v[rows[part]] for k, v in moves.items()})
        rollout = schedule.take(rows[part]).begin(batch)
        if errors is not None:
            noise = np.random.default_rng(0).standard_normal(batch.state.taste.shape)
            batch.state.taste[:] *= 1 + errors[part, None] * noise
        yield rollout.finish(recorded), recorded


class _RecordedMoves:
    def __init__(self, edges: np.ndarray, n_slots: int, moves: Columns) -> None:
        self._edges, self._n_slots = edges, n_slots
        self.actions, self.topics = (moves[name].astype(np.int64) for name in ("actions", "topics"))
        self.impossible = np.zeros(len(self.topics), np.int64)  # Each member's first such turn.
        self.invalid_actions = np.zeros(len(self.topics), np.int64)

    def __call__(self, rollout: Rollout) -> tuple[np.ndarray, Moves]:
        batch, world = rollout.batch, rollout.batch.setup.world
        turn, playing = rollout.turn, ~rollout.ended
        actions, topics = self.actions[:, turn], self.topics[:, turn]
        current = batch.state.dialogues["current"].astype(np.int64)
        edges = current * world.n_topics + topics
        possible = self._edges.take(self._edges.searchsorted(edges), mode="clip") == edges
        possible &= (topics >= 0) & (topics < world.n_topics)
        possible &= (actions >= 0) & (actions < self._n_slots)
        self.impossible[playing & ~possible & (self.impossible == 0)] = turn + 1
        moving = playing & possible
        degrees = world.offsets[current + 1] - world.offsets[current]
        self.invalid_actions += moving & (actions >= degrees)
        batch.state.slots[moving, 0] = topics[moving]
        return np.arange(batch.size), Moves(np.zeros(batch.size, np.int64))
