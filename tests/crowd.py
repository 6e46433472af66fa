import numpy as np


def invent_ratings(world, people=60, each=50):
    """Rows of person, topic and 1 or 0, from a crowd with favourites, moods and tastes."""
    rng, rows = np.random.RandomState(0), []
    popularity, vectors = rng.normal(0.5, 1.5, world.n_topics), world.embeddings[:, :3]
    for person in range(people):
        logits = popularity + rng.normal() + vectors @ rng.normal(0, 1.5, 3)
        for topic in rng.choice(world.n_topics, each, replace=False):
            liked = rng.logistic() < logits[topic]
            rows.append((f"{person + 1000}", world.names[topic], int(liked)))
    return rows
