"""A transcript as chat messages, for a judge to read."""

import itertools
from collections.abc import Iterator
from typing import Any

from proactive_gym.envs.replay import setup_of
from proactive_gym.rules.constants import NOTHING
from proactive_gym.text.conversations import conversation_lines
from proactive_gym.text.speakers import Line
from proactive_gym.text.templates import templates_of
from proactive_gym.transcripts import Transcript, TranscriptTurn

_ROLES = {"agent": "assistant", "user": "user"}


def chat_messages(transcript: Transcript, **env_kwargs: Any) -> list[dict[str, str]]:
    """The dialogue as {"role": ..., "content": ...}, in which the agent is the "assistant".

    Where a side said nothing, the template's line stands in. That needs the world, for which
    `env_kwargs` are as in `replay`. Roles alternate, and no message tells the goal or the outcome.
    """
    lines: list[Line] = []
    for turn, (move, reply) in zip(
        transcript.turns, _exchanges(transcript, env_kwargs), strict=True
    ):
        lines += [move, *turn.asides] + [reply] * _has_reply(turn)
    by_side = itertools.groupby([*lines, *transcript.closing], key=lambda line: line[0])
    return [
        {"role": _ROLES[who], "content": "\n".join(text for _, text in said)}
        for who, said in by_side
    ]


def _has_reply(turn: TranscriptTurn) -> bool:
    """Of a real person, nothing at all may be known."""
    return bool(turn.user_text or turn.user_topics) or turn.preference is not None


def _exchanges(transcript: Transcript, env_kwargs: dict[str, Any]) -> Iterator[tuple[Line, Line]]:
    turns = transcript.turns
    if all(turn.agent_text and (turn.user_text or not _has_reply(turn)) for turn in turns):
        return ((("agent", turn.agent_text), ("user", turn.user_text)) for turn in turns)
    world = setup_of(transcript, env_kwargs).world
    said = [
        [
            (world.topic_id(name), NOTHING if liking is None else liking)
            for name, liking in zip(
                (turn.topic, *turn.user_topics),
                (turn.preference, *turn.user_preferences),
                strict=True,
            )
        ]
        for turn in turns
    ]
    start, goal = map(world.topic_id, (transcript.start, transcript.goal))
    texts = [turn.agent_text for turn in turns], [turn.user_text for turn in turns]
    lines = conversation_lines(templates_of(world), start, goal, said, *texts)
    return zip(lines, lines, strict=True)
