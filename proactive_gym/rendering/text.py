"""The `ansi` render mode: a dialogue as plain text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from proactive_gym.utils.terminal import printable
from proactive_gym.worlds import MAX_DISTANCE

if TYPE_CHECKING:
    from proactive_gym.transcripts import Lines, Transcript, TranscriptTurn

ENDINGS = {
    "success": "Reached the goal",
    "refused": "The user refused the goal",
    "quit": "The user quit",
    "timeout": "Out of turns",
    "unfinished": "Unfinished",
}


def format_distance(distance: int) -> str:
    """A soft distance (Eq. 1), whose top value means "this far or more"."""
    return f"{MAX_DISTANCE}+" if distance >= MAX_DISTANCE else str(distance)


def format_preference(preference: float | None) -> str:
    return "unknown" if preference is None else f"{preference:.2f}"


def _format_lines(lines: Lines) -> list[str]:
    return [printable(f'    {who:<7}"{text}"') for who, text in lines]


def format_fact(fact: Sequence[str]) -> str:
    head, relation, tail = fact
    return f"{head} -[{relation}]-> {tail}" if relation else f"{head} -- {tail}"


def format_turn(number: int, turn: TranscriptTurn) -> str:
    """One turn of a transcript, safe to print."""
    named = zip(turn.user_topics, turn.user_preferences, strict=True)
    walk = " > ".join(f"{topic} ({format_preference(preference)})" for topic, preference in named)
    state = [
        f"preference {format_preference(turn.preference)}",
        f"satisfaction {turn.satisfaction:.3f}",
        f"distance {format_distance(turn.distance)}",
        f"reward {turn.reward:+.2f}",
        *(f"{name.replace('_', ' ')} {value:.2f}" for name, value in turn.diagnostics.items()),
    ]
    lines = [
        f"{number:>3} agent  {turn.topic}   ({format_fact(turn.fact)})",
        (said := turn.agent_text or turn.agent_answer) and f'           "{said}"',
        *_format_lines(turn.asides),
        walk and f"    user   derails to {walk}",
        turn.user_text and f'    {"" if walk else "user":<7}"{turn.user_text}"',
        f"           {', '.join(state)}",
    ]
    return "\n".join(printable(line) for line in lines if line)


def format_heading(transcript: Transcript) -> str:
    """The task, the user's tolerance and the agent, on one line."""
    agent = f", agent {transcript.agent}" if transcript.agent else ""
    return printable(
        f"From {transcript.start} to {transcript.goal}: distance "
        f"{format_distance(transcript.distance)}, tolerance {transcript.tolerance:.3g}{agent}"
    )


def format_ending(transcript: Transcript) -> str:
    """A sentence on how the dialogue ended."""
    turns = len(transcript.turns)
    return f"{ENDINGS[transcript.outcome]} after {turns} turn{'' if turns == 1 else 's'}."


def format_transcript(transcript: Transcript) -> str:
    """A whole dialogue: names, relations, satisfaction and distance, safe to print."""
    turns = (format_turn(number, turn) for number, turn in enumerate(transcript.turns, 1))
    return "\n".join(
        [
            format_heading(transcript),
            *turns,
            *_format_lines(transcript.closing),
            format_ending(transcript),
        ]
    )
