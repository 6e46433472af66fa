"""Users with people's tastes: what they are like, and what an agent may know of them."""

import pickle

import gymnasium as gym
import numpy as np
import pytest

import proactive_agents
from playing import closest, play
from proactive_gym import DEFAULT_ENV, TRACKS, USER_PRESETS, evaluate, load_world, replay
from proactive_gym.metrics import mean_interval
from proactive_gym.worlds.world import hidden


def preferences(world, split):
    return 0.5 + hidden(world).users[split] @ hidden(world).likings.T


def test_the_fit_finds_the_crowd_and_keeps_the_usual_scale(world):
    assert [len(names) for names in world.people.values()] == [42, 6, 12]
    auc = hidden(world).summary["auc"]
    assert auc["full"] > auc["paper"] + 0.05 and auc["full"] > auc["popularity"] > 0.65
    table, prior = preferences(world, "train"), world.prior
    assert (table.mean(), table.std()) == pytest.approx((0.5, 0.125), abs=1e-3)
    np.testing.assert_allclose(prior.mean, table.mean(axis=0), atol=1e-4)
    np.testing.assert_allclose(prior.factors @ prior.factors.T, np.cov(table.T), atol=1e-4)


def test_a_fit_repeats_for_a_seed(base, ratings, world, tmp_path, monkeypatch):
    from stored.pins import exact_world

    monkeypatch.setenv("PROACTIVE_GYM_CACHE", str(tmp_path))
    again = load_world(DEFAULT_ENV, world=exact_world(), ratings=ratings)
    assert again.path != world.path
    np.testing.assert_equal(hidden(again).users, hidden(world).users)


def test_nothing_public_comes_from_a_valid_or_test_person(base, ratings, world):
    training = set(world.people["train"])
    changed = [
        (who, topic, liked if who in training else 1 - liked)
        for number, (who, topic, liked) in enumerate(ratings)
        if who in training or number % 3
    ]
    other = load_world(DEFAULT_ENV, world=base, ratings=changed)
    assert not np.allclose(preferences(other, "test"), preferences(world, "test"), atol=0.05)
    public = [name for name in dir(world) if name[0] != "_" and not callable(getattr(world, name))]
    assert {"prior", "embeddings", "people"} < set(public)
    for name in set(public) - {"fingerprint", "path", "files"}:
        np.testing.assert_equal(getattr(other, name), getattr(world, name), name)

    # Nor does what an agent sees before the user's first reply, or imagines from it.
    found = []
    for each in (world, other):
        env = gym.make(DEFAULT_ENV, world=each, split="test", lookahead=True, drift=0.3).unwrapped
        seen, _ = env.reset(seed=0)
        forks = env.fork_many(8, seed=0)
        found.append([seen, *(forks.step([0] * 8) for _ in range(30))])
    np.testing.assert_equal(*found)


@pytest.mark.parametrize("split", ["train", "test"])
def test_a_user_is_one_of_the_splits_people(world, split):
    report = evaluate(closest, world=world, split=split, episodes=30, transcripts=30, tolerance=2)
    table = preferences(world, split).clip(0, 1).reshape(len(world.people[split]), -1, 150)
    for told, person in zip(report.transcripts, report.episodes["person"], strict=True):
        first = told.turns[0]
        assert np.abs(table[person, :, world.topic_id(first.topic)] - first.preference).min() < 1e-6
    assert len(set(report.episodes["person"])) > 8


@pytest.mark.parametrize("prior", [True, False])
def test_the_estimate_is_the_posterior_mean(world, prior):
    """With `prior=False` that is Eq. 2, over the embeddings and from 0.5."""
    mean, factors = world.prior if prior else (np.full(150, 0.5), world.embeddings)
    ridge = 0.0064 * np.square(factors).sum() / 150
    env = gym.make("ProactiveGraph-v0", world=world, prior=prior, topic_ids=True)
    for seen, *_ in play(env, 200):
        told = seen["history_preferences"] >= 0
        known = dict(zip(seen["history_ids"][told], seen["history_preferences"][told], strict=True))
        rows = factors[list(known)].astype(float)
        gram = rows @ rows.T + ridge * np.eye(len(rows))
        weights = rows.T @ np.linalg.solve(gram, np.array([*known.values()]) - mean[list(known)])
        guesses = (mean + factors @ weights).clip(0, 1)
        expected = [
            known.get(topic, guesses[topic]) for topic in seen["candidate_ids"] if topic >= 0
        ]
        np.testing.assert_allclose(seen["candidates"][: len(expected), 2], expected, atol=1e-3)


@pytest.mark.parametrize("user", [*USER_PRESETS, {"initiative": 0.3, "max_hops": 2}], ids=str)
def test_every_trait_forks_pickles_and_replays(world, user):
    env = gym.make(DEFAULT_ENV, world=world, user=user, topic_ids=True, lookahead=True)
    for seen, *rest in play(env, 60):
        assert seen in env.observation_space
        if len(rest) > 1 and not rest[1]:
            assert np.isfinite(env.unwrapped.fork_many(3, seen, seed=0).step([0] * 3)[1]).all()
    assert replay(env.unwrapped.transcript(), world=world)
    np.testing.assert_equal(play(pickle.loads(pickle.dumps(env)), 20), play(env, 20))


@pytest.mark.parametrize("settings", [{}, {"prior": False}, {"drift": 0.5}])
def test_true_preferences_are_what_the_user_then_shows(world, settings):
    env, shown = gym.make(DEFAULT_ENV, world=world, true_preferences=True, **settings), []
    for seed in range(60):
        seen, _ = env.reset(seed=seed, options={"tolerance": 99})
        for _ in range(5):
            slot = seen["candidates"][: seen["action_mask"].sum(), 3].argmin()
            if seen["candidates"][slot, 3]:
                break
            shown.append(seen["candidates"][slot, 2])
            seen, _, ended, *_ = env.step(slot)
            assert env.unwrapped.transcript().turns[-1].preference == pytest.approx(
                shown[-1], abs=1e-6
            )
            if ended:
                break
    assert np.mean(shown) == pytest.approx(0.48, abs=0.06) and 0.08 < np.std(shown) < 0.17


@pytest.mark.slow
def test_forks_predict_a_training_person(world):
    env, ranks = gym.make("ProactiveGraph-v0", world=world, topic_ids=True, quitting=False), []
    for seed in range(200):
        env.reset(seed=seed)
        if any(env.step(0)[2] for _ in range(2)):
            continue
        seen, _, ended, *_ = env.step(0)
        if not ended and not seen["candidates"][0, 3]:
            forks = env.unwrapped.fork_many(24, seed=seed)
            forks.step([0] * 24), env.step(0)
            guesses = np.array([forks.transcript(i).turns[-1].preference for i in range(24)])
            ranks.append(np.mean(guesses < env.unwrapped.transcript().turns[-1].preference))
    assert np.mean(ranks) == pytest.approx(0.5, abs=0.1) and np.std(ranks) == pytest.approx(
        0.3, abs=0.05
    )


def test_initiative_is_the_chance_that_a_content_user_derails(base):
    report = evaluate(
        lambda _: 0,
        world=base,
        tolerance=99,
        initiative=0.28,
        max_hops=2,
        episodes=150,
        transcripts=150,
    )
    hops = np.array([len(turn.user_topics) for told in report.transcripts for turn in told.turns])
    assert np.mean(hops > 0) == pytest.approx(0.28, abs=0.03) and hops.max() == 2


def test_intervals_count_the_people_as_a_sample():
    rng, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(500):
        goals, people = np.arange(1000) // 10, rng.integers(190, size=1000)
        scores = (
            55
            + rng.normal(0, 1, 100)[goals]
            + rng.normal(0, 5, 190)[people]
            + rng.normal(0, 5, 1000)
        )
        for place, clusters in enumerate([[goals, people], goals]):
            _, low, high = mean_interval(scores, clusters)
            covered[place] += low <= 55 <= high
    assert covered[0] / 500 == pytest.approx(0.95, abs=0.025) and covered[1] / 500 < 0.8


@pytest.mark.slow
def test_mindreader(real_data):
    world = load_world(TRACKS["people"])
    assert (world.n_topics, world.n_edges, hidden(world).summary["ratings"]) == (1460, 9797, 34959)
    assert hidden(world).summary["auc"]["full"] >= 0.8
    assert not [goal for goal in world.goals if world.names[goal].startswith("Movies of the")]
    film, genre = world.topic_id("Hot Fuzz"), world.topic_id("Action Film")
    assert world.fact(film, genre) == ("Hot Fuzz", "has genre", "Action Film")
    assert all(
        text in world.credit for text in ("not for commercial", "CIKM 2020", "third parties")
    )

    agent = proactive_agents.load("pop-us")
    informed, blind = (evaluate(agent, TRACKS["people"], prior=prior) for prior in (True, False))
    assert informed.comparable and blind.comparable and informed.us - blind.us >= 6
