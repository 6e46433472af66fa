"""Verdicts, choices and orders, on results that are made up so that the answer is known."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from proactive_bench.migrations import upgrade_run
from proactive_bench.paper import goal_weight, published, rivals, robustness
from proactive_bench.paper.claims import claims
from proactive_bench.paper.experiments import Evidence
from proactive_bench.paper.verdicts import HELD, REVERSED, UNCLEAR, UNTESTED, Check, Claim
from proactive_bench.results import Section
from proactive_bench.run import Run
from proactive_bench.statistics import Difference, difference
from proactive_bench.store import Entry

USERS, TURNS = 200, 4
GOALS = np.arange(USERS) % 40
TOLERANCES = (0.8, 1.0, 1.2)


def made_up_run(label, by_tolerance, seed=0, slope=1):
    """Episodes scattered around {tolerance: (GCR, US)}. `slope` is 1 for the paper's weight."""
    rng = np.random.default_rng([seed, *label.encode()])
    family, _, point = label.rstrip(")").partition(" (")
    entry = Entry("world", "default", label, family, seed, "", "", point, None, True)
    record = {"observation": {}, "tolerances": list(by_tolerance), "diagnostics": []}
    record = upgrade_run(record | {"versions": {"proactive-gym": "0"}})
    run = Run(entry, Path(), record)
    noise = rng.normal(0, 0.3, (2, USERS))
    noise -= noise.mean(axis=1, keepdims=True)
    fixed = {"outcome": "success", "turns": TURNS, "repeats": 1, "invalid_actions": 0}
    tables = [
        pd.DataFrame({"episode": range(USERS), "goal": GOALS, "tolerance": k, **fixed}).assign(
            gcr=gcr + noise[0], us=us + noise[1]
        )
        for k, (gcr, us) in by_tolerance.items()
    ]
    run.episodes = pd.concat(tables, ignore_index=True)
    seen = {name: rng.normal(size=(len(run.episodes), TURNS)) for name in goal_weight.FACTORS}
    lean = slope * (run.episodes[["tolerance"]].to_numpy() - 1)
    push = seen["turn"] - seen["difficulty"] + seen["satisfaction"] + seen["cooperation"]
    seen["goal_weight"] = 0.5 + 0.1 * lean + slope * 0.05 * (1 - lean) * push
    run.turn_diagnostics = lambda: seen
    return run


def section(points, tolerances=TOLERANCES, slope=1):
    """From each agent's (GCR, US), or its pair for every tolerance. I-Pro has three seeds."""
    made = Section("world", "default", "")
    for label, point in points.items():
        pairs = np.broadcast_to(np.reshape(point, (-1, 2)), (len(tolerances), 2))
        by_tolerance = dict(zip(tolerances, pairs, strict=True))
        seeds = range(3 if label == "ipro" else 1)
        made.agents[label] = [made_up_run(label, by_tolerance, seed, slope) for seed in seeds]
    made.baselines = {name: made.agents[name] for name in ("pop-gcr", "pop-us") if name in points}
    return made


def verdicts(changes=None, slope=1):
    """Of a study that found what the paper did, but for `changes`."""
    points = {agent: figures[2:] for agent, figures in published.TABLE_1.items()} | {
        "ipro-paper": (29, 59),
        "ipro-degrade": (25, 58),
        "ipro, no goal factors": (15, 60),
        "ipro, no user factors": (25, 57),
        "shipped navigator (tradeoff=0)": (50, 54),
        "shipped navigator (tradeoff=1)": (1, 61),
    }
    test = section(points | (changes or {}), slope=slope)
    wide = section({"ipro": (30, 59)}, (0.4, 1.0, 1.6), slope)
    return {claim.text: claim.verdict for claim in claims(Evidence("", test, test, wide, wide, {}))}


def failures(found):
    return {text: verdict for text, verdict in found.items() if verdict in (REVERSED, UNCLEAR)}


def test_the_papers_own_figures_bear_out_every_testable_claim():
    found = list(verdicts().values())
    assert set(found) == {HELD, UNTESTED}
    assert found.count(UNTESTED) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "claim", "verdict"),
    [
        ({"ipro-degrade": (35, 58)}, "I-Pro beats I-Pro-degrade on both metrics", REVERSED),
        ({"ipro, no user factors": (25, 61)}, "and cooperation, US falls", REVERSED),
        ({"ipro-paper": (2, 59)}, "as printed, beats NICF, DeepPath and NKD on GCR", REVERSED),
        ({"pop-us": (1.4, 62, 1.2, 62, 1, 62)}, "Every agent's US falls with tolerance", UNCLEAR),
        ({"shipped navigator (tradeoff=1)": (1, 70)}, "an upper bound on US", REVERSED),
    ],
)
def test_a_contrary_result_fails_its_claim_and_no_other(changes, claim, verdict):
    ((text, found),) = failures(verdicts(changes)).items()
    assert text.endswith(claim)
    assert found == verdict


def test_a_goal_weight_that_leans_the_other_way_reverses_its_six_claims():
    found = failures(verdicts(slope=-1))
    assert list(found.values()) == [REVERSED] * 6
    assert all(text.startswith("The goal weight") for text in found)


@pytest.mark.parametrize(
    ("intervals", "sign", "verdict", "deciding"),
    [
        ([(2, 3), (0.1, 9)], 1, HELD, 1),
        ([(-3, -2), (-9, -0.1)], -1, HELD, 1),
        ([(2, 3), (0, 1)], 1, UNCLEAR, 1),
        ([(-2, -1), (-50, 50), (2, 3)], 1, REVERSED, 0),
        ([(2, 3)], -1, REVERSED, 0),
        ([(2, 3), (np.nan, np.nan)], 1, UNTESTED, 1),
    ],
)
def test_the_weakest_check_decides(intervals, sign, verdict, deciding):
    checks = [Check("", Difference(np.mean(ends), *ends, 0), sign) for ends in intervals]
    claim = Claim("", "", checks)
    assert claim.verdict == verdict
    assert claim.deciding is checks[deciding]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statistic", "truth"),
    [(goal_weight.mean, 0), (goal_weight.spread, 1), (goal_weight.correlation("turn"), 0.6)],
)
def test_intervals_over_turns_cover_although_a_users_turns_are_alike(statistic, truth):
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        episode = np.repeat(np.arange(USERS), rng.integers(1, 12, USERS))
        x, noise = rng.normal(size=(2, USERS))[:, episode]
        table = pd.DataFrame({"episode": episode, "turn": x, "goal_weight": 0.6 * x + 0.8 * noise})
        found = difference(goal_weight.by_user([table], statistic), np.zeros(USERS), GOALS)
        covered.append(found.low < truth < found.high)
    assert 0.89 < np.mean(covered) < 0.995
    weight = table["goal_weight"]
    exact = {0: weight.mean(), 1: weight.std(ddof=0), 0.6: weight.corr(table["turn"])}[truth]
    assert found.value == pytest.approx(exact)


def test_navigators_setting_is_chosen_on_valid_and_judged_on_test():
    low, high = "shipped navigator (tradeoff=0.3)", "shipped navigator (tradeoff=0.6)"
    others = {"ipro": (60, 55), "stall-then-dash": (40, 58)}
    valid = section({low: (70, 57), high: (50, 62), **others})
    test = section({low: (55, 57), high: (65, 62), **others})
    rows = {row[0]: (row[1], row[4]) for row in rivals.table(valid, test).blocks[0]}
    assert rows == {"ipro": ("tradeoff=0.3", "no"), "stall-then-dash": ("tradeoff=0.6", "yes")}


def test_only_a_lead_that_is_clear_both_times_counts_as_reversed():
    anchors = {"pop-gcr": (70, 50), "pop-us": (1, 70)}
    table = robustness.order(
        {
            "default": section({"a": (50, 62), "b": (50, 58), **anchors}),
            "level": section({"a": (45, 60), "b": (55, 60), **anchors}),
            "swapped": section({"a": (50, 58), "b": (50, 62), **anchors}),
            "no gap": section({"a": (50, 62), "b": (50, 58), **anchors, "pop-us": (1, 40)}),
        }
    )
    default, level, swapped, no_gap = table.blocks[0]
    assert (default[1], default[3], level[3]) == ("a > b", "", "")
    assert (swapped[1], swapped[3]) == ("b > a", "US: b passes a")
    assert no_gap[1] == "n/a"
