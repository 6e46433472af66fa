"""Topic embeddings: random walks, then skip-gram, or a random projection of where walks end."""

import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np

from proactive_gym.utils import checks
from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.utils.terminal import say
from proactive_gym.worlds import limits
from proactive_gym.worlds.graph import Graph

DIMENSIONS = 50
WALKS_PER_TOPIC = 10
WALK_STEPS = 40
WINDOW = 5
EPOCHS = 3
GENSIM = "4.4"  # 4.3 learns other embeddings from the same walks.
# The node2vec package keeps a probability for every path of two edges.
MAX_NODE2VEC_PATHS = 200_000_000
_BLOCK = 8192
_SLOW, _VERY_SLOW = 1000, 30_000  # topics
METHODS = ("deepwalk", "node2vec", "projection")

# Entered while that many topics are embedded, which leaves cores idle. The package fills it in.
while_learning: Callable[[int], AbstractContextManager] = nullcontext


class Walks(NamedTuple):
    """How to walk the graph. DeepWalk is node2vec with p = q = 1."""

    method: str
    p: float
    q: float


def choose_walks(embedding: str, p: float, q: float) -> Walks:
    walks = Walks(
        checks.one_of("embedding", embedding, METHODS),
        checks.number("p", p, 1e-6, 1e6),
        checks.number("q", q, 1e-6, 1e6),
    )
    if walks.method != "node2vec" and (walks.p, walks.q) != (1, 1):
        raise ValueError("p and q bias node2vec's walks: pass embedding='node2vec' with them")
    return walks


def learn_embeddings(graph: Graph, walks: Walks, seed: int) -> np.ndarray:
    count = len(graph.names)
    if walks.method == "projection":
        return _project(graph, seed)
    _require_gensim()
    with while_learning(count) if count >= _SLOW else nullcontext():
        if count >= _SLOW:
            advice = ' embedding="projection" takes seconds instead.' * (count >= _VERY_SLOW)
            say(f"Embedding {count:,} topics. It happens once: the world is cached.{advice}")
        if walks.method == "node2vec":
            biased = np.array(_biased_walks(graph, walks, seed))
            return _skip_gram(lambda: [biased], count, seed)
        return _skip_gram(lambda: uniform_walks(graph, seed), count, seed)


def _require_gensim() -> None:
    try:
        from gensim import __version__ as found
    except ModuleNotFoundError:
        found = "none"
    if not found.startswith(f"{GENSIM}."):
        raise OSError(
            f"This world's embeddings must be learned with gensim {GENSIM}, and this Python has "
            f'{found}. Up to Python 3.13, run pip install "gensim=={GENSIM}.*". On 3.14, run conda '
            f'install -c conda-forge gensim={GENSIM}. Or pass embedding="projection", which makes '
            'another world, with other results. The tracks, and KdConv with domain="travel", need '
            "no gensim."
        )


def _project(graph: Graph, seed: int) -> np.ndarray:
    """FastRP (Chen et al., 2019): where walks of a few steps end, in a random projection."""
    from scipy.sparse import csr_array

    degrees = np.diff(graph.offsets)
    step = csr_array(
        (np.repeat(1 / degrees, degrees).astype(np.float32), graph.targets, graph.offsets)
    )
    reached = np.random.RandomState(seed).standard_normal((len(degrees), DIMENSIONS))
    # As in skip-gram, ending at a hub says little.
    reached = (reached / np.sqrt(degrees)[:, None]).astype(np.float32)
    total = np.zeros_like(reached)
    for _ in range(WINDOW):
        reached = step @ reached
        total += reached
    return total / np.linalg.norm(total, axis=1, keepdims=True)


def centre(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The vectors less their mean, padded to a multiple of 8 columns, and their covariance."""
    count, dimensions = vectors.shape
    padded = np.zeros((count, dimensions + -dimensions % 8), np.float32)
    covariance = np.zeros((padded.shape[1],) * 2)
    mean = vectors.mean(axis=0, dtype=np.float64)
    for first in range(0, count, _BLOCK):
        block = padded[first : first + _BLOCK]
        block[:, :dimensions] = vectors[first : first + _BLOCK] - mean
        precise = block.astype(np.float64)
        covariance += precise.T @ precise / count
    if not 1e-20 < np.trace(covariance) < 1e20:
        raise ValueError(
            "The embeddings must differ between topics, with a total variance from 1e-20 to 1e20; "
            f"theirs is {np.trace(covariance):g}"
        )
    return padded, covariance.astype(np.float32)


def uniform_walks(graph: Graph, seed: int) -> Iterator[np.ndarray]:
    """The same walks on every call, made a block at a time so that none need be kept.

    igraph's `random_walk` draws on a process-wide generator, and each call costs time in
    proportion to the number of topics, which makes a build quadratic.
    """
    rng = np.random.RandomState(seed)  # unlike Generator's, its stream is frozen across versions
    degrees = np.diff(graph.offsets)
    for _ in range(WALKS_PER_TOPIC):
        order = rng.permutation(len(degrees))
        for first in range(0, len(order), _BLOCK):
            steps = [order[first : first + _BLOCK]]
            for _ in range(WALK_STEPS):
                here = steps[-1]
                picks = (rng.random_sample(len(here)) * degrees[here]).astype(np.int64)
                steps.append(graph.targets[graph.offsets[here] + picks])
            yield np.stack(steps, axis=1)


def _biased_walks(graph: Graph, walks: Walks, seed: int) -> list[list[int]]:
    degrees = np.diff(graph.offsets)
    paths = int(degrees @ degrees)
    limits.check_limit(paths, MAX_NODE2VEC_PATHS, "for the sum of squared degrees", "node2vec")
    with naming_the_extra():
        from node2vec import Node2Vec
    import networkx  # which comes with node2vec

    network = networkx.empty_graph(len(degrees))
    sources = np.repeat(np.arange(len(degrees)), degrees)
    network.add_edges_from(zip(sources.tolist(), graph.targets.tolist(), strict=True))
    # The package seeds, and draws on, both global generators.
    states = random.getstate(), np.random.get_state()
    try:
        walker = Node2Vec(
            network,
            walk_length=WALK_STEPS + 1,
            num_walks=WALKS_PER_TOPIC,
            p=walks.p,
            q=walks.q,
            workers=1,
            quiet=True,
            seed=seed,
        )
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
    return [[int(topic) for topic in walk] for walk in walker.walks]


def _skip_gram(walks: Callable[[], Iterable[np.ndarray]], n_topics: int, seed: int) -> np.ndarray:
    from gensim.models import Word2Vec
    from tqdm import tqdm

    class Corpus:
        """gensim reads it once an epoch."""

        def __iter__(self) -> Iterator[list[int]]:
            for block in walks():
                for first in range(0, len(block), 256):
                    yield from (some := block[first : first + 256].tolist())
                    bar.update(len(some))

    # gensim would count in Python. It orders equally frequent topics by their first appearance.
    counts, order = np.zeros(n_topics, np.int64), []
    for block in walks():
        new = block[counts[block] == 0]
        order += new[np.sort(np.unique(new, return_index=True)[1])].tolist()
        counts += np.bincount(block.ravel(), minlength=n_topics)
    # With more workers, the result would depend on timing.
    model = Word2Vec(vector_size=DIMENSIONS, window=WINDOW, sg=1, min_count=1, seed=seed, workers=1)
    model.build_vocab_from_freq(dict(zip(order, counts[order].tolist(), strict=True)))
    each = WALKS_PER_TOPIC * n_topics
    with tqdm(desc="Embedding", total=EPOCHS * each, unit=" walks", disable=None, delay=1) as bar:
        model.train(Corpus(), total_examples=each, epochs=EPOCHS)
    return model.wv.vectors[[model.wv.key_to_index[topic] for topic in range(n_topics)]]
