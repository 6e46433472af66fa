"""MindReader (Brams et al., CIKM 2020): films, people and genres, with real people's ratings."""

import csv
import functools
import json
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
from proactive_gym.worlds.names import topic_name
from proactive_gym.worlds.readers.annotations import display_names
from proactive_gym.worlds.sources.derived import OwnRatings, derive, takes_file_options
from proactive_gym.worlds.tasks import sample_tasks

_RATINGS = Upstream(
    "mindreader",
    "tommasocarraro/LTNrec",
    "e1faf0b267588bda0a92bfaddc48ca5ef7c75ffe",
    "dataset/mr_ntp_all_entities",
)
_GRAPH = Upstream(
    "mindreader",
    "micolrosini/KRED-Recommendation-System",
    "b38eb224381ab803e153b6cb3dc17a31f27fad8f",
    "data/mind_reader_dataset",
)
FILES = {
    "entities.csv": (_RATINGS, "8d371889195c51377439c2ee7067b8113479c1c6"),
    "meta.json": (_RATINGS, "f5d30a860e1da3312b8aea1d64d94651f45917ab"),
    "split.json": (_RATINGS, "720641a1b3cb58cb2331d67a4442cef38ec89baf"),
    "triple2id_movies.txt": (_GRAPH, "53cf6f2c6426ba32274d4bbda00aaf3818a235a7"),
}
CREDIT = (
    "MindReader, which is for research and not for commercial use. Cite Brams, Jakobsen, Jendal, "
    "Lissandrini, Dolog and Hose, CIKM 2020. The files are third parties' copies, from "
    f"github.com/{_RATINGS.repository} and github.com/{_GRAPH.repository}"
)
MIN_RATINGS = 5  # that a topic needs to be in the world

_RELATIONS = {
    "P57": "directed by",
    "P161": "stars",
    "P136": "has genre",
    "P921": "is about",
    "P272": "produced by",
    "P179": "followed by",
    "P5444": "is one of the",
    "SUBCLASS_OF": "is a kind of",
}
# The triples have Wikidata's ids for the decades, and the other files have MindReader's own.
_DECADES = {
    f"Q{number}": f"Decade-{1920 + 10 * place}"
    for place, number in enumerate(
        (35736, 35702, 36561, 36297, 35724, 35014, 34644, 34653, 35024, 19022)
    )
}


@source
@takes_file_options
def mindreader_world(
    world_seed: int = 0,
    embedding: str = "deepwalk",
    p: float = 1.0,
    q: float = 1.0,
    pairs: Any = None,
    ratings: Any = None,
    like_from: float | None = None,
    **file_options: Any,
) -> Recipe:
    """The 1,460 connected topics that were rated five times or more. Downloaded on first use."""
    seed, walks = limits.seed(world_seed), choose_walks(embedding, p, q)

    @functools.cache
    def blob_ids() -> list[str]:
        return [effective_blob_id(where, name, blob) for name, (where, blob) in FILES.items()]

    def build(path: Path) -> None:
        say(f"This world is made from {CREDIT}.")
        triples = _triples(Counter(topic for _, topic, _ in read_ratings()))
        graph, log = simplify(triples), triples.log
        with _file("entities.csv").open(encoding="utf-8", newline="") as file:
            names = {_id(row["uri"]): row["name"] for row in csv.DictReader(file)}
        shown = display_names({key: topic_name(names[key]) for key in graph.names}, graph, log)
        decades = [topic for topic, key in enumerate(graph.names) if key in _DECADES.values()]
        tasks = sample_tasks(graph, seed, no_goals=decades)
        label = "mindreader" + "-modified" * (blob_ids() != [blob for _, blob in FILES.values()])
        write_world(
            path,
            graph,
            tasks,
            walks,
            log,
            seed=seed,
            label=label,
            credit=CREDIT,
            display_names=shown,
        )

    def identity() -> dict[str, Any]:
        return {"source": "mindreader", "files": blob_ids(), "seed": seed, "walks": walks}

    people = OwnRatings(blob_ids, read_ratings) if ratings is None else ratings
    return derive(Recipe(identity, build), seed, pairs, people, like_from, file_options)


def _file(name: str) -> Path:
    return fetch(FILES[name][0], name, FILES[name][1])


def _id(uri: str) -> str:
    return uri.rpartition("/")[2]


def read_ratings() -> list[tuple[int, str, int]]:
    """Rows of person, topic id, and 1 or -1."""
    indexes = json.loads(_file("meta.json").read_bytes())["e_idx_map"]
    topics = {index: _id(uri) for uri, index in indexes.items()}
    split = json.loads(_file("split.json").read_bytes())
    rows = [
        (who, topics[r["e_idx"]], r["rating"]) for who, rated in split["training"] for r in rated
    ]
    # Each of these is one more like. The films sampled beside it are not dislikes.
    return rows + [
        (who, topics[film], 1) for who, (film, _) in split["validation"] + split["testing"]
    ]


def _triples(counts: Counter[str]) -> Triples:
    triples = Triples()
    triples.start("triple")
    with _file("triple2id_movies.txt").open(encoding="utf-8", newline="") as file:
        for number, (head, relation, tail) in enumerate(csv.reader(file), 1):
            tail = _DECADES.get(tail, tail)
            if min(counts[head], counts[tail]) >= MIN_RATINGS:
                triples.add(head, _RELATIONS[relation], tail, number)
            else:
                reason = f"a topic has fewer than {MIN_RATINGS} ratings"
                triples.log.add("row", f"triple {number}", f"{head} | {relation} | {tail}", reason)
    return triples
