"""What the agent has learned of the user's preferences: Eq. 2 and 3.

Eq. 2, `û = (EᵀE + βI)⁻¹ Eᵀ P`, is solved one topic at a time, by recursive least squares. The
inverse is kept as `(I - Σ b bᵀ) / β`, and each revealed topic adds one vector `b` to that basis.
"""

import math

import numpy as np

from proactive_gym.backend import axpby, dot, dot_rows
from proactive_gym.backend.operations import Number
from proactive_gym.rules.constants import NEUTRAL, NOTHING, RIDGE, STALE
from proactive_gym.rules.dialogue import Dialogue, mention_of, mentioned
from proactive_gym.rules.persuasion import add_moves, moved_by
from proactive_gym.rules.satisfaction import add_turn, as_preference, stale
from proactive_gym.rules.state import Record


def reset_estimate(d: Dialogue) -> None:
    axpby(1.0, d.world.prior, 0.0, d.estimate)
    d.known_influence[:] = 0
    d.now.n_basis = d.now.n_bounds = 0
    d.now.revealed_sum = d.now.inferred_sum = 0.0


def learn(d: Dialogue, turn: Record) -> None:
    """Take in what a turn revealed. Each topic enters Eq. 2 once, less the influence on it."""
    turn.moved = moved_by(d, d.known_influence, turn.topics[0])
    for j in range(turn.n_topics):
        mention = mention_of(d, turn.topics[j])
        is_stale = d.traits.repeats == STALE and mention.count > 1  # It says nothing of taste.
        if is_stale or turn.revealed[j] == NOTHING:
            continue
        mention.moved = moved_by(d, d.known_influence, mention.topic)
        if mention.revealed == NOTHING:
            own = np.float64(turn.revealed[j]) - mention.moved
            _regress(d, d.world.embeddings[mention.topic], own)
        mention.revealed = mention.shown = turn.revealed[j]
    d.now.revealed_sum = add_turn(d.now.revealed_sum, d.now.turn, turn.revealed[: turn.n_topics])


def _regress(d: Dialogue, embedding: np.ndarray, preference: Number) -> None:
    """Eq. 2, with one more row of E and P."""
    gain = gain_for(d, embedding)
    scale = RIDGE * d.world.variance + max(np.float64(dot(gain, embedding)), 0.0)
    error = preference - NEUTRAL - dot(d.estimate, embedding)
    axpby(error / scale, gain, 1.0, d.estimate)
    extend_basis(d, 1.0 / math.sqrt(scale))


def gain_for(d: Dialogue, embedding: np.ndarray) -> np.ndarray:
    """`(I - Σ b bᵀ) e`, written into the next free row of the basis."""
    gain = d.basis[d.now.n_basis]
    axpby(1.0, embedding, 0.0, gain)
    for j in range(d.now.n_basis):
        axpby(-dot(d.basis[j], embedding), d.basis[j], 1.0, gain)
    return gain


def extend_basis(d: Dialogue, weight: float) -> None:
    """Keep the last gain, times `weight`, as a vector of the basis."""
    axpby(0.0, d.basis[d.now.n_basis], weight, d.basis[d.now.n_basis])
    d.now.n_basis += 1


def show_mentioned(d: Dialogue) -> None:
    """Staleness and influence are public, so the agent sees what these topics are worth now."""
    for mention in mentioned(d):
        fresh = _fresh_estimate(d, mention, moved_by(d, d.known_influence, mention.topic))
        mention.shown = stale(fresh, mention.count) if d.traits.repeats == STALE else fresh


def _known_or_estimated(known: Number, product: Number) -> Number:
    """Eq. 3: the known preference, or else the estimate from `e·û`."""
    # NOTHING is negative. An `if` would be a branch that the CPU can't predict.
    return max(known, as_preference(product) * np.float32(known < 0))


def _fresh_estimate(d: Dialogue, mention: Record, moved: Number) -> Number:
    """As if the topic were new, and influence had `moved` it so far."""
    known = mention.revealed
    if d.traits.influence and known != NOTHING:
        return as_preference(known - np.float32(NEUTRAL) + moved - mention.moved)
    return _known_or_estimated(known, dot(d.world.embeddings[mention.topic], d.estimate) + moved)


def estimated_preference(d: Dialogue, topic: Number) -> Number:
    product = dot(d.world.embeddings[topic], d.estimate) + moved_by(d, d.known_influence, topic)
    return _known_or_estimated(mention_of(d, topic).shown, product)


def estimated_preferences(d: Dialogue, topics: np.ndarray, found: np.ndarray) -> np.ndarray:
    """`estimated_preference` for each of `topics`, written into the start of `found`."""
    dot_rows(d.world.embeddings, topics, d.estimate, found)
    add_moves(d, d.known_influence, topics, found)
    for j in range(len(topics)):
        found[j] = _known_or_estimated(mention_of(d, topics[j]).shown, found[j])
    return found[: len(topics)]


def estimated_turn(d: Dialogue, turn: Record) -> np.ndarray:
    """The preferences of a turn that has been played, with an estimate for one that was hidden."""
    found = d.scratch.preferences[: turn.n_topics]
    for j in range(turn.n_topics):
        found[j] = turn.revealed[j]
    if found[0] == NOTHING:
        found[0] = _fresh_estimate(d, mention_of(d, turn.topics[0]), turn.moved)
        if d.traits.repeats == STALE and turn.earlier_mentions:
            found[0] = stale(found[0], np.int64(turn.earlier_mentions))
    return found
