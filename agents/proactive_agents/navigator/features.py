"""The observation, rescaled and combined into what the network reads."""

import math
from typing import Any

import numpy as np

from proactive_agents.agent import Batch
from proactive_gym import (
    CANDIDATE_COLUMNS,
    DIALOGUE_COLUMNS,
    HINDSIGHT_COLUMNS,
    LOOKAHEAD_COLUMNS,
    MAX_DISTANCE,
)
from proactive_gym.backend import Kernel
from proactive_gym.rules.constants import column_indices
from proactive_gym.rules.satisfaction import stale

N_CANDIDATE_FEATURES, N_CONTEXT_FEATURES = 21, 21
_LONGEST = 20  # Turns beyond those seen in training look like the last that were.
_COLUMNS = (CANDIDATE_COLUMNS, LOOKAHEAD_COLUMNS, DIALOGUE_COLUMNS, HINDSIGHT_COLUMNS)
SLOT, AHEAD, NOW, PAST = map(column_indices, _COLUMNS)


def _z(preference: float) -> float:
    """A preference in standard deviations from neutral."""
    return (preference - 0.5) * 8


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)


def _as_if_stale(preference: float, share: float) -> float:
    """Capped at a repeat's worth, so that the agent doesn't bounce where repeats are free."""
    return min(preference, stale(1.0, share / (1 - share))) if share > 0 else preference


def _candidate(
    slot: Any, ahead: Any, liking: float, satisfaction: float, played: float, left: float
) -> tuple[float, ...]:
    hops = slot[SLOT.distance] * MAX_DISTANCE
    gain = (liking - satisfaction) / (played + 1)
    straying = ahead[AHEAD.size_of_next] ** 2 - ahead[AHEAD.likeness_to_next]
    return (
        hops / 2 - 1,
        slot[SLOT.progress] * 1.0,
        slot[SLOT.is_goal] * 1.0,
        slot[SLOT.mentions] * 2.0,
        ahead[AHEAD.is_revealed] * 1.0,
        slot[SLOT.log_degree] * 7 - 1.5,
        ahead[AHEAD.uncertainty] * 3 - 1.5,
        ahead[AHEAD.best_next_progress] * 1.0,
        ahead[AHEAD.likeness_to_next] * 2 - 1.0,
        ahead[AHEAD.likeness_to_goal] * 2.0,
        ahead[AHEAD.size_of_next] * 4 - 4.0,
        _z(liking),
        _z(ahead[AHEAD.best_next]),
        _z(ahead[AHEAD.mean_next]),
        _z(ahead[AHEAD.best_closer]),
        _z(ahead[AHEAD.route_preference]),
        _z(satisfaction + gain),
        gain * 16,
        # Whether the goal can still be reached in time from this topic.
        _clip(left - 1 - hops, -1.0, 4.0) / 2 - 1,
        min(hops, 2) - 1,
        # How far its neighbours' tastes stray from its own: a derailing user's way out.
        math.sqrt(max(straying, 0.0)) * 3 - 1.5,
    )


def _context(
    now: Any, past: Any, tradeoff: float, played: float, left: float, derailed: int, filled: int
) -> tuple[float, ...]:
    hops = now[NOW.distance] * MAX_DISTANCE
    return (
        tradeoff * 4 - 2.0,
        min(played, _LONGEST) / 6 - 1,
        left / 6 - 2,
        2 / (played + 1) - 0.5,
        1.0 * (played == 0),
        _clip(left - hops, -1.0, 6.0) / 3 - 1,
        hops / 2 - 1,
        derailed / max(played, 1) * 2,
        min(filled, 16) / 8 - 1,
        _z(now[NOW.satisfaction]),
        _z(now[NOW.goal_preference]),
        _z(past[PAST.satisfaction]),
        _z(past[PAST.current_preference]),
        _z(max(past[PAST.best_revealed], 0.5)),
        # The thresholds of the usual tolerances lie between 0.33 and 0.63.
        _z(_clip(past[PAST.lowest_endured], 0.3, 0.55)) * 2,
        1.0 * (past[PAST.lowest_endured] <= 0.5),
        _z(_clip(past[PAST.lowest_accepted], 0.35, 0.7)),
        _z(_clip(past[PAST.highest_refused], 0.35, 0.7)),
        past[PAST.goal_uncertainty] * 3 - 2.0,
        _clip(past[PAST.world_log_degree], 0.1, 0.37) * 10 - 2.2,
        _clip(past[PAST.world_likeness], 0.4, 1.0) * 5 - 3.5,
    )


@Kernel
def _write(
    slots: np.ndarray,
    ahead: np.ndarray,
    now: np.ndarray,
    past: np.ndarray,
    tradeoff: np.ndarray,
    mask: np.ndarray,
    derailed: np.ndarray,
    cap_repeats: bool,
    candidates: np.ndarray,
    context: np.ndarray,
) -> None:
    limit = derailed.shape[1]
    for i in range(len(mask)):
        played = np.rint(now[i, NOW.turn] * limit)
        left, satisfaction = min(limit - played, _LONGEST), past[i, PAST.satisfaction]
        filled = strayed = 0
        for turn in range(limit):
            strayed += derailed[i, turn]
        for j in range(mask.shape[1]):
            if mask[i, j]:
                filled += 1
                liking = slots[i, j, SLOT.preference] * 1.0
                if cap_repeats:
                    liking = _as_if_stale(liking, slots[i, j, SLOT.mentions])
                row = _candidate(slots[i, j], ahead[i, j], liking, satisfaction, played, left)
                for k in range(N_CANDIDATE_FEATURES):
                    candidates[i, j, k] = row[k]
        row = _context(now[i], past[i], tradeoff[i], played, left, strayed, filled)
        for k in range(N_CONTEXT_FEATURES):
            context[i, k] = row[k]


_KEYS = ("candidates", "lookahead", "dialogue", "hindsight")


def features(batch: Batch, tradeoff: np.ndarray, cap_repeats: bool) -> Batch:
    """An empty slot's are zeros."""
    floats = [np.ascontiguousarray(each, np.float32) for each in (*map(batch.get, _KEYS), tradeoff)]
    mask = np.ascontiguousarray(batch["action_mask"], np.int8)
    derailed = np.ascontiguousarray(batch["derailed"], np.int8)
    # The kernel checks no index.
    (rows, width), (a, b, c, d) = mask.shape, map(len, _COLUMNS)
    shapes = [(rows, width, a), (rows, width, b), (rows, c), (rows, d), (rows,), (rows,)]
    if [*(each.shape for each in floats), derailed.shape[:-1]] != shapes:
        raise ValueError(f"navigator needs {', '.join(_KEYS)} in the environment's own shapes")
    candidates = np.zeros((rows, width, N_CANDIDATE_FEATURES), np.float32)
    context = np.empty((rows, N_CONTEXT_FEATURES), np.float32)
    _write.run(*floats, mask, derailed, bool(cap_repeats), candidates, context)
    return {"candidates": candidates, "context": context, "action_mask": mask}
