"""KdConv (Zhou et al., ACL 2020): its knowledge graphs, and tasks from its dialogues."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from proactive_gym import checks
from proactive_gym.downloads import Upstream, effective_blob_id, fetch
from proactive_gym.worlds import limits
from proactive_gym.worlds.build import write_world
from proactive_gym.worlds.cache import cached_world
from proactive_gym.worlds.dropped import DropLog
from proactive_gym.worlds.embeddings import choose_walks
from proactive_gym.worlds.files import read_json
from proactive_gym.worlds.graph import Triples, simplify
from proactive_gym.worlds.tasks import Pair, given_tasks, sample_tasks
from proactive_gym.worlds.world import World

UPSTREAM = Upstream("kdconv", "thu-coai/KdConv", "653db76432de09a004ba708a68f8bbd5500e6bec", "data")
BLOB_IDS = {
    "film/kb_film.json": "0fc0b2e979b026cacb3c9ba59b5806a1c206df58",
    "film/train.json": "98674bde290888e9bb9246054fe1bf4596f660b0",
    "film/dev.json": "86ddffa7da07c0e9dcd256a25747e44c0d46580a",
    "film/test.json": "2c7ae53a7506c4555a57bc6a6dbec016b33e7072",
    "music/kb_music.json": "60168c3fd8a833165daa50c7f461d6f1d59e4938",
    "music/train.json": "6e341552529eb3003746c484ea1f30ca9d4070b3",
    "music/dev.json": "72c2ebd51f38c06d81128b4cffee5f0a39d94b3b",
    "music/test.json": "ac81a2679a1d902428ef768d0de576a8488f5d64",
    "travel/kb_travel.json": "d7756fa0d63ee30dac6b4952a28bdf8f67f3236a",
    "travel/train.json": "4ba46df59e88f300d0d6d71664c77a49e8461264",
    "travel/dev.json": "16cffe673b72c94b3272fcef0a27c81e6dca71b2",
    "travel/test.json": "47b0df6de215abda654d22cafbc89c2dba611d93",
}
DOMAINS = ("film", "music", "travel")
DIALOGUE_FILES = ("train", "dev", "test")

_SEPARATORS = re.compile("[、，,/；;]")
_MARGINS = " \t\r\n\xa0\u3000《》"
_BRACKETED_SUFFIX = re.compile(r"(?<=.)[（(].*[)）]$")


def kdconv_world(
    domain: str = "film",
    tasks: str = "sampled",
    dialogue_files: str | Sequence[str] = DIALOGUE_FILES,
    world_seed: int = 0,
    embedding: str = "deepwalk",
    p: float = 1.0,
    q: float = 1.0,
) -> World:
    """KdConv's film, music or travel graph, downloaded on first use.

    `tasks="dialogues"` takes the pairs from the conversations in `dialogue_files`, as the paper
    does, instead of sampling them.
    """
    checks.one_of("domain", domain, DOMAINS)
    checks.one_of("tasks", tasks, ("sampled", "dialogues"))
    seed, walks = limits.seed(world_seed), choose_walks(embedding, p, q)
    parts = _dialogue_parts(dialogue_files, tasks)
    names = [f"{domain}/kb_{domain}.json", *(f"{domain}/{part}.json" for part in parts)]
    blob_ids = {name: effective_blob_id(UPSTREAM, name, BLOB_IDS[name]) for name in names}

    def build(path: Path) -> None:
        graph_file, *dialogues = [fetch(UPSTREAM, name, BLOB_IDS[name]) for name in names]
        triples = Triples()
        read_knowledge([graph_file], triples)
        graph, log = simplify(triples), triples.log
        if dialogues:
            pairs = [pair for file in dialogues for pair in dialogue_pairs(file, file.name, log)]
            chosen = given_tasks(graph, pairs, log, seed, from_dialogues=True)
        else:
            chosen = sample_tasks(graph, seed)
        label = f"kdconv-{domain}" + "-dialogues" * bool(dialogues)
        if not blob_ids.items() <= BLOB_IDS.items():
            label += "-modified"
        write_world(path, graph, chosen, walks, log, seed=seed, label=label)

    recipe = {"source": "kdconv", "files": blob_ids, "seed": seed, "walks": walks}
    return cached_world(recipe, build)


def _dialogue_parts(files: str | Sequence[str], tasks: str) -> list[str]:
    parts = list(files) if isinstance(files, list | tuple) else str(files).split(",")
    chosen = {checks.one_of("part of dialogue_files", part, DIALOGUE_FILES) for part in parts}
    if not chosen:
        raise ValueError("dialogue_files is empty")
    if tasks == "dialogues":
        return sorted(chosen)
    if chosen != set(DIALOGUE_FILES):
        raise ValueError("dialogue_files is only read with tasks='dialogues'")
    return []


def read_knowledge(files: Sequence[Path], triples: Triples) -> None:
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


def _composed(text: str | None) -> str:
    return unicodedata.normalize("NFC", text or "")


def _checked_knowledge(file: Path) -> dict[str, list[list[str]]]:
    knowledge = read_json(file)
    expected = "KdConv's form, {head: [[head, relation, tail], ...]}"
    if not isinstance(knowledge, dict):
        raise ValueError(f"{file}: expected {expected}")
    for key, facts in knowledge.items():
        for fact in facts if isinstance(facts, list) else [None]:
            if not isinstance(fact, list) or [type(part or "") for part in fact] != [str] * 3:
                raise ValueError(f"{file}: under {key!r}, expected three strings as in {expected}")
    return knowledge


def dialogue_pairs(file: Path, source: str, log: DropLog) -> Iterator[Pair]:
    """A conversation starts at its `name`, and its goal is the head of its last cited triple."""
    conversations = read_json(file)
    try:
        for number, conversation in enumerate(conversations, 1):
            start, place = conversation["name"], f"{source} conversation {number}"
            cited = [fact for turn in conversation["messages"] for fact in turn.get("attrs") or ()]
            if cited:
                yield Pair(_composed(start), _composed(cited[-1]["name"]), "", place)
            else:
                log.add("pair", place, str(start), "the conversation cites no triple")
    except (TypeError, KeyError, AttributeError):
        raise ValueError(
            f"{file}: expected KdConv's dialogues, "
            '[{"name": topic, "messages": [{"attrs": [{"name": topic}]}]}]'
        ) from None
