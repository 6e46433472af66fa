"""The model of real people's tastes, fitted by penalised logistic regression.

    logit = popularity(topic) + leniency(person) + taste(person) · embedding(topic)

Popularity includes the mean, and a taste that everyone shares.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special, stats
from tqdm import tqdm

_BLOCK = 2**9  # ratings whose gathered rows fit in the CPU's cache
_MAX_ITERATIONS = 400
_MAX_HELD_OUT = 1000  # people, which is enough for an AUC
_LARGE = 100_000  # ratings. A larger fit stops sooner, with errors far below the posterior's spread
_FOLDS = 5
_NO_EFFECT = 1e9  # a penalty that takes its term out of the model


class Penalties(NamedTuple):
    """Each is 1 over a prior variance.

    benchmarks/experiments/penalties.py chose them on MindReader.
    `tune_penalties` raises that of tastes for other ratings.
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

    def people(self, first: int, stop: int) -> "Sample":
        """The ratings of this range of people, numbered from 0 again."""
        part = self.part((first <= self.person) & (self.person < stop))
        return part._replace(person=part.person - first, n_people=stop - first)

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
            chosen = people.take(sample.person[rows], 0), self.features.take(sample.topic[rows], 0)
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

        tolerance = 1e-10 if len(sample.liked) <= _LARGE else 1e-6
        with tqdm(desc="Fitting tastes", unit=" passes", disable=None, delay=1) as bar:
            best = optimize.minimize(
                loss,
                np.zeros(len(ridge)),
                jac=True,
                method="L-BFGS-B",
                callback=lambda _: bar.update(),
                options={"maxiter": _MAX_ITERATIONS, "maxcor": 5, "ftol": tolerance},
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


def _cross_validated_logits(model: Model, sample: Sample, seed: int) -> np.ndarray:
    """Each fifth of these people's ratings, predicted from their other four."""
    folds = np.random.RandomState(seed).randint(_FOLDS, size=len(sample.liked))
    logits = np.zeros(len(folds))
    for held in (folds == fold for fold in range(_FOLDS)):
        logits[held] = model.logits(sample.part(held), model.fit(sample.part(~held)))
    return logits


def tune_penalties(features: np.ndarray, training: Sample, seed: int) -> Penalties:
    """Shrink tastes for as long as that predicts held-out training people's ratings better.

    The default stays unless it is worse by two standard errors. Valid and test people have no say,
    since the prior that agents see depends on the result.
    """
    default, offsets = Penalties(), training.offsets
    n_held = min(training.n_people // 5, _MAX_HELD_OUT, int(np.searchsorted(offsets, _LARGE / 2)))
    stop = min(training.n_people, int(np.searchsorted(offsets, offsets[n_held] + 2 * _LARGE)))
    held = training.people(0, n_held)
    model = Model(features, default._replace(taste=_NO_EFFECT))
    model.fit(training.people(n_held, stop), crowd=True)

    def log_losses(taste: float) -> np.ndarray:
        candidate = Model(features, default._replace(taste=taste))
        candidate.popularity = model.popularity
        logits = _cross_validated_logits(candidate, held, seed)
        return np.logaddexp(0, np.where(held.liked, -logits, logits))

    taste = default.taste
    first = best = log_losses(taste)
    while taste < 1e4 and (losses := log_losses(4 * taste)).sum() < best.sum():
        taste, best = 4 * taste, losses
    gain = first - best
    clearly_better = gain.mean() > 2 * gain.std() / np.sqrt(len(gain))
    return default._replace(taste=taste) if clearly_better else default


def held_out_aucs(model: Model, sample: Sample, seed: int) -> dict[str, float]:
    """The cross-validated AUC of the model, and of two that leave terms out."""
    sample = sample.people(0, min(sample.n_people, _MAX_HELD_OUT))
    if sample.liked.all() or not sample.liked.any():
        return {}
    # The paper's users have tastes, and nothing else.
    popular = Model(model.features, model.penalties._replace(taste=_NO_EFFECT))
    papers = Model(model.features, model.penalties._replace(leniency=_NO_EFFECT))
    popular.popularity = model.popularity
    papers.popularity += special.logit(sample.liked.mean())
    found = {}
    for name, each in {"full": model, "popularity": popular, "paper": papers}.items():
        logits = _cross_validated_logits(each, sample, seed)
        likes, dislikes = logits[sample.liked], logits[~sample.liked]
        found[name] = stats.mannwhitneyu(likes, dislikes).statistic / len(likes) / len(dislikes)
    return found
