"""What the report's words mean. The page gives each where it first uses it."""

from proactive_bench.paper import balance
from proactive_bench.reports.formats import Table
from proactive_gym.metrics import ACCEPTED, ANSWER_SHARES, METRICS

#: By a column's heading, or by one of a table's `terms`.
TERMS = {
    "GCR": "Goal completion rate. A dialogue that reaches the goal counts for 100, less 2% for "
    "each turn that it took, and any other for 0. So a slow agent can have more successes than "
    "a quick one, and a lower GCR.",
    "US": "User satisfaction: how much the user liked the topics of a dialogue, on average, from 0 "
    "to 100. A typical topic gives 50.",
    "Tolerance k": "How much a user puts up with. They try to change the subject (derail) when "
    "their satisfaction falls to 50 / k, and they quit at 40 / k, unless the run set other levels.",
    "Mixed": "The mean over all the tolerances that were run.",
    "[low, high]": "A 95% confidence interval. It allows for the choice of goals and users and, "
    "with several training seeds, for retraining.",
    "Score": "GCR / 100 × (US − 50). An agent with several settings, from hasty to patient, gets "
    "the area that they cover together on the plot of US against GCR.",
    ACCEPTED.title: "Dialogues in which the goal came up and the user accepted it. They do if "
    "they like it enough by then, which depends on the topics that came before.",
    "Best single": "The score of the agent's best setting alone: the fair match for an agent that "
    "has only one.",
    "Settings": "How many of the agent's settings were scored together.",
    "Balance": balance.DEFINITION,
    "pop-gcr": "A script that always takes the shortest way to the goal, and ignores the user.",
    "pop-us": "A script that always names the topic that seems best liked, and ignores the goal.",
    "(reference)": "This agent is told the user's true tastes, so it isn't ranked.",
    **{metric.title: metric.definition for metric in (*METRICS, *ANSWER_SHARES)},
    "Observes": "What the agent is shown. Candidates are the neighbouring topics on offer. "
    "Lookahead adds what lies beyond them, inference a sharper guess at the user's tastes, and "
    "ids their identity.",
    "Seeds": "How many times the agent was trained.",
    "p": "The chance of so large a difference if the two were equal, corrected by Holm's method "
    "for the number of tests. Under 0.05, one of them is named as better.",
    "goal_weight": "How much I-Pro favours the goal over the user on a turn, from 0 to 1.",
}
_BASICS = ("GCR", "US", "Tolerance k", "Mixed", "[low, high]")


class Glossary:
    """Hands out each definition once."""

    def __init__(self) -> None:
        self.basics = {term: TERMS[term] for term in _BASICS}
        self._left = {term: text for term, text in TERMS.items() if term not in _BASICS}

    def new_in(self, table: Table) -> dict[str, str]:
        used = {*table.columns, *table.terms}
        return {term: self._left.pop(term) for term in list(self._left) if term in used}
