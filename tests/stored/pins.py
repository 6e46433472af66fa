"""Boils seeded trajectories down to a figure for each column, to compare with `pins.json`.

Tastes that are fitted to ratings differ between CPUs in their last digits. So whole numbers are
pinned by a hash, and the rest by a weighted sum that is compared within a tolerance.
"""

import hashlib
from collections import defaultdict

import gymnasium as gym
import numpy as np

import proactive_gym

COLUMNS = {
    "candidates": proactive_gym.CANDIDATE_COLUMNS,
    "dialogue": proactive_gym.DIALOGUE_COLUMNS,
    "lookahead": proactive_gym.LOOKAHEAD_COLUMNS,
    "hindsight": proactive_gym.HINDSIGHT_COLUMNS,
}
BY_SLOT = ("candidates", "candidate_ids", "lookahead")


def exact_world():
    """Its embeddings are given, so it is the same to the last bit on every CPU."""
    rng = np.random.RandomState(0)
    edges = [(t, rng.randint(max(0, t - 12), t)) for t in range(1, 150)]
    edges += [(70, t) for t in range(0, 150, 4)]
    vectors = {str(t): rng.randint(-8, 9, 50) / 8 for t in range(150)}
    return proactive_gym.graph_world([(str(a), str(b)) for a, b in edges], embeddings=vectors)


def trajectory(env_id, steps, slot_order, **settings):
    """Without `slot_order`, slots are sorted by topic, as a last digit can swap two of them."""
    env = gym.make(env_id, topic_ids=True, lookahead=True, **settings)
    rng, found = np.random.RandomState(0), defaultdict(list)
    (observation, info), reward, ended = env.reset(seed=0), 0.0, False
    for _ in range(steps):
        filled = observation["action_mask"].sum()
        order = np.arange(len(observation["action_mask"]))
        if not slot_order:
            order[:filled] = np.argsort(observation["candidate_ids"][:filled])
        for key, value in observation.items():
            found[key].append(value[order] if key in BY_SLOT else value)
        for key, value in {**info, "reward": reward, "terminated": ended}.items():
            found[f"step.{key}"].append(value)
        if ended:
            (observation, info), reward, ended = env.reset(), 0.0, False
            continue
        # Half of the moves head for the goal, so that some dialogues reach it.
        nearest = observation["candidates"][order[:filled], 0].argmin()
        slot = order[nearest if rng.rand() < 0.5 else rng.randint(filled)]
        observation, reward, ended, _, info = env.step(slot)
    return {key: np.array(values) for key, values in found.items()}


def figures(arrays):
    found = {}
    for key, array in arrays.items():
        found[f"{key}.type"] = f"{array.dtype}{list(array.shape[1:])}"
        if key in COLUMNS:
            columns = zip(COLUMNS[key], np.moveaxis(array, -1, 0), strict=True)
            found |= {f"{key}.{name}": _figure(column) for name, column in columns}
        else:
            found[key] = _figure(array)
    return found


def _figure(array):
    if array.dtype.kind != "f":
        return hashlib.sha256(array.astype("<i8").tobytes()).hexdigest()[:8]
    weights = np.random.RandomState(1).uniform(-1, 1, array.shape)
    return round(float((array * weights).sum()), 5)
