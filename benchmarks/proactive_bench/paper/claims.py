"""The paper's claims, each as the differences that would have to be found for it to be true."""

from collections.abc import Iterable

import numpy as np

from proactive_bench.paper import goal_weight, published
from proactive_bench.paper.experiments import (
    DEGRADE,
    IPRO,
    LEARNED_BASELINES,
    NAVIGATOR,
    NO_GOAL_FACTORS,
    NO_USER_FACTORS,
    RECIPE,
    Evidence,
)
from proactive_bench.paper.verdicts import Check, Claim
from proactive_bench.results import OBJECTIVES, Section
from proactive_bench.statistics import Difference, difference, difference_between_users

UP, DOWN = 1, -1


def claims(evidence: Evidence) -> list[Claim]:
    test = evidence.test
    return [
        *_overall(test),
        *_bounds(test),
        *_tolerance(test),
        *_table_2(evidence.no_quitting),
        *_ablations(test),
        *_factors(test),
        *_untestable(),
    ]


def versus(section: Section, metric: str, agent: str, other: str, sign: int = UP) -> Check:
    """One agent's score less another's, on the same mixed users."""
    ours, theirs = (getattr(section.scores(name), metric) for name in (agent, other))
    what = f"{metric.upper()}: {agent} − {other}"
    return Check(what, difference(ours, theirs, section.clusters()), sign)


def _above(section: Section, metric: str, agent: str, others: Iterable[str]) -> list[Check]:
    return [versus(section, metric, agent, other) for other in others if other != agent]


def _trend(section: Section, metric: str, agent: str, sign: int) -> Check:
    """The most tolerant users against the least. Both meet the same weights, so seeds pair too."""
    least, *_, most = section.tolerances
    high, low = (getattr(section.scores(agent, k), metric) for k in (most, least))
    what = f"{metric.upper()} of {agent}: k = {most} − k = {least}"
    return Check(what, _change(section, high, low), sign)


def _change(section: Section, high: np.ndarray, low: np.ndarray) -> Difference:
    """From the users of the lowest tolerance to those of the highest."""
    least, *_, most = section.tolerances
    return difference_between_users(high, section.clusters(most), low, section.clusters(least))


def _overall(test: Section) -> list[Claim]:
    return [
        Claim(
            "§1",
            "The targets conflict: chasing either one costs the other",
            [versus(test, "gcr", "pop-gcr", "pop-us"), versus(test, "us", "pop-us", "pop-gcr")],
        ),
        Claim(
            "Table 1",
            "I-Pro trades off: more US than Pop(GCR), more GCR than Pop(US)",
            [versus(test, "us", IPRO, "pop-gcr"), versus(test, "gcr", IPRO, "pop-us")],
        ),
        *(
            Claim(
                "§4.3",
                f"{name} beats NICF, DeepPath and NKD on {metric.upper()}",
                _above(test, metric, agent, LEARNED_BASELINES),
            )
            for agent, name in ((IPRO, "I-Pro"), (RECIPE, "I-Pro, trained as printed,"))
            for metric in OBJECTIVES
        ),
        Claim(
            "Figure 5",
            "I-Pro beats I-Pro-degrade on both metrics",
            [versus(test, metric, IPRO, DEGRADE) for metric in OBJECTIVES],
        ),
    ]


def _bounds(test: Section) -> list[Claim]:
    found = []
    for metric, tradeoff in zip(OBJECTIVES, (0, 1), strict=True):
        pop, name = f"pop-{metric}", metric.upper()
        among_seven = _above(test, metric, pop, published.TABLE_1)
        specialist = _above(test, metric, pop, [f"{NAVIGATOR} (tradeoff={tradeoff})"])
        found += [
            Claim("§4.3", f"Pop({name}) has the highest {name} of the paper's agents", among_seven),
            Claim("§4.3", f"Pop({name}) is an upper bound on {name}", specialist),
        ]
    return found


def _tolerance(test: Section) -> list[Claim]:
    trends = [
        ("§4.3", "Every agent's US falls", "us", published.TABLE_1, DOWN),
        ("§4.3", "Random's GCR falls", "gcr", ["random"], DOWN),
        ("§4.3", "Pop(GCR)'s GCR rises", "gcr", ["pop-gcr"], UP),
        ("§4.3", "Pop(US)'s GCR falls", "gcr", ["pop-us"], DOWN),
        ("Figure 6", "I-Pro's GCR rises", "gcr", [IPRO], UP),
        ("Figure 6", "I-Pro's US falls", "us", [IPRO], DOWN),
    ]
    return [
        Claim(source, f"{text} with tolerance", [_trend(test, metric, a, sign) for a in agents])
        for source, text, metric, agents, sign in trends
    ]


def _table_2(section: Section) -> list[Claim]:
    least, *_, most = section.tolerances
    ends = [[goal_weight.turns(run, k) for run in section.agents[IPRO]] for k in (most, least)]
    found = []
    for text, name, statistic, sign in (
        ("The goal weight rises", "Mean", goal_weight.mean, UP),
        ("The goal weight's spread falls", "SD", goal_weight.spread, DOWN),
    ):
        high, low = (goal_weight.by_user(tables, statistic) for tables in ends)
        check = Check(f"{name}: k = {most} − k = {least}", _change(section, high, low), sign, 3)
        found.append(Claim("Table 2", f"{text} with tolerance", [check]))
    return found


def _ablations(test: Section) -> list[Claim]:
    effects = [
        ("Without turn and difficulty, GCR falls", NO_GOAL_FACTORS, "gcr", DOWN),
        ("Without turn and difficulty, US rises", NO_GOAL_FACTORS, "us", UP),
        ("Without satisfaction and cooperation, GCR falls", NO_USER_FACTORS, "gcr", DOWN),
        ("Without satisfaction and cooperation, US falls", NO_USER_FACTORS, "us", DOWN),
    ]
    return [
        Claim("Figure 7", text, [versus(test, metric, agent, IPRO, sign)])
        for text, agent, metric, sign in effects
    ]


def _factors(test: Section) -> list[Claim]:
    tables = [goal_weight.turns(run) for run in test.agents[IPRO]]
    found = []
    for factor, name in goal_weight.FACTORS.items():
        verb, sign = ("falls", DOWN) if factor == "difficulty" else ("rises", UP)
        values = goal_weight.by_user(tables, goal_weight.correlation(factor))
        measured = difference(values, np.zeros(values.shape[1]), test.clusters())
        check = Check("Correlation over turns", measured, sign, digits=2)
        found.append(Claim("Figure 8", f"The goal weight {verb} with {name.lower()}", [check]))
    return found


def _untestable() -> list[Claim]:
    obstacles = [
        (
            "Table 1",
            "The figures themselves",
            "The 89 test pairs are unpublished, and the simulator is only partly specified",
        ),
        (
            "§1",
            "Dissatisfied people change the subject, or leave",
            "The simulator is built to do so, and no people took part",
        ),
        (
            "§3.1",
            "Soft distances avoid a costly search of the whole graph",
            "The environment looks distances up, so no agent searches",
        ),
    ]
    return [Claim(source, text, [], obstacle) for source, text, obstacle in obstacles]
