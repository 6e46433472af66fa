"""Plays the evaluation's episodes on the batched rules."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from proactive_gym._support import checks
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import observe
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.recording import outcomes, record
from proactive_gym.evaluation.policies import Driver
from proactive_gym.evaluation.report import Report
from proactive_gym.registry import DEFAULT_ENV
from proactive_gym.rules.commands import SKIP
from proactive_gym.rules.constants import GOAL_COMPLETION, INVALID_ACTION, SATISFACTION, TERMINATED
from proactive_gym.settings import configure
from proactive_gym.transcripts import Transcript

Columns = dict[str, np.ndarray]
_BATCH = 512
_SLOTS_PER_BATCH = 2**18  # Bounds memory where every neighbour of a hub is listed.
_PYTHON_USER_BATCH = 32  # Each member holds a deep copy of the user.


def evaluate(
    policy: Any,
    env_id: str = DEFAULT_ENV,
    *,
    episodes: int = 3000,
    seed: int = 0,
    transcripts: int = 0,
    **env_kwargs: Any,
) -> Report:
    """Score `policy` on `episodes` users at each tolerance, by default on the test split.

    `policy` has SB3's `predict`, or is a function of one observation. Episode `i`'s task and user
    depend only on `(seed, i)`. The first `transcripts` dialogues of each tolerance are kept.
    """
    episodes, seed = checks.integer("episodes", episodes, 1), parse_seed(seed)
    transcripts = checks.integer("transcripts", transcripts, 0)
    wanted = {"split": "test", **getattr(policy, "env_kwargs", {}), **env_kwargs}
    setup = configure(env_id, wanted)
    settings, world = setup.settings, setup.world
    driver = Driver(policy, world, seed)
    batch = Dialogues(setup)
    size = _batch_size(policy, batch)

    tolerances = () if settings.tolerance_is_range else settings.tolerances
    tables: list[Columns] = []
    diagnostics: list[Columns] = []
    kept: list[Transcript] = []
    for options in [{"tolerance": tolerance} for tolerance in tolerances] or [{}]:
        for first in range(0, episodes, size):
            numbers = np.arange(first, min(first + size, episodes))
            if batch.size != len(numbers):
                batch = Dialogues(setup, len(numbers))
            batch.seed(slice(None), seed, numbers)
            table, by_turn = _play(driver, batch, options)
            tables.append({"episode": numbers, **table})
            diagnostics.append(by_turn)
            for i in np.flatnonzero(numbers < transcripts).tolist():
                kept.append(_annotated(record(batch, i), policy, by_turn, i))
    names = dict.fromkeys(name for by_turn in diagnostics for name in by_turn)
    return Report(
        {name: np.concatenate([table[name] for table in tables]) for name in tables[0]},
        {name: np.concatenate([by_turn[name] for by_turn in diagnostics]) for name in names},
        world.fingerprint,
        world.embedding_checksum,
        tolerances,
        kept,
    )


def _batch_size(policy: Any, batch: Dialogues) -> int:
    if not hasattr(policy, "predict"):
        return 1  # A function may remember earlier turns, so it plays one dialogue at a time.
    if batch.plugins is not None and batch.plugins.users:
        return _PYTHON_USER_BATCH
    return max(1, min(_BATCH, _SLOTS_PER_BATCH // batch.n_slots))


def _play(driver: Driver, batch: Dialogues, options: dict[str, Any]) -> tuple[Columns, Columns]:
    """Play each member's dialogue to its end. Return a row for each, and diagnostics by turn."""
    out, everyone = batch.new_output(), np.arange(batch.size)
    shape = (batch.size, batch.settings.max_turns)
    by_turn: Columns = defaultdict(lambda: np.full(shape, np.nan))
    invalid = np.zeros(batch.size, np.int64)
    batch.begin(np.ones(batch.size, np.bool_), options, out)
    driver.restart()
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
    }
    return table, by_turn


def _annotated(transcript: Transcript, policy: Any, by_turn: Columns, i: int) -> Transcript:
    turns = []
    for t, turn in enumerate(transcript.turns):
        found = {name: float(v[i, t]) for name, v in by_turn.items() if np.isfinite(v[i, t])}
        turns.append(replace(turn, diagnostics=found))
    name = getattr(policy, "name", None) or getattr(policy, "__name__", type(policy).__name__)
    return replace(transcript, agent=str(name), turns=turns)
