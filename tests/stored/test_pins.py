"""If one of these fails, a released id's dynamics have changed. New rules need a new id."""

import json
from pathlib import Path

import pytest

from proactive_gym import SUITES, TRACKS, load_world
from stored.pins import exact_world, figures, trajectory

PINS = json.loads(Path(__file__).with_name("pins.json").read_text())
PERSUASION = SUITES["persuasion"]
# The id, its options, the steps played, the fingerprint, and the checksum where they were pinned.
WORLDS = {
    "graph": ("ProactiveGraph-v0", None, 600, "95dc9617cfe29bc5", "a7486d98a564fecf"),
    "synthetic": ("ProactiveSynthetic-v0", {}, 200, "db0aa8b8b5bd441d", "e58e4e6657b2792f"),
    "travel": (
        "ProactiveKdConv-v0",
        {"domain": "travel"},
        120,
        "04f6d085e4917f09",
        "f510b79d495b786e",
    ),
    "suite-synthetic": (TRACKS["synthetic"], {}, 300, "db0aa8b8b5bd441d", "e58e4e6657b2792f"),
    "suite-travel": (TRACKS["travel"], {}, 200, "04f6d085e4917f09", "f510b79d495b786e"),
    "suite-concepts": (TRACKS["concepts"], {}, 200, "335b83675e2c1366", "1f37fba2957d5539"),
    "suite-people": (TRACKS["people"], {}, 120, "12f1c3982186e315", "38ece55e3c5eba63"),
    "suite-restless": (TRACKS["restless"], {}, 120, "12f1c3982186e315", "38ece55e3c5eba63"),
    "persuasion-synthetic": (
        PERSUASION["synthetic"],
        {},
        300,
        "db0aa8b8b5bd441d",
        "e58e4e6657b2792f",
    ),
    "persuasion-travel": (PERSUASION["travel"], {}, 200, "04f6d085e4917f09", "f510b79d495b786e"),
    "persuasion-concepts": (
        PERSUASION["concepts"],
        {},
        200,
        "335b83675e2c1366",
        "1f37fba2957d5539",
    ),
    "persuasion-people": (PERSUASION["people"], {}, 120, "12f1c3982186e315", "b684ac3750b79194"),
}
VARIANTS = {
    "true_preferences": {"true_preferences": True, "max_candidates": None, "split": "test"},
    "stale": {"repeats": "stale", "relation_ids": True, "taste_estimate": True},
    "test": {"split": "test"},
    # At hubs, another CPU's last digits would change who makes the shortlist.
    "unlisted": {"split": "test", "max_candidates": None},
}


@pytest.mark.slow
@pytest.mark.parametrize("case", PINS)
def test_seeded_trajectories_never_change(case, request):
    name, variant = case.split("/")
    env_id, options, steps, fingerprint, checksum = WORLDS[name]
    if "synthetic" not in name and options is not None:
        request.getfixturevalue("real_data")
    options = {"world": exact_world()} if options is None else options
    world = load_world(env_id, **options)
    assert world.fingerprint == fingerprint  # of its names, edges and tasks

    settings = VARIANTS.get(variant, {"user": variant})
    found = figures(trajectory(env_id, steps, name == "graph", **options, **settings))
    pinned, slack = dict(PINS[case]), 1e-3
    if world.embedding_checksum != checksum:
        assert not world.same_on_every_cpu
        # Another kind of CPU fitted its tastes. The best of two near-equal neighbours can swap.
        slack = 0.05
        del found["lookahead.best_next_progress"], pinned["lookahead.best_next_progress"]
    assert found == pytest.approx(pinned, abs=slack)
