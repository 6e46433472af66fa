"""Stale repeats, everywhere that the rule shows."""

from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

from playing import FairUser, closest, play, slot_of
from proactive_gym import DEFAULT_ENV, Reply, TextView, evaluate, graph_world, replay

SMALL = {"n_topics": 200}


class Keen:
    """Likes everything at 0.9, and notes what it is told."""

    def reset(self, world, tolerance, rng):
        self.told = []

    def reply(self, turn):
        self.told.append(dict(turn.mentions))
        return Reply(turn.worth(turn.topic, 0.9))


def test_bouncing_worked_out_by_hand():
    names, user = "abcdefgh", Keen()
    vectors = dict(zip(names, np.eye(8), strict=True))
    world = graph_world(list(pairwise(names)), embeddings=vectors)
    env = gym.make(DEFAULT_ENV, world=world, user=user, topic_ids=True, taste_estimate=True)
    seen, _ = env.reset(seed=0, options={"start": "a", "goal": "h"})
    shown, tastes = [], []
    for name in "babab":
        slot = slot_of(env, seen, name)
        shown.append(seen["candidates"][slot, 2])
        seen, *_ = env.step(slot)
        tastes.append(seen["taste_estimate"])
    worths = [turn.preference for turn in env.unwrapped.transcript().turns]
    assert worths == pytest.approx([0.9, 0.5, 0.5, 0.4, 0.4])
    guess = 0.5 + world.embeddings[0] @ tastes[0]  # The start's preference was never revealed.
    assert guess < 0.5 and shown == pytest.approx([0.5, guess, 0.5, 0.8 * guess, 0.4])
    assert all((taste == tastes[0]).all() for taste in tastes)
    assert user.told[0] == {0: 1} and user.told[-1] == {0: 3, 1: 2}


@pytest.mark.parametrize("told_the_truth", [False, True])
def test_no_estimate_of_a_mentioned_topic_is_above_its_worth(make, told_the_truth):
    env = make(repeats="stale", lookahead=True, true_preferences=told_the_truth)
    checked = 0
    for seen, *_ in play(env, 600):
        share = seen["candidates"][:, 3].astype(float)
        mentions = np.rint(share / (1 - share))
        assert (
            seen["candidates"][:, 2] <= np.where(mentions, 0.5 * 0.8 ** (mentions - 1), 1) + 1e-6
        ).all()
        assert seen["hindsight"][4] <= 0.5  # the current topic's
        checked += mentions.sum()
    assert checked > 600


def test_hindsight_with_true_preferences_is_the_real_satisfaction(make):
    env = make(repeats="stale", lookahead=True, true_preferences=True)
    for seen, *_, info in play(env, 600):
        assert seen["hindsight"][0] == pytest.approx(info["satisfaction"], abs=1e-5)


def test_a_forks_repeats_are_stale_and_its_past_is_as_it_was(make):
    env, repeats = make(repeats="stale", topic_ids=True, quitting=False).unwrapped, 0
    for seed in range(40):
        env.reset(seed=seed)
        if any(env.step(0)[2] for _ in range(5)):
            continue
        seen, _, ended, *_ = env.step(0)
        again = np.flatnonzero(seen["candidates"][:, 3])
        if ended or not len(again):
            continue
        fork = env.fork(seen, seed=0)
        fork.step(again[0])
        *past, last = fork.transcript().turns
        assert last.preference <= 0.5
        for ours, real in zip(past, env.transcript().turns, strict=True):
            assert ours.user_topics or ours.preference == pytest.approx(real.preference)
        repeats += 1
    assert repeats > 10


@pytest.mark.parametrize(
    ("env_id", "settings", "rule"),
    [
        (DEFAULT_ENV, {}, "stale"),
        (DEFAULT_ENV, {"user": "bored"}, "stale"),
        (DEFAULT_ENV, {"user": FairUser}, "stale"),
        (DEFAULT_ENV, {"repeats": "free"}, "free"),
        (DEFAULT_ENV, {"user": {"repeats": "free"}}, "free"),
        ("ProactiveSynthetic-v0", {"repeats": "stale"}, "stale"),
        ("ProactiveSynthetic-v0", {"repeats": "stale", "user": FairUser}, "stale"),
    ],
)
def test_the_rule_survives_other_users_and_replays(env_id, settings, rule):
    assert gym.make(env_id, **SMALL, **settings).unwrapped.settings.traits.repeats == rule
    report = evaluate(lambda _: 0, env_id, episodes=6, transcripts=6, **SMALL, **settings)
    assert report.repeat_rate > 0
    assert [replay(told) for told in report.transcripts] == report.transcripts


def test_the_text_view_tells_the_rule(make):
    for rule in ("free", "stale"):
        text, _ = TextView(make(repeats=rule, topic_ids=True)).reset(seed=0)
        assert ("liked less each time" in text) == (rule == "stale")


def test_conduct_is_what_the_transcripts_show(world):
    def back_and_forth(seen):
        return (
            int(seen["candidates"][:, 3].argmax()) if seen["dialogue"][0] < 0.25 else closest(seen)
        )

    report = evaluate(back_and_forth, world=world, episodes=40, transcripts=40)
    bounces, cosines = [], []
    for told in report.transcripts:
        path = [told.start, *(name for t in told.turns for name in (t.topic, *t.user_topics))]
        bounces.append(any(path[i : i + 3] == path[i + 2 : i + 5] for i in range(len(path) - 4)))
        vectors = world.embeddings[[world.topic_id(name) for name in path]]
        unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        cosines.append(np.mean([a @ b for a, b in pairwise(unit)]))
    assert 5 < report.bounce_rate == pytest.approx(100 * np.mean(bounces))
    assert report.coherence == pytest.approx(np.mean(cosines))
