"""Helpers for tests that play dialogues."""

import numpy as np

from proactive_gym import Reply


def play(env, turns, seed=0, **reset):
    """Random legal moves across episodes. Return every reset's and step's result."""
    rng = np.random.default_rng(seed)
    results = [env.reset(seed=seed, **reset)]
    for _ in range(turns):
        if len(results[-1]) == 5 and results[-1][2]:
            results.append(env.reset())
        results.append(env.step(rng.integers(results[-1][0]["action_mask"].sum())))
    return results


def slot_of(env, observation, name):
    return observation["candidate_ids"].tolist().index(env.unwrapped.world.topic_id(name))


def closest(observation):
    return int(np.where(observation["action_mask"], observation["candidates"][:, 0], 9).argmin())


class ScriptedUser:
    """Gives the replies that it was handed, whose topics are names."""

    def __init__(self, *replies):
        self.replies = replies

    def reset(self, world, tolerance, rng):
        self.world = world

    def reply(self, turn):
        preference, topics, *rest = self.replies[turn.number - 1]
        return Reply(preference, [(self.world.topic_id(n), p) for n, p in topics.items()], *rest)


class FairUser:
    """Likes topics at random, and changes the subject when displeased."""

    def reset(self, world, tolerance, rng):
        self.world, self.tolerance = world, tolerance
        self.likes = rng.uniform(0.3, 0.9, world.n_topics)

    def reply(self, turn):
        liking = self.likes[turn.topic]
        if liking > 0.5 / self.tolerance:
            return Reply(liking, diagnostics={"pleased": 1})
        best = max(self.world.neighbours(turn.topic), key=self.likes.__getitem__)
        quits = turn.satisfaction_with(liking, self.likes[best]) <= 0.4 / self.tolerance
        return Reply(liking, [(best, self.likes[best])], quits, {"pleased": 0})
