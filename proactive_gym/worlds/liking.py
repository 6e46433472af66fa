"""The model of real people's tastes, fitted by penalised logistic regression.

    logit = popularity(topic) + leniency(person) + taste(person) · embedding(topic)

Popularity includes the mean, and a taste that everyone shares.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special, stats
from tqdm import tqdm

_BLOCK = 2**14
_MAX_ITERATIONS = 400
_MAX_JUDGED = 1000  # people, which is enough for an AUC


class Penalties(NamedTuple):
    """Each is 1 over a prior variance. benchmarks/penalties.py chose them on MindReader.

    They are constants, so that no world's prior depends on its own valid people.
    """

    popularity: float = 0.5
    leniency: float = 0.25
    taste: float = 0.4
    shared: float = 0.1


class Sample(NamedTuple):
    """Ratings in the order of their people, who are numbered from 0."""

    person: np.ndarray
    topic: np.ndarray
    liked: np.ndarray
    n_people: int

    def part(self, rows: np.ndarray) -> "Sample":
        return Sample(self.person[rows], self.topic[rows], self.liked[rows], self.n_people)

    @property
    def offsets(self) -> np.ndarray:
        return np.searchsorted(self.person, np.arange(self.n_people + 1))


class Model:
    """`features` has a row a topic: its embedding, and then 1, whose weight is the leniency."""

    def __init__(self, features: np.ndarray, penalties: Penalties) -> None:
        self.features, self.penalties = features, penalties
        self.ridge = np.append(np.full(features.shape[1] - 1, penalties.taste), penalties.leniency)
        self.popularity = np.zeros(len(features))

    def logits(self, sample: Sample, people: np.ndarray) -> np.ndarray:
        found = self.popularity[sample.topic]
        for first in range(0, len(found), _BLOCK):
            rows = slice(first, first + _BLOCK)
            chosen = people[sample.person[rows]], self.features[sample.topic[rows]]
            found[rows] += np.einsum("ij,ij->i", *chosen)
        return found

    def fit(self, sample: Sample, *, crowd: bool = False) -> np.ndarray:
        """Each person's best weights. With `crowd`, `popularity` is fitted along with them."""
        (n_topics, width), offsets = self.features.shape, sample.offsets
        ridges = [np.tile(self.ridge, sample.n_people)]
        square = np.square(self.features).mean(axis=0)
        evidence = [np.outer(np.diff(offsets), square).ravel()]
        if crowd:
            ridges += [
                np.full(n_topics, self.penalties.popularity),
                np.full(width, self.penalties.shared),
            ]
            evidence += [np.bincount(sample.topic, minlength=n_topics), len(sample.topic) * square]
        ridge, ends = np.concatenate(ridges), np.cumsum(list(map(len, ridges)))[:-1]
        # In these units the loss is curved alike in every direction, however many the ratings.
        unit = (ridge + 0.2 * np.concatenate(evidence)) ** -0.5

        def split(scaled: np.ndarray) -> np.ndarray:
            people, *rest = np.split(scaled * unit, ends)
            if rest:
                self.popularity = rest[0] + self.features @ rest[1]
            return people.reshape(-1, width)

        def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
            logits, pull = self.logits(sample, split(scaled)), ridge * scaled * unit
            errors = special.expit(logits) - sample.liked
            table = sparse.csr_array((errors, sample.topic, offsets), (sample.n_people, n_topics))
            slopes = [(table @ self.features).ravel()]
            if crowd:
                by_topic = np.bincount(sample.topic, errors, n_topics)
                slopes += [by_topic, by_topic @ self.features]
            misfit = np.logaddexp(0, logits).sum() - logits[sample.liked].sum()
            return misfit + pull @ (scaled * unit) / 2, (np.concatenate(slopes) + pull) * unit

        with tqdm(desc="Fitting tastes", unit=" passes", disable=None, delay=1) as bar:
            best = optimize.minimize(
                loss,
                np.zeros(len(ridge)),
                jac=True,
                method="L-BFGS-B",
                callback=lambda _: bar.update(),
                options={"maxiter": _MAX_ITERATIONS, "maxcor": 5, "ftol": 1e-10},
            )
        return split(best.x)

    def draw(
        self, sample: Sample, people: np.ndarray, count: int, rng: np.random.RandomState
    ) -> np.ndarray:
        """[people, count, weights] from each one's posterior, by Laplace's approximation.

        The best fits alone would be shrunk toward the crowd, and so too easy to please.
        """
        chance, offsets = special.expit(self.logits(sample, people)), sample.offsets
        draws = np.empty((len(people), count, people.shape[1]), np.float32)
        for i in tqdm(range(len(people)), "Drawing users", unit=" people", disable=None, delay=1):
            rows = slice(offsets[i], offsets[i + 1])
            rated = self.features[sample.topic[rows]]
            curvature = (rated.T * chance[rows] * (1 - chance[rows])) @ rated + np.diag(self.ridge)
            noise = rng.standard_normal((people.shape[1], count))
            draws[i] = people[i] + np.linalg.solve(np.linalg.cholesky(curvature).T, noise).T
        return draws


def held_out_aucs(model: Model, sample: Sample, seed: int) -> dict[str, float]:
    """How well each fifth of these people's ratings is told from their other four."""
    count = min(sample.n_people, _MAX_JUDGED)
    sample = sample.part(sample.person < count)._replace(n_people=count)
    if sample.liked.all() or not sample.liked.any():
        return {}
    # A huge penalty takes a part out. The paper's users have tastes, and nothing else.
    popular = Model(model.features, model.penalties._replace(taste=1e9))
    papers = Model(model.features, model.penalties._replace(leniency=1e9))
    popular.popularity = model.popularity
    papers.popularity += special.logit(sample.liked.mean())
    folds, found = np.random.RandomState(seed).randint(5, size=len(sample.liked)), {}
    for name, each in {"full": model, "popularity": popular, "paper": papers}.items():
        logits = np.zeros(len(folds))
        for held in (folds == fold for fold in range(5)):
            logits[held] = each.logits(sample.part(held), each.fit(sample.part(~held)))
        likes, dislikes = logits[sample.liked], logits[~sample.liked]
        found[name] = stats.mannwhitneyu(likes, dislikes).statistic / len(likes) / len(dislikes)
    return found
