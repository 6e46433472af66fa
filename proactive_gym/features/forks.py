"""Users for forks: drawn from the prior, fitted to a dialogue's replies, and resampled.

Each draw is put through the dialogue by the rules of `rules.user`, so a trait that works through
`preference`, `remember` or the thresholds is allowed for here too.
"""

import math
from typing import NamedTuple

import numpy as np

from proactive_gym.backend import Kernel, axpby, dot
from proactive_gym.rules.constants import NEUTRAL, NOTHING, SPREAD, STALE, TURN_WIDTH, WALK
from proactive_gym.rules.dialogue import Dialogue, mention_of, open_dialogue
from proactive_gym.rules.estimate import extend_basis, gain_for
from proactive_gym.rules.persuasion import leaving_chance, moved_by
from proactive_gym.rules.satisfaction import add_turn, wants_to_derail, wants_to_quit
from proactive_gym.rules.state import Record, Rules, Shard, WorldArrays
from proactive_gym.rules.turn import rewind
from proactive_gym.rules.user import (
    favourite_neighbour,
    freshness,
    preference,
    remember,
    satisfaction_with,
    standardise,
    tolerance_at,
)
from proactive_gym.worlds import World

_EXTRA_DRAWS = 64  # Beyond four for each fork, so that some fit the replies.
_IMPOSSIBLE = 1e-9  # Not 0: under noise or drift, no draw may fit exactly.
_CLIPPED_VARIANCE = 0.03**2  # A preference of 0 or 1 stands for one a little beyond.
_LEAST_VARIANCE = 3e-4  # With a smaller share of a topic's left, float32's rounding would grow.
_KEPT, _FLIPPED = np.array([[1, 1, -1, -1], [1, -1, -1, 1]], np.float32)[..., None, None]


class Users(NamedTuple):
    """A row for each."""

    tastes: np.ndarray
    tolerances: np.ndarray
    preferences: np.ndarray  # For the topics of each past turn.


def sample_users(
    shard: Shard,
    world: World,
    arrays: WorldArrays,
    rules: Rules,
    n_turns: int,
    count: int,
    rng: np.random.Generator,
) -> Users:
    """`count` users who fit the start and the turns that the shard's first member holds."""
    n_draws = 4 * count + _EXTRA_DRAWS
    tastes, uniforms = _prior_tastes(world, arrays, n_draws, rng), rng.random(n_draws + count)
    drawn = Users(tastes, uniforms[:n_draws], np.zeros((n_draws, n_turns, TURN_WIDTH)))
    is_noisy = rules.traits.noise or rules.traits.drift
    errors = rng.standard_normal(drawn.preferences.shape) if is_noisy else drawn.preferences
    log_likelihoods, totals = np.zeros((2, n_draws))
    _fit_and_weigh.run(shard, drawn, errors, log_likelihoods, totals)
    weights = np.exp(log_likelihoods - log_likelihoods.max()).cumsum()
    chosen = weights.searchsorted(uniforms[n_draws:] * weights[-1])
    return Users(*(each[chosen] for each in drawn))


def _prior_tastes(
    world: World, arrays: WorldArrays, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Gaussian tastes, before scaling. Flipping signs is cheaper than drawing more.

    The second quarter is the first with some axes flipped, and the rest mirror those two.
    """
    drawn = rng.standard_normal((1 + count // 4, len(arrays.crowd)), np.float32)
    signs = np.where(drawn[0] < 0, _FLIPPED, _KEPT)
    tastes = (signs * drawn[1:]).reshape(count, -1)
    size = world.prior.factors.shape[1] if world.prior else arrays.dimensions
    tastes[:, size:] = arrays.crowd[size:]
    return tastes


@Kernel
def _fit_and_weigh(
    shard: Shard, drawn: Users, errors: np.ndarray, log_likelihoods: np.ndarray, totals: np.ndarray
) -> None:
    """`drawn.tolerances` come as uniform draws. `totals` keeps each user's sum for Eq. 9."""
    d = open_dialogue(shard, shard.first)
    tastes, tolerances, preferences = drawn
    half, turns = len(tastes) // 2, d.turns[: preferences.shape[1]]
    for k in range(0 if len(d.world.users) else half):
        standardise(d, tastes[k])
        axpby(-1.0, tastes[k], 0.0, tastes[half + k])
    for k in range(len(tastes)):
        tolerances[k] = tolerance_at(d, tolerances[k])

    rewind(d)
    for t in range(len(turns)):
        for j in range(turns[t].n_topics):
            _condition(d, turns[t], j, len(turns) - t, tastes, errors[:, t, j])
        _remember_as_revealed(d, turns[t])

    rewind(d)
    for t in range(len(turns)):
        turn, d.now.turn = turns[t], t
        for k in range(len(tastes)):
            axpby(1.0, tastes[k], 0.0, d.taste)
            d.now.tolerance, d.now.satisfaction_sum = tolerances[k], totals[k]
            for j in range(turn.n_topics):
                is_exact = turn.revealed[j] != NOTHING and d.traits.noise == 0
                liking = np.float64(turn.revealed[j]) if is_exact else preference(d, turn.topics[j])
                turn.preferences[j] = preferences[k, t, j] = liking
            chance = _likelihood(d, turn)
            if chance != 1.0:
                log_likelihoods[k] += math.log(chance)
            totals[k] = add_turn(totals[k], t, turn.preferences[: turn.n_topics])
        _remember_as_revealed(d, turn)


def _remember_as_revealed(d: Dialogue, turn: Record) -> None:
    """All draws share one memory, so it takes the replies at their word."""
    for j in range(turn.n_topics):
        turn.preferences[j] = turn.revealed[j]
    remember(d, turn)


def _condition(
    d: Dialogue, turn: Record, j: int, age: int, tastes: np.ndarray, errors: np.ndarray
) -> None:
    """Move every taste onto one revealed preference, by Matheron's rule. Drift counts as noise."""
    revealed, mentions = np.float64(turn.revealed[j]), mention_of(d, turn.topics[j]).count
    share, is_stale = freshness(d, mentions), d.traits.repeats == STALE and mentions > 0
    if revealed == NOTHING or share == 0 or is_stale or d.now.n_basis == len(d.basis):
        return
    noise_variance = (d.traits.noise / share) ** 2 + age * (d.traits.drift * SPREAD) ** 2
    is_clipped = revealed == 0 or revealed == 1
    unit = 1.0 if len(d.world.users) else d.world.variance / SPREAD**2
    embedding = d.world.user_embeddings[turn.topics[j]]
    gain = gain_for(d, embedding)
    scale = np.float64(dot(gain, embedding))
    scale += (noise_variance + _CLIPPED_VARIANCE * is_clipped) * unit
    if scale <= _LEAST_VARIANCE * dot(embedding, embedding):
        return
    moved = moved_by(d, d.influence, turn.topics[j])
    for k in range(len(tastes)):
        wanted = revealed / share - NEUTRAL - moved + math.sqrt(noise_variance) * errors[k]
        axpby((wanted - dot(tastes[k], embedding)) / scale, gain, 1.0, tastes[k])
    extend_basis(d, 1.0 / math.sqrt(scale))


def _likelihood(d: Dialogue, turn: Record) -> float:
    """The chance that the user would have cooperated or derailed as in `turn`, and stayed."""
    n_topics, chance = turn.n_topics, 1.0
    turn.n_topics = 1
    displeased = wants_to_derail(d.traits, satisfaction_with(d, turn), d.now.tolerance)
    turn.n_topics = n_topics
    if displeased and n_topics == 1:  # They didn't say even their favourite.
        silence = 1.0 - favourite_neighbour(d, turn.topics[:1])[1] if d.traits.derail == WALK else 0
        chance = silence + _IMPOSSIBLE
    elif n_topics > 1 and not displeased:
        chance = d.traits.initiative + _IMPOSSIBLE
    if wants_to_quit(d.traits, satisfaction_with(d, turn), d.now.tolerance):
        chance *= _IMPOSSIBLE
    return chance * max(1 - leaving_chance(d.traits, turn.preferences[0]), _IMPOSSIBLE)
