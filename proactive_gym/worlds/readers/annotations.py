"""Reads a user's start-goal pairs and display names."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import Graph
from proactive_gym.worlds.readers.files import check_size, existing_file, is_json, read_json
from proactive_gym.worlds.readers.kdconv_json import dialogue_pairs
from proactive_gym.worlds.readers.tables import Schema, Table
from proactive_gym.worlds.readers.triples import topic_name
from proactive_gym.worlds.tasks import Pair, Tasks, given_tasks

_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def _complete_pairs(positions: dict[str, int], table: Table) -> dict[str, int]:
    """A column of train, valid and test is the split, whatever it is called."""
    places = range(len(table.sample[0].fields))
    for place in places if "split" not in positions and len(places) > 2 else ():
        cells = table.column(place)
        if place not in positions.values() and 2 * sum(
            c.casefold() in _SPLITS for c in cells
        ) > len(cells):
            start, goal = [other for other in places if other != place][:2]
            return {"start": start, "goal": goal, **positions, "split": place}
    return positions or {"start": 0, "goal": 1}


_PAIRS = Schema(
    {
        "start": ("start", "starttopic", "startid", "source", "from", "head"),
        "goal": ("goal", "goaltopic", "goalid", "target", "targettopic", "end", "to", "tail"),
        "split": ("split",),
    },
    ("start", "goal"),
    _complete_pairs,
)
_NAME_WORDS = {
    "id": ("id", "key", "qid", "topicid", "entityid", "nodeid", "topic", "entity", "node"),
    "name": ("displayname", "name", "label", "title"),
}


def _names_schema(known: set[str]) -> Schema:
    def complete(positions: dict[str, int], table: Table) -> dict[str, int]:
        first, second = (len(known.intersection(table.column(place))) for place in (0, 1))
        return positions or ({"id": 1, "name": 0} if second > first else {"id": 0, "name": 1})

    return Schema(_NAME_WORDS, ("id", "name"), complete)


def as_pairs(pairs: Any) -> Path | list[list[str]] | None:
    if pairs is None or isinstance(pairs, str | os.PathLike):
        return None if pairs is None else existing_file(pairs, "pairs")
    if not isinstance(pairs, list | tuple) or not all(
        isinstance(row, list | tuple) and len(row) in (2, 3) for row in pairs
    ):
        raise ValueError("pairs must be a path, or a list of (start, goal) or (start, goal, split)")
    return [[topic_name(value) for value in row] for row in pairs]


def read_tasks(graph: Graph, pairs: Any, shown: Sequence[str], log: DropLog, seed: int) -> Tasks:
    """`pairs` have been through `as_pairs`, and may use the names that are `shown`."""
    dialogues = isinstance(pairs, Path) and is_json(pairs)
    rows = read_pairs(pairs, log)
    return given_tasks(graph, rows, log, seed, aliases=shown, from_dialogues=dialogues)


def read_pairs(pairs: Path | Sequence[Sequence[str]], log: DropLog) -> Iterator[Pair]:
    """Pairs from a table or from tuples, with their splits checked, or from KdConv's dialogues."""
    if isinstance(pairs, Path) and is_json(pairs):
        yield from dialogue_pairs(pairs, "pairs", log)
        return
    if isinstance(pairs, Path):
        check_size([pairs])
        rows = Table(pairs, _PAIRS).read(log, "pair", "pairs")
        source, unit = str(pairs), "line"
    else:
        rows = ((number, (*row, "")[:3]) for number, row in enumerate(pairs, 1))
        source, unit = "pairs", "item"
    labelled = None
    for number, (start, goal, split) in rows:
        if labelled is None:
            labelled = bool(split)
        if labelled != bool(split) or (split and split.casefold() not in _SPLITS):
            raise ValueError(
                f"{source}, {unit} {number}: the split is {split!r}, but either every pair or "
                "none must have one of train, valid and test"
            )
        yield Pair(start, goal, _SPLITS.get(split.casefold(), ""), f"pairs {unit} {number}")


def read_names(names: Path | Mapping[str, str], graph: Graph, log: DropLog) -> list[str]:
    """A different name for each topic. One without a name keeps its id."""
    known = set(graph.names)
    given: dict[str, str] = {}
    for place, key, name in _name_rows(names, known, log):
        if key not in known:
            log.add("row", f"names {place}", f"{key} | {name}", "names no topic of the world")
        elif given.setdefault(key, name) != name:
            raise ValueError(f"{names}, {place}: {key!r} is already named {given[key]!r}")
    if not given:
        raise ValueError(
            f"{names if isinstance(names, Path) else 'names'} names no topic of the graph: "
            f"expected an id such as {graph.names[0]!r}, then its name"
        )
    if unnamed := len(known) - len(given):
        log.caveats.append(f"{unnamed:,} topic(s) have no display name and keep their ids")

    uses = Counter(graph.names) + Counter(name for key, name in given.items() if name != key)
    shown = [given.get(key, key) for key in graph.names]
    shown = [
        name if name == key or uses[name] == 1 else f"{name} ({key})"
        for key, name in zip(graph.names, shown, strict=True)
    ]
    name, count = Counter(shown).most_common(1)[0]
    if count > 1:
        raise ValueError(f"names: two topics would both be shown as {name!r}")
    return shown


def _name_rows(
    names: Path | Mapping[str, str], known: set[str], log: DropLog
) -> Iterator[tuple[str, str, str]]:
    if isinstance(names, Path) and not is_json(names):
        check_size([names])
        for line, (key, name) in Table(names, _names_schema(known)).read(log, "row", "names"):
            yield f"line {line}", key, name
        return
    mapping = read_json(names) if isinstance(names, Path) else names
    if not isinstance(mapping, Mapping):
        raise ValueError(f'{names}: expected {{"id": "name", ...}}')
    for number, (key, value) in enumerate(mapping.items(), 1):
        label = value.get("label") if isinstance(value, dict) else value
        if not isinstance(label, str):
            raise ValueError(f'{names}: expected a name, or {{"label": name}}, under {key!r}')
        if label.strip():
            yield f"item {number}", topic_name(key), topic_name(label)
