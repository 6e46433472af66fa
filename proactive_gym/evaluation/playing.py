"""Plays a policy's episodes on the batched rules, a batch at a time."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from proactive_gym._support import checks
from proactive_gym.configuration import Setup
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import observe
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.recording import outcomes
from proactive_gym.evaluation.conduct import conduct
from proactive_gym.evaluation.policies import Driver
from proactive_gym.rules.commands import SKIP
from proactive_gym.rules.constants import GOAL_COMPLETION, INVALID_ACTION, SATISFACTION, TERMINATED
from proactive_gym.rules.state import Output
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
) -> Iterator[Played]:
    """Meet each user at each of `tolerances`, or with none given, at the one that is drawn.

    `watch` is called after each batch has begun, and after each of its turns.
    """
    world, seed = setup.world, parse_seed(seed)
    tasks = world.tasks[setup.settings.split]
    count = episodes if isinstance(episodes, int) else len(tasks)
    batch, driver = Dialogues(setup), Driver(policy, world, seed)
    size = _batch_size(policy, batch)
    for tolerance in tolerances or [None]:
        for first in range(0, count, size):
            numbers = np.arange(first, min(first + size, count))
            if batch.size != len(numbers):
                batch = Dialogues(setup, len(numbers))
            options: dict[str, Any] = {} if tolerance is None else {"tolerance": tolerance}
            if episodes == ALL:
                for role, topics in zip(("start", "goal"), tasks[numbers].T.tolist(), strict=True):
                    options[role] = [world.names[topic] for topic in topics]
            batch.seed(slice(None), seed, numbers)
            table, by_turn = _play(driver, batch, options, watch or (lambda *_: None))
            yield Played(batch, {"episode": numbers, **table}, by_turn)


def _batch_size(policy: Any, batch: Dialogues) -> int:
    if not hasattr(policy, "predict"):
        return 1  # A function may remember earlier turns, so it plays one dialogue at a time.
    if batch.plugins is not None and batch.plugins.users:
        return _PYTHON_USER_BATCH
    return max(1, min(_BATCH, _SLOTS_PER_BATCH // batch.n_slots))


def _play(
    driver: Driver, batch: Dialogues, options: dict[str, Any], watch: Watcher
) -> tuple[Columns, Columns]:
    """Play each member's dialogue to its end. Return a row for each, and diagnostics by turn."""
    out, everyone = batch.new_output(), np.arange(batch.size)
    shape = (batch.size, batch.settings.max_turns)
    by_turn: Columns = defaultdict(lambda: np.full(shape, np.nan))
    invalid = np.zeros(batch.size, np.int64)
    batch.begin(np.ones(batch.size, np.bool_), options, out)
    driver.restart()
    watch(batch, out)
    for turn in range(batch.settings.max_turns):
        ended = out.flags[TERMINATED].copy()
        if ended.all():
            break
        asked = everyone if driver.needs_every_row else everyone[~ended]
        actions, found = driver.act({key: rows[asked] for key, rows in observe(batch, out).items()})
        commands = np.empty(batch.size, np.int64)
        commands[asked] = batch.as_commands(actions, len(asked))
        commands[ended] = SKIP
        batch.advance(commands, out)
        watch(batch, out)
        invalid += out.flags[INVALID_ACTION] & ~ended
        for name, values in found.items():
            by_turn[name][asked, turn] = np.where(ended[asked], np.nan, values)
        for i, reported in batch.plugins.diagnostics.items() if batch.plugins else ():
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
    return table, by_turn
