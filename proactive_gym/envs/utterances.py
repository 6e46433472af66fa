"""Puts the agent's words into a transcript."""

from collections.abc import Sequence
from dataclasses import replace

from proactive_gym.transcripts import Transcript


def with_agent_texts(transcript: Transcript, texts: Sequence[str]) -> Transcript:
    spoken = [
        replace(turn, agent_text=text) for turn, text in zip(transcript.turns, texts, strict=False)
    ]
    return replace(transcript, turns=spoken) if texts else transcript
