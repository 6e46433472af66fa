"""Reads ratings' values as likes, dislikes and no opinion."""

import re
from collections.abc import Collection, Sequence

import numpy as np

from proactive_gym.worlds.readers.columns import NUMBER, header_word

LIKE, DISLIKE, NO_OPINION = 1, 0, -1
_WORDS = {
    LIKE: "like liked likes love loved yes y true up thumbsup positive good",
    DISLIKE: "dislike disliked dislikes hate hated no n false down thumbsdown negative bad",
    NO_OPINION: "neutral unknown dontknow notsure unseen skip na nan none null",
}
_VERDICTS = {word: verdict for verdict, words in _WORDS.items() for word in words.split()}
_ADVICE = "missing_ratings= names values that are no rating, and rating_columns= another column."
_UNIT = re.compile(r"\s?(stars?|★|(?:/|out of)\s*(5|10))$", re.IGNORECASE)


def _number(text: str) -> float | None:
    if text and set(text) <= set("★☆"):
        return text.count("★")
    text = _UNIT.sub("", text).replace(",", ".").replace("−", "-").strip()
    return float(text) if NUMBER.fullmatch(text) else None


def is_rating(text: str) -> bool:
    return _number(text) is not None or header_word(text) in _VERDICTS


def read_scale(
    values: Sequence[str], lines: np.ndarray, like_from: float | None, missing: Collection[str]
) -> tuple[np.ndarray, str]:
    """A verdict for each of the different `values`, and their scale in words."""
    absent = {"", *map(str.casefold, missing), *map(_number, missing)} - {None}
    given = [text for text in values if absent.isdisjoint((text.casefold(), _number(text)))]
    if odd := next((text for text in given if not is_rating(text)), None):
        cause = f"{odd[:40]!r} is not a number, nor a word such as like or dislike"
        raise ValueError(f"ratings, line {lines[values.index(odd)]}: {cause}. {_ADVICE}")
    numbers = {text: number for text in given if (number := _number(text)) is not None}
    verdicts = {text: _VERDICTS[header_word(text)] for text in given if text not in numbers}
    least, neutral, scale = like_from or 0, None, "words"
    if numbers and like_from is None:
        stated = {float(unit[2]) for text in numbers if (unit := _UNIT.search(text)) and unit[2]}
        least, neutral, scale = _usual_scale(set(numbers.values()), stated)
    elif numbers:
        scale = f"{like_from:g} or more is a like, and less a dislike"
    verdicts |= {text: number >= least for text, number in numbers.items() if number != neutral}
    return np.array([verdicts.get(text, NO_OPINION) for text in values], np.int8), scale


def _usual_scale(seen: set[float], stated: set[float]) -> tuple[float, float | None, str]:
    """The least like, the value that means no opinion, and both in words."""
    low, high = min(seen), max(seen)
    if seen <= {-1, 0, 1} and low == -1:
        return 1, 0, "1 is a like, -1 a dislike and 0 no opinion"
    if seen <= {0, 1}:
        return 1, None, "1 is a like and 0 a dislike"
    for top, least in ((5, 4), (10, 7)):
        # The top is used, and doesn't stand apart from the rest as a code for "missing" would.
        apart = len(seen) > 2 and not any(top / 2 < value < high for value in seen)
        if low > 0 and high <= top and (stated == {top} or (high > top - 1 and not apart)):
            return least, None, f"out of {top}: {least} or more is a like, and less a dislike"
    cause = "0 could be the worst rating or a missing one" if low == 0 else "the scale is unclear"
    fix = f"Give the least rating that is a like, as like_from=. {_ADVICE}"
    raise ValueError(f"ratings: they run from {low:g} to {high:g}, and {cause}. {fix}")
