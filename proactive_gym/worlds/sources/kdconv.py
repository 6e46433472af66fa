"""KdConv (Zhou et al., ACL 2020): its knowledge graphs, and tasks from its dialogues."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from proactive_gym.utils import checks
from proactive_gym.utils.downloads import Upstream, effective_blob_id, fetch
from proactive_gym.worlds import limits
from proactive_gym.worlds.build import write_world
from proactive_gym.worlds.cache import Recipe, source
from proactive_gym.worlds.embeddings import choose_walks
from proactive_gym.worlds.graph import Triples, simplify
from proactive_gym.worlds.readers.files import File
from proactive_gym.worlds.readers.kdconv_json import dialogue_pairs, read_knowledge
from proactive_gym.worlds.sources.derived import derive, takes_file_options
from proactive_gym.worlds.tasks import given_tasks, sample_tasks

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
_TRY_TRAVEL = (
    'With domain="travel" the download has only 2 MB, and ProactiveSynthetic-v0 needs none.'
)


@source
@takes_file_options
def kdconv_world(
    domain: str = "film",
    tasks: str = "sampled",
    dialogue_files: str | Sequence[str] = DIALOGUE_FILES,
    world_seed: int = 0,
    embedding: str = "deepwalk",
    p: float = 1.0,
    q: float = 1.0,
    pairs: Any = None,
    ratings: Any = None,
    like_from: float | None = None,
    **file_options: Any,
) -> Recipe:
    """KdConv's film, music or travel graph, downloaded on first use.

    `tasks="dialogues"` takes the pairs from the conversations in `dialogue_files`, as the paper
    does, instead of sampling them. `pairs` gives your own.
    """
    checks.one_of("domain", domain, DOMAINS)
    checks.one_of("tasks", tasks, ("sampled", "dialogues"))
    if pairs is not None and tasks == "dialogues":
        raise ValueError("tasks='dialogues' would ignore pairs=: give one of the two")
    seed, walks = limits.seed(world_seed), choose_walks(embedding, p, q)
    parts = _dialogue_parts(dialogue_files, tasks)
    names = [f"{domain}/kb_{domain}.json", *(f"{domain}/{part}.json" for part in parts)]

    @functools.cache
    def blob_ids() -> dict[str, str]:
        return {name: effective_blob_id(UPSTREAM, name, BLOB_IDS[name]) for name in names}

    def build(path: Path) -> None:
        instead = _TRY_TRAVEL if domain != "travel" else ""
        graph_file, *dialogues = [
            File(fetch(UPSTREAM, name, BLOB_IDS[name], instead)) for name in names
        ]
        triples = Triples()
        read_knowledge([graph_file], triples)
        graph, log = simplify(triples), triples.log
        if dialogues:
            cited = [
                pair for file in dialogues for pair in dialogue_pairs(file, file.path.name, log)
            ]
            chosen = given_tasks(graph, cited, log, seed, from_dialogues=True)
        else:
            chosen = sample_tasks(graph, seed)
        label = f"kdconv-{domain}" + "-dialogues" * bool(dialogues)
        if not blob_ids().items() <= BLOB_IDS.items():
            label += "-modified"
        write_world(path, graph, chosen, walks, log, seed=seed, label=label)

    def identity() -> dict[str, Any]:
        return {"source": "kdconv", "files": blob_ids(), "seed": seed, "walks": walks}

    return derive(Recipe(identity, build), seed, pairs, ratings, like_from, file_options)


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
