"""The way into the rules: `advance` gives each member of a batch a command.

The rules check no index as they go. They are safe because every command passes `_is_allowed`,
whatever has happened in Python since the last one.
"""

from collections.abc import Iterable

import numpy as np

from proactive_gym.backend import Economies, Kernel, prune
from proactive_gym.rules.candidates import describe, offer
from proactive_gym.rules.constants import (
    ENDED,
    NOTHING,
    PLAYING,
    TURN_WIDTH,
    UNFINISHED,
    UNREADY,
    WALK,
)
from proactive_gym.rules.dialogue import Dialogue, open_dialogue
from proactive_gym.rules.inference import infer
from proactive_gym.rules.shortcuts import prefetch_member, prefetch_neighbours, prefetch_output
from proactive_gym.rules.state import Output, Record, Rules, Shard, WorldArrays
from proactive_gym.rules.turn import begin, finish_turn, refresh_estimate
from proactive_gym.rules.user import drift_taste, reply, roam

# A command from 0 up plays that slot.
BEGIN = -1
BEGIN_AS_GIVEN = -2  # With the task, user or tolerance that the caller has written.
REPLIED = -3  # The caller has written the turn, in place of the simulated user.
DESCRIBE = -4  # Only write the observation again.
SKIP = -5
REPLAYED = -6  # As REPLIED, for a past turn, whose candidates nobody will see.


def advance(shard: Shard, out: Output, commands: np.ndarray) -> int:
    """Carry out the command of each of the shard's members, and count those refused."""
    refused, phases, derailed = 0, shard.state.phases, shard.state.derailed
    for i in range(shard.first, shard.last):
        command = commands[i]
        if command == SKIP:
            continue
        if i + 1 < shard.last:
            prefetch_member(shard.state, i + 1)
            prefetch_output(out, i + 1)
        d = open_dialogue(shard, i)
        if not _is_allowed(d, phases[i], command):
            refused += 1
            continue
        if _takes_a_turn(command):
            turn = d.turns[d.now.turn]
            if command >= 0:
                turn.action = command  # An empty slot wraps around to a filled one.
                reply(d, turn, d.slots[command % d.now.n_slots])
            prefetch_neighbours(d, turn.topics[turn.n_topics - 1])
            derailed[i, d.now.turn] = turn.n_topics > 1
            finish_turn(d, turn, out.flags[:, i], out.values[:, i])
            phases[i] = PLAYING if d.now.ending == UNFINISHED else ENDED
        elif command != DESCRIBE:
            begin(d, command == BEGIN_AS_GIVEN, out.flags[:, i], out.values[:, i])
            derailed[i] = 0
            # A Python user has yet to be reset, which may fail.
            phases[i] = UNREADY if d.rules.python_user else PLAYING
        refresh_estimate(d)
        if command != REPLAYED:
            if command != DESCRIBE:
                offer(d)
            describe(d, out.action_mask[i], out.candidates[i], out.dialogue[i])
    return refused


# Few settings need these. Leaving out each by itself would mean up to 16 compilations, not 2.
_OPTIONAL = infer, prune, roam, drift_taste
_WHOLE = Kernel(advance, Economies(optimise_once=True))
_BASIC = Kernel(advance, Economies(optimise_once=True, left_out=_OPTIONAL))


def advance_kernel(rules: Rules, worlds: Iterable[WorldArrays]) -> Kernel:
    """`advance`, without the optional parts unless these settings or worlds reach one."""
    prunes = any(
        len(world.quantised_embeddings.rows) or len(world.quantised_user_embeddings.rows)
        for world in worlds
    )
    needs_more = rules.inference or prunes or rules.traits.derail != WALK or rules.traits.drift
    return _WHOLE if needs_more else _BASIC


def _takes_a_turn(command: int) -> bool:
    return (command >= 0) | (command == REPLIED) | (command == REPLAYED)


def _is_allowed(d: Dialogue, phase: int, command: int) -> bool:
    if _takes_a_turn(command):
        if phase != PLAYING or d.now.turn >= len(d.turns):
            return False
        return d.now.n_slots > 0 if command >= 0 else _is_reply(d, d.turns[d.now.turn])
    if command == BEGIN_AS_GIVEN:
        return _is_task(d, d.now.given_task) and d.now.given_user < len(d.world.users)
    return command == BEGIN or (command == DESCRIBE and d.now.n_slots > 0)


def _is_topic(d: Dialogue, topic: int) -> bool:
    return 0 <= topic < len(d.world.embeddings)


def _is_task(d: Dialogue, task: np.ndarray) -> bool:
    start, goal, row = task[0], task[1], task[2]
    has_row = -len(d.world.other_distances) <= row < len(d.world.distances)
    return start == NOTHING or (_is_topic(d, start) and _is_topic(d, goal) and has_row)


def _is_reply(d: Dialogue, turn: Record) -> bool:
    if not 1 <= turn.n_topics <= TURN_WIDTH:
        return False
    for j in range(turn.n_topics):
        liking = turn.revealed[j]
        if not (_is_topic(d, turn.topics[j]) and (liking == NOTHING or 0 <= liking <= 1)):
            return False
    return True


@Kernel
def first_outside(actions: np.ndarray, n_slots: int) -> int:
    for i in range(len(actions)):
        if not 0 <= actions[i] < n_slots:
            return i
    return NOTHING


@Kernel
def count_not_playing(phases: np.ndarray, commands: np.ndarray, restart: bool) -> int:
    """The members that can't take their turn. With `restart`, those that have ended begin again."""
    count = 0
    for i in range(len(commands)):
        if restart and phases[i] == ENDED:
            commands[i] = BEGIN
        else:
            count += phases[i] != PLAYING
    return count
