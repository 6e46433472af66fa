"""What a derailment implies, beyond the preferences that it reveals. For `inference=True`.

Eq. 2 is the mean of a Gaussian posterior. Each upper bound on a preference cuts that Gaussian,
which is then replaced by the one with the same mean and variance (assumed density filtering).
"""

import math

import numpy as np

from proactive_gym.rules.compiler import rule
from proactive_gym.rules.constants import MAX_BOUNDS, NEUTRAL
from proactive_gym.rules.estimate import first_worth, recall, staled, unexplained
from proactive_gym.rules.graph import neighbours
from proactive_gym.rules.products import project
from proactive_gym.rules.scratch import Scratch
from proactive_gym.rules.simd import combine, dot
from proactive_gym.rules.state import Graph, Record, Rules, State

_RIVALS = 4  # The likeliest of the neighbours that a user passed over, on each hop.
_WORTH_A_ROW = 0.03  # The least share of a topic's variance that a bound must remove.
_SLACK = 0.01  # The standard deviation of a bound that is exact.


@rule
def _bound(graph: Graph, state: State, i: int, topic: int, most: float, doubt: float) -> None:
    """Learn that `topic` is liked at `most`, give or take `doubt`."""
    dialogue, embedding = state.dialogues[i], graph.embeddings[topic]
    if dialogue.n_bounds == MAX_BOUNDS:
        return
    gain = unexplained(state, i, embedding)
    variance = graph.unit * max(dot(gain, embedding), 0.0) + doubt**2 + _SLACK**2
    room = (most - NEUTRAL - dot(state.estimate[i], embedding)) / math.sqrt(variance)
    room = max(room, -4.0)  # Another kind of user may break the bound by any amount.
    pull = math.exp(-room * room / 2) / math.sqrt(math.pi / 2) / math.erfc(-room / math.sqrt(2.0))
    removed = pull * (pull + room)
    if removed >= _WORTH_A_ROW:
        combine(state.estimate[i], 1.0, gain, -graph.unit * pull / math.sqrt(variance))
        combine(gain, math.sqrt(removed * graph.unit / variance), gain, 0.0)
        dialogue.n_revealed += 1
        dialogue.n_bounds += 1


@rule
def _passed_over(
    graph: Graph, rules: Rules, state: State, scratch: Scratch, i: int, turn: Record
) -> None:
    """On each hop, the user took the neighbour that they like best."""
    for hop in range(1, turn.n_topics):
        options, scores = neighbours(graph, turn.topics[hop - 1]), scratch.scores
        project(graph.embeddings, options, state.estimate[i], scores)
        for j in range(len(options)):
            if recall(state, scratch, i, options[j]).count:
                scores[j] = -math.inf
        for _ in range(_RIVALS):
            best = 0
            for j in range(len(options)):
                if scores[j] > scores[best]:
                    best = j
            if scores[best] == -math.inf:
                break
            scores[best] = -math.inf
            _bound(graph, state, i, options[best], turn.revealed[hop], rules.noise)


@rule
def _displeased(graph: Graph, rules: Rules, state: State, i: int, topic: int) -> None:
    """The agent's topic took satisfaction down to a threshold, of which only the range is known."""
    dialogue, mean, square = state.dialogues[i], 0.0, 0.0
    for tolerance in rules.tolerances:
        threshold = rules.cooperation_threshold / tolerance
        mean += threshold / len(rules.tolerances)
        square += threshold**2 / len(rules.tolerances)
    turns = dialogue.turn + 1
    doubt = turns * math.sqrt(max(square - mean**2, 0.0) + rules.noise**2 / turns)
    _bound(graph, state, i, topic, turns * mean - dialogue.inferred_sum, doubt)


@rule
def infer(graph: Graph, rules: Rules, state: State, scratch: Scratch, i: int) -> None:
    """Follows `listen`, and reads only what the agent has been told."""
    dialogue = state.dialogues[i]
    turn = state.turns[i, dialogue.turn]
    total = float(turn.revealed[0])
    if turn.n_topics > 1:
        entry = recall(state, scratch, i, turn.topics[0])
        if entry.count == 1 and rules.initiative == 0.0:
            _displeased(graph, rules, state, i, turn.topics[0])
        if rules.walks:
            _passed_over(graph, rules, state, scratch, i, turn)
        total = float(first_worth(graph, state, i, entry))
        if turn.staleness:
            total = staled(total, np.int64(turn.staleness))
        for j in range(1, turn.n_topics):
            total += turn.revealed[j]
    dialogue.inferred_sum += total / turn.n_topics
