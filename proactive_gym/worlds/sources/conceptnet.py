"""ConceptNet's one-word concepts: the graph that target-guided dialogue research uses."""

import functools
from collections import Counter
from pathlib import Path
from typing import Any

from proactive_gym.utils.downloads import Upstream, effective_blob_id, fetch
from proactive_gym.utils.terminal import say
from proactive_gym.worlds import limits
from proactive_gym.worlds.build import write_world
from proactive_gym.worlds.cache import Recipe, source
from proactive_gym.worlds.embeddings import choose_walks
from proactive_gym.worlds.graph import Triples, simplify
from proactive_gym.worlds.sources import concept_words as words
from proactive_gym.worlds.sources.derived import derive, takes_file_options
from proactive_gym.worlds.tasks import sample_tasks

UPSTREAM = Upstream(
    "conceptnet",
    "BinWang28/InductivE",
    "28ac8f2799ee01b6fa8f8648e2e68cf09f929eb7",
    "dataset_only/CN-100K",
)
BLOB_IDS = {
    "train.txt": "14bedd73eb73397a46b1211289361d6d82a808a8",
    "valid.txt": "28227acff16921c5ba6454dd3a23ab8d1dc77566",
    "test.txt": "712d70c0af8a15fd8b98c7942b5ce00675705e72",
}
CREDIT = (
    "ConceptNet 5 (Speer, Chin and Havasi, 2017; https://conceptnet.io), under CC BY-SA 4.0, "
    f"in the subset CN-100K, from a third party's copy at github.com/{UPSTREAM.repository}"
)


@source
@takes_file_options
def conceptnet_world(
    world_seed: int = 0,
    embedding: str = "deepwalk",
    p: float = 1.0,
    q: float = 1.0,
    pairs: Any = None,
    ratings: Any = None,
    like_from: float | None = None,
    **file_options: Any,
) -> Recipe:
    """Everyday concepts, each linked to two or more others. Downloaded on first use."""
    seed, walks = limits.seed(world_seed), choose_walks(embedding, p, q)

    @functools.cache
    def blob_ids() -> dict[str, str]:
        return {name: effective_blob_id(UPSTREAM, name, blob) for name, blob in BLOB_IDS.items()}

    def build(path: Path) -> None:
        say(f"This world is made from {CREDIT}.")
        triples = _read([fetch(UPSTREAM, name, blob) for name, blob in BLOB_IDS.items()])
        graph = simplify(triples)
        label = "conceptnet" + "-modified" * (blob_ids() != BLOB_IDS)
        tasks = sample_tasks(graph, seed)
        write_world(path, graph, tasks, walks, triples.log, seed=seed, label=label, credit=CREDIT)

    def identity() -> dict[str, Any]:
        return {"source": "conceptnet", "files": blob_ids(), "seed": seed, "walks": walks}

    return derive(Recipe(identity, build), seed, pairs, ratings, like_from, file_options)


def _read(files: list[Path]) -> Triples:
    triples, rows = Triples(), []
    triples.start("triple")
    lines = [line for file in files for line in file.read_text("utf-8").splitlines()]
    for number, line in enumerate(lines, 1):
        if line.count("\t") != 2:
            raise ValueError(
                f"ConceptNet's triple {number} isn't relation, head and tail: {line!r}"
            )
        relation, head, tail = (words.SPELLINGS.get(word, word) for word in line.split("\t"))
        if reason := _objection(head, relation, tail):
            triples.log.add("row", f"triple {number}", f"{head} | {relation} | {tail}", reason)
        else:
            rows.append((head, relation, tail, number))
    core = _two_core({frozenset((head, tail)) for head, _, tail, _ in rows if head != tail})
    for head, relation, tail, number in rows:
        if head in core and tail in core:
            triples.add(head, relation, tail, number)
        else:
            text = f"{head} | {relation} | {tail}"
            triples.log.add("row", f"triple {number}", text, "leads to a dead end")
    return triples


def _objection(head: str, relation: str, tail: str) -> str:
    if " " in head + tail:
        return "a phrase, not one word"
    if min(len(head), len(tail)) < 2 or not words.PLACEHOLDERS.isdisjoint((head, tail)):
        return "a placeholder"
    if not words.OBSCENITIES.isdisjoint((head, tail)):
        return "obscene or sexual"
    return "a stereotype" if head in words.GROUPS and relation in words.JUDGEMENTS else ""


def _two_core(edges: set[frozenset[str]]) -> set[str]:
    while True:
        degrees = Counter(topic for edge in edges for topic in edge)
        kept = {edge for edge in edges if all(degrees[topic] > 1 for topic in edge)}
        if len(kept) == len(edges):
            return set(degrees)
        edges = kept
