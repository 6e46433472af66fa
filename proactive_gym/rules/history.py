"""Reads the turns back out of the state: as topic ids, and as a reward function is told them."""

import numpy as np

from proactive_gym.rules import constants
from proactive_gym.rules.bundles import Bundle, unpack
from proactive_gym.rules.commands import REPLIED
from proactive_gym.rules.compiler import Kernel
from proactive_gym.rules.constants import MAX_USER_TOPICS, NEUTRAL, NOTHING, TURN_WIDTH
from proactive_gym.rules.graph import goal_distances
from proactive_gym.rules.state import Output

# The fields of `Outcome`, with the user's topics padded by NOTHING.
OUTCOME = np.dtype(
    [
        ("turn", np.int32),
        ("topic", np.int32),
        *((f"user_topic_{j}", np.int32) for j in range(MAX_USER_TOPICS)),
        ("is_repeat", np.bool_),
        ("satisfaction", np.float64),
        ("previous_satisfaction", np.float64),
        ("distance", np.int32),
        ("previous_distance", np.int32),
        ("is_success", np.bool_),
        ("user_quit", np.bool_),
        ("terminated", np.bool_),
        ("default_reward", np.float64),
    ],
    align=True,
)


@Kernel
def recount(
    lane: Bundle, slots: np.ndarray, ends: np.ndarray, said: np.ndarray, revealed: np.ndarray
) -> None:
    """What `topic_ids=True` adds. `ends` has the starts, the current topics and the goals."""
    _, _, state, _, first, last = unpack(lane)
    for i in range(first, last):
        dialogue, topics, likings = state.dialogues[i], said[i], revealed[i]
        for slot in range(slots.shape[1]):
            slots[i, slot] = state.slots[i, slot] if slot < dialogue.n_slots else NOTHING
        ends[0, i, 0], ends[1, i, 0], ends[2, i, 0] = (
            dialogue.start,
            dialogue.current,
            dialogue.goal,
        )
        for at in range(len(topics)):
            topics[at], likings[at] = NOTHING, NOTHING
        for t in range(dialogue.turn):
            turn = state.turns[i, t]
            for j in range(TURN_WIDTH):
                cell, named = np.uint64(t * TURN_WIDTH + j), j < turn.n_topics
                topics[cell] = turn.topics[j] if named else NOTHING
                likings[cell] = turn.revealed[j] if named else np.float32(NOTHING)


@Kernel
def tell_outcomes(
    lane: Bundle,
    out: Output,
    commands: np.ndarray,
    outcomes: np.ndarray,
    members: np.ndarray,
    count: int,
) -> int:
    """From row `count` on, list the members that `commands` made play, and their turns."""
    graph, _, state, _, first, last = unpack(lane)
    for i in range(first, last):
        dialogue = state.dialogues[i]
        if (commands[i] < 0 and commands[i] != REPLIED) or dialogue.turn == 0:
            continue
        row, earlier = outcomes[count], dialogue.turn - 1
        members[count], turn, previous = i, state.turns[i, earlier], dialogue.start
        count += 1
        row.previous_satisfaction = NEUTRAL
        if earlier:
            before = state.turns[i, earlier - 1]
            previous = before.topics[before.n_topics - 1]
            row.previous_satisfaction = before.satisfaction * earlier / earlier  # As it is summed.
        distances = goal_distances(graph, dialogue)
        row.turn, row.topic, row.is_repeat = dialogue.turn, turn.topics[0], dialogue.repeated
        row.user_topic_0 = turn.topics[1] if turn.n_topics > 1 else NOTHING
        row.user_topic_1 = turn.topics[2] if turn.n_topics > 2 else NOTHING
        row.user_topic_2 = turn.topics[3] if turn.n_topics > 3 else NOTHING
        row.satisfaction, row.default_reward = turn.satisfaction, turn.reward
        row.distance, row.previous_distance = distances[dialogue.current], distances[previous]
        row.is_success = out.flags[constants.IS_SUCCESS, i]
        row.user_quit = out.flags[constants.USER_QUIT, i]
        row.terminated = out.flags[constants.TERMINATED, i]
    return count


@Kernel
def pay(lane: Bundle, out: Output, members: np.ndarray, rewards: np.ndarray) -> int:
    """Replace the last rewards of `members`. Those that aren't finite are only counted."""
    _, _, state, _, _, _ = unpack(lane)
    bad = 0
    for row in range(len(rewards)):
        i = members[row]
        if np.isfinite(rewards[row]):
            out.values[constants.REWARD, i] = rewards[row]
            state.turns[i, state.dialogues[i].turn - 1].reward = rewards[row]
        else:
            bad += 1
    return bad
