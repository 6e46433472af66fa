"""Statistics of I-Pro's goal weight over turns, in a form that `statistics` gives intervals for.

A correlation or a spread is no mean of episodes. But to first order it is the mean of a value for
each user: the statistic, plus the influence of that user's turns on it.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from proactive_bench.run import Run, Tolerance

FACTORS = {
    "turn": "Dialogue turn",
    "difficulty": "Distance to the goal",
    "satisfaction": "Estimated satisfaction",
    "cooperation": "Cooperative degree",
}

# From a table of turns to a statistic, and each turn's influence on it.
Statistic = Callable[[pd.DataFrame], tuple[float, pd.Series]]


def turns(run: Run, tolerance: Tolerance = None) -> pd.DataFrame:
    """A row for each turn played: its episode, the goal weight and the factors."""
    episodes = run.at(tolerance)
    found = {name: values[episodes.index] for name, values in run.turn_diagnostics().items()}
    played = ~np.isnan(found["goal_weight"])
    columns = {name: values[played].astype(float) for name, values in found.items()}
    return pd.DataFrame({"episode": episodes["episode"].to_numpy()[played.nonzero()[0]], **columns})


def mean(table: pd.DataFrame) -> tuple[float, pd.Series]:
    weight = table["goal_weight"]
    return weight.mean(), weight - weight.mean()


def spread(table: pd.DataFrame) -> tuple[float, pd.Series]:
    squares = mean(table)[1] ** 2
    sd = squares.mean() ** 0.5
    return sd, (squares - sd**2) / (2 * sd or 1)


def correlation(factor: str) -> Statistic:
    """Pearson's, of the goal weight with `factor`. It is 0 if either never changes."""

    def statistic(table: pd.DataFrame) -> tuple[float, pd.Series]:
        x, y = (
            (column - column.mean()) / (column.std(ddof=0) or 1)
            for column in (table[factor], table["goal_weight"])
        )
        r = (x * y).mean()
        return r, x * y - r * (x**2 + y**2) / 2

    return statistic


def by_user(tables: list[pd.DataFrame], statistic: Statistic) -> np.ndarray:
    """[seeds, episodes], from each seed's turns. A row's mean is that seed's statistic."""
    rows = []
    for table in tables:
        value, influence = statistic(table)
        totals = influence.groupby(table["episode"]).sum().to_numpy()
        rows.append(value + totals * len(totals) / len(table))
    return np.array(rows)
