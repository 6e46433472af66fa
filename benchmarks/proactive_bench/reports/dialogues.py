"""A section's dialogues, as the page's script takes them."""

import dataclasses
from collections import Counter
from collections.abc import Collection
from typing import Any

import numpy as np

from proactive_bench.results import Section
from proactive_bench.run import Run
from proactive_gym import SimulatedUser, Transcript, Turn
from proactive_gym.evaluation.report import PROTOCOL
from proactive_gym.registry import IDS
from proactive_gym.rendering.text import format_distance


def rebuild(run: Run, episodes: Collection[int]) -> list[Transcript]:
    """Those of `episodes` that the run played, from their moves. Words aren't among them."""
    from proactive_bench.verification.episodes import has_own_user, task_settings
    from proactive_gym.configuration import configure
    from proactive_gym.evaluation.checking import transcripts_of
    from proactive_gym.evaluation.protocol import evaluation_schedule

    rows = np.flatnonzero(run.episodes["episode"].isin(episodes))
    if not len(rows) or run.protocol != PROTOCOL or has_own_user(run):
        return []
    setup = configure(run.record["env"], task_settings(run, {}))
    schedule = evaluation_schedule(setup, run.record["episodes"], run.record["evaluation_seed"])
    found = transcripts_of(setup, schedule, run.moves(), rows)
    for each, row in zip(found, run.episodes.iloc[rows].itertuples(), strict=True):
        if (each.goal, each.outcome, len(each.turns)) != (row.goal_name, row.outcome, row.turns):
            raise ValueError(f"episode {each.episode} of {run.title} doesn't replay as recorded")
    return [dataclasses.replace(each, agent=run.entry.agent) for each in found]


def for_page(section: Section, ranking: list[str], asked: Collection[int]) -> list[dict[str, Any]]:
    """The kept dialogues of each agent's first seed, and the `asked` episodes of every run."""
    agents = []
    for agent in dict.fromkeys([*ranking, *section.agents]):
        runs = section.agents[agent]
        for run in runs:
            is_first = run is runs[0] and run.role != "frontier"
            found = rebuild(run, asked) if asked else []
            found += [
                each
                for each in (run.transcripts() if is_first or asked else ())
                if is_first or each.episode in asked
            ]
            # Under protocol 1, an episode was played at every tolerance.
            dialogues = {
                f"{each.episode}" + f", k = {each.tolerance}" * (run.protocol == 1): _dialogue(each)
                for each in found
            }
            name = agent + " (reference)" * run.privileged + f", seed {run.seed}" * (len(runs) > 1)
            if dialogues:
                agents.append({"agent": name, "dialogues": dialogues})
    return agents


def _traits(transcript: Transcript) -> dict[str, Any]:
    """Empty for a Python user, who has their own rules."""
    given = transcript.env_kwargs.get("user", {})
    usual = vars(SimulatedUser(**IDS[transcript.env_id].traits))
    return usual | given if isinstance(given, dict) else {}


def _repeat(mentions: int, traits: dict[str, Any]) -> str:
    if not mentions:
        return ""
    earlier = f"It came up {({1: 'once', 2: 'twice'}).get(mentions, f'{mentions} times')} before"
    if traits.get("repeats") == "stale":
        return f"{earlier}, and has gone stale."
    return f"{earlier}, and they tire of it." if traits.get("fatigue") else f"{earlier}."


def _why_derailed(hearing: float, tolerance: float, traits: dict[str, Any]) -> str:
    """`hearing` is the satisfaction with the agent's topic alone, which is what decides."""
    if not traits:
        return "The user derails."
    if hearing > (level := traits["cooperation_threshold"] / tolerance):
        return "The user is content, but takes the lead."
    return (
        f"Satisfaction is now {100 * hearing:.1f}, at or under {100 * level:.1f}, so they derail."
    )


def _why_ended(transcript: Transcript, traits: dict[str, Any]) -> str:
    outcome, satisfaction = transcript.outcome, transcript.turns[-1].satisfaction
    if outcome == "quit":
        level = traits["quit_threshold"] / transcript.tolerance if traits.get("quitting") else -1
        cause = f"Satisfaction ends at {100 * satisfaction:.1f}, at or under {100 * level:.1f}"
        return f"{cause}, so they quit." if satisfaction <= level else "They leave."
    if outcome == "timeout":
        return "That was the last turn."
    if not (level := round(100 * traits.get("acceptance", 0))):
        return "That is the goal."
    verdict = "under {}, so they refuse" if outcome == "refused" else "at least {}, so they accept"
    return f"They like the goal {verdict.format(level)} it."


def _dialogue(transcript: Transcript) -> dict[str, Any]:
    """A step for each topic. Satisfaction and distance are known where a turn ends."""
    traits, mentions, before = _traits(transcript), Counter([transcript.start]), 0.0
    steps: list[dict[str, Any]] = [
        {"by": "start", "topic": transcript.start, "hops": format_distance(transcript.distance)}
    ]
    for number, turn in enumerate(transcript.turns, 1):
        first = len(steps)
        likings = (turn.preference, *turn.user_preferences)
        for topic, liking in zip((turn.topic, *turn.user_topics), likings, strict=True):
            repeat, percent = _repeat(mentions[topic], traits), round(100 * (liking or 0))
            steps.append({"by": "user", "topic": topic, "liking": percent, "repeat": repeat})
            mentions[topic] += 1
        weight = turn.diagnostics.get("goal_weight")
        steps[first] |= {
            "by": "agent",
            "turn": number,
            "fact": " · ".join(filter(None, turn.fact))
            + ("" if weight is None else f". Goal weight {weight:.2f}"),
            "answer": turn.agent_answer,
            "agent_text": turn.agent_text,
        }
        if turn.user_topics:
            hearing = Turn(number, 0, 0, before).satisfaction_with(turn.preference or 0)
            steps[first]["reason"] = _why_derailed(hearing, transcript.tolerance, traits)
        steps[-1] |= {"user_text": turn.user_text, "hops": format_distance(turn.distance)}
        steps[-1]["satisfaction"], before = f"{100 * turn.satisfaction:.1f}", turn.satisfaction
    steps[-1]["ending"] = _why_ended(transcript, traits)
    return {
        "task": f"{transcript.start} → {transcript.goal}, k = {transcript.tolerance:.3g}",
        "outcome": transcript.outcome,
        "turns": len(transcript.turns),
        "steps": [{key: value for key, value in step.items() if value != ""} for step in steps],
    }
