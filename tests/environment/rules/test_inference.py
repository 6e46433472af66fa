import gymnasium as gym
import numpy as np
import pytest

from proactive_gym import CANDIDATE_COLUMNS, DEFAULT_ENV

PREFERENCE = CANDIDATE_COLUMNS.index("preference")


def walk(traits, **observed):
    """Each turn's estimates by topic, and rewards, for moves that don't depend on them."""
    settings = {"n_topics": 200, "max_candidates": None, "topic_ids": True, **traits, **observed}
    envs = gym.make_vec(DEFAULT_ENV, 200, **settings)
    observation, _ = envs.reset(seed=0)
    estimates, rewards, derailed = [], [], []
    for _ in range(8):
        observation, reward, *_ = envs.step(observation["candidate_ids"].argmax(axis=1))
        order = np.argsort(observation["candidate_ids"], axis=1)
        estimates.append(np.take_along_axis(observation["candidates"][..., PREFERENCE], order, 1))
        rewards.append(reward)
        derailed.append(observation["derailed"].any(axis=1))
    return np.array(estimates), np.array(rewards), np.array(derailed)


@pytest.mark.parametrize("traits", [{}, {"repeats": "free"}, {"initiative": 0.3, "noise": 0.05}])
def test_it_brings_the_estimate_nearer_the_truth_and_changes_nothing_else(traits):
    plain, rewards, derailed = walk(traits)
    inferred, same_rewards, _ = walk(traits, inference=True)
    truth = walk(traits, true_preferences=True)[0]
    np.testing.assert_equal(rewards, same_rewards)
    np.testing.assert_equal(plain[~derailed], inferred[~derailed])
    assert np.square(inferred - truth).sum() < 0.97 * np.square(plain - truth).sum()
