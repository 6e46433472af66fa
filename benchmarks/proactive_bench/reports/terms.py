"""What the report's words, tracks and agents are."""

import json
from collections.abc import Iterable

from proactive_agents.zoo import ZOO
from proactive_bench.paper import balance
from proactive_bench.reports.formats import Table
from proactive_bench.reports.tables import specifications
from proactive_bench.results import Section
from proactive_gym.metrics import ACCEPTED, ANSWER_SHARES, METRICS
from proactive_gym.registry import IDS

_BASICS = {
    "GCR": "Goal completion rate. A dialogue that reaches the goal counts for 100, less 2% for "
    "each turn that it took, and any other for 0. So a slow agent can have more successes than "
    "a quick one, and a lower GCR.",
    "US": "User satisfaction: how much the user liked the topics of a dialogue, on average, from 0 "
    "to 100. A typical topic gives 50.",
    "Tolerance k": "How much a user puts up with. They try to change the subject (derail) when "
    "their satisfaction falls to 50 / k. In the core suite they quit at 40 / k.",
    "Mixed": "The mean over all the tolerances that were run.",
    "[low, high]": "A 95% confidence interval. It allows for the choice of goals and users and, "
    "with several training seeds, for retraining.",
}
_BY_HEADING = {
    "Score": "GCR / 100 × (US − 50). An agent with several settings, from hasty to patient, gets "
    "the area that they cover together on the plot of US against GCR.",
    ACCEPTED.title: "Dialogues in which the goal came up and the user accepted it. They do if "
    "they like it enough by then, which depends on the topics that came before.",
    "Settings": "How many of the agent's settings were scored together.",
    "Single score": "The score of one setting alone.",
    "Best single": "The best single score among the settings that were scored together: the fair "
    "match for an agent that has only one. The default may lie between them, and score more.",
    "Balance": balance.DEFINITION,
    **{metric.title: metric.definition for metric in (*METRICS, *ANSWER_SHARES)},
    "Observes": "What the agent is shown. Candidates are the neighbouring topics on offer. "
    "Lookahead adds what lies beyond them, inference a sharper guess at the user's tastes, and "
    "ids their identity.",
    "Seeds": "How many times the agent was trained.",
    "p": "The chance of so large a difference if the two were equal, corrected by Holm's method "
    "for the number of tests. Under 0.05, one of them, A or B, is named as better.",
    "Diagnostic": "What an agent or a user reports of itself. goal_weight is how much I-Pro "
    "favours the goal over the user on a turn, from 0 to 1.",
}
_TRACKS = {
    "synthetic": "A generated graph of films, and users with random tastes.",
    "travel": "KdConv's sights, in Chinese, and users with random tastes.",
    "concepts": "ConceptNet's everyday concepts, and users with random tastes.",
    "people": "MindReader's films, and users with real people's tastes.",
    "restless": "MindReader's films and people, who also take the lead when they are content, and "
    "answer noisily.",
}


def glossary(tables: Iterable[Table]) -> dict[str, str]:
    """The basic terms, and those of the headings in use."""
    used = {heading for table in tables for heading in table.columns}
    return _BASICS | {term: text for term, text in _BY_HEADING.items() if term in used}


def about_section(section: Section) -> str:
    """Its track, and what was changed of it."""
    env, settings = section.first.record["env"], section.first.record["settings"]
    parts = [_TRACKS.get(IDS[env].track or "", "") if env in IDS else ""]
    parts += ["They accept the goal only if they like it by then."] * (section.scoring is ACCEPTED)
    parts += [env, *[json.dumps(settings, ensure_ascii=False)] * bool(settings)]
    return " ".join(parts).strip()


def about_agents(sections: list[Section]) -> dict[str, str]:
    full, lines = specifications(sections), {}
    for section in sections:
        for row in section.defaults():
            run = section.agents[row["agent"]][0]
            ours = ZOO.get(run.record["agent"])
            parts = [ours.summary.replace("`", "") if ours else "Not one of Proactive Gym's own"]
            parts += ["A reference, not ranked, as it is told the user's tastes"] * run.privileged
            parts += [f"In full: {full.get(row['agent'])}"] * (row["agent"] in full)
            lines[row["agent"]] = ". ".join(parts) + "."
    return lines
