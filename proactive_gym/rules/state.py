"""The arrays that the rules read and write."""

import math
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
        ("goal_size", np.float32, 4),  # First, the goal's `leftovers` when `look` last ran.
        ("n_sized", np.int32),  # The rows that the basis had then.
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
    """Vectors at a byte a number, so that a hub's fit the cache. Without hubs, no rows.

    A row is of int16s. As they stand they are a vector's first half, and shifted left by a byte
    its second, so no byte has to be unpacked.
    """

    table: np.ndarray
    step: float  # What a unit of the table is worth.
    reach: float  # The longest vector, in int16s, whose product with any row fits an int32.
    error: float  # The furthest that a product with a unit vector lies from the exact one.


class Graph(NamedTuple):
    """The world. Read-only."""

    offsets: np.ndarray
    targets: np.ndarray  # At least a line of them, for `gather`.
    samples: np.ndarray  # Each topic and its first SAMPLE neighbours, as bits. Or no rows.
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
    log_degree: float  # The same, for the mean degree.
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


class Output(NamedTuple):
    """What a step returns, for each member."""

    action_mask: np.ndarray
    candidates: np.ndarray
    dialogue: np.ndarray
    flags: np.ndarray  # A row for each of FLAGS.
    values: np.ndarray  # A row for each of VALUES, and one for SATISFACTION_GAIN.


def aligned(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start a cache line. A vector load that straddles two takes twice as long."""
    memory = np.zeros(math.prod(shape) * np.dtype(dtype).itemsize + 64, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


def new_state(size: int, graph: Graph, rules: Rules, n_slots: int) -> State:
    (n_topics, width), max_turns = graph.embeddings.shape, len(rules.decay) - 1
    rows = min(MAX_USER_TOPICS * max_turns, n_topics) + MAX_BOUNDS * rules.inference
    mentions = 1 + min(1 + TURN_WIDTH * max_turns, n_topics)
    vectors = aligned(((2 + rows) * size, width), np.float32)
    state = State(
        phases=np.zeros(size, np.uint8),
        dialogues=np.zeros(size, DIALOGUE),
        turns=np.zeros((size, max_turns), TURN),
        derailed=np.zeros((size, max_turns), np.int8),
        slots=np.zeros((size, n_slots), np.int32),
        taste=vectors[:size],
        estimate=vectors[size : 2 * size],
        basis=vectors[2 * size :].reshape(size, rows, width),
        mentions=np.zeros((size, mentions), MENTION),
    )
    state.mentions[:, 0] = (NOTHING, 0, NOTHING, NOTHING)
    return state


def new_output(size: int, n_slots: int, steps: tuple[int, ...] = ()) -> Output:
    return Output(
        np.empty((*steps, size, n_slots), np.int8),
        np.empty((*steps, size, n_slots, len(CANDIDATE_COLUMNS)), np.float32),
        np.empty((*steps, size, len(DIALOGUE_COLUMNS)), np.float32),
        np.zeros((*steps, len(FLAGS), size), np.bool_),
        np.zeros((*steps, len(VALUES) + 1, size), np.float64),
    )
