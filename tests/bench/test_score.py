"""The score, and the coverage of its intervals. `pytest -s` prints the figures."""

import moocore
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from proactive_bench.standings import _pooled
from proactive_bench.statistics import difference
from proactive_gym import hypervolume
from proactive_gym.metrics import Scores, score_by_user, score_interval

TRIALS = 800
GOALS = np.repeat(np.arange(100), 6)
FRONTIER = [(72, 52), (68, 55), (60, 58), (45, 60), (5, 61)]
PERCENT = st.integers(0, 100) | st.floats(0, 100)


@pytest.mark.slow
@given(st.lists(st.tuples(PERCENT, PERCENT), min_size=1, max_size=11))
def test_the_area_is_moocores(points):
    theirs = moocore.hypervolume(np.array(points, float), ref=[0, 50], maximise=True)
    assert hypervolume(points) == pytest.approx(theirs / 100, abs=1e-9)


def test_single_points_and_bad_ones():
    assert hypervolume([(60, 55)]) == pytest.approx(3)
    assert hypervolume([(60, 49)]) == hypervolume([]) == 0
    for points in ([(np.nan, 55)], [(1, 2, 3)], [(-1, 60)]):
        with pytest.raises(ValueError, match="in percent"):
            hypervolume(points)


def draw_users(rng):
    return rng.normal(0, 0.4, (2, 100))[:, GOALS] + rng.normal(0, 0.9, (2, len(GOALS)))


def simulate(rng, users, points, seeds, seed_sd):
    """Each setting's scores, around its true point. A seed shifts the US of all its settings."""
    shift = rng.normal(0, seed_sd, (seeds, 1))
    settings = []
    for gcr, us in points:
        luck = rng.normal(0, 0.5, (2, seeds, len(GOALS)))
        spread = min(gcr, 30)
        settings.append(
            Scores(gcr + spread * (users[0] + luck[0]), us + shift + 7 * (users.sum(0) + luck[1]))
        )
    return score_by_user(settings)


def coverage(name, intervals, truth):
    share = 100 * np.mean([each.low <= truth <= each.high for each in intervals])
    print(f"{name}: {share:.1f}%")
    return share


@pytest.mark.slow
@pytest.mark.parametrize(
    ("points", "seeds", "seed_sd"),
    [
        ([(60, 55)], 1, 0),
        ([(70, 50.3)], 1, 0),
        (FRONTIER, 1, 0),
        ([(60, 56)] * 11, 1, 0),
        (FRONTIER, 3, 0.5),
        (FRONTIER, 5, 0.5),
    ],
)
def test_the_score_is_covered(points, seeds, seed_sd):
    rng = np.random.default_rng(0)
    found = [
        score_interval(simulate(rng, draw_users(rng), points, seeds, seed_sd), GOALS)
        for _ in range(TRIALS)
    ]
    name = f"{len(points)} settings from {points[0]}, {seeds} seeds"
    assert 90 < coverage(name, found, hypervolume(points)) < 99


@pytest.mark.slow
def test_a_paired_difference_and_the_mean_over_tracks_are_covered():
    rng, rival, gaps, means = np.random.default_rng(1), [(g, u - 0.5) for g, u in FRONTIER], [], []
    for _ in range(TRIALS):
        users = draw_users(rng)
        ours, theirs = (simulate(rng, users, points, 1, 0) for points in (FRONTIER, rival))
        gaps.append(difference(ours, theirs, GOALS))
        other = simulate(rng, draw_users(rng), [(60, 55)], 1, 0)[:, :300]
        means.append(score_interval(_pooled([ours, other]), np.append(GOALS, 100 + GOALS[:300])))
    assert 92 < coverage("difference", gaps, hypervolume(FRONTIER) - hypervolume(rival)) < 98
    assert np.mean([gap.p < 0.05 for gap in gaps]) > 0.8
    assert 92 < coverage("two tracks", means, (hypervolume(FRONTIER) + 3) / 2) < 98
