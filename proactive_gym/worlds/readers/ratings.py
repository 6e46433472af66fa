"""Reads a table of user, topic and rating as likes and dislikes."""

import math
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.worlds import limits
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.people import Ratings
from proactive_gym.worlds.readers.files import check_size, existing_file
from proactive_gym.worlds.readers.rows import USUAL
from proactive_gym.worlds.readers.tables import Schema, Table, header_word
from proactive_gym.worlds.readers.triples import topic_name

_LIKE, _DISLIKE, _NO_OPINION = 1, 0, -1
_WORDS = {
    **dict.fromkeys(
        str.split("like liked likes love loved yes y true up thumbsup positive good"), _LIKE
    ),
    **dict.fromkeys(
        str.split("dislike disliked dislikes hate hated no n false down thumbsdown negative bad"),
        _DISLIKE,
    ),
    **dict.fromkeys(
        str.split("neutral unknown dontknow notsure unseen skip na nan none null"), _NO_OPINION
    ),
}
_STARS = re.compile(r"\s*(stars?|★|(/|out of)\s*(5|10))$", re.IGNORECASE)
_ROLES: dict[str, Sequence[str]] = {
    "user": ("user", "userid", "person", "personid", "username", "rater", "uid", "participant"),
    "topic": (
        *("topic", "topicid", "item", "itemid", "movie", "movieid", "film", "filmid", "uri"),
        *("entity", "entityid", "title", "id", "name"),
    ),
    "rating": (
        "rating",
        "sentiment",
        "stars",
        "score",
        "liked",
        "like",
        "opinion",
        "label",
        "value",
    ),
}


def _complete(positions: dict[str, int], table: Table) -> dict[str, int]:
    if "rating" in positions and table.column(positions["rating"]):
        return positions
    if positions or not table.column(2):
        line = table.header.line if table.header else table.sample[0].line
        raise table.error(
            line,
            "there is no column of ratings, or it is empty. Name the columns user, topic, rating.",
        )
    return {"user": 0, "topic": 1, "rating": 2}


_SCHEMA = Schema(_ROLES, ("user", "topic"), _complete, (*USUAL, "::"))


class Rows(NamedTuple):
    """A table as it was written: each column's different texts, and rows of indexes and a line."""

    texts: tuple[list[str], list[str], list[str]]
    rows: np.ndarray


def as_ratings(ratings: Any) -> Any:
    """A checked path, or the table in memory as it is."""
    if isinstance(ratings, str | os.PathLike):
        return existing_file(ratings, "ratings")
    if not (isinstance(ratings, list | tuple | np.ndarray) or hasattr(ratings, "keys")):
        raise ValueError("ratings must be a path, a DataFrame, or a list of (user, topic, rating)")
    return ratings


def read_rows(ratings: Any, log: DropLog) -> Rows:
    if isinstance(ratings, Path):
        check_size([ratings])
        lines: Iterable = Table(ratings, _SCHEMA).read(log, "rating", "ratings")
    else:
        lines = _in_memory(ratings)
    users: dict[str, int] = {}
    topics: dict[str, int] = {}
    values: dict[str, int] = {}
    rows = array("i")
    for line, (user, topic, value) in lines:
        rows.fromlist(
            [
                users.setdefault(user, len(users)),
                topics.setdefault(topic, len(topics)),
                values.setdefault(value, len(values)),
                line,
            ]
        )
    return Rows(
        (list(users), list(topics), list(values)), np.frombuffer(rows, np.intc).reshape(-1, 4)
    )


def _in_memory(table: Any) -> Iterator[tuple[int, tuple[str, str, str]]]:
    if hasattr(table, "keys"):  # a DataFrame, or a dict of columns
        named = {header_word(str(key)): key for key in table.keys()}  # noqa: SIM118
        keys = [next((named[w] for w in words if w in named), None) for words in _ROLES.values()]
        if None in keys:
            raise ValueError(
                f"ratings needs columns user, topic and rating, not {[*named.values()]}"
            )
        limits.check_limit(len(table[keys[0]]), limits.MAX_ROWS, "ratings", "ratings")
        table = zip(*(table[key] for key in keys), strict=True)
    else:
        limits.check_limit(len(table), limits.MAX_ROWS, "ratings", "ratings")
    for number, row in enumerate(table, 1):
        if not isinstance(row, list | tuple | np.ndarray) or len(row) < 3:
            raise ValueError(f"ratings: row {number} isn't (user, topic, rating): {row!r}")
        yield number, (_id(row[0]), _id(row[1]), str(row[2]).strip())


def _id(value: Any) -> str:
    """An array that holds half stars makes floats of the ids too."""
    return topic_name(int(value) if isinstance(value, float) and value.is_integer() else value)


def interpret(
    table: Rows, ids: Mapping[str, int], like_from: float | None, log: DropLog
) -> tuple[Ratings, str]:
    """The usable ratings, and how their scale was read. `ids` numbers the world's topics."""
    (users, names, values), (user, name, value, line) = table.texts, table.rows.T
    topic = _match(names, ids)[name]
    if not (topic >= 0).any() or (_match(users, ids) >= 0).mean() > 0.5 > 4 * (topic >= 0).mean():
        raise ValueError(
            f"ratings: the topics, such as {names[:3]}, are not the world's, such as "
            f"{next(iter(ids))!r}. Put a header above the columns: user, topic, rating."
        )
    first_lines = line[np.unique(value, return_index=True)[1]]
    verdicts, scale = _read_scale(values, first_lines, like_from)
    verdict = verdicts[value]

    # People are numbered by name, so that the order of the rows decides nothing.
    people = sorted(users)
    person = np.argsort(np.argsort(np.array(users, object))).astype(np.int32)[user]
    usable = np.flatnonzero((topic >= 0) & (verdict != _NO_OPINION))[::-1]
    pairs = person[usable].astype(np.int64) << 32 | topic[usable]
    kept = usable[np.unique(pairs, return_index=True)[1]]

    dropped = np.ones(len(topic), np.bool_)
    dropped[kept] = False
    for row in map(int, np.flatnonzero(dropped)):
        reason = "gives no opinion" if verdict[row] == _NO_OPINION else "a later row rates it again"
        text = f"{users[user[row]]} | {names[name[row]]} | {values[value[row]]}"
        log.add(
            "rating",
            f"ratings line {line[row]}",
            text,
            "names no topic of the world" if topic[row] < 0 else reason,
        )
    return Ratings(people, person[kept], topic[kept], verdict[kept] == _LIKE), scale


def _match(names: list[str], ids: Mapping[str, int]) -> np.ndarray:
    """A URI also matches by its last part, whichever side has it."""
    short = {key.rpartition("/")[2]: topic for key, topic in ids.items() if "://" in key}

    def find(name: str) -> int:
        last = name.rpartition("/")[2] if "://" in name else name
        return ids.get(name, ids.get(last, short.get(name, -1)))

    return np.array([find(name) for name in names], np.int32)


def _number(text: str) -> float | None:
    if text and set(text) <= set("★☆"):
        return text.count("★")
    try:
        number = float(_STARS.sub("", text).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _read_scale(
    values: list[str], lines: np.ndarray, like_from: float | None
) -> tuple[np.ndarray, str]:
    numbers = list(map(_number, values))
    words = [_WORDS.get(header_word(text), None if text else _NO_OPINION) for text in values]
    for text, number, word, line in zip(values, numbers, words, lines, strict=True):
        if number is None and word is None:
            raise ValueError(
                f"ratings, line {line}: {text[:40]!r} is not a number, nor a word such as like "
                "or dislike. If it is a header, name the columns user, topic, rating."
            )
    scale, neutral, seen = "words", None, {number for number in numbers if number is not None}
    if seen and like_from is None:
        like_from, neutral, scale = _usual_scale(seen)
    elif seen:
        scale = f"{like_from:g} or more is a like, and less a dislike"
    verdicts = [
        word if number is None else _NO_OPINION if number == neutral else number >= (like_from or 0)
        for number, word in zip(numbers, words, strict=True)
    ]
    return np.array(verdicts, np.int8), scale


def _usual_scale(seen: set[float]) -> tuple[float, float | None, str]:
    """The least like, the value that means no opinion, and both in words."""
    low, high = min(seen), max(seen)
    if seen <= {-1, 0, 1} and low == -1:
        return 1, 0, "1 is a like, -1 a dislike and 0 no opinion"
    if seen <= {0, 1}:
        return 1, None, "1 is a like and 0 a dislike"
    for top, least in ((5, 4), (10, 7)):
        if low > 0 and least <= high <= top:
            return least, None, f"out of {top}: {least} or more is a like, and less a dislike"
    doubt = (
        "0 could be the worst rating or a missing one"
        if low == 0 and high > 1
        else "that is no usual scale"
    )
    raise ValueError(
        f"ratings: they run from {low:g} to {high:g}, and {doubt}. "
        "Give the least rating that is a like, as like_from=."
    )
