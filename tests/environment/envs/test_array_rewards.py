"""A reward over arrays pays what the same reward pays a turn at a time."""

import gymnasium as gym
import numpy as np
import pytest

from proactive_gym import over_arrays

ENV = {"id": "ProactiveSynthetic-v0", "n_topics": 200}


def shaped(outcome):
    named = np.asarray(outcome.user_topics) >= 0
    progress = outcome.previous_distance - outcome.distance + outcome.previous_satisfaction
    return outcome.default_reward - 5 * outcome.is_repeat + named.sum(axis=-1) + progress


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_it_equals_the_plain_function(mode):
    paid = []
    for reward in (shaped, over_arrays(shaped), None):
        envs = gym.make_vec(num_envs=16, reward=reward, autoreset_mode=mode, threads=2, **ENV)
        envs.reset(seed=0)
        paid.append([envs.step(np.zeros(16, int))[1] for _ in range(50)])
    np.testing.assert_equal(paid[0], paid[1])
    assert not np.allclose(paid[0], paid[2])


@pytest.mark.parametrize("result", [1.0, [1.0, 2.0], [np.nan], ["1"]])
def test_a_bad_result_is_refused(result):
    env = gym.make(reward=over_arrays(lambda outcome: result), **ENV)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="reward function's result"):
        env.step(0)
