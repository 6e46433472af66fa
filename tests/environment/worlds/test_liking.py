"""How far tastes shrink."""

import numpy as np
import pytest

from proactive_gym.worlds import liking, people


def invent(taste, n_people=150):
    """Embeddings that are long for the rated topics, and people with this much taste."""
    rng = np.random.RandomState(0)
    embeddings = rng.normal(size=(1500, 20)) * np.where(np.arange(1500) < 100, 1, 0.05)[:, None]
    person = np.repeat(np.arange(n_people, dtype=np.int32), 40)
    topic = np.concatenate([np.sort(rng.choice(100, 40, replace=False)) for _ in range(n_people)])
    tastes = (rng.normal(0, taste, (n_people, 20))[person] * embeddings[topic]).sum(axis=1)
    liked = rng.logistic(size=len(topic)) < rng.normal(0, 1.5, 100)[topic] + tastes
    return embeddings, people.Ratings(list(map(str, range(n_people))), person, topic, liked)


@pytest.mark.slow
def test_tastes_that_predict_nothing_shrink_away():
    fixed, tuned = (people.fit_people(*invent(0), 0, tune=tune)[1] for tune in (False, True))
    assert fixed["auc"]["full"] < fixed["auc"]["popularity"] - 0.03
    assert tuned["auc"]["full"] > tuned["auc"]["popularity"] - 0.005
    assert tuned["taste_penalty"] > 10 * fixed["taste_penalty"]


def test_tastes_that_predict_keep_the_default():
    embeddings, ratings = invent(1.5)
    training = people.samples(ratings, 0)[0]["train"]
    features = people.topic_features(embeddings)
    assert liking.tune_penalties(features, training, 0) == liking.Penalties()
