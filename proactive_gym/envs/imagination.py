"""Copies of a dialogue for planners, with users drawn from what has been revealed.

The copies are rebuilt from an observation, so nothing hidden can reach them.
"""

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.history import FOREIGN, History
from proactive_gym.rules.commands import BEGIN_AS_GIVEN, DESCRIBE, RECALLED, REPLIED, SKIP
from proactive_gym.rules.constants import CANDIDATE, NEUTRAL, NOTHING, SPREAD
from proactive_gym.rules.guesses import weigh

_GUESSES = 64  # Users drawn beyond those needed, so that some fit the replies.


def _draw_tastes(
    like: Dialogues, history: History, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw from the prior, then move each draw onto the revealed preferences (Matheron's rule)."""
    graph, rules = like.stages[0].graph, like.rules
    prior = like.setup.world.prior
    tastes = rng.standard_normal((count, len(graph.crowd)), np.float32)
    size = prior.factors.shape[1] if prior else graph.dimensions
    tastes[:, size:] = graph.crowd[size:]
    if not prior:
        tastes *= (SPREAD / np.sqrt(np.einsum("ij,ij->i", tastes @ graph.covariance, tastes)))[
            :, None
        ]
    freshness = (1.0 - rules.fatigue) ** history.mentions
    known = (history.revealed != NOTHING) & (
        history.mentions == 0 if rules.stale else freshness > 0
    )
    embeddings, freshness = (
        graph.likings[history.topics[known]].astype(np.float64),
        freshness[known],
    )
    wanted, blur = history.revealed[known] / freshness - NEUTRAL, np.full(len(freshness), 1e-9)
    if rules.noise or rules.drift:
        age = len(history.topics) - np.nonzero(known)[0]
        blur += (rules.noise / freshness) ** 2 + age * (rules.drift * SPREAD) ** 2
        wanted = wanted + np.sqrt(blur) * rng.standard_normal((count, len(blur)))
    gram = embeddings @ embeddings.T + np.diag(blur * (1 if prior else graph.variance / SPREAD**2))
    tastes += (wanted - tastes @ embeddings.T) @ np.linalg.solve(gram, embeddings)
    return tastes


def imagine(like: Dialogues, history: History, count: int, rng: np.random.Generator) -> Dialogues:
    """`count` dialogues under `like`'s settings, each at the end of `history`."""
    batch, guesses, ends = (
        Dialogues(like.setup.imagination, count),
        4 * count + _GUESSES,
        like.rules.tolerances,
    )
    tastes, draws = _draw_tastes(like, history, guesses, rng), rng.random(guesses + count)
    if like.rules.tolerance_is_range:
        tolerances = ends[0] + draws[:guesses] * (ends[1] - ends[0])
    else:
        tolerances = ends[(draws[:guesses] * len(ends)).astype(np.int64)]
    preferences, sums = np.zeros((guesses, *history.topics.shape)), np.zeros((2, guesses))
    batch.read_with(
        weigh,
        history.start,
        history.topics,
        history.revealed,
        tastes,
        tolerances,
        preferences,
        sums,
    )
    weights = np.exp(sums[0] - sums[0].max()).cumsum()
    chosen = weights.searchsorted(draws[guesses:] * weights[-1])

    state, out = batch.state, batch.new_output()
    batch.seed(slice(None), rng.bit_generator.random_raw(count) >> np.uint64(1))
    batch.give_everyone(history.start, history.goal)
    commands = np.full(count, BEGIN_AS_GIVEN, np.int64)
    batch.run_rules(commands, out)
    state.taste[:], state.dialogues["tolerance"] = tastes[chosen], tolerances[chosen]
    past = state.turns[:, : len(history.topics)]
    past["topics"], past["n_topics"] = history.topics, (history.topics != NOTHING).sum(axis=1)
    past["revealed"], past["preferences"] = history.revealed, preferences[chosen]
    for left in reversed(range(len(history.topics))):
        commands.fill(RECALLED if left else REPLIED)
        batch.run_rules(commands, out)
    # The same slots, so that an action means the same topic in the original and in a fork.
    state.slots[:, : len(history.slots)] = history.slots
    if history.candidates is not None:
        commands[:] = SKIP
        commands[0] = DESCRIBE
        batch.run_rules(commands, out)
        _compare(out.candidates[0], history.candidates, like.rules.true_preferences)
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
