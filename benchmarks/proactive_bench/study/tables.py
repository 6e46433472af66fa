"""The tables of a study's report, and its warnings."""

import math

import numpy as np
import pandas as pd

from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.study import analysis, exports
from proactive_bench.study.analysis import MIN_PARTICIPANTS, Comparison
from proactive_bench.study.records import COUNTED, STATUSES, Measure, Records
from proactive_bench.study.store import DONT_KNOW
from proactive_gym.metrics.intervals import ALPHA, Interval
from proactive_gym.utils.calls import MAX_UNPARSABLE

_OUTCOMES = {
    "success": "Accepted",
    "refused": "Refused",
    "timeout": "Out of turns",
    "quit": "Left",
    "quit_waiting": "Left while waiting",
    "abandoned": "Closed the page",
}
_NOTICEABLE_SECONDS = 0.5
SIDES = ("People", "Simulated", "People − simulated")


def estimates(records: Records, dialogues: pd.DataFrame) -> pd.DataFrame:
    """A row for each agent, side and measure that both sides have."""
    rows = []
    for agent in records.labels:
        for measure in records.predicted_measures:
            means = analysis.by_participant(dialogues, agent, measure)
            people = analysis.estimate(means, measure)
            predicted = analysis.predict(dialogues, records.simulated, agent, measure)
            sides = zip(SIDES, (people, predicted, analysis.gap(people, predicted)), strict=True)
            rows += [(agent, side, measure.name, len(means), *found) for side, found in sides]
    return pd.DataFrame(
        rows, columns=["agent", "side", "measure", "participants", *Interval._fields]
    )


def all_tables(records: Records) -> dict[str, Table | None]:
    counted, finished = records.of(*COUNTED), records.of("finished")
    made: dict[str, Table | None] = {
        "agents": _agents(records, counted),
        "answers": _answers(records, counted),
        "tests": _tests(records, counted),
        "participation": _participation(records),
        "endings": _endings(records, counted),
        "balance": _balance(records, counted),
        "tasks": _tasks(records, counted),
    }
    if 0 < len(finished) < len(counted):
        for name, make in (("agents", _agents), ("tests", _tests)):
            table = make(records, finished)
            title = f"{table.title}, without those who dropped out"
            made[f"{name}-finished"] = table._replace(title=title, folded=True)
    return made


def _number(found: Interval, measure: Measure) -> Number:
    return Number(found.value, measure.digits, found.low, found.high)


def _count(value: float) -> Number:
    return Number(value, 0)


def _agents(records: Records, dialogues: pd.DataFrame) -> Table:
    found = estimates(records, dialogues).set_index(["agent", "side", "measure"]).sort_index()
    measures, sides = records.predicted_measures, SIDES[:1] if records.simulated.empty else SIDES

    def row(agent: str, side: str) -> list[Cell]:
        own = found.loc[agent, side]
        cells = [_number(own.loc[each.name], each) for each in measures]
        return [agent, side, *cells, _count(own.at["accepted", "participants"])]

    blocks = [[row(agent, side) for side in sides] for agent in records.labels]
    return Table(
        "People and simulated users",
        "Means over the participants who met the agent, with 95% intervals. "
        "Simulated users have the same tasks, in the same proportions. Liking is of the agent's "
        "topics, from 1 to 5. One who closed the page has left, and has not accepted.",
        ["Agent", "Users", *(each.heading for each in measures), "Participants"],
        blocks,
        keys=2,
    )


def _answers(records: Records, dialogues: pd.DataFrame) -> Table | None:
    measures, rows = records.question_measures, list[list[Cell]]()
    if not measures:
        return None
    for agent in records.labels:
        means = [analysis.by_participant(dialogues, agent, each) for each in measures]
        cells = map(_number, map(analysis.estimate, means, measures), measures)
        rows.append([agent, _count(len(means[0])), *cells])
    asked = " ".join(
        f"{each['name']}: “{each['text']}” (1 = {each['low']}, 5 = {each['high']})."
        for each in records.design["questions"]
        if each["kind"] == "scale"
    )
    columns = ["Agent", "Participants", *(each.heading for each in measures)]
    return Table("Answers", f"Means, with 95% intervals. {asked}", columns, [rows])


def _tests(records: Records, dialogues: pd.DataFrame) -> Table:
    primary, *others = *records.predicted_measures, *records.question_measures
    families = [
        analysis.compare(dialogues, records.simulated, records.labels, measures)
        for measures in ([primary], others)
    ]

    def row(each: Comparison) -> list[Cell]:
        value, low, high, p = each.difference
        return [
            each.measure.heading,
            f"{each.first} − {each.second}",
            Number(value, each.measure.digits, low, high),
            Number(each.predicted, each.measure.digits),
            *(Number(chance, 3, least=0.001) for chance in (p, each.p_holm)),
            _count(each.participants),
        ]

    return Table(
        "Paired tests",
        "Differences within the participants who met both agents, with 95% intervals that are not "
        "corrected. Holm's correction is over the tests of acceptance, and apart over the rest.",
        ["Measure", "Agents", "People", "Simulated", "p", "Holm's p", "Participants"],
        [[*map(row, family)] for family in families if family],
        keys=2,
        verdict=_verdict(families[0]),
    )


def _verdict(of_acceptance: list[Comparison]) -> str:
    if all(math.isnan(each.p_holm) for each in of_acceptance):
        return f"Fewer than {MIN_PARTICIPANTS} people met any two agents, so nothing is tested."
    sentences = []
    for each in (each for each in of_acceptance if each.p_holm < ALPHA):
        better, worse = (each.first, each.second)[:: 1 if each.difference.value > 0 else -1]
        lead = abs(each.difference.value)
        sentences.append(
            f"People accepted {better}'s goal more than {worse}'s, by {lead:.0f} points."
        )
    return " ".join(sentences) or "No two agents differ clearly in how often people accepted."


def _participation(records: Records) -> Table:
    counts = records.participants["status"].value_counts()
    rows: list[list[Cell]] = [
        [status.capitalize(), _count(counts.get(status, 0)), "yes" if status in COUNTED else "no"]
        for status in STATUSES
    ]
    return Table(
        "Participants",
        "Everybody who consented. A repeat has the recruiting id of one who had already begun.",
        ["Status", "Participants", "Analysed"],
        [[*rows, ["Deleted on request", _count(records.deleted), "no"]]],
    )


def _turn_summary(records: Records) -> pd.DataFrame:
    turns = records.turns[records.turns["status"].isin(COUNTED)]
    rated, reported = turns["rating"].notna(), exports.diagnostics(turns)
    shares = {
        "Topic unknown %": (turns["rating"] == DONT_KNOW).astype(float).where(rated),
        "Asked %": turns["about"].notna(),
        "Changed subject %": turns["raised"].notna(),
        "Unparsable %": reported.get("agent_unparsable"),
        "Wording rejected %": reported.get("agent_speaker_rejected"),
    }
    known = pd.DataFrame({name: each for name, each in shares.items() if each is not None})
    summary = 100 * known.astype(float).groupby(turns["agent"]).mean()
    summary["Wait (s)"] = turns["waited"].astype(float).groupby(turns["agent"]).median()
    return summary.reindex(records.labels)


def _endings(records: Records, dialogues: pd.DataFrame) -> Table:
    counts, summary = dialogues.value_counts(["agent", "outcome"]), _turn_summary(records)
    rows: list[list[Cell]] = [
        [
            agent,
            *(_count(counts.get((agent, outcome), 0)) for outcome in _OUTCOMES),
            *map(Number, summary.loc[agent]),
        ]
        for agent in records.labels
    ]
    return Table(
        "What happened",
        "Dialogues by how they ended, then shares of turns, and the median wait for a line.",
        ["Agent", *_OUTCOMES.values(), *summary.columns],
        [rows],
    )


def _balance(records: Records, dialogues: pd.DataFrame) -> Table:
    counts = dialogues.value_counts(["agent", "place"])
    places = range(1, records.design["dialogues"] + 1)
    rows: list[list[Cell]] = [
        [agent, *(_count(counts.get((agent, place), 0)) for place in places)]
        for agent in records.labels
    ]
    caption = "How often each agent was a participant's first, second and so on."
    return Table("Order", caption, ["Agent", *map(str, places)], [rows], folded=True)


def _tasks(records: Records, dialogues: pd.DataFrame) -> Table:
    people, simulated = (
        each.groupby(["task", "agent"])["accepted"] for each in (dialogues, records.simulated)
    )
    counts, sides = people.size(), (people.mean(), simulated.mean())
    blocks: list[list[list[Cell]]] = [
        [
            [
                f"{task['start']} → {task['goal']}",
                agent,
                _count(counts.get((number, agent), 0)),
                *(Number(side.get((number, agent), math.nan)) for side in sides),
            ]
            for agent in records.labels
        ]
        for number, task in enumerate(records.design["tasks"], 1)
    ]
    columns = ["Task", "Agent", "Dialogues", *SIDES[:2]]
    caption = "The percentage who accepted each goal. Few people meet any one of these."
    return Table("Tasks", caption, columns, blocks, keys=2, folded=True)


def warnings(records: Records) -> list[str]:
    """What a reader must know before they believe the tables."""
    summary, statuses = _turn_summary(records), records.participants["status"]
    waits, ongoing = summary["Wait (s)"].dropna(), (statuses == "in progress").sum()
    met = records.of(*COUNTED).groupby("participant")["agent"].nunique()
    unpaired = (met < len(records.labels)).sum()
    found = {
        f"{ongoing:,} participant(s) may still be at work, and are left out for now.": ongoing,
        f"With fewer than {MIN_PARTICIPANTS} participants there are no intervals or tests.": (
            statuses.isin(COUNTED).sum() < MIN_PARTICIPANTS
        ),
        f"{unpaired:,} participant(s) dropped out before meeting every agent. They are in the "
        "means, but only in the paired tests of agents that they met.": unpaired,
        "No simulated users were played. Start the study without simulated_users = 0 for them.": (
            records.simulated.empty
        ),
        "This world's simulated users accept every goal that is reached, and people may refuse.": (
            not (records.simulated.empty or records.design["may_refuse"])
        ),
        "Some agents kept people waiting longer, so people could have told them apart.": (
            len(waits) and np.ptp(waits) > _NOTICEABLE_SECONDS
        ),
        f"Over {MAX_UNPARSABLE:.0%} of an agent's answers were unparsable, and so random moves.": (
            np.any(summary.get("Unparsable %", 0) > 100 * MAX_UNPARSABLE)
        ),
    }
    return [message for message, holds in found.items() if holds]
