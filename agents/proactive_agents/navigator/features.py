"""The observation, rescaled and combined into what the network reads."""

import numpy as np

from proactive_agents.agent import Batch
from proactive_gym import (
    CANDIDATE_COLUMNS,
    DIALOGUE_COLUMNS,
    HINDSIGHT_COLUMNS,
    LOOKAHEAD_COLUMNS,
    MAX_DISTANCE,
)

N_CANDIDATE_FEATURES, N_CONTEXT_FEATURES = 21, 21
_LONGEST = 20  # Turns beyond those seen in training look like the last that were.


def _columns(array: np.ndarray, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    return dict(zip(names, np.ascontiguousarray(np.moveaxis(array, -1, 0)), strict=True))


def _z(preference: np.ndarray) -> np.ndarray:
    """A preference in standard deviations from neutral."""
    return (preference - 0.5) * 8


def _as_if_stale(slot: dict[str, np.ndarray]) -> np.ndarray:
    """Preferences capped at a repeat's worth, so that it doesn't bounce where repeats are free."""
    share = slot["mentions"]
    return np.minimum(
        slot["preference"], np.where(share > 0, 0.625 * 0.8 ** (share / (1 - share)), 1)
    )


def features(batch: Batch, tradeoff: np.ndarray, cap_repeats: bool) -> Batch:
    slot = _columns(batch["candidates"], CANDIDATE_COLUMNS)
    if cap_repeats:
        slot["preference"] = _as_if_stale(slot)
    slot |= _columns(batch["lookahead"], LOOKAHEAD_COLUMNS)
    now = _columns(batch["dialogue"], DIALOGUE_COLUMNS)
    past = _columns(batch["hindsight"], HINDSIGHT_COLUMNS)
    limit = batch["derailed"].shape[1]
    played = np.rint(now["turn"] * limit)
    left = np.minimum(limit - played, _LONGEST)
    satisfaction = past["satisfaction"][:, None]
    hops = slot["distance"] * MAX_DISTANCE
    gain = (slot["preference"] - satisfaction) / (played[:, None] + 1)

    candidates = [
        hops / 2 - 1,
        slot["progress"],
        slot["is_goal"],
        slot["mentions"] * 2,
        slot["is_revealed"],
        slot["log_degree"] * 7 - 1.5,
        slot["uncertainty"] * 3 - 1.5,
        slot["best_next_progress"],
        slot["likeness_to_next"] * 2 - 1,
        slot["likeness_to_goal"] * 2,
        slot["size_of_next"] * 4 - 4,
        _z(slot["preference"]),
        _z(slot["best_next"]),
        _z(slot["mean_next"]),
        _z(slot["best_closer"]),
        _z(slot["route_preference"]),
        _z(satisfaction + gain),
        gain * 16,
        # Whether the goal can still be reached in time from this topic.
        (left[:, None] - 1 - hops).clip(-1, 4) / 2 - 1,
        np.minimum(hops, 2) - 1,
        # How far its neighbours' tastes stray from its own: a derailing user's way out.
        np.sqrt((slot["size_of_next"] ** 2 - slot["likeness_to_next"]).clip(0)) * 3 - 1.5,
    ]
    context = [
        tradeoff * 4 - 2,
        np.minimum(played, _LONGEST) / 6 - 1,
        left / 6 - 2,
        2 / (played + 1) - 0.5,
        played == 0,
        (left - now["distance"] * MAX_DISTANCE).clip(-1, 6) / 3 - 1,
        now["distance"] * MAX_DISTANCE / 2 - 1,
        batch["derailed"].sum(axis=1) / np.maximum(played, 1) * 2,
        batch["action_mask"].sum(axis=1).clip(max=16) / 8 - 1,
        _z(now["satisfaction"]),
        _z(now["goal_preference"]),
        _z(past["satisfaction"]),
        _z(past["current_preference"]),
        _z(past["best_revealed"].clip(0.5)),
        # The thresholds of the usual tolerances lie between 0.33 and 0.63.
        _z(past["lowest_endured"].clip(0.3, 0.55)) * 2,
        past["lowest_endured"] <= 0.5,
        _z(past["lowest_accepted"].clip(0.35, 0.7)),
        _z(past["highest_refused"].clip(0.35, 0.7)),
        past["goal_uncertainty"] * 3 - 2,
        past["world_log_degree"].clip(0.1, 0.37) * 10 - 2.2,
        past["world_likeness"].clip(0.4, 1) * 5 - 3.5,
    ]
    return {
        "candidates": np.ascontiguousarray(np.array(candidates, np.float32).transpose(1, 2, 0)),
        "context": np.ascontiguousarray(np.array(context, np.float32).T),
        "action_mask": batch["action_mask"],
    }
