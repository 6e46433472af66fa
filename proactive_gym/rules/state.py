"""The arrays that the rules read and write."""

from typing import Any, NamedTuple

import numpy as np

from proactive_gym.rules.constants import (
    CANDIDATE_COLUMNS,
    DIALOGUE_COLUMNS,
    FLAGS,
    MAX_BOUNDS,
    MAX_USER_TOPICS,
    NOTHING,
    TURN_WIDTH,
    VALUES,
)
from proactive_gym.rules.simd import WORD
from proactive_gym.rules.streams import N_STREAMS

Number = Any  # A scalar of whichever width numba infers, where Python's types don't mix.
Record = Any  # One element of a structured array, with its fields as attributes.

DIALOGUE = np.dtype(
    [
        ("streams", np.uint64, N_STREAMS),
        ("seed", np.uint64),
        ("episode", np.uint64),
        ("tolerance", np.float64),
        ("satisfaction_sum", np.float64),  # t * US_t
        ("revealed_sum", np.float64),  # t * eus
        ("inferred_sum", np.float64),  # t * US_t, as `inference` estimates it
        ("start", np.int32),
        ("goal", np.int32),
        ("goal_row", np.int32),  # A row of Graph.distances, or ~row of Graph.other_distances.
        ("current", np.int32),
        ("turn", np.int32),
        ("repeats", np.int32),
        ("user", np.int32),  # A row of Graph.users, if it has any.
        ("n_slots", np.int32),
        ("n_mentioned", np.int32),
        ("n_revealed", np.int32),  # Rows of the basis, those of bounds included.
        ("n_bounds", np.int32),
        ("repeated", np.bool_),  # Whether the agent's last topic had come up before.
        # What the command BEGIN_AS_GIVEN takes in place of a draw, unless it is NOTHING.
        ("given_tolerance", np.float64),
        ("given_user", np.bool_),  # For once, Python will write the taste and the tolerance.
        ("given_task", np.int32, 3),  # As a row of Graph.tasks.
    ],
    align=True,
)
MENTION = np.dtype(
    [
        ("topic", np.int32),
        ("count", np.int32),
        ("revealed", np.float32),
        ("shown", np.float32),  # What stands in the place of its estimate, or NOTHING.
    ]
)
TURN = np.dtype(
    [
        ("topics", np.int32, TURN_WIDTH),  # The agent's, then those that the user brought up.
        ("revealed", np.float32, TURN_WIDTH),
        ("preferences", np.float64, TURN_WIDTH),
        ("satisfaction", np.float64),
        ("reward", np.float64),
        ("action", np.int32),
        ("n_topics", np.int16),
        ("quits", np.bool_),
        ("staleness", np.uint8),  # Earlier mentions of the agent's topic, if repeats go stale.
    ],
    align=True,
)


class Rough(NamedTuple):
    """Vectors at a byte a number, so that a hub's fit the cache. Without hubs, no rows."""

    table: np.ndarray
    step: float  # What a unit of the table is worth.
    error: float  # The furthest that any row lies from its vector.


class Graph(NamedTuple):
    """The world. Read-only."""

    offsets: np.ndarray
    targets: np.ndarray
    embeddings: np.ndarray  # What the estimate is made of.
    prior: np.ndarray  # The estimate before any reply.
    likings: np.ndarray  # What the user's preferences are made of. Without people, the embeddings.
    rough_embeddings: Rough
    rough_likings: Rough
    users: np.ndarray  # Real people's tastes, or no rows.
    crowd: np.ndarray  # Their mean.
    covariance: np.ndarray
    distances: np.ndarray
    other_distances: np.ndarray  # To goals that `reset` was given.
    tasks: np.ndarray  # Rows of start, goal, goal_row.
    log_degrees: np.ndarray  # The observed column, by degree.
    dimensions: int
    variance: float  # trace(Cov(E))
    unit: float  # The prior variance of each weight of a user's taste.
    likeness: float  # The mean of e·e' along edges, over the variance.


class Rules(NamedTuple):
    """The settings."""

    tolerances: np.ndarray
    tolerance_is_range: bool
    decay: np.ndarray  # exp(-lambda * t), by turn.
    cooperation_threshold: float
    quit_threshold: float
    quitting: bool
    walks: bool
    stale: bool
    fatigue: float
    noise: float
    drift: float
    initiative: float
    max_hops: int
    inference: bool
    lookahead: bool
    true_preferences: bool
    python_user: bool
    satisfaction_weight: float
    distance_weight: float
    success_reward: float
    quit_reward: float
    timeout_reward: float


class State(NamedTuple):
    """A row for each member of a batch."""

    phases: np.ndarray  # UNREADY, PLAYING or ENDED. Only the kernel makes one ENDED.
    dialogues: np.ndarray
    turns: np.ndarray
    derailed: np.ndarray
    slots: np.ndarray  # The shortlist's topics.
    taste: np.ndarray  # The hidden u, scaled so that a preference is 0.5 + likings·taste.
    estimate: np.ndarray  # Eq. 2's estimate of it.
    basis: np.ndarray  # See estimate.py.
    mentions: np.ndarray  # Entry 0 stands for every topic not yet mentioned.


class Scratch(NamedTuple):
    """Working space, one for each thread."""

    entries: np.ndarray  # Each topic's place in the mentions of the member now playing.
    vector: np.ndarray
    weights: np.ndarray  # A vector rounded to int16, for a rough table.
    scores: np.ndarray  # A number for each neighbour of one topic.
    revealed: np.ndarray
    grades: np.ndarray
    tallies: np.ndarray
    keys: np.ndarray
    queue: np.ndarray
    seen: np.ndarray
    # For `lookahead`, a number a topic: for the member now playing, or NOTHING till it is needed.
    likings: np.ndarray
    closer: np.ndarray
    noted: np.ndarray  # The topics that have one.
    surroundings: np.ndarray  # Two more, which depend on the world alone.


class Output(NamedTuple):
    """What a step returns, for each member."""

    action_mask: np.ndarray
    candidates: np.ndarray
    dialogue: np.ndarray
    flags: np.ndarray  # A row for each of FLAGS.
    values: np.ndarray  # A row for each of VALUES, and one for SATISFACTION_GAIN.


def new_state(size: int, graph: Graph, rules: Rules, n_slots: int) -> State:
    (n_topics, width), max_turns = graph.embeddings.shape, len(rules.decay) - 1
    rows = min(MAX_USER_TOPICS * max_turns, n_topics) + MAX_BOUNDS * rules.inference
    mentions = 1 + min(1 + TURN_WIDTH * max_turns, n_topics)
    state = State(
        phases=np.zeros(size, np.uint8),
        dialogues=np.zeros(size, DIALOGUE),
        turns=np.zeros((size, max_turns), TURN),
        derailed=np.zeros((size, max_turns), np.int8),
        slots=np.zeros((size, n_slots), np.int32),
        taste=np.zeros((size, width), np.float32),
        estimate=np.zeros((size, width), np.float32),
        basis=np.zeros((size, rows, width), np.float32),
        mentions=np.zeros((size, mentions), MENTION),
    )
    state.mentions[:, 0] = (NOTHING, 0, NOTHING, NOTHING)
    return state


def new_scratch(graph: Graph, rules: Rules) -> Scratch:
    n_topics, width = graph.embeddings.shape
    searched = 0 if rules.walks else n_topics
    ahead = n_topics if rules.lookahead else 0
    return Scratch(
        entries=np.zeros(n_topics, np.uint16),
        vector=np.zeros(width, np.float32),
        weights=np.zeros(graph.rough_likings.table.shape[1], np.int16),
        scores=np.zeros(len(graph.log_degrees) + 8, np.float32),
        revealed=np.zeros(len(graph.log_degrees), np.float32),
        grades=np.zeros(len(graph.log_degrees) + WORD, np.int32),
        tallies=np.zeros(64, np.int32),  # Wide, so that threads share no cache line.
        keys=np.zeros((3, len(graph.log_degrees) + 16), np.int64),
        queue=np.zeros(searched, np.int32),
        seen=np.zeros(searched, np.bool_),
        likings=np.full(ahead, NOTHING, np.float32),
        closer=np.full(ahead, NOTHING, np.int32),
        noted=np.zeros(ahead + 2, np.int32),
        surroundings=np.full((ahead, 2), NOTHING, np.float32),
    )


def new_output(size: int, n_slots: int) -> Output:
    return Output(
        np.empty((size, n_slots), np.int8),
        np.empty((size, n_slots, len(CANDIDATE_COLUMNS)), np.float32),
        np.empty((size, len(DIALOGUE_COLUMNS)), np.float32),
        np.zeros((len(FLAGS), size), np.bool_),
        np.zeros((len(VALUES) + 1, size), np.float64),
    )
