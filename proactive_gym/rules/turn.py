"""How a dialogue begins, and what one turn does to it.

A turn is `user.reply`, or a reply from elsewhere, and then `finish_turn`. After either `begin` or
a turn come `refresh_estimate`, `candidates.offer` and `candidates.describe`.
"""

import numpy as np

from proactive_gym.backend import axpby
from proactive_gym.backend.streams import integer_below, seed_streams, skip_draw, uniform
from proactive_gym.rules.constants import (
    FOR_DISTANCE,
    FOR_ENDING,
    FOR_SATISFACTION,
    GOAL_COMPLETION,
    GOAL_REFUSED,
    INVALID_ACTION,
    IS_SUCCESS,
    NEUTRAL,
    NOTHING,
    QUIT,
    REFUSED,
    REWARD,
    SATISFACTION,
    SATISFACTION_GAIN,
    STALE,
    SUCCESS,
    TERMINATED,
    TIMEOUT,
    UNFINISHED,
    USER_DERAILED,
    USER_QUIT,
    USER_STREAM,
)
from proactive_gym.rules.dialogue import Dialogue, add_mention, clear_mentions, distance
from proactive_gym.rules.estimate import learn, reset_estimate, show_mentioned
from proactive_gym.rules.inference import infer
from proactive_gym.rules.persuasion import add_influence
from proactive_gym.rules.satisfaction import satisfaction
from proactive_gym.rules.state import Record
from proactive_gym.rules.user import (
    become_person,
    draw_user,
    preference,
    remember,
    satisfaction_with,
    tolerance_at,
)


def begin(d: Dialogue, as_given: bool, flags: np.ndarray, values: np.ndarray) -> None:
    """Start the next episode. Whichever of its task, user and tolerance isn't given is drawn."""
    now, streams = d.now, d.now.streams
    seed_streams(streams, now.seed, now.episode)
    now.episode += np.uint64(1)
    if as_given and now.given_task[0] != NOTHING:
        skip_draw(streams, USER_STREAM)
        now.start, now.goal, now.goal_row = now.given_task
    else:
        task = d.world.tasks[integer_below(streams, USER_STREAM, len(d.world.tasks))]
        now.start, now.goal, now.goal_row = task[0], task[1], task[2]
    if not as_given or now.given_user == NOTHING:
        draw_user(d)
    elif now.given_user >= 0:
        skip_draw(streams, USER_STREAM)
        become_person(d, now.given_user)
    if as_given and now.given_tolerance != NOTHING:
        now.tolerance = now.given_tolerance
    else:
        now.tolerance = tolerance_at(d, uniform(streams, USER_STREAM))
    rewind(d)
    now.first_goal_preference = now.goal_preference = _goal_preference(d)
    flags[:] = False
    values[:] = 0.0
    values[SATISFACTION] = NEUTRAL


def rewind(d: Dialogue) -> None:
    """Go back to the start topic, with nothing said."""
    d.now.current, d.now.ending = d.now.start, UNFINISHED
    d.now.turn = d.now.repeats = 0
    d.now.satisfaction_sum = 0.0
    d.influence[:] = 0
    reset_estimate(d)
    clear_mentions(d)
    add_mention(d, d.now.start)


def finish_turn(d: Dialogue, turn: Record, flags: np.ndarray, values: np.ndarray) -> None:
    """Take in the reply, move to the last topic named, and pay the reward of section 3.4."""
    now, weights = d.now, d.rules.reward
    remember(d, turn)
    learn(d, turn)
    if d.rules.inference:
        infer(d, turn)
    add_influence(d, turn, turn.revealed, d.known_influence)

    last = turn.topics[turn.n_topics - 1]
    progress = distance(d, now.current) - distance(d, last)
    turn.satisfaction = satisfaction_with(d, turn)
    gain = turn.satisfaction - satisfaction(now.satisfaction_sum, now.turn)
    now.turn += 1
    now.current = last
    now.repeats += turn.earlier_mentions > 0
    now.satisfaction_sum = turn.satisfaction * now.turn
    now.ending, for_ending = _ending(d, turn)

    decay = d.rules.decay[now.turn]
    for_satisfaction, for_distance = (
        weights.satisfaction * gain,
        weights.distance * decay * progress,
    )
    if weights.approach or weights.warming:
        # Each is a potential, which is 0 once the dialogue has ended (Ng et al., 1999).
        goes_on, before, hops = now.ending == UNFINISHED, now.goal_preference, distance(d, last)
        now.goal_preference = _goal_preference(d) if goes_on else d.traits.acceptance
        for_satisfaction += weights.warming * (now.goal_preference - before)
        for_distance += weights.approach * (hops + progress - hops * goes_on)
    turn.reward = for_satisfaction + for_distance + for_ending

    flags[TERMINATED] = now.ending != UNFINISHED
    flags[INVALID_ACTION] = turn.action >= now.n_slots
    flags[USER_DERAILED] = turn.n_topics > 1
    flags[USER_QUIT] = now.ending == QUIT
    flags[IS_SUCCESS] = now.ending == SUCCESS
    flags[GOAL_REFUSED] = now.ending == REFUSED
    values[REWARD] = turn.reward
    values[SATISFACTION] = turn.satisfaction
    values[SATISFACTION_GAIN] = gain
    values[GOAL_COMPLETION] = decay * (now.ending == SUCCESS)  # Eq. 12
    values[FOR_SATISFACTION] = for_satisfaction
    values[FOR_DISTANCE] = for_distance
    values[FOR_ENDING] = for_ending


def _goal_preference(d: Dialogue) -> float:
    """The true one, if a rule needs it and the user is ours."""
    is_needed = d.traits.acceptance or d.rules.reward.warming
    return (
        preference(d, d.now.goal) if is_needed and not d.rules.python_user else d.traits.acceptance
    )


def _ending(d: Dialogue, turn: Record) -> tuple[int, float]:
    """How the dialogue stands after `turn`, and the reward for that."""
    if turn.verdict == SUCCESS:
        return SUCCESS, d.rules.reward.success
    if turn.verdict == REFUSED:
        return REFUSED, d.rules.reward.refusal
    if turn.quits:
        return QUIT, d.rules.reward.quit
    if d.now.turn == len(d.turns):
        return TIMEOUT, d.rules.reward.timeout
    return UNFINISHED, 0.0


def refresh_estimate(d: Dialogue) -> None:
    """Bring what the agent is shown up to date."""
    if d.rules.true_preferences:
        axpby(1.0, d.taste, 0.0, d.estimate)
    if d.traits.repeats == STALE or d.traits.influence:
        show_mentioned(d)
