"""The arrays that the rules read and write. Topic ids in lists are uint32, which index fastest."""

from typing import Any, NamedTuple

import numpy as np

from proactive_gym.backend.arrays import QuantisedTable, aligned
from proactive_gym.backend.operations import SPARE
from proactive_gym.rules.constants import (
    CANDIDATE_COLUMNS,
    DIALOGUE_COLUMNS,
    FLAGS,
    MAX_BOUNDS,
    MAX_USER_TOPICS,
    N_STREAMS,
    NOTHING,
    TURN_WIDTH,
    VALUES,
    WALK,
)

Record = Any  # One element of a structured array, with its fields as attributes.

DIALOGUE = np.dtype(
    [
        ("streams", np.uint64, N_STREAMS),
        ("seed", np.uint64),
        ("episode", np.uint64),
        ("tolerance", np.float64),
        # Each is the number of turns times a satisfaction:
        ("satisfaction_sum", np.float64),  # the true US,
        ("revealed_sum", np.float64),  # the paper's eus, of the revealed preferences alone,
        ("inferred_sum", np.float64),  # and US as `inference` estimates it.
        ("first_goal_preference", np.float64),  # The truth, before the first turn,
        ("goal_preference", np.float64),  # and now. Only kept up if a rule needs them.
        ("start", np.int32),
        ("goal", np.int32),
        ("goal_row", np.int32),  # A row of `distances`, or ~row of `other_distances`.
        ("current", np.int32),
        ("turn", np.int32),  # How many have been played.
        ("repeats", np.int32),
        ("user", np.int32),  # A row of `users`, if the world has people.
        ("n_slots", np.int32),
        ("n_mentioned", np.int32),
        ("n_basis", np.int32),
        ("n_bounds", np.int32),
        ("ending", np.uint8),  # An index into ENDINGS.
        # What the command BEGIN_AS_GIVEN takes in place of a draw, unless it is NOTHING.
        ("given_task", np.int32, 3),  # As a row of `tasks`.
        ("given_user", np.int32),  # A row of `users`, or KEEP_TASTE.
        ("given_tolerance", np.float64),
    ],
    align=True,
)
KEEP_TASTE = -2  # The caller has written the taste.
MENTION = np.dtype(
    [
        ("topic", np.int32),
        ("count", np.int32),
        ("revealed", np.float32),  # Or NOTHING.
        ("moved", np.float32),  # How much of that was influence.
        ("shown", np.float32),  # What the agent sees in place of its estimate, or NOTHING.
    ]
)
TURN = np.dtype(
    [
        ("topics", np.int32, TURN_WIDTH),  # The agent's, then those that the user brought up.
        ("revealed", np.float32, TURN_WIDTH),  # What the agent is told of each, or NOTHING.
        ("preferences", np.float64, TURN_WIDTH),  # The truth, or NOTHING if nobody knows it.
        ("satisfaction", np.float64),
        ("reward", np.float64),
        ("moved", np.float32),  # The known influence on the agent's topic.
        ("action", np.int32),
        ("n_topics", np.int16),
        ("quits", np.bool_),
        ("verdict", np.uint8),  # SUCCESS or REFUSED, if the goal has come up.
        ("earlier_mentions", np.uint8),  # Of the agent's topic, up to 255.
    ],
    align=True,
)


class WorldArrays(NamedTuple):
    """A world, as the rules read it."""

    offsets: np.ndarray
    targets: np.ndarray
    embeddings: np.ndarray  # The paper's E, of which the estimate is made.
    prior: np.ndarray  # The estimate before any reply.
    user_embeddings: np.ndarray  # Of which true preferences are made. Without people, E again.
    directions: np.ndarray  # The graph's embeddings at a length of 1, or no rows if unused.
    quantised_embeddings: QuantisedTable
    quantised_user_embeddings: QuantisedTable
    users: np.ndarray  # Real people's tastes, or no rows.
    crowd: np.ndarray  # Their mean.
    covariance: np.ndarray
    distances: np.ndarray
    other_distances: np.ndarray  # To goals that `reset` was given.
    tasks: np.ndarray  # Rows of start, goal, goal_row.
    log_degrees: np.ndarray  # The observed column, by degree.
    dimensions: int
    variance: float  # trace(Cov(E))
    taste_variance: float  # The prior variance of each weight of a user's taste.


class Rules(NamedTuple):
    """The settings, as the rules read them."""

    traits: Any  # The fields of `SimulatedUser`.
    reward: Any  # The fields of `Reward`.
    tolerances: np.ndarray  # Those to draw among, or the ends of their range.
    tolerance_is_range: bool
    decay: np.ndarray  # exp(-lambda * t), by turn.
    inference: bool
    true_preferences: bool
    python_user: bool  # Whether replies are written from Python, in place of `user.reply`.
    prunes: bool  # Whether topics with a low `e·u` may be passed over in a search for the best.


class State(NamedTuple):
    """A row for each member of a batch."""

    phases: np.ndarray  # UNREADY, PLAYING or ENDED. Only the rules make one ENDED.
    dialogues: np.ndarray
    turns: np.ndarray
    derailed: np.ndarray
    slots: np.ndarray  # The shortlist's topics.
    taste: np.ndarray  # The hidden u, scaled so that a preference is 0.5 + e·u.
    estimate: np.ndarray  # Eq. 2's estimate of it.
    influences: np.ndarray  # See persuasion.py: the true sum, and the one that the agent knows.
    basis: np.ndarray  # See estimate.py.
    mentions: np.ndarray  # Entry 0 stands for every topic not yet mentioned.


class Scratch(NamedTuple):
    """Working space, since compiled code allocates nothing. Each thread has its own."""

    mention_index: np.ndarray  # See `open_dialogue`.
    vector: np.ndarray
    # Each of these has room for any topic's neighbours.
    products: np.ndarray
    preferences: np.ndarray
    topics: np.ndarray
    groups: np.ndarray
    zeros: np.ndarray
    sort_keys: np.ndarray
    # For a breadth-first search.
    queue: np.ndarray
    seen: np.ndarray


class Shard(NamedTuple):
    """One thread's members of a batch in one world: `first` up to `last`."""

    world: WorldArrays
    rules: Rules
    state: State
    scratch: Scratch
    first: int
    last: int


class Output(NamedTuple):
    """What a step returns, for each member."""

    action_mask: np.ndarray
    candidates: np.ndarray
    dialogue: np.ndarray
    flags: np.ndarray  # A row for each of FLAGS.
    values: np.ndarray  # A row for each of VALUES, and one for SATISFACTION_GAIN.


def new_state(size: int, world: WorldArrays, rules: Rules, n_slots: int) -> State:
    (n_topics, width), max_turns = world.embeddings.shape, len(rules.decay) - 1
    revealed_a_turn = TURN_WIDTH if rules.python_user else MAX_USER_TOPICS
    rows = min(revealed_a_turn * max_turns, n_topics) + MAX_BOUNDS * rules.inference
    mentions = 1 + min(1 + TURN_WIDTH * max_turns, n_topics)
    vectors = aligned(((2 + rows) * size, width), np.float32)
    state = State(
        phases=np.zeros(size, np.uint8),
        dialogues=np.zeros(size, DIALOGUE),
        turns=np.zeros((size, max_turns), TURN),
        derailed=np.zeros((size, max_turns), np.int8),
        slots=np.zeros((size, n_slots), np.uint32),
        taste=vectors[:size],
        estimate=vectors[size : 2 * size],
        influences=np.zeros((size, 2, width * (rules.traits.influence > 0)), np.float32),
        basis=vectors[2 * size :].reshape(size, rows, width),
        mentions=np.zeros((size, mentions), MENTION),
    )
    state.mentions[:, 0] = (NOTHING, 0, NOTHING, 0, NOTHING)
    return state


def new_scratch(world: WorldArrays, rules: Rules) -> Scratch:
    n_topics, width = world.embeddings.shape
    searched = 0 if rules.traits.derail == WALK else n_topics
    room = len(world.log_degrees) + width + SPARE
    return Scratch(
        mention_index=np.zeros(n_topics + 1, np.int64),
        vector=np.zeros(width, np.float32),
        products=np.zeros(room, np.float32),
        preferences=np.zeros(room, np.float64),
        topics=np.zeros(room, np.uint32),
        groups=np.zeros(room, np.uint8),
        zeros=np.zeros(room, np.uint8),
        sort_keys=aligned((2 * room,), np.int64),
        queue=np.zeros(searched, np.uint32),
        seen=np.zeros(searched, np.bool_),
    )


def new_output(size: int, n_slots: int, steps: tuple[int, ...] = ()) -> Output:
    return Output(
        np.zeros((*steps, size, n_slots), np.int8),
        np.zeros((*steps, size, n_slots, len(CANDIDATE_COLUMNS)), np.float32),
        np.empty((*steps, size, len(DIALOGUE_COLUMNS)), np.float32),
        np.zeros((*steps, len(FLAGS), size), np.bool_),
        np.zeros((*steps, len(VALUES) + 1, size), np.float64),
    )
