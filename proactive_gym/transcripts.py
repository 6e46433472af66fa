"""A dialogue as plain data, and its file format: JSON Lines, a dialogue a line."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from proactive_gym.utils.files import write_text
from proactive_gym.utils.records import Format

NAME = "proactive-transcript"
FORMAT = Format(3, "mend or remove that line", key="version")
FROM_PYTHON = "<python object>"  # Stands in `env_kwargs` for an argument that JSON can't hold.

Lines = tuple[tuple[str, str], ...]  # Who spoke, "agent" or "user", and what they said.


@dataclass(frozen=True)
class TranscriptTurn:
    """Topics are names. Preferences are the user's true ones, and distance is after the turn.

    In a `Conversation`, a preference is what the caller gave, or None.
    """

    action: int
    topic: str
    fact: tuple[str, str, str]
    preference: float | None
    user_topics: tuple[str, ...]
    user_preferences: tuple[float | None, ...]
    satisfaction: float
    distance: int
    reward: float
    diagnostics: dict[str, float] = field(default_factory=dict)
    agent_text: str = ""
    user_text: str = ""
    # A language model's raw answers, since version 2.
    agent_answer: str = ""
    user_answers: tuple[str, ...] = ()
    # Since version 3: the lines between `agent_text` and `user_text`, which used no turn.
    asides: Lines = ()


@dataclass(frozen=True)
class Transcript:
    """`outcome` is "success", "refused", "quit", "timeout" or "unfinished".

    `distance` is at the start. `closing` has any lines that came after the last turn.
    """

    env_id: str
    env_kwargs: dict[str, Any]
    fingerprint: str
    embedding_checksum: str
    seed: int
    episode: int
    options: dict[str, Any]
    tolerance: float
    start: str
    goal: str
    distance: int
    outcome: str
    turns: list[TranscriptTurn]
    agent: str = ""
    closing: Lines = ()
    replies_supplied: bool = False  # By the caller of a `Conversation`.


def save_transcripts(path: str | os.PathLike[str], transcripts: Iterable[Transcript]) -> None:
    """Write them as JSON Lines, in place of the file's content."""
    header = {"format": NAME, **FORMAT.stamp({})}
    lines = (json.dumps(header | asdict(each), ensure_ascii=False) for each in transcripts)
    write_text(path, "".join(f"{line}\n" for line in lines))


def load_transcripts(path: str | os.PathLike[str]) -> list[Transcript]:
    """Read a file that `save_transcripts` wrote, in this release or an earlier one."""
    transcripts = []
    with Path(path).open("rb") as lines:
        for number, line in enumerate(lines, 1):
            if line.strip():
                try:
                    transcripts.append(_parse(json.loads(line)))
                except (ValueError, TypeError, KeyError) as error:
                    raise ValueError(f"{path}, line {number}: not a transcript: {error}") from error
    return transcripts


def _parse(data: Any) -> Transcript:
    if not isinstance(data, dict) or data.pop("format", None) != NAME:
        raise ValueError(f'its "format" is not "{NAME}"')
    data = FORMAT.check(data, "it")
    turns = [TranscriptTurn(**{k: as_tuples(v) for k, v in t.items()}) for t in data["turns"]]
    return Transcript(**data | {"turns": turns, "closing": as_tuples(data.get("closing", ()))})


def as_tuples(value: Any) -> Any:
    """What JSON made a list of, as it was."""
    return tuple(map(as_tuples, value)) if isinstance(value, list) else value
