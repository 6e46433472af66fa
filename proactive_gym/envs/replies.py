"""Checks a reply that doesn't come from the simulated user, and writes it as a turn's record."""

from collections.abc import Sequence

import numpy as np

from proactive_gym.rules.constants import MAX_USER_TOPICS, NOTHING, TURN_WIDTH
from proactive_gym.utils import checks

Likings = dict[int, float]  # A turn's topics in order, the agent's first. NOTHING is unknown.


def likings_of(
    named: Sequence[tuple[int, float | None]], goal: int, may_be_unknown: bool = False
) -> Likings:
    """Naming the goal ends the turn, whoever does it, so later topics are left out."""
    if len(named) > TURN_WIDTH:
        raise ValueError(f"A reply has at most {MAX_USER_TOPICS} topics, not {len(named) - 1}")
    if len(dict(named)) < len(named):
        raise ValueError("A reply names a topic that this turn has already named")
    likings: Likings = {}
    for topic, liking in named:
        is_unknown = liking is None and may_be_unknown
        checked = NOTHING if is_unknown else checks.number("A reply's preference", liking, 0, 1)
        if goal not in likings:
            likings[topic] = checked
    return likings


def replies_in(turns: np.ndarray) -> np.ndarray:
    """A view of the turns' fields that a reply fills. Assign `as_record` to an element."""
    return turns[["action", "n_topics", "verdict", "quits", "topics", "preferences", "revealed"]]


def as_record(slot: int, likings: Likings, verdict: int, quits: bool) -> tuple:
    """Every liking that is known is revealed."""
    padding = [NOTHING] * (TURN_WIDTH - len(likings))
    known = [*likings.values(), *padding]
    return slot, len(likings), verdict, quits, [*likings, *padding], known, known
