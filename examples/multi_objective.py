"""Trace a frontier through MO-Gymnasium's wrappers, with a script that weighs the two objectives.

Needs `pip install mo-gymnasium`, in an environment of its own: it brings another pygame.
"""

import mo_gymnasium as mo_gym
import numpy as np
from mo_gymnasium.wrappers import LinearReward, MORecordEpisodeStatistics
from mo_gymnasium.wrappers import vector as mo_vector

import proactive_gym

ENV_ID = "ProactiveSuite/Synthetic-v0"
PROGRESS = proactive_gym.CANDIDATE_COLUMNS.index("progress")
PREFERENCE = proactive_gym.CANDIDATE_COLUMNS.index("preference")


def act(observation, haste):
    slots = observation["candidates"]
    scores = haste * slots[..., PROGRESS] + slots[..., PREFERENCE]
    return np.where(observation["action_mask"], scores, -np.inf).argmax(axis=-1)


def point(haste, steps=1500):
    """GCR and US in percent, from the vector returns of a batch."""
    envs = mo_vector.MOSyncVectorEnv([lambda: mo_gym.make(ENV_ID, vector_reward=True)] * 4)
    envs, returns = mo_vector.MORecordEpisodeStatistics(envs), []
    observations, _ = envs.reset(seed=0)
    for _ in range(steps):
        observations, _, ended, _, infos = envs.step(act(observations, haste))
        if ended.any():
            returns += list(infos["episode"]["r"][ended])
    return 100 * (np.mean(returns, axis=0) + np.array([0, 0.5]))


def check_one_dialogue():
    env = MORecordEpisodeStatistics(mo_gym.make(ENV_ID, vector_reward=True))
    env, total, ended = LinearReward(env, weight=np.array([1.0, 5.0])), 0, False
    observation, _ = env.reset(seed=0)
    while not ended:
        observation, reward, ended, _, info = env.step(act(observation, 1))
        total += reward
    gains = [info["goal_completion"], info["satisfaction"] - 0.5]
    assert np.allclose(info["episode"]["r"], gains, atol=1e-5)
    assert np.isclose(total, np.dot([1, 5], gains), atol=1e-5)


if __name__ == "__main__":
    check_one_dialogue()
    points = [point(haste) for haste in (1, 0.1, 0.03)]
    print(np.round(points, 1), f"area {proactive_gym.hypervolume(points):.2f}")
