"""KdConv's two JSON formats: its knowledge graphs, and its dialogues as start-goal pairs."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence

from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.graph import Triples
from proactive_gym.worlds.readers.files import File
from proactive_gym.worlds.tasks import Pair

_SEPARATORS = re.compile("[、，,/；;]")
_MARGINS = " \t\r\n\xa0\u3000《》"
_BRACKETED_SUFFIX = re.compile(r"(?<=.)[（(].*[)）]$")


def read_knowledge(files: Sequence[File], triples: Triples) -> None:
    """Read `{head: [[head, relation, tail], ...]}`. Keys are topics, and tails link to them."""
    knowledge: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for file in files:
        for key, facts in _checked_knowledge(file).items():
            knowledge[_composed(key)] += [
                (_composed(fact[1]), _composed(fact[2])) for fact in facts
            ]
    by_stem = defaultdict(list)
    for key in knowledge:
        triples.add_topic(key)
        by_stem[_BRACKETED_SUFFIX.sub("", key).strip()].append(key)
    # A key's own spelling comes last, and so wins over another's stem.
    links = {stem: keys[0] for stem, keys in by_stem.items() if len(keys) == 1}
    links |= {key: key for key in knowledge}

    triples.start("triple")
    rows = ((key, fact) for key, facts in knowledge.items() for fact in facts)
    for number, (key, (relation, tail)) in enumerate(rows, 1):
        if relation == "Information":
            found, reason = [], "prose (Information)"
        elif tail in knowledge:
            found = [tail]
        else:
            parts = (part.strip(_MARGINS) for part in _SEPARATORS.split(tail))
            found, reason = [links[part] for part in parts if part in links], "the tail is no topic"
        for topic in found:
            triples.add(key, relation, topic, number)
        if not found:
            triples.log.add("row", f"triple {number}", f"{key} | {relation} | {tail}", reason)


def _composed(text: object) -> str:
    """A gap, which a script may have written as null or NaN, is empty text."""
    return unicodedata.normalize("NFC", text) if isinstance(text, str) else ""


def _checked_knowledge(file: File) -> dict[str, list[list[str]]]:
    knowledge = file.json()
    expected = "KdConv's form, {head: [[head, relation, tail], ...]}"
    if not isinstance(knowledge, dict):
        raise ValueError(f"{file}: expected {expected}")
    for key, facts in knowledge.items():
        for fact in facts if isinstance(facts, list) else [[]]:
            is_triple = isinstance(fact, list) and len(fact) == 3
            if not is_triple or any(part and isinstance(part, list | dict) for part in fact):
                raise ValueError(f"{file}: under {key!r}, expected three strings as in {expected}")
    return knowledge


def dialogue_pairs(file: File, source: str, log: DropLog) -> Iterator[Pair]:
    """A conversation starts at its `name`, and its goal is the head of its last cited triple."""
    conversations = file.json()
    try:
        for number, conversation in enumerate(conversations, 1):
            start, place = conversation["name"], f"{source} conversation {number}"
            cited = [fact for turn in conversation["messages"] for fact in turn.get("attrs") or ()]
            if cited:
                yield Pair(_composed(start), _composed(cited[-1]["name"]), "", place)
            else:
                log.add("pair", place, str(start), "the conversation cites no triple")
    except (TypeError, KeyError, AttributeError):
        form = '[{"name": topic, "messages": [{"attrs": [{"name": topic}]}]}]'
        raise ValueError(f"{file}: expected KdConv's dialogues, {form}") from None
