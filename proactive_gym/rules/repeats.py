"""What a repeat is worth under `repeats="stale"`. Plain Python, like `thresholds`."""

from typing import Any

import numpy as np

from proactive_gym.rules.constants import NEUTRAL

DECAY = 0.8


def stale(preference: Any, mentions: Any) -> Any:
    """The worth of a topic that either side has named `mentions` times, which is 1 or more."""
    return np.minimum(preference, NEUTRAL) * DECAY ** (mentions - 1)
