"""A section's transcripts, as the page's script takes them."""

from typing import Any

from proactive_bench.results import Section
from proactive_gym import MAX_DISTANCE, SimulatedUser, Transcript, Turn
from proactive_gym.registry import IDS


def for_page(section: Section, ranking: list[str]) -> dict[str, Any]:
    ordered = {
        name: section.agents[name] for name in ranking if name in section.agents
    } | section.agents
    agents = [
        {"agent": agent, "dialogues": [_dialogue(each) for each in transcripts]}
        for agent, runs in ordered.items()
        if runs[0].role != "frontier" and (transcripts := runs[0].transcripts())
    ]
    return {"far": MAX_DISTANCE, "agents": agents}


def _thresholds(transcript: Transcript) -> dict[str, float | None]:
    """Where its user derails, quits and accepts the goal. A Python user has their own rules."""
    traits = transcript.env_kwargs.get("user", {})
    if not isinstance(traits, dict):
        return {"derails": None, "quits": None, "accepts": None}
    user, tolerance = (
        vars(SimulatedUser(**IDS[transcript.env_id].traits)) | traits,
        transcript.tolerance,
    )
    quits = user["quit_threshold"] / tolerance if user["quitting"] else None
    derails = user["cooperation_threshold"] / tolerance
    return {"derails": derails, "quits": quits, "accepts": user["acceptance"] or None}


def _dialogue(transcript: Transcript) -> dict[str, Any]:
    turns, before = [], 0.0
    for number, turn in enumerate(transcript.turns, 1):
        named = zip(turn.user_topics, turn.user_preferences, strict=True)
        extras = {
            "goal_weight": turn.diagnostics.get("goal_weight"),
            "agent_text": turn.agent_text or turn.agent_answer,
            "user_text": turn.user_text,
        }
        turns.append(
            {
                "topic": turn.topic,
                "fact": turn.fact,
                "preference": round(turn.preference, 4),
                "said": [[topic, round(preference, 4)] for topic, preference in named],
                # What decides a derailment: satisfaction with the agent's topic alone.
                "on_hearing": round(
                    Turn(number, 0, 0, before).satisfaction_with(turn.preference), 6
                ),
                "satisfaction": round(turn.satisfaction, 4),
                "distance": turn.distance,
                **{name: value for name, value in extras.items() if value not in (None, "")},
            }
        )
        before = turn.satisfaction
    shown = ("episode", "tolerance", "start", "goal", "distance", "outcome")
    return {
        **{name: getattr(transcript, name) for name in shown},
        **_thresholds(transcript),
        "turns": turns,
    }
