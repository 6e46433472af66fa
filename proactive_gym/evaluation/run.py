"""`evaluate`."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from proactive_gym.configuration import Setup, configure, usual_episodes
from proactive_gym.envs.recording import record, with_answer
from proactive_gym.evaluation.playing import (
    ALL,
    Columns,
    Played,
    check_episodes,
    count_episodes,
    play_batches,
)
from proactive_gym.evaluation.report import Report
from proactive_gym.evaluation.trained import settings_for
from proactive_gym.registry import DEFAULT_ENV, IDS
from proactive_gym.transcripts import Transcript
from proactive_gym.utils import calls, checks
from proactive_gym.utils.terminal import say
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.readers.annotations import as_pairs, read_pairs


def evaluate(
    policy: Any,
    env_id: str = DEFAULT_ENV,
    *,
    episodes: int | str | None = None,
    seed: int = 0,
    transcripts: int = 0,
    max_calls: int | None = None,
    **env_kwargs: Any,
) -> Report:
    """Score `policy` on `episodes` users at each tolerance, by default on the test split.

    `policy` has SB3's `predict`, or is a function of one observation. `episodes="all"` plays each
    of the split's tasks once, and is the default on the suite's ids. On the paper's, the default
    is 3,000 tasks drawn at random. Episode `i`'s task and user depend only on `(seed, i)`. The
    first `transcripts` dialogues of each tolerance are kept. `max_calls` caps the new calls to
    language models. `Settings` has the other arguments.
    """
    transcripts = checks.integer("transcripts", transcripts, 0)
    wanted = settings_for(policy, env_id, env_kwargs)
    setup = configure(env_id, {"split": "test", **wanted})
    count = check_episodes(usual_episodes(env_id) if episodes is None else episodes)
    if count == ALL and wanted.get("pairs") is not None and "split" not in wanted:
        setup = configure(env_id, {"split": "test", **wanted, "pairs": _as_test(wanted["pairs"])})

    tolerances = () if setup.settings.tolerance_is_range else setup.settings.tolerances
    tables: list[Columns] = []
    diagnostics: list[Columns] = []
    kept: list[Transcript] = []
    turns = count_episodes(setup, count) * max(len(tolerances), 1) * setup.settings.max_turns
    if each := sum(map(calls.calls_per_turn, (policy, setup.settings.python_user))):
        say(f"{calls.forecast(turns, turns * each)}.")
    with (
        calls.capped(max_calls),
        closing(play_batches(policy, setup, count, seed, tolerances)) as batches,
    ):
        for played in batches:
            tables.append(played.table)
            diagnostics.append(played.by_turn)
            for i in np.flatnonzero(played.table["episode"] < transcripts).tolist():
                kept.append(_annotated(played, policy, i))
    names = dict.fromkeys(name for by_turn in diagnostics for name in by_turn)
    return Report(
        {name: np.concatenate([table[name] for table in tables]) for name in tables[0]},
        {name: np.concatenate([by_turn[name] for by_turn in diagnostics]) for name in names},
        setup.world.fingerprint,
        setup.world.embedding_checksum,
        tolerances,
        kept,
        setup.track,
        _departures(setup, count, seed),
    )


def _as_test(pairs: Any) -> Any:
    """Pairs that name no split are all to be played, and not only the fifth that test would get."""
    rows = list(read_pairs(as_pairs(pairs) or [], DropLog()))
    return pairs if any(row.split for row in rows) else [[r.start, r.goal, "test"] for r in rows]


def _departures(setup: Setup, episodes: int | str, seed: int) -> tuple[str, ...]:
    if not IDS[setup.source].track:
        return (f"{setup.source} is not a track",)
    found = {
        f"another {', '.join(setup.changes)}": setup.changes,
        f"the {setup.settings.split} split": setup.settings.split != "test",
        f"{episodes} sampled episodes": episodes != ALL,
        f"seed {seed}": seed != 0,
        "true preferences": setup.settings.true_preferences,
    }
    return tuple(reason for reason, holds in found.items() if holds)


def _annotated(played: Played, policy: Any, i: int) -> Transcript:
    transcript, turns = record(played.batch, i), []
    for t, turn in enumerate(transcript.turns):
        found = {name: float(v[i, t]) for name, v in played.by_turn.items() if np.isfinite(v[i, t])}
        turn = replace(turn, diagnostics=found)
        turns.append(with_answer(turn, played.answers[i][t]) if i in played.answers else turn)
    name = getattr(policy, "name", None) or getattr(policy, "__name__", type(policy).__name__)
    return replace(transcript, agent=str(name), turns=turns)
