"""What topics are worth, and Eq. 9 and 10. Every user and every estimate shares these."""

from typing import Any

import numpy as np

from proactive_gym.backend.operations import Number
from proactive_gym.rules.constants import NEUTRAL, NOTHING, STALE_DECAY


def as_preference(product: Number) -> Number:
    """Turn `e·u` into a probability."""
    return min(max(product + np.float32(NEUTRAL), np.float32(0)), np.float32(1))


def stale(preference: Number, mentions: Number) -> Number:
    """Under `repeats="stale"`, the worth of a topic that has been named once or more."""
    return np.minimum(np.float64(preference), NEUTRAL) * STALE_DECAY ** (mentions - 1)


def add_turn(total: Number, n_turns: Number, preferences: Any) -> Number:
    """Eq. 9's sum over `n_turns`, with one more: the mean preference for that turn's topics.

    Those that are NOTHING are left out. A turn with no other leaves US as it was.
    """
    turn_total, n_known = np.float64(0), 0
    for preference in preferences:
        turn_total += max(preference, 0)
        n_known += preference != NOTHING
    return total + (turn_total / n_known if n_known else satisfaction(total, n_turns))


def satisfaction(total: Number, n_turns: Number) -> Number:
    """Eq. 9: US, from the sum that `add_turn` has made."""
    return total / n_turns if n_turns else NEUTRAL


def personal_threshold(threshold: float, tolerance: Number) -> Number:
    """Qc or Qq, for a user of tolerance k."""
    return threshold / tolerance


def wants_to_derail(traits: Any, satisfaction: Number, tolerance: Number) -> Number:
    """Eq. 10: US ≤ Qc."""
    return satisfaction <= personal_threshold(traits.cooperation_threshold, tolerance)


def wants_to_quit(traits: Any, satisfaction: Number, tolerance: Number) -> Number:
    """Eq. 10: US ≤ Qq."""
    return (satisfaction <= personal_threshold(traits.quit_threshold, tolerance)) & traits.quitting
