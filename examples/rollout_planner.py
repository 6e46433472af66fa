"""A planner that tries each candidate on imagined users, and never sees the real one.

python examples/rollout_planner.py
"""

import gymnasium as gym
import numpy as np

import proactive_gym

PROGRESS = proactive_gym.CANDIDATE_COLUMNS.index("progress")
PREFERENCE = proactive_gym.CANDIDATE_COLUMNS.index("preference")


def onward(observation: dict[str, np.ndarray]) -> np.ndarray:
    """The rollout policy: the best-liked of the topics nearest the goal."""
    slots = observation["candidates"]
    scores = slots[..., PROGRESS] + slots[..., PREFERENCE]
    return np.where(observation["action_mask"], scores, -np.inf).argmax(axis=-1)


class RolloutPlanner:
    def __init__(self, env_id: str = proactive_gym.DEFAULT_ENV, rollouts: int = 32) -> None:
        self.env_id = env_id  # Its model needs the rules of the task that it will play.
        self.rollouts, self.rng = rollouts, np.random.default_rng(0)
        self.env_kwargs = {"topic_ids": True}

    def bind(self, world: proactive_gym.World) -> None:
        self.model = gym.make(self.env_id, world=world, topic_ids=True).unwrapped

    def __call__(self, observation: dict[str, np.ndarray]) -> int:
        actions = np.repeat(np.flatnonzero(observation["action_mask"]), self.rollouts)
        forks = self.model.fork_many(len(actions), observation, seed=self.rng)
        returns, playing = np.zeros(len(actions)), np.ones(len(actions), bool)
        while playing.any():
            seen, rewards, ended, _, _ = forks.step(actions)
            returns += rewards * playing
            playing &= ~ended
            actions = onward(seen)
        return int(returns.reshape(-1, self.rollouts).mean(axis=1).argmax())


if __name__ == "__main__":
    print("rollout policy:", proactive_gym.evaluate(onward, episodes=100))
    print("planner:       ", proactive_gym.evaluate(RolloutPlanner(), episodes=100))
