"""The weights of the built-in reward, and what a reward written in Python is told."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

from proactive_gym.utils import checks, plugins


@dataclass(frozen=True)
class Reward:
    """The paper's section 3.4, with the weights of its section 4.2.3.

    `approach` is paid for each hop toward the goal, and `warming` for each rise in the user's
    preference for it. Both are settled at the end, so that their sum depends only on the start.
    """

    satisfaction: float = 100.0
    distance: float = 1.0
    success: float = 20.0
    quit: float = -10.0
    timeout: float = -10.0
    refusal: float = -10.0
    approach: float = 0.0
    warming: float = 0.0

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            object.__setattr__(self, name, checks.number(f"reward.{name}", value))


class Outcome(NamedTuple):
    """One finished turn, as a reward function gets it. Topics are ids, and distances are hops."""

    turn: int
    topic: int
    user_topics: tuple[int, ...]
    is_repeat: bool
    satisfaction: float
    previous_satisfaction: float
    distance: int
    previous_distance: int
    is_success: bool
    user_quit: bool
    terminated: bool
    default_reward: float

    @property
    def goal_refused(self) -> Any:
        return (self.distance == 0) ^ self.is_success


RewardFunction = Callable[[Outcome], float]


class over_arrays:
    """Marks a reward that takes a whole batch's turns at once, which is far quicker.

    Each field of its `Outcome` is an array with a row for each member that has just played, and
    `user_topics` has three columns, padded with -1. It returns an array of rewards.
    """

    def __init__(self, function: Callable[[Outcome], Any]) -> None:
        self.function = function

    def __call__(self, outcome: Outcome) -> Any:
        return self.function(outcome)


def resolve_reward(reward: Any, usual: Mapping[str, float] = {}) -> Reward | RewardFunction:
    """The reward that `gym.make` was given, over its id's `usual` weights."""
    if reward is None:
        return Reward(**usual)
    if isinstance(reward, Mapping):
        checks.known("reward weight", reward, (weight.name for weight in fields(Reward)))
        return Reward(**{**usual, **reward})
    reward = plugins.instance(reward, "reward")
    if not (isinstance(reward, Reward) or callable(reward)):
        raise ValueError(f"reward must be a Reward, a dict of weights or a function: {reward!r}")
    return reward
