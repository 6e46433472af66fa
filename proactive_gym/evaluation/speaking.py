"""Has a speaker word the moves of a rollout."""

import zlib
from typing import Any

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.evaluation.policies import Moves
from proactive_gym.evaluation.rollout import Mover, Rollout
from proactive_gym.policy import Policy
from proactive_gym.settings import Settings
from proactive_gym.text.conversations import conversation_lines
from proactive_gym.text.speakers import Speaker, Utterance, ask_speaker
from proactive_gym.text.templates import templates_of
from proactive_gym.utils import calls
from proactive_gym.utils.interfaces import with_defaults

UNHEARD = (
    "Nobody would read the speaker's lines, as the simulated user reacts only to topics: "
    "keep some transcripts, or make the user a language model"
)


def words_matter(policy: Any, settings: Settings) -> bool:
    """Whether wording can change a dialogue. Otherwise only its transcript shows it."""
    return settings.has_python_user or bool(with_defaults(policy, Policy).reads_text)


def worded_by(speaker: Speaker | None, mover: Mover, heard: np.ndarray | None = None) -> Mover:
    """`mover`, with `speaker`'s words wherever it says nothing itself.

    `heard` marks the members whose words anybody will read. By default that is all of them.
    """
    if speaker is None:
        return mover

    def worded(rollout: Rollout) -> tuple[np.ndarray, Moves]:
        members, moves = mover(rollout)
        slots = rollout.batch.as_commands(moves.slots, len(members))
        texts = list(moves.utterances) or [""] * len(members)
        wanted = ~rollout.ended if heard is None else ~rollout.ended & heard
        rows = [row for row in np.flatnonzero(wanted[members]).tolist() if not texts[row]]

        def word(row: int) -> Utterance:
            return _word(speaker, rollout.batch, members[row], slots[row])

        threads = min(with_defaults(speaker, Speaker).concurrency, len(rows))
        diagnostics = dict(moves.diagnostics)
        for name in calls.USAGE if calls.calls_per_turn(speaker) else ():
            diagnostics[f"speaker_{name}"] = np.where(wanted[members], 0.0, np.nan)
        for row, utterance in zip(rows, calls.side_by_side(word, rows, threads), strict=True):
            texts[row] = utterance.text
            for name, value in utterance.diagnostics.items():
                diagnostics.setdefault(name, np.full(len(texts), np.nan))[row] = value
        return members, moves._replace(utterances=texts, diagnostics=diagnostics)

    return worded


def _word(speaker: Speaker, batch: Dialogues, i: int, slot: int) -> Utterance:
    world, row = batch.setup.world, batch.state.dialogues[i]
    templates, number = templates_of(world), int(row["turn"])
    topic = int(batch.state.slots[i, slot % row["n_slots"]])
    past = batch.state.turns[i, :number]
    columns = (past[key].tolist() for key in ("topics", "revealed", "n_topics"))
    turns = [
        [*zip(ids[:n], likings[:n], strict=True)] for ids, likings, n in zip(*columns, strict=True)
    ]
    texts = batch.agent_texts(i), batch.user_texts(i)
    lines = conversation_lines(templates, int(row["start"]), int(row["goal"]), turns, *texts)
    seed = zlib.crc32(repr([int(row["seed"]), int(row["episode"]), number]).encode())
    line = templates.shift(int(row["current"]), topic, number)
    return ask_speaker(speaker, line, templates.names[topic], lines, seed)
