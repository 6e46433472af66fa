"""Every metric beside GCR, US and the score. Reports, tables and the docs all find them here.

This file decides no training, so a change to it only has the evaluations played again.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

Episodes = Mapping[str, Any]  # Columns, with a row an episode.


class Walks(NamedTuple):
    """The topics that either side named in some episodes, each from its start, end to end."""

    size: int  # How many episodes.
    episodes: np.ndarray  # Which episode each topic is of, from 0.
    topics: np.ndarray
    embeddings: np.ndarray  # The world's, by topic.


class Metric(NamedTuple):
    name: str  # Its attribute on a `Report`, and its column in CSV files.
    title: str  # Its heading in tables.
    definition: str
    compute: Callable[[Episodes], float]
    digits: int = 1

    def describe(self, value: float) -> str:
        """As "success 88.4%"."""
        words = self.title.removesuffix(" %")
        return f"{words.lower()} {value:.{self.digits}f}{'%' * (words != self.title)}"


def bounces(walks: Walks) -> np.ndarray:
    """1 for an episode that went A-B-A-B-A."""
    topics, episodes = walks.topics, walks.episodes
    back = (topics[2:] == topics[:-2]) & (episodes[2:] == episodes[:-2])
    bounced = back[:-2] & back[1:-1] & back[2:]
    return np.bincount(episodes[4:][bounced], minlength=walks.size).clip(max=1)


def coherence(walks: Walks) -> np.ndarray:
    distinct, which = np.unique(walks.topics, return_inverse=True)
    vectors = walks.embeddings[distinct]
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30))[which]
    within = walks.episodes[1:] == walks.episodes[:-1]
    cosines = np.einsum("ij,ij->i", vectors[1:], vectors[:-1])[within]
    episodes = walks.episodes[1:][within]
    return np.bincount(episodes, cosines, walks.size) / np.bincount(episodes)


#: Each gives every episode a column of its own name, for metrics that need more than the outcome.
WALK_COLUMNS = (bounces, coherence)


def _percent_of_moves(column: str) -> Callable[[Episodes], float]:
    return lambda episodes: 100 * episodes[column].sum() / episodes["turns"].sum()


def _percent_ending(outcome: str) -> Callable[[Episodes], float]:
    return lambda episodes: 100 * np.mean(episodes["outcome"] == outcome)


def success_within(episodes: Episodes, turns: int) -> float:
    """SR@t: the percentage of episodes that succeeded on turn `turns` or before."""
    return float(100 * np.mean((episodes["outcome"] == "success") & (episodes["turns"] <= turns)))


def _turns_to_success(episodes: Episodes) -> float:
    turns = episodes["turns"][episodes["outcome"] == "success"]
    return turns.mean() if len(turns) else np.nan


SUCCESS_WITHIN_8 = Metric(
    "success_within_8",
    "Success@8 %",
    "Dialogues that succeeded within 8 turns. That isn't playing with max_turns=8, where an agent "
    "knows the limit and can hurry.",
    lambda episodes: success_within(episodes, 8),
)
METRICS = (
    Metric(
        "success_rate",
        "Success %",
        "Dialogues that reached the goal, however late, and where the user didn't refuse it.",
        _percent_ending("success"),
    ),
    SUCCESS_WITHIN_8,
    Metric(
        "turns_to_success",
        "Turns to success",
        "The mean length of the dialogues that succeeded.",
        _turns_to_success,
    ),
    Metric(
        "won_over_rate",
        "Won over %",
        "Dialogues in which the user accepted the goal, but would have refused it at the start.",
        lambda e: 100 * e["won_over"].mean(),
    ),
    Metric(
        "refusal_rate",
        "Refused %",
        "Dialogues in which the user refused the goal.",
        lambda e: 100 * e["refused"].mean(),
    ),
    Metric("quit_rate", "Quit %", "Dialogues that the user left.", _percent_ending("quit")),
    Metric("turns", "Turns", "The mean length of a dialogue.", lambda e: e["turns"].mean()),
    Metric(
        "repeat_rate",
        "Repeat %",
        "The agent's moves that named a topic again.",
        _percent_of_moves("repeats"),
    ),
    Metric(
        "invalid_action_rate",
        "Invalid %",
        "The agent's moves that chose an empty slot, and so got an arbitrary topic.",
        _percent_of_moves("invalid_actions"),
    ),
    Metric(
        "bounce_rate",
        "Bounce %",
        "Dialogues whose topics, whoever named them, went A-B-A-B-A.",
        lambda e: 100 * e["bounces"].mean(),
    ),
    Metric(
        "coherence",
        "Coherence",
        "How alike consecutive topics are: the mean cosine of their embeddings.",
        lambda e: e["coherence"].mean(),
        digits=2,
    ),
)


class AnswerShare(NamedTuple):
    """A share of a language model's answers. It stands beside any score that has it."""

    name: str  # The diagnostic that marks such an answer with 1.
    definition: str

    @property
    def title(self) -> str:
        return f"{self.name.replace('_', ' ').capitalize()} %"


ANSWER_SHARES = (
    AnswerShare("unparsable", "A model's answers that picked no option, so one was drawn."),
    AnswerShare(
        "commonest_option",
        "A model's answers that picked its most frequent option number. Options are shuffled, so "
        "a share near 100 means that it doesn't read them.",
    ),
    AnswerShare("off_schema", "A model's answers that broke the JSON schema sent to its server."),
    AnswerShare(
        "speaker_rejected",
        "A speaker's lines that left out the topic or ran on, so the template's was said instead.",
    ),
)


def commonest_option(actions: np.ndarray, unparsable: np.ndarray) -> np.ndarray:
    """1 for each answer that picked the most frequent number. All three are episodes by turns."""
    picked = unparsable == 0
    commonest = np.bincount(actions[picked], minlength=1).argmax()
    return np.where(np.isnan(unparsable), np.nan, picked & (actions == commonest))


def measure(episodes: Episodes) -> dict[str, float]:
    """Every metric. One is NaN if the episodes lack its column, as they do where it can't apply."""
    columns = defaultdict(
        lambda: np.array([np.nan]), {k: np.asarray(episodes[k]) for k in episodes}
    )
    return {metric.name: float(metric.compute(columns)) for metric in METRICS}


def measured_in(rows: Iterable[Mapping[str, Any]]) -> list[Metric]:
    """Those that some row has a number for."""
    rows = list(rows)
    return [each for each in METRICS if any(np.isfinite(row[each.name]) for row in rows)]
