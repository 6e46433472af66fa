"""How a dialogue begins, and what one turn does to it."""

import numpy as np

from proactive_gym.rules import constants
from proactive_gym.rules.bundles import Bundle, unpack
from proactive_gym.rules.commands import (
    BEGIN,
    BEGIN_AS_GIVEN,
    DESCRIBE,
    RECALLED,
    SKIP,
    is_allowed,
    takes_a_turn,
)
from proactive_gym.rules.compiler import Kernel, rule
from proactive_gym.rules.constants import ENDED, NEUTRAL, NOTHING, PLAYING, UNREADY
from proactive_gym.rules.estimate import (
    forget,
    index_mentions,
    mention,
    recall,
    reveal,
    show_staleness,
)
from proactive_gym.rules.graph import goal_distances
from proactive_gym.rules.inference import infer
from proactive_gym.rules.prefetching import look_out, warm_up
from proactive_gym.rules.scratch import Scratch
from proactive_gym.rules.shortlist import describe, offer
from proactive_gym.rules.simd import combine
from proactive_gym.rules.state import Graph, Output, Rules, State
from proactive_gym.rules.streams import USER, below, seed_streams
from proactive_gym.rules.user import draw_user, reply, satisfaction_after

_FIT_THE_CACHE = 32  # Members.


@rule
def begin(
    graph: Graph, rules: Rules, state: State, scratch: Scratch, out: Output, i: int, given: bool
) -> None:
    dialogue = state.dialogues[i]
    seed_streams(dialogue.streams, dialogue.seed, dialogue.episode)
    dialogue.episode += np.uint64(1)
    task = graph.tasks[below(dialogue.streams, USER, len(graph.tasks))]
    dialogue.start, dialogue.goal, dialogue.goal_row = task[0], task[1], task[2]
    if not dialogue.given_user:
        draw_user(graph, rules, state, i)
    dialogue.given_user = False
    if given and dialogue.given_task[0] != NOTHING:
        chosen = dialogue.given_task
        dialogue.start, dialogue.goal, dialogue.goal_row = chosen[0], chosen[1], chosen[2]
    if given and dialogue.given_tolerance != NOTHING:
        dialogue.tolerance = dialogue.given_tolerance
    # A Python user has yet to be reset, which may fail.
    state.phases[i] = UNREADY if rules.python_user else PLAYING
    dialogue.current = dialogue.start
    dialogue.turn = dialogue.repeats = 0
    dialogue.satisfaction_sum = dialogue.revealed_sum = 0.0
    for t in range(state.derailed.shape[1]):
        state.derailed[i, t] = 0
    forget(graph, state, i)
    mention(state, scratch, i, dialogue.start)

    for row in range(len(out.flags)):
        out.flags[row, i] = False
    for row in range(len(out.values)):
        out.values[row, i] = 0.0
    out.values[constants.SATISFACTION, i] = NEUTRAL


@rule
def listen(graph: Graph, rules: Rules, state: State, scratch: Scratch, i: int) -> None:
    """Take in the reply. A user who derails doesn't say how they liked the agent's topic."""
    dialogue = state.dialogues[i]
    turn = state.turns[i, dialogue.turn]
    derailed = turn.n_topics > 1
    state.derailed[i, dialogue.turn] = derailed
    earlier = recall(state, scratch, i, turn.topics[0]).count
    dialogue.repeated = earlier > 0
    dialogue.repeats += earlier > 0
    turn.staleness = min(earlier, 255) * rules.stale
    total = 0.0
    for j in range(turn.n_topics):
        entry = mention(state, scratch, i, turn.topics[j])
        if j == 0 and derailed:
            turn.revealed[j] = NOTHING
        else:
            if entry.count == 1 or not rules.stale:  # A stale topic says nothing of their taste.
                reveal(graph, state, i, entry, turn.revealed[j])
            total += turn.revealed[j]
    dialogue.revealed_sum += total / (turn.n_topics - derailed)


@rule
def settle(graph: Graph, rules: Rules, state: State, out: Output, i: int) -> None:
    """Move on to the last topic named, see whether the dialogue ends, and pay the reward."""
    dialogue = state.dialogues[i]
    turn = state.turns[i, dialogue.turn]
    distances = goal_distances(graph, dialogue)
    before = dialogue.satisfaction_sum / dialogue.turn if dialogue.turn else NEUTRAL
    last = turn.topics[turn.n_topics - 1]
    progress = float(distances[dialogue.current]) - float(distances[last])
    turn.satisfaction = satisfaction_after(dialogue, turn)
    dialogue.turn += 1
    dialogue.satisfaction_sum = turn.satisfaction * dialogue.turn
    dialogue.current = last

    success = last == dialogue.goal
    quits = turn.quits and not success
    ended = success or quits or dialogue.turn == state.turns.shape[1]
    state.phases[i] = ENDED if ended else PLAYING
    for_satisfaction = rules.satisfaction_weight * (turn.satisfaction - before)
    for_distance = rules.distance_weight * rules.decay[dialogue.turn] * progress
    for_ending = 0.0
    if success:
        for_ending = rules.success_reward
    elif ended:
        for_ending = rules.quit_reward if quits else rules.timeout_reward
    turn.reward = for_satisfaction + for_distance + for_ending

    out.flags[constants.TERMINATED, i] = ended
    out.flags[constants.USER_DERAILED, i] = turn.n_topics > 1
    out.flags[constants.USER_QUIT, i] = quits
    out.flags[constants.IS_SUCCESS, i] = success
    out.values[constants.REWARD, i] = turn.reward
    out.values[constants.SATISFACTION, i] = turn.satisfaction
    out.values[constants.SATISFACTION_GAIN, i] = turn.satisfaction - before
    out.values[constants.GOAL_COMPLETION, i] = rules.decay[dialogue.turn] * success  # Eq. 12
    out.values[constants.FOR_SATISFACTION, i] = for_satisfaction
    out.values[constants.FOR_DISTANCE, i] = for_distance
    out.values[constants.FOR_ENDING, i] = for_ending


@Kernel
def advance(lane: Bundle, out: Output, commands: np.ndarray) -> int:
    """Carry out the command of each member from `first` up to `last`, and count those refused."""
    graph, rules, state, scratch, first, last = unpack(lane)
    refused = 0
    for i in range(first, last):
        command, dialogue = commands[i], state.dialogues[i]
        if command == SKIP:
            continue
        if not is_allowed(graph, state, i, command):
            refused += 1
            continue
        if i + 1 < last and last - first > _FIT_THE_CACHE:
            warm_up(graph, state, out, i + 1, commands[i + 1])
        if command == BEGIN or command == BEGIN_AS_GIVEN:  # noqa: SIM109
            begin(graph, rules, state, scratch, out, i, command == BEGIN_AS_GIVEN)
        else:
            index_mentions(state, scratch, i, True)
        if takes_a_turn(command):
            turn = state.turns[i, dialogue.turn]
            if command >= 0:
                turn.action = command
                # An empty slot wraps around to a filled one.
                slot = command if command < dialogue.n_slots else command % dialogue.n_slots
                reply(graph, rules, state, scratch, i, state.slots[i, slot])
            out.flags[constants.INVALID_ACTION, i] = turn.action >= dialogue.n_slots
            look_out(graph, goal_distances(graph, dialogue), turn.topics[turn.n_topics - 1])
            listen(graph, rules, state, scratch, i)
            if rules.inference:
                infer(graph, rules, state, scratch, i)
            settle(graph, rules, state, out, i)
        if rules.true_preferences:
            combine(state.estimate[i], 0.0, state.taste[i], 1.0)
        if rules.stale:
            show_staleness(graph, state, i)
        if command != RECALLED:
            if command != DESCRIBE:
                offer(graph, state, scratch, i)
            describe(graph, state, scratch, out, i)
        index_mentions(state, scratch, i, False)
    return refused
