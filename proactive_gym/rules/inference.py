"""What a derailment implies, beyond the preferences that it reveals. For `inference=True`.

Eq. 2 is the mean of a Gaussian posterior. Each upper bound on a preference cuts that Gaussian,
which is then replaced by the one with the same mean and variance (assumed density filtering).
"""

import math

import numpy as np

from proactive_gym.backend import axpby, dot, dot_rows
from proactive_gym.backend.operations import Number
from proactive_gym.rules.constants import MAX_BOUNDS, NEUTRAL, NOTHING, WALK
from proactive_gym.rules.dialogue import Dialogue, mention_of, neighbours
from proactive_gym.rules.estimate import estimated_turn, extend_basis, gain_for
from proactive_gym.rules.persuasion import add_moves, moved_by
from proactive_gym.rules.satisfaction import add_turn, personal_threshold
from proactive_gym.rules.state import Record

_PASSED_OVER = 4  # On each hop, how many of the likeliest other neighbours get a bound.
_LEAST_REDUCTION = 0.03  # The share of a topic's variance that a bound must remove to be kept.
_EXACT_DEVIATION = 0.01  # The standard deviation of a bound that is exact.


def infer(d: Dialogue, turn: Record) -> None:
    """Follows `learn`, and reads only what the agent has been told."""
    if turn.n_topics > 1:
        if turn.revealed[0] == NOTHING and turn.earlier_mentions == 0 and d.traits.initiative == 0:
            _bound_agents_topic(d, turn.topics[0])
        if d.traits.derail == WALK:
            _bound_passed_over(d, turn)
    d.now.inferred_sum = add_turn(d.now.inferred_sum, d.now.turn, estimated_turn(d, turn))


def _bound_agents_topic(d: Dialogue, topic: Number) -> None:
    """It took US down to Qc (Eq. 10). The tolerance is unknown, so Qc has a mean and a variance."""
    mean = mean_square = 0.0
    for tolerance in d.rules.tolerances:
        threshold = personal_threshold(d.traits.cooperation_threshold, tolerance)
        mean += threshold / len(d.rules.tolerances)
        mean_square += threshold**2 / len(d.rules.tolerances)
    n_turns = d.now.turn + 1
    deviation = n_turns * math.sqrt(max(mean_square - mean**2, 0.0) + d.traits.noise**2 / n_turns)
    _bound(d, topic, n_turns * mean - d.now.inferred_sum, deviation)


def _bound_passed_over(d: Dialogue, turn: Record) -> None:
    """On each hop, the user took the neighbour that they like best."""
    for hop in range(1, turn.n_topics):
        if turn.revealed[hop] == NOTHING:
            continue
        options = neighbours(d, turn.topics[hop - 1])
        dot_rows(d.world.embeddings, options, d.estimate, d.scratch.products)
        products = d.scratch.products[: len(options)]
        add_moves(d, d.known_influence, options, products)
        for j in range(len(options)):
            if mention_of(d, options[j]).count:
                products[j] = -math.inf
        for _ in range(_PASSED_OVER):
            best = products.argmax()
            if products[best] == -math.inf:
                break
            products[best] = -math.inf
            _bound(d, options[best], np.float64(turn.revealed[hop]), d.traits.noise)


def _bound(d: Dialogue, topic: Number, most: Number, deviation: float) -> None:
    """Learn that the preference for `topic` is at `most`, give or take `deviation`."""
    if d.now.n_bounds == MAX_BOUNDS:
        return
    embedding, taste_variance = d.world.embeddings[topic], d.world.taste_variance
    gain = gain_for(d, embedding)
    variance = taste_variance * max(np.float64(dot(gain, embedding)), 0.0)
    variance = variance + deviation**2 + _EXACT_DEVIATION**2
    most -= moved_by(d, d.known_influence, topic)
    z = (most - NEUTRAL - dot(d.estimate, embedding)) / math.sqrt(variance)
    z = max(z, -4.0)  # Another kind of user may break the bound by any amount.
    # A standard Gaussian cut off above z: how far its mean falls, and its variance.
    shift = math.exp(-z * z / 2) / math.sqrt(math.pi / 2) / math.erfc(-z / math.sqrt(2.0))
    reduction = shift * (shift + z)
    if reduction >= _LEAST_REDUCTION:
        axpby(-taste_variance * shift / math.sqrt(variance), gain, 1.0, d.estimate)
        extend_basis(d, math.sqrt(reduction * taste_variance / variance))
        d.now.n_bounds += 1
