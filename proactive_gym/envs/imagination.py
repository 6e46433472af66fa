"""Copies of a dialogue for planners, with users drawn from what has been revealed.

The copies are rebuilt from an observation, so nothing hidden can reach them.
"""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import Observation
from proactive_gym.rules.constants import NEUTRAL, NOTHING, SPREAD, TERMINATED, TURN_WIDTH
from proactive_gym.rules.turn import REPLIED
from proactive_gym.users import SimulatedUser

_GUESSES = 64  # Users drawn beyond those needed, so that some fit the replies.
_IMPOSSIBLE = 1e-9  # Not 0: under noise or drift, no guess may fit exactly.


class _History(NamedTuple):
    """Arrays of turns by TURN_WIDTH."""

    topics: np.ndarray
    revealed: np.ndarray
    freshness: np.ndarray  # The factor that fatigue had put on each topic.


def _history(like: Dialogues, seen: Observation) -> _History:
    if "history_ids" not in seen or np.ndim(seen["history_ids"]) != 1:
        raise ValueError("Forking needs one observation, from an environment with topic_ids=True")
    ids = np.concatenate([seen[key] for key in seen if key.endswith(("_id", "_ids"))])
    shapes = (len(seen["candidate_ids"]), len(seen["history_ids"]) // TURN_WIDTH)
    in_world = ids.min() >= NOTHING and ids.max() < like.world.n_topics
    if shapes != (like.n_slots, like.settings.max_turns) or not in_world:
        raise ValueError("The observation comes from another world, max_candidates or max_turns")
    topics = seen["history_ids"].reshape(-1, TURN_WIDTH)
    topics = topics[topics[:, 0] != NOTHING]
    revealed = seen["history_preferences"].reshape(-1, TURN_WIDTH)[: len(topics)]
    counts, earlier = Counter(seen["start_id"].tolist()), []
    for topic in topics.ravel().tolist():
        earlier.append(counts[topic])
        counts[topic] += 1
    freshness = (1.0 - like.rules.fatigue) ** np.reshape(earlier, topics.shape)
    return _History(topics, revealed.astype(np.float64), freshness)


def _draw_tastes(
    like: Dialogues, history: _History, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw from the prior, then move each draw onto the revealed preferences (Matheron's rule)."""
    graph, rules = like.graph, like.rules
    tastes = np.zeros((count, graph.embeddings.shape[1]))
    tastes[:, : graph.dimensions] = rng.standard_normal((count, graph.dimensions))
    tastes *= SPREAD / np.sqrt(((tastes @ graph.covariance) * tastes).sum(axis=1, keepdims=True))
    known = (history.revealed != NOTHING) & (history.freshness > 0)
    embeddings = graph.embeddings[history.topics[known]].astype(np.float64)
    age = len(history.topics) - np.nonzero(known)[0]
    blur = (rules.noise / history.freshness[known]) ** 2 + age * (rules.drift * SPREAD) ** 2 + 1e-9
    wanted = history.revealed[known] / history.freshness[known] - NEUTRAL
    error = wanted + np.sqrt(blur) * rng.standard_normal((count, len(blur))) - tastes @ embeddings.T
    gram = embeddings @ embeddings.T + np.diag(blur * graph.variance / SPREAD**2)
    return tastes + np.linalg.solve(gram, error.T).T @ embeddings


def _preferences(like: Dialogues, tastes: np.ndarray, topics: np.ndarray) -> np.ndarray:
    return (NEUTRAL + tastes @ like.graph.embeddings[topics].T).clip(0, 1)


def _likelihood(
    like: Dialogues,
    history: _History,
    tastes: np.ndarray,
    tolerances: np.ndarray,
    preferences: np.ndarray,
) -> np.ndarray:
    """The chance that each guess would have cooperated, derailed and stayed as the user did."""
    rules, said = like.rules, history.topics != NOTHING
    turns = np.arange(1, len(said) + 1)
    means = (preferences * said).sum(axis=2) / said.sum(axis=1)
    totals = means.cumsum(axis=1)
    provisional = (totals - means + preferences[:, :, 0]) / turns
    restless = provisional * tolerances[:, None] <= rules.cooperation_threshold
    fed_up = totals / turns * tolerances[:, None] <= rules.quit_threshold
    derailed = said[:, 1]
    chance = np.where((derailed & ~restless) | (fed_up & rules.quitting), _IMPOSSIBLE, 1.0)
    for t in np.flatnonzero(~derailed & restless.any(axis=0)):
        # A restless user who said nothing turned down their first choice.
        options = _preferences(like, tastes, like.world.neighbours(history.topics[t, 0]))
        silence = 1.0 - options.max(axis=1) if rules.walks else 0.0
        chance[:, t] *= np.where(restless[:, t], silence + _IMPOSSIBLE, 1.0)
    logs = np.log(chance).sum(axis=1)
    weights = np.exp(logs - logs.max())
    return weights / weights.sum()


def imagine(like: Dialogues, seen: Observation, count: int, rng: np.random.Generator) -> Dialogues:
    """`count` dialogues under `like`'s settings, each at the point that `seen` shows."""
    history, guesses = _history(like, seen), 4 * count + _GUESSES
    tastes = _draw_tastes(like, history, guesses, rng)
    if like.rules.tolerance_is_range:
        tolerances = rng.uniform(like.rules.tolerances[0], like.rules.tolerances[1], guesses)
    else:
        tolerances = rng.choice(like.rules.tolerances, guesses)
    preferences = _preferences(like, tastes, history.topics.ravel())
    preferences = preferences.reshape(guesses, *history.topics.shape) * history.freshness
    if like.rules.noise == 0:
        preferences = np.where(history.revealed == NOTHING, preferences, history.revealed)
    chosen = rng.choice(
        guesses, count, p=_likelihood(like, history, tastes, tolerances, preferences)
    )

    # A Python user can't be redrawn from the replies, so the built-in one stands in for it.
    user = like.settings.user if isinstance(like.settings.user, SimulatedUser) else SimulatedUser()
    settings = replace(like.settings, user=user, render_mode=None)
    batch = Dialogues(like.source, like.arguments, like.world, settings, count)
    state, out, everyone = batch.state, batch.new_output(), np.ones(count, np.bool_)
    batch.seed(everyone, rng.integers(2**63, size=count))
    batch.set_tasks(np.arange(count), seen["start_id"], seen["goal_id"])
    batch.begin(everyone, None, out)
    state.taste[:], state.dialogues["tolerance"] = tastes[chosen], tolerances[chosen]
    past = state.turns[:, : len(history.topics)]
    past["topics"], past["n_topics"] = history.topics, (history.topics != NOTHING).sum(axis=1)
    past["revealed"], past["preferences"] = history.revealed, preferences[chosen]
    commands = np.full(count, REPLIED, np.int64)
    for _ in history.topics:
        batch.run_rules(commands, out)
    if out.flags[TERMINATED].any():
        raise ValueError("The observation's dialogue has ended, so there is nothing to fork")
    # The same slots, so that an action means the same topic in the original and in a fork.
    state.slots[:] = seen["candidate_ids"].clip(0)
    return batch
