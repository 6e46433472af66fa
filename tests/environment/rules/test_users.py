from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest

from playing import FairUser, ScriptedUser, play
from proactive_gym import USER_PRESETS, Reply, Reward, evaluate, graph_world
from proactive_gym.users import TRAITS


@pytest.fixture(scope="module")
def shuttle(isolated_folders):
    """Plays a path a-b-c-...; the agent goes back and forth between b and a."""
    names = "abcdefgh"
    rng = np.random.default_rng(0)
    world = graph_world(list(pairwise(names)), embeddings={n: rng.normal(size=4) for n in names})

    def run(**traits):
        env = gym.make_vec(
            "ProactiveGraph-v0", 2000, world=world, topic_ids=True, tolerance=1e9, **traits
        )
        seen, _ = env.reset(seed=0, options={"start": "a", "goal": "h"})
        for _ in range(5):
            seen, *_, info = env.step(
                np.where(seen["action_mask"], seen["candidate_ids"], 9).argmin(1)
            )
        return seen["history_preferences"][:, :20:4], info["satisfaction"]

    return run


def test_preferences_have_the_stated_spread(make_vec):
    env = make_vec(3000, max_candidates=None, true_preferences=True)
    seen, _ = env.reset(seed=0)
    preferences = seen["candidates"][..., 2][seen["action_mask"] == 1]
    assert preferences.mean() == pytest.approx(0.5, abs=0.01)
    assert preferences.std() == pytest.approx(0.125, abs=0.015)


def test_fatigue_wears_a_topic_down_each_time(shuttle):
    fresh, tired = shuttle()[0], shuttle(fatigue=0.2)[0]
    np.testing.assert_allclose(fresh[:, 4], fresh[:, 0])
    np.testing.assert_allclose(tired, fresh * 0.8 ** np.array([0, 1, 1, 2, 2]), atol=1e-6)


def test_noise_blurs_what_is_revealed_but_not_satisfaction(shuttle):
    (clean, satisfaction), (noisy, same) = shuttle(), shuttle(noise=0.05)
    np.testing.assert_equal(satisfaction, same)
    assert (noisy - clean).std() == pytest.approx(0.05, rel=0.05)


def test_drift_moves_tastes_and_keeps_their_spread(shuttle):
    steady, drifting = shuttle()[0], shuttle(drift=0.4)[0]
    np.testing.assert_equal(steady[:, 0], drifting[:, 0])
    assert 0.5 < np.corrcoef(drifting[:, 0], drifting[:, 4])[0, 1] < 0.85
    assert drifting[:, 4].std() == pytest.approx(steady[:, 4].std(), rel=0.1)


def test_a_range_of_tolerances_is_continuous(world):
    report = evaluate(lambda _: 0, world=world, episodes=100, tolerance_range=(0.7, 1.5))
    drawn = report.episodes["tolerance"]
    assert len(set(drawn)) == 100 and 0.7 <= drawn.min() < 0.8 and 1.4 < drawn.max() < 1.5
    assert report.by_tolerance == {}


def test_thresholds_and_quitting_are_settings(make):
    def rates(**traits):
        infos = [result[4] for result in play(make(**traits), 300) if len(result) == 5]
        return [np.mean([info[key] for info in infos]) for key in ("user_derailed", "user_quit")]

    assert rates(tolerance=0.4)[1] > 0.99
    assert rates(tolerance=0.4, quitting=False)[1] == 0
    assert rates(cooperation_threshold=0, quit_threshold=0) == [0, 0]


@pytest.mark.parametrize("preset", sorted(set(USER_PRESETS) - {"default"}))
def test_each_preset_changes_the_dialogues(make, preset):
    usual, other = (
        [r[0]["dialogue"].tolist() for r in play(make(user=u), 300)] for u in ("default", preset)
    )
    assert usual != other


@pytest.mark.parametrize(
    "user", [FairUser, FairUser(), "playing:FairUser"], ids=["class", "object", "name"]
)
def test_a_python_user_plays_the_same_alone_and_in_evaluate(world, make, user):
    report = evaluate(
        lambda _: 0, "ProactiveSynthetic-v0", world=world, user=user, episodes=20, tolerance=1.0
    )
    env, scores = make(user=user, split="test", tolerance=1.0), []
    for episode in range(20):
        env.reset(seed=None if episode else 0)
        while not (result := env.step(0))[2]:
            pass
        scores.append(100 * result[4]["satisfaction"])
    assert report.episodes["us"].tolist() == scores
    assert 0 < report.diagnostics["user_pleased"] < 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (lambda turn: 0.5, "must return a Reply"),
        (lambda turn: Reply(1.5), "between 0 and 1"),
        (lambda turn: Reply(float("nan")), "finite"),
        (lambda turn: Reply(0.5, [(10**6, 0.5)]), "topic id"),
        (lambda turn: Reply(0.5, [(turn.topic, 0.5)]), "already named"),
        (lambda turn: Reply(0.5, [(t, 0.5) for t in range(4)]), "at most 3"),
    ],
)
def test_a_bad_reply_is_refused(make, reply, message):
    user = ScriptedUser()
    user.reply = reply
    env = make(user=user)
    env.reset(seed=0)
    with pytest.raises(ValueError, match=message):
        env.step(0)


def test_reward_weights_and_functions(make):
    def rewards(reward):
        return [result[1] for result in play(make(reward=reward), 200) if len(result) == 5]

    def by_hand(outcome):
        progress = (outcome.previous_distance - outcome.distance) * np.exp(-0.02 * outcome.turn)
        ending = 5 if outcome.is_success else -1 if outcome.user_quit else -2 * outcome.terminated
        return 150 * (outcome.satisfaction - outcome.previous_satisfaction) + 3 * progress + ending

    weights = {"satisfaction": 150, "distance": 3, "success": 5, "quit": -1, "timeout": -2}
    assert rewards(weights) == rewards(Reward(**weights)) == pytest.approx(rewards(by_hand))
    assert rewards(lambda outcome: outcome.default_reward) == rewards(None) != rewards(weights)


def test_a_trait_that_nothing_else_models_is_refused_and_turns_pruning_off(make, monkeypatch):
    monkeypatch.setitem(TRAITS, "fatigue", TRAITS["fatigue"]._replace(modelled_by=()))
    with pytest.raises(ValueError, match="Inference can't allow for a user with fatigue"):
        make(fatigue=0.1, inference=True)
    env, fresh = make(fatigue=0.1).unwrapped, make(inference=True).unwrapped
    env.reset(seed=0), fresh.reset(seed=0), fresh.fork()
    with pytest.raises(ValueError, match="Forks can't allow for a user with fatigue"):
        env.fork()
    assert fresh._batch.rules.prunes and not env._batch.rules.prunes


def test_a_given_tolerance_and_task_leave_the_user_as_drawn(make):
    env, seen = make(true_preferences=True, taste_estimate=True), []
    for options in (None, {"tolerance": 1.7, "goal": env.unwrapped.world.names[3]}):
        seen.append(env.reset(seed=4, options=options)[0]["taste_estimate"])
    np.testing.assert_equal(*seen)
    assert env.unwrapped.transcript().tolerance == 1.7
