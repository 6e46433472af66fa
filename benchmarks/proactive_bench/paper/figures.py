"""The paper's Figures 5 to 8, and the two plots of all agents."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from proactive_bench import statistics
from proactive_bench.paper import goal_weight
from proactive_bench.paper.experiments import (
    DEGRADE,
    IPRO,
    NAVIGATOR,
    NO_GOAL_FACTORS,
    NO_USER_FACTORS,
)
from proactive_bench.reports.figures import COLOURS, MARKERS, frontier, style, success_by_turn
from proactive_bench.reports.tables import users
from proactive_bench.results import Section
from proactive_gym.metrics import Scores, mean_interval

_BINS = 12


@style()
def rounds(groups: dict[str, tuple[Scores, np.ndarray]]) -> Figure:
    """The paper's rounds of 89 episodes, each seed's Pareto-best joined, and the means."""
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    size = (statistics.ROUNDS, statistics.ROUND_EPISODES)
    for label, colour, marker in zip(groups, COLOURS, MARKERS, strict=False):
        scores, clusters = groups[label]
        draws = np.random.default_rng(0).integers(scores.gcr.shape[1], size=size)
        for gcr, us in zip(*(each[:, draws].mean(axis=2) for each in scores), strict=True):
            axes.scatter(gcr, us, s=4, color=colour, alpha=0.25, linewidths=0)
            best = np.flatnonzero(statistics.undominated(gcr, us))
            best = best[np.argsort(gcr[best])]
            axes.plot(gcr[best], us[best], color=colour, marker=marker, ms=2.5, lw=0.8, alpha=0.8)
        x, y = (mean_interval(each, clusters) for each in scores)
        xerr, yerr = (np.abs([[i.value - i.low], [i.high - i.value]]) for i in (x, y))
        look: dict[str, Any] = {
            "color": colour,
            "marker": marker,
            "ms": 8,
            "mec": "white",
            "zorder": 3,
        }
        axes.errorbar(x.value, y.value, yerr, xerr, label=label, **look)
    axes.set(xlabel="Goal completion rate, GCR (%)", ylabel="User satisfaction, US (%)")
    figure.legend(loc="outside upper center", ncols=len(groups))
    return figure


@style()
def factors(section: Section) -> Figure:
    """The mean goal weight at each value of each factor, and its middle half, a line a seed."""
    figure = Figure(figsize=(8.4, 2.9), layout="constrained")
    panels = figure.subplots(1, len(goal_weight.FACTORS), sharey=True)
    for number, run in enumerate(section.agents[IPRO]):
        table, colour = goal_weight.turns(run), COLOURS[number % len(COLOURS)]
        for axes, (factor, name) in zip(panels, goal_weight.FACTORS.items(), strict=True):
            whole = factor in ("turn", "difficulty")
            bins = table[factor] if whole else np.ceil(_BINS * table[factor].rank(pct=True))
            groups = table.groupby(pd.Series(bins, name="bin"))
            x, weight = groups[factor].mean(), groups["goal_weight"]
            low, high = weight.quantile(0.25), weight.quantile(0.75)
            axes.fill_between(x, low, high, color=colour, alpha=0.13, linewidth=0)
            label = f"seed {run.seed}" if axes is panels[0] else None
            axes.plot(x, weight.mean(), color=colour, marker="o", ms=2.5, label=label)
            axes.set(xlabel=name)
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=whole))
    panels[0].set(ylabel="Goal weight", ylim=(0, 1.02))
    figure.legend(loc="outside upper center", ncols=8)
    return figure


def all_figures(test: Section) -> dict[str, Figure]:
    """By file name."""

    def agents(*names: str) -> Figure:
        return rounds({name: (test.scores(name), test.clusters()) for name in names})

    # The ablations have their own figure. The shipped navigator goes first, for the first colour.
    shown = [name for name in test.agents if name not in (NO_GOAL_FACTORS, NO_USER_FACTORS)]
    shown.sort(key=lambda name: (name != NAVIGATOR, name != "stall-then-dash", name != IPRO))
    overview = dataclasses.replace(
        test, agents={name: test.agents[name] for name in shown}, cast=[]
    )
    by_tolerance = {users(k): (test.scores(IPRO, k), test.clusters(k)) for k in test.tolerances}
    return {
        "frontier": frontier(overview),
        "success-by-turn": success_by_turn(overview),
        "figure-5": agents(IPRO, DEGRADE),
        "figure-6": rounds(by_tolerance),
        "figure-7": agents(IPRO, NO_GOAL_FACTORS, NO_USER_FACTORS),
        "figure-8": factors(test),
    }
