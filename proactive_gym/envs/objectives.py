"""The vector reward, by MO-Gymnasium's conventions."""

import numpy as np
from gymnasium import spaces

from proactive_gym.rules.constants import GOAL_COMPLETION, SATISFACTION_GAIN
from proactive_gym.rules.state import Output

_ROWS = [GOAL_COMPLETION, SATISFACTION_GAIN]


def declare(env: object) -> None:
    space = spaces.Box(np.array([0, -1], np.float32), np.ones(2, np.float32))
    vars(env).update(reward_space=space, reward_dim=len(_ROWS))


def vector_rewards(out: Output) -> np.ndarray:
    """float32[members, 2]. Over a dialogue they add up to its GCR, and to its US less 0.5."""
    return out.values[_ROWS].T.astype(np.float32, order="C")
