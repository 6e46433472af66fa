"""Coverage is checked on simulated agents. `pytest -s` prints the figures."""

import itertools

import numpy as np
import pytest
from scipy import stats

from experiments import interval_coverage as coverage
from experiments.interval_coverage import GOALS, draw_users, simulate
from proactive_bench.statistics import difference, holm, pareto_best, pareto_mean
from proactive_gym.metrics import Scores, mean_interval


@pytest.mark.slow
@pytest.mark.parametrize(("rate", "seeds", "seed_sd"), coverage.MEANS)
def test_means_are_covered(rate, seeds, seed_sd):
    ours, naive = coverage.of_means(rate, seeds, seed_sd)
    assert 92.5 < ours < 97.5
    assert naive < 70 or not seed_sd


@pytest.mark.slow
@pytest.mark.parametrize(("seeds", "seed_sd"), coverage.DIFFERENCES)
def test_differences_are_covered_and_no_test_is_bolder_than_its_interval(seeds, seed_sd):
    found = coverage.differences(seeds, seed_sd)
    assert 92.5 < coverage.covered(found, 5) < 98.5
    assert all(each.p >= 0.05 for each in found if each.low <= 0 <= each.high)
    assert any(each.p < 0.05 for each in found)


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(("gcr", "truth"), coverage.BALANCES)
def test_balance_is_covered(gcr, truth):
    assert 92.5 < coverage.of_balance(gcr, truth) < 97.5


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
