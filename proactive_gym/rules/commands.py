"""What the kernel can be told to do with a member, and when it agrees to.

The rules check no index as they go. They are safe because every command passes `is_allowed`,
whatever has happened in Python since the last one.
"""

import numpy as np

from proactive_gym.rules.compiler import Kernel, rule
from proactive_gym.rules.constants import ENDED, NOTHING, PLAYING, TURN_WIDTH
from proactive_gym.rules.state import Graph, Record, State

# A command from 0 up plays that slot.
BEGIN = -1
BEGIN_AS_GIVEN = -2  # With the task or the tolerance that Python has written.
REPLIED = -3  # Python has already written the turn, in place of the simulated user.
DESCRIBE = -4  # Only write the observation again.
SKIP = -5
RECALLED = -6  # The same as REPLIED, for a past turn of a fork: nobody will see its observation.


@rule
def _is_topic(graph: Graph, topic: int) -> bool:
    return 0 <= topic < len(graph.embeddings)


@rule
def _is_task(graph: Graph, dialogue: Record) -> bool:
    start, goal, row = dialogue.given_task[0], dialogue.given_task[1], dialogue.given_task[2]
    has_row = -len(graph.other_distances) <= row < len(graph.distances)
    return start == NOTHING or (_is_topic(graph, start) and _is_topic(graph, goal) and has_row)


@rule
def _is_reply(graph: Graph, turn: Record) -> bool:
    if not 1 <= turn.n_topics <= TURN_WIDTH:
        return False
    for j in range(turn.n_topics):
        hidden = j == 0 and turn.n_topics > 1
        if not (_is_topic(graph, turn.topics[j]) and (hidden or 0 <= turn.revealed[j] <= 1)):
            return False
    return True


@rule
def takes_a_turn(command: int) -> bool:
    return (command >= 0) | (command == REPLIED) | (command == RECALLED)


@rule
def is_allowed(graph: Graph, state: State, i: int, command: int) -> bool:
    dialogue = state.dialogues[i]
    if takes_a_turn(command):
        if state.phases[i] != PLAYING or dialogue.turn >= state.turns.shape[1]:
            return False
        return command >= 0 or _is_reply(graph, state.turns[i, dialogue.turn])
    if command == BEGIN_AS_GIVEN:
        return _is_task(graph, dialogue)
    return command == BEGIN or (command == DESCRIBE and dialogue.n_slots > 0)


@Kernel
def first_outside(actions: np.ndarray, n_slots: int) -> int:
    for i in range(len(actions)):
        if not 0 <= actions[i] < n_slots:
            return i
    return NOTHING


@Kernel
def count_stuck(phases: np.ndarray, commands: np.ndarray, restart: bool) -> int:
    """The members that can't take their turn. With `restart`, those that have ended begin again."""
    stuck = 0
    for i in range(len(commands)):
        if restart and phases[i] == ENDED:
            commands[i] = BEGIN
        else:
            stuck += phases[i] != PLAYING
    return stuck
