"""The constants of the task, and the names of the columns that the rules write."""

from collections import namedtuple
from typing import Any

from proactive_gym.worlds import people

NEUTRAL = 0.5  # The mean preference, and US_0.
SPREAD = people.SPREAD  # The standard deviation of a user's preferences over all topics.
RIDGE = 0.0064  # Eq. 2's beta, as a share of the embeddings' total variance.
COOPERATION, QUITTING = 0.5, 0.4  # Eq. 10's Qc and Qq, at a tolerance of 1.
STALE_DECAY = 0.8  # What each further repeat leaves of a stale topic's worth.
LEAVING_AFTER_DISLIKE, LEAVING_OTHERWISE = 1.2, 0.8  # Factors on the trait `leaving`.
TIME_DECAY = 0.02  # Lambda, in the reward and Eq. 12.
MAX_USER_TOPICS = 3
TURN_WIDTH = 1 + MAX_USER_TOPICS
MAX_BOUNDS = 48  # How many `inference` takes in, in one dialogue.
NOTHING = -1  # Stands for a missing topic or a hidden preference.

# The rules see a trait with named choices as the index of the one chosen.
REPEATS, DERAILS = ("free", "stale"), ("walk", "neighbourhood")
STALE, WALK = REPEATS.index("stale"), DERAILS.index("walk")

# A dialogue's random streams. They are separate, so that no action can move the task or the user.
USER_STREAM, REPLY_STREAM, SHUFFLE_STREAM, TRAIT_STREAM = range(4)
N_STREAMS = 4

# A member's phase. Only one that is PLAYING can take a turn.
UNREADY, PLAYING, ENDED = range(3)
ENDINGS = ("unfinished", "success", "quit", "timeout", "refused")
UNFINISHED, SUCCESS, QUIT, TIMEOUT, REFUSED = range(len(ENDINGS))


def column_indices(columns: tuple[str, ...]) -> Any:
    """Each column's index under its name, in a form that numba takes as constants."""
    return namedtuple("Indices", columns)(*range(len(columns)))


CANDIDATE_COLUMNS = ("distance", "progress", "preference", "mentions", "is_goal", "log_degree")
DIALOGUE_COLUMNS = ("turn", "distance", "satisfaction", "goal_preference")
CANDIDATE, NOW = column_indices(CANDIDATE_COLUMNS), column_indices(DIALOGUE_COLUMNS)

FLAGS = ("terminated", "invalid_action", "user_derailed", "user_quit", "is_success", "goal_refused")
TERMINATED, INVALID_ACTION, USER_DERAILED, USER_QUIT, IS_SUCCESS, GOAL_REFUSED = range(len(FLAGS))
VALUES = (
    "reward",
    "satisfaction",
    "goal_completion",
    "reward_satisfaction",
    "reward_distance",
    "reward_ending",
)
REWARD, SATISFACTION, GOAL_COMPLETION, FOR_SATISFACTION, FOR_DISTANCE, FOR_ENDING = range(6)
SATISFACTION_GAIN = len(VALUES)  # Not in `info`.
