"""Coverage is checked on simulated agents. `pytest -s` prints the figures."""

import itertools

import numpy as np
import pytest
from scipy import stats
from scipy.special import ndtri

from proactive_bench.statistics import difference, holm, pareto_best, pareto_mean
from proactive_gym.metrics import Scores, balance_interval, mean_interval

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


def coverage(name, intervals, truth):
    share = 100 * np.mean([each.low <= truth <= each.high for each in intervals])
    print(f"{name}: {share:.1f}%")
    return share


@pytest.mark.parametrize(
    ("rate", "seeds", "seed_sd"),
    [(60, 1, 0), (1.2, 1, 0), (60, 3, 0), (60, 3, 0.1), (60, 3, 0.3), (60, 5, 0.1), (60, 10, 0.3)],
)
def test_means_are_covered(rate, seeds, seed_sd):
    rng = np.random.default_rng(0)
    samples = [simulate(rng, rate, seeds, seed_sd) for _ in range(TRIALS)]
    intervals = [mean_interval(scores, GOALS) for scores in samples]
    assert 92.5 < coverage(f"mean {rate}, {seeds} seeds, sd {seed_sd}", intervals, rate) < 97.5
    if seed_sd:
        naive = np.mean([abs(x.mean() - rate) < 1.96 * x.std() / x.size**0.5 for x in samples])
        print(f"episodes alone: {100 * naive:.1f}%")
        assert naive < 0.7


@pytest.mark.parametrize(("seeds", "seed_sd"), [(1, 0), (3, 0.1), (5, 0.3)])
def test_differences_are_covered_and_no_test_is_bolder_than_its_interval(seeds, seed_sd):
    rng = np.random.default_rng(1)
    found = []
    for _ in range(TRIALS):
        users = draw_users(rng)
        pair = [simulate(rng, rate, seeds, seed_sd, users) for rate in (60, 55)]
        found.append(difference(*pair, GOALS))
    assert 92.5 < coverage(f"difference, {seeds} seeds, sd {seed_sd}", found, 5) < 98.5
    assert all(each.p >= 0.05 for each in found if each.low <= 0 <= each.high)
    assert any(each.p < 0.05 for each in found)


@pytest.mark.parametrize(("seeds", "seed_sd"), [(1, 0), (3, 0.1)])
def test_equal_agents_are_rarely_told_apart(seeds, seed_sd):
    rng = np.random.default_rng(5)
    false_findings = []
    for _ in range(400):
        users = draw_users(rng)
        agents = [simulate(rng, 60, seeds, seed_sd, users) for _ in range(5)]
        p = [difference(*pair, GOALS).p for pair in itertools.combinations(agents, 2)]
        false_findings.append(holm(p).min() < 0.05)
    print(f"any false finding, {seeds} seeds: {100 * np.mean(false_findings):.1f}%")
    assert np.mean(false_findings) < 0.07


@pytest.mark.parametrize(("gcr", "truth"), [(63, 0.6), (42, 0.6), (28, 0.4)])
def test_balance_is_covered(gcr, truth):
    rng = np.random.default_rng(2)
    found = []
    for _ in range(TRIALS):
        users = draw_users(rng)
        agents = [
            Scores(simulate(rng, rate, 1, 0, users), us + 8 * users + rng.normal(0, 5, (1, 600)))
            for rate, us in [(gcr, 58), (70, 52), (1, 62)]
        ]
        found.append(balance_interval(*agents, GOALS))
    assert 92.5 < coverage(f"balance, GCR share {gcr / 70:.1f}", found, truth) < 97.5


def test_with_a_goal_an_episode_a_comparison_is_the_paired_t_test():
    first, second = np.random.default_rng(3).normal(50, 10, (2, 30))
    ours, theirs = difference(first, second, np.arange(30)), stats.ttest_rel(first, second)
    assert ours.p == pytest.approx(theirs.pvalue)
    assert (ours.low, ours.high) == pytest.approx(tuple(theirs.confidence_interval()))


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert np.isnan(holm([np.nan, 0.01])[0])
    assert len(holm([])) == 0


def test_degenerate_samples_claim_no_certainty():
    assert mean_interval(np.zeros(600), GOALS).high > 0.5
    assert np.isnan(mean_interval([10], [7]).low)
    assert np.isnan(difference([10], [0], [7]).p)
    assert difference([10, 20], [10, 20], [1, 2]) == (0, 0, 0, 1)


def test_the_pareto_protocol_is_optimistic():
    assert pareto_mean(np.array([1, 3, 2, 1.0]), np.array([9, 5, 4, 8.0])) == (2, 7)
    rng = np.random.default_rng(4)
    scores = Scores(simulate(rng, 50, 2, 0), rng.normal(55, 10, (2, 600)))
    assert np.all(np.array(pareto_best(scores)) > np.array(scores.means()) + 0.5)


def test_one_success_never_shrinks_the_interval_of_none():
    goals, scores = np.arange(3000) % 100, np.zeros(3000)
    highs = []
    for successes in range(12):
        scores[:successes] = 70 / 3
        highs.append(mean_interval(scores, goals).high)
    assert highs == sorted(highs) and highs[0] == pytest.approx(0.128, abs=0.001)
