"""The rules' working space. Each thread has its own."""

from typing import NamedTuple

import numpy as np

from proactive_gym.rules.constants import NOTHING, SAMPLE, TURN_WIDTH, UNRANKED
from proactive_gym.rules.lines import NARROW
from proactive_gym.rules.state import Graph, Rules, aligned

_EXITS_PER_MEMBER, _MOST_EXITS = 64, 2**14


class Notes(NamedTuple):
    """What `lookahead` has worked out. A row past the topics stands for none, and is worth 0."""

    ranked: np.ndarray  # For each topic, its estimate for the member now playing, or UNRANKED.
    noted: np.ndarray  # A count, and that many topics: those that are ranked.
    closer: np.ndarray  # For each topic on a route, its best neighbour toward the goal.
    routed: np.ndarray  # A count, and that many topics: those that have one.
    # These two outlast a member's turn.
    surroundings: np.ndarray  # Two numbers a topic, which depend on the world alone.
    exits: np.ndarray  # Rows of a topic, a goal, a count, and that many neighbours nearer the goal.


class Scratch(NamedTuple):
    entries: np.ndarray  # Each topic's place in the mentions of the member now playing.
    vector: np.ndarray
    weights: np.ndarray  # A vector rounded to int16, for a rough table.
    # Lists, with room for a topic's neighbours and a few lines more.
    scores: np.ndarray
    sizes: np.ndarray
    grades: np.ndarray
    topics: np.ndarray
    places: np.ndarray
    # A row for each class of neighbour. See selection.py.
    tallies: np.ndarray
    tops: np.ndarray
    keys: np.ndarray
    # For a roaming user's search.
    queue: np.ndarray
    seen: np.ndarray
    notes: Notes


def _new_notes(n_topics: int, members: int) -> Notes:
    exits = min(_EXITS_PER_MEMBER << members.bit_length(), _MOST_EXITS)  # A power of two.
    return Notes(
        ranked=np.append(np.full(n_topics, UNRANKED), 0.0),
        noted=np.zeros(n_topics + NARROW, np.int32),
        closer=np.full(n_topics + 1, n_topics, np.uint32),
        routed=np.zeros(n_topics + NARROW, np.int32),
        surroundings=np.full((n_topics, 2), NOTHING, np.float32),
        exits=aligned((exits, NARROW), np.int32),
    )


_NO_NOTES = _new_notes(0, 0)


def new_scratch(graph: Graph, rules: Rules, members: int, n_slots: int) -> Scratch:
    n_topics, width = graph.embeddings.shape
    searched, columns = 0 if rules.walks else n_topics, n_slots + -n_slots % NARROW
    noted = min(n_topics, (n_slots + 1) * (SAMPLE + 1)) * rules.lookahead
    room = max(len(graph.log_degrees), noted, TURN_WIDTH * len(rules.decay), 3 * columns)
    # One block, with a spare row at each end, so that threads share no cache line.
    rows = np.zeros((9, room + 2 * NARROW), np.int32)
    return Scratch(
        entries=np.zeros(n_topics, np.uint16),
        vector=np.zeros(width, np.float32),
        weights=np.zeros(2 * graph.rough_likings.table.shape[1], np.int16),
        scores=rows[1].view(np.float32),
        sizes=rows[2].view(np.float32),
        grades=rows[3],
        topics=rows[4],
        places=rows[5],
        tallies=rows[6],
        tops=rows[7, : 3 * columns].reshape(3, columns),
        keys=np.zeros((3, room + 2 * NARROW), np.int64),
        queue=np.zeros(searched, np.int32),
        seen=np.zeros(searched, np.bool_),
        notes=_new_notes(n_topics, members) if rules.lookahead else _NO_NOTES,
    )
