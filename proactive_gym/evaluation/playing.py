"""Plays a schedule's episodes on the batched rules, a batch at a time."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.configuration import Setup
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import observe
from proactive_gym.envs.recording import outcomes
from proactive_gym.envs.threads import usual_threads
from proactive_gym.evaluation.conduct import conduct
from proactive_gym.evaluation.policies import Driver
from proactive_gym.evaluation.protocol import Schedule, playing_order
from proactive_gym.rules.commands import SKIP
from proactive_gym.rules.constants import (
    GOAL_COMPLETION,
    INVALID_ACTION,
    NOTHING,
    SATISFACTION,
    TERMINATED,
)
from proactive_gym.rules.state import Output
from proactive_gym.utils import calls
from proactive_gym.utils.progress import progress_bar
from proactive_gym.worlds.world import hidden

Columns = dict[str, np.ndarray]
Watcher = Callable[[Dialogues, Output], None]
_BATCH = 512
_SLOTS_PER_BATCH = 2**18  # Bounds memory where every neighbour of a hub is listed.
_PYTHON_USER_BATCH = 32  # Each member holds a deep copy of the user.


class Played(NamedTuple):
    """A batch that has ended. Its dialogues last until the next one is asked for."""

    batch: Dialogues
    rows: np.ndarray  # Each member's row in the schedule.
    table: Columns  # A row a member.
    by_turn: Columns  # Diagnostics, as members by turns.
    answers: dict[int, list[str]]  # A language model's, by member.


def play_batches(
    policy: Any, setup: Setup, schedule: Schedule, watch: Watcher | None = None
) -> Generator[Played, None, None]:
    """`watch` is called after each batch has begun, and after each of its turns."""
    driver, order = (
        Driver(policy, setup.world, schedule.seed, setup.settings),
        playing_order(schedule),
    )

    def play(driver: Driver, batch: Dialogues, rows: np.ndarray) -> Played:
        mover = _PolicyMoves(driver, batch)
        table = play_out(batch, schedule.take(rows), mover.choose, mover.watch, watch)
        return Played(batch, rows, table, mover.by_turn, mover.answers)

    def play_alone(row: int) -> Played:
        name = repr((setup.settings.split, schedule.seed, int(schedule.numbers[row]))).encode()
        own = driver.for_one_dialogue(int.from_bytes(hashlib.sha256(name).digest()))
        return play(own, Dialogues(setup, copied=True), np.array([row]))

    seats = (policy, setup.settings.python_user)
    threads = max(getattr(each, "concurrency", 0) for each in seats)
    if threads and not watch and hasattr(policy, "predict") and not driver.needs_every_row:
        # Each dialogue goes at its own pace, so that one slow answer holds up no other.
        with closing(calls.side_by_side(play_alone, order, threads)) as played:
            yield from progress_bar(played, total=len(order), unit="dialogue", delay=2)
        return
    # A function may remember earlier turns, so it plays one dialogue at a time.
    for batch, rows in batches(setup, order, one_at_a_time=not hasattr(policy, "predict")):
        yield play(driver, batch, rows)


def batches(
    setup: Setup, rows: np.ndarray, one_at_a_time: bool = False
) -> Generator[tuple[Dialogues, np.ndarray], None, None]:
    """`rows` in parts, each with a batch of its size."""
    batch = Dialogues(setup)
    if batch.python_users:
        size = _PYTHON_USER_BATCH * min(getattr(setup.settings.python_user, "concurrency", 1), 16)
    else:
        size = max(1, min(_BATCH, _SLOTS_PER_BATCH // batch.n_slots))
    size = 1 if one_at_a_time else size
    for first in range(0, len(rows), size):
        part = rows[first : first + size]
        if batch.size != len(part):
            batch = Dialogues(setup, len(part), usual_threads(len(part), setup.settings.lookahead))
        yield batch, part


def play_out(
    batch: Dialogues,
    episodes: Schedule,
    choose: Callable[[Output, int, np.ndarray], np.ndarray],
    *watchers: Watcher | None,
) -> Columns:
    """Play each member's episode to its end, and return a row for each.

    `choose(out, turn, ended)` gives each member's slot. Those of ended members are ignored.
    """
    out, invalid = batch.new_output(), np.zeros(batch.size, np.int64)
    episodes.begin(batch, out)
    for turn in range(batch.settings.max_turns + 1):
        for watch in filter(None, watchers):
            watch(batch, out)
        ended = out.flags[TERMINATED].copy()
        if ended.all():
            break
        batch.advance(np.where(ended, SKIP, choose(out, turn, ended)), out)
        invalid += out.flags[INVALID_ACTION] & ~ended
    rows = batch.state.dialogues.copy()
    table = {
        "episode": episodes.numbers,
        "start": rows["start"],
        "goal": rows["goal"],
        "tolerance": rows["tolerance"],
        "outcome": outcomes(batch),
        "turns": rows["turn"],
        "gcr": 100 * out.values[GOAL_COMPLETION],
        "us": 100 * out.values[SATISFACTION],
        "repeats": rows["repeats"],
        "invalid_actions": invalid,
        **conduct(batch),
    }
    if batch.setup.world.prior and not batch.settings.has_python_user:
        table["person"] = rows["user"] // hidden(batch.setup.world).summary["draws"]
    return table


def moves_of(batch: Dialogues) -> Columns:
    """The agent's slots and the topics that they held, as members by turns."""
    turns = batch.state.turns
    played = np.arange(turns.shape[1]) < batch.state.dialogues["turn"][:, None]
    found = {"actions": turns["action"], "topics": turns["topics"][..., 0]}
    return {name: np.where(played, each, NOTHING).astype(np.int32) for name, each in found.items()}


class _PolicyMoves:
    """Asks a policy for one batch's moves, and keeps what it and the users report."""

    def __init__(self, driver: Driver, batch: Dialogues) -> None:
        self._driver, self._batch, self._turn = driver, batch, -1
        shape = (batch.size, batch.settings.max_turns)
        self.by_turn: Columns = defaultdict(lambda: np.full(shape, np.nan))
        self.answers: dict[int, list[str]] = defaultdict(list)
        driver.restart()

    def choose(self, out: Output, turn: int, ended: np.ndarray) -> np.ndarray:
        driver, batch, self._turn = self._driver, self._batch, turn
        asked = np.arange(batch.size) if driver.needs_every_row else np.flatnonzero(~ended)
        seen = observe(batch, out, None if driver.needs_every_row else ended)
        seen = {key: rows.take(asked, axis=0) for key, rows in seen.items()}
        if driver.reads_text:
            seen["user_texts"] = np.full((len(asked), turn), "", object)
            for row, i in enumerate(asked.tolist()):
                texts = batch.user_texts(i)
                seen["user_texts"][row, : len(texts)] = texts
        actions, found = driver.act(seen)
        for i, answer in zip(asked.tolist(), driver.answers, strict=False):
            self.answers[i].append(answer)
        for name, values in found.items():
            self.by_turn[name][asked, turn] = np.where(ended[asked], np.nan, values)
        slots = np.zeros(batch.size, np.int64)
        slots[asked] = batch.as_commands(actions, len(asked))
        return slots

    def watch(self, batch: Dialogues, out: Output) -> None:
        if batch.python_users and self._turn >= 0:
            for i, reported in batch.python_users.diagnostics.items():
                for name, value in reported.items():
                    self.by_turn[f"user_{name}"][i, self._turn] = value
