"""`evaluate`."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from proactive_gym.configuration import configure
from proactive_gym.evaluation import protocol
from proactive_gym.evaluation.playing import play_schedule
from proactive_gym.evaluation.policies import name_of, settings_for
from proactive_gym.evaluation.report import Report
from proactive_gym.evaluation.rollout import Columns
from proactive_gym.evaluation.speaking import UNHEARD, words_matter
from proactive_gym.metrics import commonest_option
from proactive_gym.policy import Policy
from proactive_gym.registry import DEFAULT_ENV
from proactive_gym.text.speakers import resolve_speaker
from proactive_gym.transcripts import Transcript
from proactive_gym.utils import calls, checks
from proactive_gym.utils.interfaces import with_defaults
from proactive_gym.utils.terminal import say


def evaluate(
    policy: Any,
    env_id: str = DEFAULT_ENV,
    *,
    episodes: int | str | None = None,
    seed: int = 0,
    transcripts: int = 0,
    speaker: Any = None,
    max_calls: int | None = None,
    **env_kwargs: Any,
) -> Report:
    """Score `policy` on `episodes` new users at each tolerance, by default on the test split.

    `policy` has SB3's `predict`, or is a function of one observation. `episodes="all"` plays each
    of the split's tasks once at each tolerance, and is the default on the suite's ids. On the
    paper's, the default is 3,000 tasks drawn at random. No user is met twice, and every policy
    meets the same ones for the same `seed`. At each tolerance, `transcripts` dialogues
    are kept. `max_calls` caps the new calls to language models. `Settings` has the other arguments.

    A `speaker` words the moves for which the policy says nothing: a model's {"model": ...,
    "base_url": ...}, a `ChatModel`, a function of a prompt, or a `Speaker`. The simulated user
    ignores words, so unless the user or the policy reads them, only kept dialogues are worded.
    """
    transcripts = checks.integer("transcripts", transcripts, 0)
    count = None if episodes is None else protocol.check_episodes(episodes)
    setup = configure(env_id, settings_for(policy, env_id, env_kwargs, {"split": "test"}))
    count = count or protocol.usual_episodes(setup)
    schedule = protocol.evaluation_schedule(setup, count, seed)

    tolerances = () if setup.settings.tolerance_is_range else setup.settings.tolerances
    is_kept = protocol.kept_rows(setup, schedule, transcripts)
    heard, speaker = is_kept | words_matter(policy, setup.settings), resolve_speaker(speaker)
    if speaker is not None and not heard.any():
        raise ValueError(UNHEARD)
    players = {"agent": policy, "user": setup.settings.python_user, "speaker": speaker}
    per_turn = sum(calls.calls_per_turn(players[role]) for role in ("agent", "user"))
    by_episode = setup.settings.max_turns * (per_turn + heard * calls.calls_per_turn(speaker))
    if by_episode.any():
        turns = setup.settings.max_turns * np.count_nonzero(by_episode)
        say(f"{calls.forecast(int(turns), int(by_episode.sum()))}.")
    rows, tables, diagnostics, moves = [], [], [], []
    kept: dict[int, Transcript] = {}
    first_rows: dict[str, int] = {}  # Of each outcome.
    with (
        calls.capped(max_calls),
        closing(play_schedule(policy, setup, schedule, speaker, heard)) as played,
    ):
        for rollout, its_rows in played:
            rows.append(its_rows)
            tables.append(rollout.table())
            diagnostics.append(rollout.diagnostics)
            moves.append(rollout.moves())
            for i in np.argsort(its_rows).tolist() if transcripts else ():
                row, outcome = its_rows[i], tables[-1]["outcome"][i]
                first_rows[outcome] = min(row, first_rows.get(outcome, row))
                if is_kept[row] or first_rows[outcome] == row:
                    kept[row] = replace(rollout.transcript(i), agent=name_of(policy))
    order, sample = np.argsort(np.concatenate(rows)), [kept[r] for r in sorted(kept) if is_kept[r]]
    unseen = first_rows.keys() - {each.outcome for each in sample}

    def joined(parts: list[Columns]) -> Columns:
        names = dict.fromkeys(name for part in parts for name in part)
        return {name: np.concatenate([part[name] for part in parts])[order] for name in names}

    by_turn, all_moves = joined(diagnostics), joined(moves)
    if "unparsable" in by_turn:
        same = commonest_option(all_moves["actions"], by_turn["unparsable"])
        by_turn = {"unparsable": by_turn["unparsable"], "commonest_option": same} | by_turn
    return Report(
        joined(tables),
        by_turn,
        setup.world.fingerprint,
        setup.world.embedding_checksum,
        tolerances,
        sample,
        setup.track,
        protocol.departures(setup, count, seed) + calls.departures(by_turn),
        setup.suite,
        all_moves,
        {
            role: stated
            for role, each in players.items()
            if (stated := with_defaults(each, Policy).provenance())
        },
        protocol.scoring_of(setup).name,
        other_outcomes=[kept[first_rows[outcome]] for outcome in sorted(unseen)],
    )
