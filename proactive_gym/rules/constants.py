"""The constants of the task, and the names of the columns that the rules write."""

from collections import namedtuple
from typing import Any

from proactive_gym.worlds import people

NEUTRAL = 0.5  # The mean preference, and US_0.
SPREAD = people.SPREAD  # The standard deviation of a user's preferences over all topics.
RIDGE = 0.0064  # Eq. 2's beta, as a share of the embeddings' total variance.
TIME_DECAY = 0.02  # Lambda, in the reward and Eq. 12.
MAX_USER_TOPICS = 3
TURN_WIDTH = 1 + MAX_USER_TOPICS
MAX_BOUNDS = 48  # That `inference` takes in, in one dialogue.
SAMPLE, SMALL_SAMPLE = 256, 12  # Neighbours that `lookahead` reads, so that hubs cost little more.
HUB = 128  # With more neighbours than this, a first look at them is a rough one.
UNRANKED = 2.0  # Above every preference.
NOTHING = -1  # Stands for a missing topic or a hidden preference.

CANDIDATE_COLUMNS = ("distance", "progress", "preference", "mentions", "is_goal", "log_degree")
DIALOGUE_COLUMNS = ("turn", "distance", "satisfaction", "goal_preference")
LOOKAHEAD_COLUMNS = (
    "uncertainty",
    "is_revealed",
    "best_next",
    "best_next_progress",
    "mean_next",
    "best_closer",
    "route_preference",
    "likeness_to_next",
    "size_of_next",
    "likeness_to_goal",
)
HINDSIGHT_COLUMNS = (
    "satisfaction",
    "lowest_endured",
    "lowest_accepted",
    "highest_refused",
    "current_preference",
    "best_revealed",
    "goal_uncertainty",
    "world_log_degree",
    "world_likeness",
)


def _places(columns: tuple[str, ...]) -> Any:
    """Each column's index under its name, in a form that numba takes as constants."""
    return namedtuple("Places", columns)(*range(len(columns)))


CANDIDATE, NOW = _places(CANDIDATE_COLUMNS), _places(DIALOGUE_COLUMNS)
AHEAD, PAST = _places(LOOKAHEAD_COLUMNS), _places(HINDSIGHT_COLUMNS)

# A member's phase. Only one that is PLAYING can take a turn.
UNREADY, PLAYING, ENDED = range(3)

FLAGS = ("terminated", "invalid_action", "user_derailed", "user_quit", "is_success")
TERMINATED, INVALID_ACTION, USER_DERAILED, USER_QUIT, IS_SUCCESS = range(len(FLAGS))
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
