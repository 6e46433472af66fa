"""Copies of a dialogue for planners, with users drawn from what has been revealed.

The copies are rebuilt from an observation, so nothing hidden can reach them.
"""

from dataclasses import replace

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.history import FOREIGN, History, read_history
from proactive_gym.envs.limits import check_batch
from proactive_gym.envs.observations import Observation
from proactive_gym.rules.commands import BEGIN_AS_GIVEN, DESCRIBE, REPLIED
from proactive_gym.rules.constants import CANDIDATE, NEUTRAL, NOTHING, SPREAD
from proactive_gym.rules.repeats import stale

_GUESSES = 64  # Users drawn beyond those needed, so that some fit the replies.
_IMPOSSIBLE = 1e-9  # Not 0: under noise or drift, no guess may fit exactly.


def _draw_tastes(
    like: Dialogues, history: History, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw from the prior, then move each draw onto the revealed preferences (Matheron's rule)."""
    graph, rules = like.stages[0].graph, like.rules
    prior = like.setup.world.prior
    size = prior.factors.shape[1] if prior else graph.dimensions
    tastes = np.tile(graph.crowd.astype(np.float64), (count, 1))
    tastes[:, :size] = rng.standard_normal((count, size))
    if not prior:
        tastes *= SPREAD / np.sqrt(
            ((tastes @ graph.covariance) * tastes).sum(axis=1, keepdims=True)
        )
    freshness = (1.0 - rules.fatigue) ** history.mentions
    known = (history.revealed != NOTHING) & (freshness > 0)
    known &= (history.mentions == 0) | (not rules.stale)
    embeddings = graph.likings[history.topics[known]].astype(np.float64)
    age = len(history.topics) - np.nonzero(known)[0]
    blur = (rules.noise / freshness[known]) ** 2 + age * (rules.drift * SPREAD) ** 2 + 1e-9
    wanted = history.revealed[known] / freshness[known] - NEUTRAL
    error = wanted + np.sqrt(blur) * rng.standard_normal((count, len(blur))) - tastes @ embeddings.T
    gram = embeddings @ embeddings.T + np.diag(blur * (1 if prior else graph.variance / SPREAD**2))
    return tastes + np.linalg.solve(gram, error.T).T @ embeddings


def _preferences(like: Dialogues, tastes: np.ndarray, topics: np.ndarray) -> np.ndarray:
    return (NEUTRAL + tastes @ like.stages[0].graph.likings[topics].T).clip(0, 1)


def _worth(like: Dialogues, preferences: np.ndarray, mentions: np.ndarray) -> np.ndarray:
    """What is left of preferences after so many mentions."""
    left = preferences * (1.0 - like.rules.fatigue) ** mentions
    return np.where(mentions > 0, stale(left, mentions), left) if like.rules.stale else left


def _likelihood(
    like: Dialogues,
    history: History,
    tastes: np.ndarray,
    tolerances: np.ndarray,
    preferences: np.ndarray,
) -> np.ndarray:
    """The chance that each guess would have cooperated, derailed and stayed as the user did."""
    user, said = like.settings.traits, history.topics != NOTHING
    turns = np.arange(1, len(said) + 1)
    means = (preferences * said).sum(axis=2) / said.sum(axis=1)
    totals = means.cumsum(axis=1)
    provisional = (totals - means + preferences[:, :, 0]) / turns
    restless = user.is_restless(provisional, tolerances[:, None])
    fed_up = user.is_fed_up(totals / turns, tolerances[:, None])
    derailed = said[:, 1]
    chance = np.where(fed_up, _IMPOSSIBLE, 1.0)
    chance *= np.where(derailed & ~restless, user.initiative + _IMPOSSIBLE, 1.0)
    for t in np.flatnonzero(~derailed & restless.any(axis=0)):
        # A restless user who said nothing turned down their first choice.
        near = like.setup.world.neighbours(history.topics[t, 0])
        named = np.append(history.topics[:t], history.start)
        options = _worth(
            like, _preferences(like, tastes, near), (near[:, None] == named).sum(axis=1)
        )
        silence = 1.0 - options.max(axis=1) if like.rules.walks else 0.0
        chance[:, t] *= np.where(restless[:, t], silence + _IMPOSSIBLE, 1.0)
    logs = np.log(chance).sum(axis=1)
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def imagine(like: Dialogues, seen: Observation, count: int, rng: np.random.Generator) -> Dialogues:
    """`count` dialogues under `like`'s settings, each at the point that `seen` shows."""
    check_batch(count, like.stages[0].graph, like.n_slots, like.settings)
    history, guesses = read_history(like, seen), 4 * count + _GUESSES
    tastes = _draw_tastes(like, history, guesses, rng)
    if like.rules.tolerance_is_range:
        tolerances = rng.uniform(like.rules.tolerances[0], like.rules.tolerances[1], guesses)
    else:
        tolerances = rng.choice(like.rules.tolerances, guesses)
    preferences = _preferences(like, tastes, history.topics.ravel())
    preferences = _worth(
        like, preferences.reshape(guesses, *history.topics.shape), history.mentions
    )
    if like.rules.noise == 0:
        preferences = np.where(history.revealed == NOTHING, preferences, history.revealed)
    chosen = rng.choice(
        guesses, count, p=_likelihood(like, history, tastes, tolerances, preferences)
    )

    # A Python user can't be redrawn from the replies, so the built-in one stands in for it.
    settings = replace(like.settings, user=like.settings.traits, render_mode=None)
    batch = Dialogues(
        replace(like.setup, settings=settings, places=like.setup.worlds, imagined=True), count
    )
    state, out, everyone = batch.state, batch.new_output(), np.arange(count)
    batch.seed(everyone, rng.integers(2**63, size=count))
    batch.give(everyone, np.tile([history.start, history.goal], (count, 1)), NOTHING)
    batch.run_rules(np.full(count, BEGIN_AS_GIVEN, np.int64), out)
    state.taste[:], state.dialogues["tolerance"] = tastes[chosen], tolerances[chosen]
    past = state.turns[:, : len(history.topics)]
    past["topics"], past["n_topics"] = history.topics, (history.topics != NOTHING).sum(axis=1)
    past["revealed"], past["preferences"] = history.revealed, preferences[chosen]
    commands = np.full(count, REPLIED, np.int64)
    for _ in history.topics:
        batch.run_rules(commands, out)
    # The same slots, so that an action means the same topic in the original and in a fork.
    state.slots[:, : len(history.slots)] = history.slots
    if "candidates" in seen:
        batch.run_rules(np.full(count, DESCRIBE, np.int64), out)
        _compare(out.candidates[0], seen["candidates"], like.rules.true_preferences)
    return batch


def _compare(rebuilt: np.ndarray, seen: np.ndarray, tastes_differ: bool) -> None:
    """A world with the same edges but other embeddings shows in the estimates."""
    same = np.shape(seen) == rebuilt.shape
    if same:
        slack = np.full(rebuilt.shape[1], 1e-3)
        slack[CANDIDATE.preference] = 1 if tastes_differ else 0.02
        same = bool((np.abs(rebuilt - seen) <= slack).all())
    if not same:
        raise ValueError(f"{FOREIGN}: its candidates don't follow from its history")
