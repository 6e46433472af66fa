"""Reads a table of user, topic and rating, and one that links its items to the graph's topics."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import cache
from itertools import count
from typing import NamedTuple

import numpy as np

from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.names import topic_finder
from proactive_gym.worlds.people import Ratings
from proactive_gym.worlds.readers.columns import FEW, Column, Reading, Schema
from proactive_gym.worlds.readers.rows import read_rows
from proactive_gym.worlds.readers.scales import LIKE, NO_OPINION, is_rating, read_scale
from proactive_gym.worlds.readers.tables import Table, TableSpec

_EXAMPLES = 5
_HINT = " If the items have other ids than the topics, links= takes a table from one to the other."


def _with_ids(words: str) -> str:
    return " ".join(f"{word} {word}id" for word in words.split())


def _is_row_number(column: Column) -> bool:
    unique = FEW <= column.n_values == len(column.cells) and column.share(str.isdecimal) == 1
    return unique and (not column.place or column.cells == sorted(column.cells, key=float))


_ITEMS = "item movie film book isbn artist song track product asin business game anime"
_WORDS = {
    "user": _with_ids("user person username rater uid participant reviewer customer"),
    "topic": _with_ids(f"topic {_ITEMS} uri entity title name"),
    "rating": "rating sentiment stars score liked like opinion label value .+rating weight count",
}
_LINK_WORDS = {"item": _with_ids(_ITEMS), "topic": _with_ids("topic entity node uri freebase")}
RATINGS = Schema("ratings", "rating_columns", _WORDS, skips=_is_row_number, hint=_HINT)
LINKS = Schema("links", "link_columns", _LINK_WORDS)


class RatingOptions(NamedTuple):
    links: TableSpec | None = None
    like_from: float | None = None
    missing: Collection[str] = ()


def _fit(column: Column, known: float) -> float:
    """The score of a column of ids, if this share of it is known.

    Numbers can be known by chance, so they never show a reading alone. If all are known, they
    speak against a reading that has under 95%.
    """
    return 0.001 + (1 if known == 1 else 0.53 * known) * (20 if column.is_text else 0.9)


def _open(spec: TableSpec, links: TableSpec | None, find: Callable[[str], int]) -> Table:
    if links:  # The items are then among its cells, in whichever column.
        cells = read_rows(links.source, links.open(lambda _: 1).separator)
        find = topic_finder({cell.removesuffix(".0"): 0 for _, row, _ in cells for cell in row})
    as_topic = cache(lambda column: _fit(column, column.share(lambda cell: find(cell) >= 0)))
    as_rating = cache(lambda c: (c.share(is_rating) + 0.001) * (1 if 1 < c.n_values < 12 else 0.4))

    def score(reading: Reading) -> float:
        user, topic, rating = reading.roles.values()
        fit = as_topic(topic) * ("rating" in reading.named or as_rating(rating))
        return fit if user.n_values >= FEW or "user" in reading.named else fit / 2

    return spec.open(score)


def _read_links(spec: TableSpec, items: list[str], find: Callable, log: DropLog) -> dict[str, int]:
    """The topic of each item that has one."""
    as_item = cache(lambda c: _fit(c, sum(item in c.values for item in items) / len(items)))
    as_topic = cache(lambda column: _fit(column, column.share(lambda cell: find(cell) >= 0)))
    table = spec.open(lambda each: as_item(each.roles["item"]) * as_topic(each.roles["topic"]))
    topics: dict[str, int] = {}
    for line, (item, name) in table.read(log, "links"):
        if (topic := find(name)) >= 0 and topics.setdefault(item, topic) != topic:
            raise table.error(line, f"the item {item!r} is already linked to another topic")
    return topics


def read_ratings(
    spec: TableSpec, ids: Mapping[str, int], options: RatingOptions, log: DropLog
) -> tuple[Ratings, dict]:
    """The usable ratings, and an account of how they were read. `ids` numbers the topics."""
    find = topic_finder(ids)
    table = _open(spec, options.links, find)
    # Each column's different texts are numbered, and a row is three such numbers and its line.
    texts: list[dict[str, int]] = [defaultdict(count().__next__) for _ in range(3)]
    (user_ids, item_ids, value_ids), numbers = texts, array("i")
    for number, (who, what, how) in table.read(log, "ratings"):
        numbers.fromlist([user_ids[who], item_ids[what], value_ids[how], number])
    users, items, values = map(list, texts)
    user, item, value, line = np.frombuffer(numbers, np.intc).reshape(-1, 4).T
    if len(users) == len(user) and table.width > 4:
        raise table.error(0, "it has one row for each user, and needs one for each rating")
    if options.links and items:
        find = topic_finder(_read_links(options.links, items, find, log))
    topic = np.array(list(map(find, items)), np.int32)[item]
    if not (topic >= 0).any():
        cause = f"the items, such as {items[:3]}, match no topic, such as {next(iter(ids))!r}"
        raise table.unclear({}, cause)
    if (unmatched := (topic < 0).mean()) > 0.5:
        log.caveats.append(f"{unmatched:.0%} of the ratings match no topic.{_HINT}")
    first_lines = line[np.unique(value, return_index=True)[1]]
    verdicts, scale = read_scale(values, first_lines, options.like_from, options.missing)
    verdict = verdicts[value]

    # People are numbered by name, so that the order of the rows decides nothing.
    person = np.argsort(np.argsort(np.array(users, object))).astype(np.int32)[user]
    usable = np.flatnonzero((topic >= 0) & (verdict != NO_OPINION))[::-1]
    pairs = person[usable].astype(np.int64) << 32 | topic[usable]
    kept = usable[np.unique(pairs, return_index=True)[1]]

    def text(row: int) -> str:
        return f"{users[user[row]]} | {items[item[row]]} | {values[value[row]]}"

    for row in map(int, np.delete(np.arange(len(topic)), kept)):
        reason = "gives no opinion" if verdict[row] == NO_OPINION else "a later row rates it again"
        reason = "names no topic of the world" if topic[row] < 0 else reason
        log.add("rating", f"ratings {table.unit} {line[row]}", text(row), reason)
    shown = kept[:: len(kept) // _EXAMPLES + 1]
    examples = [(text(row), int(topic[row]), bool(verdict[row] == LIKE)) for row in shown]
    ratings = Ratings(sorted(users), person[kept], topic[kept], verdict[kept] == LIKE)
    return ratings, {"given": len(topic), "scale": scale, "examples": examples}
