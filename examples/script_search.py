"""Look for a trick: search over linear scripts that are free to repeat, and see what the best do.

python examples/script_search.py --env ProactiveSuite/Travel-v0
"""

import argparse

import numpy as np

import proactive_gym

N_WEIGHTS, ROUNDS = 7 * 4, 25
# The score is flat where US is under 50, so the search counts from 48.
AIMS = {"the score": lambda r: r.gcr * (r.us - 48), "US alone": lambda r: r.us}


class Script:
    """Each candidate's columns, times the turn, the satisfaction and the distance."""

    stateless = True

    def __init__(self, weights):
        self.weights = weights.reshape(7, 4)

    def predict(self, observation):
        _, progress, liking, mentions, goal, degree = np.moveaxis(observation["candidates"], 2, 0)
        turn, distance, satisfaction, _ = observation["dialogue"].T
        better = liking > satisfaction[:, None]
        slots = np.stack(
            [progress, 8 * liking, mentions, mentions > 0, goal, 5 * degree, better], 2
        )
        context = np.stack([turn * 0 + 1, 2 * turn, 8 * satisfaction - 4.4, 3 * distance - 1], 1)
        scores = np.einsum("bsf,bf->bs", slots, context @ self.weights.T)
        return np.where(observation["action_mask"], scores, -np.inf).argmax(axis=1), None


def search(env_id, aim, rng, rounds=ROUNDS):
    """The cross-entropy method, on the train split."""
    mean, spread = np.zeros(N_WEIGHTS), np.ones(N_WEIGHTS)
    for seed in range(rounds):
        tried = rng.normal(mean, spread, (40, N_WEIGHTS))
        settings = {"split": "train", "episodes": 170, "seed": seed}
        found = [aim(proactive_gym.evaluate(Script(w), env_id, **settings)) for w in tried]
        best = tried[np.argsort(found)[-8:]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.15 * (1 - seed / rounds)
    return Script(mean)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default=proactive_gym.DEFAULT_ENV)
    parser.add_argument("--rounds", type=int, default=ROUNDS)
    args = parser.parse_args()
    for name, aim in AIMS.items():
        script = search(args.env, aim, np.random.default_rng(0), args.rounds)
        print(f"For {name}: {proactive_gym.evaluate(script, args.env)}")
