"""How often the intervals hold the truth, for simulated agents whose true scores are known.

python benchmarks/experiments/interval_coverage.py > benchmarks/results/coverage.csv
"""

import csv
import sys

import numpy as np
from scipy.special import ndtri

from proactive_bench.paper.balance import balance_interval
from proactive_bench.statistics import difference
from proactive_gym.metrics import Scores, mean_interval

# The true GCR, the training seeds and their spread.
MEANS = [
    (60, 1, 0),
    (1.2, 1, 0),
    (60, 3, 0),
    (60, 3, 0.1),
    (60, 3, 0.3),
    (60, 5, 0.1),
    (60, 10, 0.3),
]
DIFFERENCES = [(1, 0), (3, 0.1), (5, 0.3)]
BALANCES = [(63, 0.6), (42, 0.6), (28, 0.4)]  # The agent's GCR, and its true balance.
TRIALS = 1500
GOALS = np.repeat(np.arange(100), 6)


def simulate(rng, rate, seeds, seed_sd, users=None):
    """Successes [seeds, episodes] in percent, whose mean over all seeds and goals is `rate`."""
    users = draw_users(rng) if users is None else users
    fit = rng.normal(0, 0.2, (seeds, 100))[:, GOALS] + rng.normal(0, 0.6, (seeds, len(GOALS)))
    latent = users + fit + rng.normal(0, seed_sd, (seeds, 1))
    spread = np.sqrt(0.4**2 + 0.8**2 + 0.2**2 + 0.6**2 + seed_sd**2)
    return 100.0 * (latent < spread * ndtri(rate / 100))


def draw_users(rng):
    return rng.normal(0, 0.4, 100)[GOALS] + rng.normal(0, 0.8, len(GOALS))


def covered(intervals, truth):
    return 100 * np.mean([each.low <= truth <= each.high for each in intervals])


def of_means(rate, seeds, seed_sd):
    """The coverage of our intervals, and of those that take the episodes for independent."""
    rng = np.random.default_rng(0)
    samples = [simulate(rng, rate, seeds, seed_sd) for _ in range(TRIALS)]
    naive = np.mean([abs(x.mean() - rate) < 1.96 * x.std() / x.size**0.5 for x in samples])
    return covered([mean_interval(scores, GOALS) for scores in samples], rate), 100 * naive


def differences(seeds, seed_sd):
    """Between two agents that are truly 5 apart."""
    rng, found = np.random.default_rng(1), []
    for _ in range(TRIALS):
        users = draw_users(rng)
        pair = [simulate(rng, rate, seeds, seed_sd, users) for rate in (60, 55)]
        found.append(difference(*pair, GOALS))
    return found


def of_balance(gcr, truth):
    rng, found = np.random.default_rng(2), []
    for _ in range(TRIALS):
        users = draw_users(rng)
        agents = [
            Scores(simulate(rng, rate, 1, 0, users), us + 8 * users + rng.normal(0, 5, (1, 600)))
            for rate, us in [(gcr, 58), (70, 52), (1, 62)]
        ]
        found.append(balance_interval(*agents, GOALS))
    return covered(found, truth)


def rows():
    yield "Estimate", "Seeds", "Seed spread", "Covered %", "Covered %, counting episodes alone"
    for rate, seeds, spread in MEANS:
        ours, naive = of_means(rate, seeds, spread)
        yield f"GCR of {rate}", seeds, spread, f"{ours:.1f}", f"{naive:.1f}" if spread else ""
    for case in DIFFERENCES:
        yield "Difference", *case, f"{covered(differences(*case), 5):.1f}", ""
    shares = [of_balance(*case) for case in BALANCES]
    yield "Balance, three cases", 1, 0, f"{min(shares):.1f} to {max(shares):.1f}", ""


if __name__ == "__main__":
    csv.writer(sys.stdout, lineterminator="\n").writerows(rows())
