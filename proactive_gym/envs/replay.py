"""Plays a transcript again, and checks that it comes out the same."""

from dataclasses import fields, replace
from typing import Any

import numpy as np

from proactive_gym._support import checks
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.recording import record
from proactive_gym.rules.constants import TERMINATED
from proactive_gym.settings import parse, registered
from proactive_gym.transcripts import FROM_PYTHON, Transcript
from proactive_gym.users import Reply, Turn
from proactive_gym.worlds import World

_ANNOTATIONS = ("diagnostics", "agent_text", "user_text")


class _RecordedUser:
    def __init__(self, transcript: Transcript) -> None:
        self.transcript = transcript

    def reset(self, world: World, tolerance: float, rng: np.random.Generator) -> None:
        self.world = world

    def reply(self, turn: Turn) -> Reply:
        past = self.transcript.turns[turn.number - 1]
        topics = zip(map(self.world.topic_id, past.user_topics), past.user_preferences, strict=True)
        last = turn.number == len(self.transcript.turns)
        return Reply(past.preference, list(topics), last and self.transcript.outcome == "quit")


def _arguments(transcript: Transcript, overrides: dict[str, Any]) -> dict[str, Any]:
    arguments = dict(transcript.env_kwargs)
    # What Python code did is played back. A file never gets to name a module to import.
    if isinstance(arguments.get("user"), str):
        arguments["user"] = _RecordedUser(transcript)
    if isinstance(arguments.get("reward"), str):
        arguments["reward"] = lambda outcome: transcript.turns[outcome.turn - 1].reward
    for name, value in arguments.items():
        if value == FROM_PYTHON and name not in overrides:
            raise ValueError(f"{name} was an object in memory, so pass it again: {name}=...")
    return arguments | overrides


def replay(transcript: Transcript, **env_kwargs: Any) -> Transcript:
    """Rerun the recorded actions. Raise ValueError at the first thing that differs.

    `env_kwargs` override the recorded ones, as for a graph file that has moved.
    """
    source, arguments = registered(transcript.env_id, _arguments(transcript, env_kwargs))
    open_world, settings = parse(source, arguments)
    batch = Dialogues(source, arguments, open_world(), settings, size=1)
    if batch.world.fingerprint != transcript.fingerprint:
        ours = batch.world.fingerprint
        raise ValueError(f"The transcript is from world {transcript.fingerprint}, not {ours}")
    out = batch.new_output()
    batch.seed(
        0, parse_seed(transcript.seed), checks.integer("episode", transcript.episode, 0, 2**63)
    )
    batch.begin(np.ones(1, np.bool_), transcript.options, out)
    for turn in transcript.turns:
        if not out.flags[TERMINATED, 0]:
            batch.advance(batch.as_commands([turn.action], 1), out)

    fresh = record(batch, 0)
    turns = [
        replace(new, **{name: getattr(old, name) for name in _ANNOTATIONS})
        for new, old in zip(fresh.turns, transcript.turns, strict=False)
    ]
    kept = ("agent", "env_kwargs", "embedding_checksum")
    again = replace(fresh, turns=turns, **{name: getattr(transcript, name) for name in kept})
    if again != transcript:
        moved = fresh.embedding_checksum != transcript.embedding_checksum
        cause = " This machine's embeddings differ from the recording's." if moved else ""
        raise ValueError(f"The replay differs: {_first_difference(transcript, again)}.{cause}")
    return again


def _first_difference(old: Any, new: Any) -> str:
    for number, pair in enumerate(
        zip(getattr(old, "turns", ()), getattr(new, "turns", ()), strict=False), 1
    ):
        if pair[0] != pair[1]:
            return f"on turn {number}, {_first_difference(*pair)}"
    name = next(f.name for f in fields(old) if getattr(old, f.name) != getattr(new, f.name))
    if name == "turns":
        return f"it ends on turn {len(new.turns)}, not {len(old.turns)}"
    return f"{name} is {getattr(new, name)!r}, not {getattr(old, name)!r}"
