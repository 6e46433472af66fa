"""From people's ratings to a world's users, and to the prior that agents may know.

Everything public comes from the training people alone. That includes the scale of preferences.
"""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.worlds import store

SPLITS = ("train", "valid", "test")
SPREAD = 0.125  # The standard deviation of preferences.
MIN_PEOPLE = 10
# The last feature is the crowd's preference over this, and every user's last weight is this. So
# large a weight on so small a feature is one that no reply moves, and Eq. 2 needs no special case.
PINNED = 4096.0
_MAX_DIMENSIONS = 54  # With the leniency and the crowd, seven blocks of eight.
_USERS = 32_768  # About how many are drawn in all, with at least one for each person.


class Ratings(NamedTuple):
    """In the order of person and topic. Some `people` may have no usable rating."""

    people: list[str]
    person: np.ndarray
    topic: np.ndarray
    liked: np.ndarray


class Prior(NamedTuple):
    """A new user's preferences are about `mean + factors @ v`, clipped, for a standard normal v."""

    mean: np.ndarray  # float32[n_topics]
    factors: np.ndarray  # float32[n_topics, k]


def split_people(people: list[str], seed: int) -> np.ndarray:
    """Each one's index in SPLITS: 70/10/20, by their names alone."""
    keys = [hashlib.sha256(f"{seed} {name}".encode()).digest() for name in people]
    ranks = np.argsort(np.argsort(np.array(keys)))
    valid, test = round(0.1 * len(people)), round(0.2 * len(people))
    return np.select([ranks < valid, ranks < valid + test], [1, 2], 0)


def topic_features(embeddings: np.ndarray) -> np.ndarray:
    """The embeddings at a mean square length of 1, or their main directions, and then a 1."""
    vectors = embeddings.astype(np.float64)
    if vectors.shape[1] > _MAX_DIMENSIONS:
        axes = np.linalg.eigh(vectors.T @ vectors)[1][:, -_MAX_DIMENSIONS:]
        vectors = vectors @ (axes * np.sign(axes.sum(axis=0)))
    vectors /= np.sqrt(np.square(vectors).sum(axis=1).mean())
    return np.column_stack([vectors, np.ones(len(vectors))])


def samples(ratings: Ratings, seed: int) -> tuple[dict[str, Any], dict[str, list[str]]]:
    """Each split's ratings, and the names of its people."""
    from proactive_gym.worlds.liking import Sample

    splits, found, names = split_people(ratings.people, seed), {}, {}
    n_raters = np.count_nonzero(np.bincount(ratings.person))
    for number, split in enumerate(SPLITS):
        rows = splits[ratings.person] == number
        who, person = np.unique(ratings.person[rows], return_inverse=True)
        if not len(who) or n_raters < MIN_PEOPLE:
            raise ValueError(
                f"ratings: {n_raters} people rate this world's topics. It "
                f"takes {MIN_PEOPLE} or more, so that train, valid and test each get some."
            )
        found[split] = Sample(
            person.astype(np.int32), ratings.topic[rows], ratings.liked[rows], len(who)
        )
        names[split] = [ratings.people[i] for i in who]
    if len(np.unique(found["train"].liked)) < 2:
        kind = "likes" if found["train"].liked[0] else "dislikes"
        raise ValueError(f"ratings: all are {kind}, and it takes both. like_from= moves the line.")
    return found, names


def fit_people(
    embeddings: np.ndarray, ratings: Ratings, seed: int, *, tune: bool = True
) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays of a world with people, and a summary of the fit."""
    from proactive_gym.worlds.liking import Model, Penalties, held_out_aucs, tune_penalties

    by_split, names = samples(ratings, seed)
    features = topic_features(embeddings)
    penalties = tune_penalties(features, by_split["train"], seed) if tune else Penalties()
    model = Model(features, penalties)
    count, draws = max(1, round(0.7 * _USERS / by_split["train"].n_people)), {}
    for number, (split, sample) in enumerate(by_split.items()):
        best = model.fit(sample, crowd=split == "train")
        draws[split] = model.draw(sample, best, count, np.random.RandomState([seed, number]))

    training = draws["train"].reshape(-1, model.features.shape[1])
    centre, root = training.mean(axis=0, dtype=np.float64), np.linalg.cholesky(np.cov(training.T))
    crowd, factors = model.popularity + model.features @ centre, model.features @ root
    scale = SPREAD / np.sqrt(crowd.var() + np.square(factors).sum(axis=1).mean())
    arrays = {"likings": _padded(factors * scale, (crowd - crowd.mean()) * scale / PINNED)}
    whiten = np.linalg.inv(root).T
    for split, weights in draws.items():
        users = (weights.reshape(-1, len(centre)) - centre) @ whiten
        arrays[f"{split}_users"] = _padded(users, np.full(len(users), PINNED))
        arrays[f"{split}_people"] = store.pack_strings(names[split])
    summary = {
        "factors": len(centre),
        "draws": count,
        "people": {split: sample.n_people for split, sample in by_split.items()},
        "ratings": len(ratings.liked),
        "likes": float(ratings.liked.mean()),
        "taste_penalty": penalties.taste,
        "auc": held_out_aucs(model, by_split["test"], seed),
    }
    return arrays, summary


def _padded(columns: np.ndarray, last: np.ndarray) -> np.ndarray:
    width = columns.shape[1] + 1
    padded = np.zeros((len(columns), width + -width % 8), np.float32)
    padded[:, : width - 1], padded[:, width - 1] = columns, last
    return padded
