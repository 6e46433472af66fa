"""Plays a policy's episodes on the batched rules, a batch at a time."""

import hashlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np
from tqdm import tqdm

from proactive_gym.configuration import Setup
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import observe
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.recording import outcomes
from proactive_gym.envs.threads import usual_threads
from proactive_gym.evaluation.conduct import conduct
from proactive_gym.evaluation.policies import Driver
from proactive_gym.rules.commands import SKIP
from proactive_gym.rules.constants import GOAL_COMPLETION, INVALID_ACTION, SATISFACTION, TERMINATED
from proactive_gym.rules.state import Output
from proactive_gym.utils import calls, checks
from proactive_gym.worlds.world import hidden

Columns = dict[str, np.ndarray]
Watcher = Callable[[Dialogues, Output], None]
ALL = "all"
_BATCH = 512
_SLOTS_PER_BATCH = 2**18  # Bounds memory where every neighbour of a hub is listed.
_PYTHON_USER_BATCH = 32  # Each member holds a deep copy of the user.


class Played(NamedTuple):
    """A batch that has ended. Its dialogues last until the next one is asked for."""

    batch: Dialogues
    table: Columns  # A row a member.
    by_turn: Columns  # Diagnostics, as members by turns.
    answers: dict[int, list[str]]  # A language model's, by member.


def check_episodes(episodes: Any) -> int | str:
    if isinstance(episodes, str) and episodes.lower() == ALL:
        return ALL
    return checks.integer('episodes, if not "all",', episodes, 1)


def play_batches(
    policy: Any,
    setup: Setup,
    episodes: int | str,
    seed: int,
    tolerances: tuple[float, ...],
    watch: Watcher | None = None,
) -> Generator[Played, None, None]:
    """Meet each user at each of `tolerances`, or with none given, at the one that is drawn.

    `watch` is called after each batch has begun, and after each of its turns.
    """
    seed = parse_seed(seed)
    count = count_episodes(setup, episodes)
    driver = Driver(policy, setup.world, seed, setup.settings)

    def play(driver: Driver, batch: Dialogues, numbers: np.ndarray, tolerance: Any) -> Played:
        options: dict[str, Any] = {} if tolerance is None else {"tolerance": tolerance}
        if episodes == ALL:
            tasks = setup.world.tasks[setup.settings.split][numbers]
            for role, topics in zip(("start", "goal"), tasks.T.tolist(), strict=True):
                options[role] = [setup.world.names[topic] for topic in topics]
        batch.seed(slice(None), seed, numbers)
        table, by_turn, answers = _play(driver, batch, options, watch or (lambda *_: None))
        return Played(batch, {"episode": numbers, **table}, by_turn, answers)

    def play_alone(task: tuple[Any, int]) -> Played:
        tolerance, number = task
        name = repr((setup.settings.split, seed, number, tolerance)).encode()
        own = driver.for_one_dialogue(int.from_bytes(hashlib.sha256(name).digest()))
        return play(own, Dialogues(setup, copied=True), np.array([number]), tolerance)

    seats = (policy, setup.settings.python_user)
    threads = max(getattr(each, "concurrency", 0) for each in seats)
    if threads and not watch and hasattr(policy, "predict") and not driver.needs_every_row:
        # Each dialogue goes at its own pace, so that one slow answer holds up no other.
        tasks = list(itertools.product(tolerances or [None], range(count)))
        played = calls.side_by_side(play_alone, tasks, threads)
        with closing(played):
            yield from tqdm(played, total=len(tasks), unit="dialogue", disable=None, delay=2)
        return
    batch = Dialogues(setup)
    size = _batch_size(policy, batch)
    for tolerance in tolerances or [None]:
        for first in range(0, count, size):
            numbers = np.arange(first, min(first + size, count))
            if batch.size != len(numbers):
                cores = usual_threads(len(numbers), setup.settings.lookahead)
                batch = Dialogues(setup, len(numbers), cores)
            yield play(driver, batch, numbers, tolerance)


def count_episodes(setup: Setup, episodes: int | str) -> int:
    return episodes if isinstance(episodes, int) else len(setup.world.tasks[setup.settings.split])


def _batch_size(policy: Any, batch: Dialogues) -> int:
    if not hasattr(policy, "predict"):
        return 1  # A function may remember earlier turns, so it plays one dialogue at a time.
    if batch.python_users:
        return _PYTHON_USER_BATCH * min(getattr(batch.settings.python_user, "concurrency", 1), 16)
    return max(1, min(_BATCH, _SLOTS_PER_BATCH // batch.n_slots))


def _play(
    driver: Driver, batch: Dialogues, options: dict[str, Any], watch: Watcher
) -> tuple[Columns, Columns, dict[int, list[str]]]:
    """Play each member's dialogue to its end. Return the parts of a `Played`."""
    out, everyone = batch.new_output(), np.arange(batch.size)
    shape = (batch.size, batch.settings.max_turns)
    by_turn: Columns = defaultdict(lambda: np.full(shape, np.nan))
    answers: dict[int, list[str]] = defaultdict(list)
    invalid = np.zeros(batch.size, np.int64)
    batch.begin(np.ones(batch.size, np.bool_), options, out)
    driver.restart()
    watch(batch, out)
    for turn in range(batch.settings.max_turns):
        ended = out.flags[TERMINATED].copy()
        if ended.all():
            break
        asked = everyone if driver.needs_every_row else everyone[~ended]
        seen = observe(batch, out, None if driver.needs_every_row else ended)
        seen = {key: rows.take(asked, axis=0) for key, rows in seen.items()}
        if driver.reads_text:
            seen["user_texts"] = np.full((len(asked), turn), "", object)
            for row, i in enumerate(asked.tolist()):
                texts = batch.user_texts(i)
                seen["user_texts"][row, : len(texts)] = texts
        actions, found = driver.act(seen)
        for i, answer in zip(asked.tolist(), driver.answers, strict=False):
            answers[i].append(answer)
        commands = np.empty(batch.size, np.int64)
        commands[asked] = batch.as_commands(actions, len(asked))
        commands[ended] = SKIP
        batch.advance(commands, out)
        watch(batch, out)
        invalid += out.flags[INVALID_ACTION] & ~ended
        for name, values in found.items():
            by_turn[name][asked, turn] = np.where(ended[asked], np.nan, values)
        for i, reported in batch.python_users.diagnostics.items() if batch.python_users else ():
            for name, value in reported.items():
                by_turn[f"user_{name}"][i, turn] = value
    rows = batch.state.dialogues.copy()
    table = {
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
    return table, by_turn, answers
