"""Figure 9: four agents with the same user and task, side by side."""

import dataclasses

from proactive_bench.paper.experiments import DEGRADE, IPRO
from proactive_bench.reports.formats import Cell, Table
from proactive_bench.results import Section
from proactive_gym import Transcript

AGENTS = ("pop-gcr", "pop-us", DEGRADE, IPRO)
TOLERANCE = 1.0


def choose(section: Section) -> list[Transcript]:
    """The first kept user who quits on nobody, or else the first. Who wins plays no part."""
    by_agent = (
        [
            dataclasses.replace(each, agent=agent)
            for each in section.agents[agent][0].transcripts()
            if each.tolerance == TOLERANCE
        ]
        for agent in AGENTS
    )
    # A run's last transcripts may be its own, of outcomes that the shared ones lack.
    cases = [list(c) for c in zip(*by_agent, strict=False) if len({t.episode for t in c}) == 1]
    return min(cases, key=lambda case: any(each.outcome == "quit" for each in case))


def _cell(transcript: Transcript, index: int) -> str:
    if index >= len(transcript.turns):
        return ""
    turn = transcript.turns[index]
    reply = f" ↪ {', '.join(turn.user_topics)}" if turn.user_topics else ""
    weight = turn.diagnostics.get("goal_weight")
    state = f"US {100 * turn.satisfaction:.0f}, d {turn.distance}"
    return f"{turn.topic}{reply} ({state}{'' if weight is None else f', gw {weight:.2f}'})"


def table(case: list[Transcript]) -> Table:
    first = case[0]
    rows: list[list[Cell]] = [
        [str(index + 1), *(_cell(each, index) for each in case)]
        for index in range(max(len(each.turns) for each in case))
    ]
    endings = [
        f"{each.outcome} on turn {len(each.turns)}, US {100 * each.turns[-1].satisfaction:.1f}"
        for each in case
    ]
    return Table(
        "Figure 9: a case study",
        f"Test user {first.episode}, of tolerance {first.tolerance}, from {first.start} to "
        f"{first.goal}, {first.distance} hops away. A cell has the agent's topic, then after ↪ the "
        "user's own if they derailed, then satisfaction, distance and goal weight.",
        ["Turn", *(each.agent for each in case)],
        [rows, [["End", *endings]]],
    )
