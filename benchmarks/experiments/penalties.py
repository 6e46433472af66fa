"""Chooses the penalties of the model of tastes, on MindReader's valid people.

    python benchmarks/experiments/penalties.py

The simulated users are draws from each person's posterior. So the measure is how well such draws
predict held-out ratings, as log loss. AUC would judge only the posterior's centre, not its spread.
"""

import itertools

import numpy as np
from scipy import special

import proactive_gym
from proactive_gym.worlds import liking, people
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.readers.ratings import RATINGS, RatingOptions, read_ratings
from proactive_gym.worlds.readers.tables import table_spec
from proactive_gym.worlds.sources import mindreader

GRID = liking.Penalties((0.25, 0.5, 1), (0.12, 0.25, 0.5, 1), (0.2, 0.4, 0.6, 0.8), (0.1,))


def log_loss(model, sample):
    rng = np.random.RandomState(0)
    folds, losses = rng.randint(5, size=len(sample.liked)), []
    for fold in range(5):
        known, asked = sample.part(folds != fold), sample.part(folds == fold)
        users = model.draw(known, model.fit(known), 400, rng)[asked.person]
        logits = np.einsum("ikd,id->ki", users, model.features[asked.topic])
        chance = special.expit(logits + model.popularity[asked.topic]).mean(axis=0)
        losses += list(-np.log(np.where(asked.liked, chance, 1 - chance)))
    return np.mean(losses)


if __name__ == "__main__":
    world = proactive_gym.mindreader_world()
    table = table_spec(RATINGS, mindreader.read_ratings(), None, "utf-8")
    ratings, _ = read_ratings(table, world._ids, RatingOptions(), DropLog())
    samples, features = people.samples(ratings, 0)[0], people.topic_features(world.embeddings)
    found = {}
    for penalties in map(liking.Penalties._make, itertools.product(*GRID)):
        model = liking.Model(features, penalties)
        model.fit(samples["train"], crowd=True)
        found[penalties] = log_loss(model, samples["valid"])
    for penalties in sorted(found, key=found.get)[:8]:
        print(f"{found[penalties]:.4f} {penalties}")
