"""Reads a user's start-goal pairs and display names."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from functools import cache

from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import Graph
from proactive_gym.worlds.names import topic_name
from proactive_gym.worlds.readers.columns import Reading, Schema
from proactive_gym.worlds.readers.files import File
from proactive_gym.worlds.readers.kdconv_json import dialogue_pairs
from proactive_gym.worlds.readers.tables import TableSpec
from proactive_gym.worlds.tasks import Pair, Tasks, given_tasks

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(("valid", "validation", "val", "dev"), "valid")
_PAIR_WORDS = {
    "start": "start starttopic startid source from head",
    "goal": "goal goaltopic goalid target targettopic end to tail",
    "split": "split",
}
_NAME_WORDS = {
    "id": "id key qid topicid entityid nodeid topic entity node",
    "name": "displayname name label title .+title .+name .+label",
}
PAIRS = Schema("pairs", "pair_columns", _PAIR_WORDS, "split", separators="\t;,| ")
NAMES = Schema("names", "name_columns", _NAME_WORDS)


def _json_file(spec: TableSpec) -> File | None:
    return spec.source if isinstance(spec.source, File) and spec.source.suffix == ".json" else None


def read_tasks(graph: Graph, spec: TableSpec, shown: list[str], log: DropLog, seed: int) -> Tasks:
    """The pairs may use the names that are `shown`."""
    rows = read_pairs(spec, log, {*graph.names, *graph.outside, *shown})
    return given_tasks(graph, rows, log, seed, aliases=shown, from_dialogues=bool(_json_file(spec)))


def read_pairs(spec: TableSpec, log: DropLog, topics: Container[str] = ()) -> Iterator[Pair]:
    """Pairs from a table, with their splits checked, or from KdConv's dialogues."""
    if file := _json_file(spec):
        yield from dialogue_pairs(file, "pairs", log)
        return
    as_topic = cache(lambda column: 0.2 + 4 * (column.share(topics.__contains__) if topics else 1))
    as_split = cache(lambda column: 16 * (column.share(lambda c: c.casefold() in _SPLITS) > 0.5))

    def score(reading: Reading) -> float:
        """The start and the goal are the first columns of topics."""
        start, goal, split = reading.roles.values()
        fit = as_split(split) if split and "split" not in reading.named else 1
        if reading.named >= {"start", "goal"}:
            return fit
        fit /= 4 ** sum(each.place < goal.place for each in reading.unused)
        in_order = start.place < goal.place or bool(reading.named - {"split"})
        return fit * as_topic(start) * as_topic(goal) * in_order

    table, labelled = spec.open(score), None
    for line, (start, goal, split) in table.read(log, "pairs"):
        labelled = bool(split) if labelled is None else labelled
        if labelled != bool(split) or (split and split.casefold() not in _SPLITS):
            rule = "either every pair or none must have one of train, valid and test"
            raise table.error(line, f"the split is {split!r}, but {rule}")
        yield Pair(start, goal, _SPLITS.get(split.casefold(), ""), f"pairs {table.unit} {line}")


def read_names(spec: TableSpec, graph: Graph, log: DropLog) -> dict[str, str]:
    """The names of the topics that have one."""
    known = set(graph.names)
    names: dict[str, str] = {}
    for place, key, name in _name_rows(spec, known, log):
        if key not in known:
            log.add("row", f"names {place}", f"{key} | {name}", "names no topic of the world")
        elif names.setdefault(key, name) != name:
            raise ValueError(f"{spec.source}, {place}: {key!r} is already named {names[key]!r}")
    if not names:
        raise ValueError(
            f"{spec.source} names no topic of the graph: expected an id such as "
            f"{graph.names[0]!r}, then its name. name_columns= says which columns they are."
        )
    are_ids = [n in known or (key + n).isdecimal() for key, n in names.items() if n != key]
    if sum(are_ids) > 0.9 * len(are_ids) and not spec.given:
        raise ValueError(
            f"{spec.source} holds two kinds of ids, and no names. If it leads from the ratings' "
            "items to the graph's topics, give it as links=. To show these ids, give name_columns=."
        )
    return names


def display_names(names: Mapping[str, str], graph: Graph, log: DropLog) -> list[str]:
    """A different name for each topic. One without a name keeps its id."""
    if unnamed := sum(key not in names for key in graph.names):
        log.caveats.append(f"{unnamed:,} topic(s) have no display name and keep their ids")
    renamed = {key: names[key] for key in graph.names if names.get(key, key) != key}
    uses = Counter(graph.names) + Counter(renamed.values())
    unique = {key: name if uses[name] == 1 else f"{name} ({key})" for key, name in renamed.items()}
    shown = [unique.get(key, key) for key in graph.names]
    if len(set(shown)) < len(shown):
        raise ValueError(f"names: two topics would both be {Counter(shown).most_common(1)[0][0]!r}")
    return shown


def _name_rows(spec: TableSpec, known: set[str], log: DropLog) -> Iterator[tuple[str, str, str]]:
    def score(reading: Reading) -> float:
        """Ids are topics, and the name is the first other column of text."""
        key, name = reading.roles.values()
        skipped = sum(each.is_text and each.place < name.place for each in reading.unused)
        fit = "name" in reading.named or (1 if name.is_text else 0.1) / 4**skipped
        return (0.01 + 10 * len(key.values & known)) * fit

    if not (file := _json_file(spec)):
        table = spec.open(score)
        yield from ((f"{table.unit} {n}", key, name) for n, (key, name) in table.read(log, "names"))
        return
    mapping = file.json()
    for number, (key, value) in enumerate(mapping.items() if isinstance(mapping, dict) else (), 1):
        label = value.get("label") if isinstance(value, dict) else value
        if not isinstance(label, str):
            raise ValueError(f'{file}: expected a name, or {{"label": name}}, under {key!r}')
        if label.strip():
            yield f"item {number}", topic_name(key), topic_name(label)
