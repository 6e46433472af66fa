"""Ways to save time on hubs and in large batches. Nothing here changes a result."""

import numpy as np

from proactive_gym.backend import prefetch, prune
from proactive_gym.backend.arrays import LONG_LIST, QuantisedTable
from proactive_gym.backend.operations import Number
from proactive_gym.rules.constants import NEUTRAL
from proactive_gym.rules.dialogue import Dialogue, goal_distances, mentioned, neighbours
from proactive_gym.rules.state import Output, State


def contenders(
    d: Dialogue,
    topics: np.ndarray,
    embeddings: QuantisedTable,
    taste: np.ndarray,
    groups: np.ndarray,
    quotas: tuple[int, int, int],
) -> np.ndarray:
    """A hub's neighbours, less most that can't be among the `quotas[g]` best liked of their group.

    It relies on preferences rising with `e·u`, except for mentioned topics.
    """
    kept, keys, exempt = d.scratch.topics, d.scratch.sort_keys, mentioned(d)["topic"]
    count = 0
    # Influence is no part of `e·u`.
    if len(embeddings.rows) and d.rules.prunes and not d.traits.influence:
        count = prune(embeddings, topics, taste, NEUTRAL, groups, quotas, exempt, kept, keys)
    for topic in kept[:count]:
        prefetch(d.world.embeddings, topic, 256)
    return kept[:count] if count else topics


def prefetch_member(state: State, i: int) -> None:
    """A large batch doesn't fit the CPU's cache, so load member `i` while the one before plays."""
    now, vector = state.dialogues[i], state.estimate.strides[0]
    prefetch(state.dialogues, i + 1, 128)
    prefetch(state.turns[i], now.turn, 128)
    prefetch(state.slots, i, 64)
    prefetch(state.mentions, i, 192)
    prefetch(state.taste, i, vector + 64)
    prefetch(state.estimate, i, vector + 64)
    prefetch(state.basis, i, vector * (now.n_basis + 1))


def prefetch_output(out: Output, i: int) -> None:
    prefetch(out.candidates, i, 384)


def prefetch_neighbours(d: Dialogue, topic: Number) -> None:
    """What the next shortlist will read, in a world that outgrows the cache."""
    distances, options = goal_distances(d), neighbours(d, topic)
    if 32 * len(options) > len(distances):  # They are all over the goal's row of distances.
        prefetch(distances, 0, len(distances))
    if len(d.world.quantised_embeddings.rows):
        for option in options[:32]:
            prefetch(distances, option, 1)
            if len(options) > LONG_LIST:
                prefetch(d.world.quantised_embeddings.rows, option, 1)
            else:
                prefetch(d.world.embeddings, option, 256)
                prefetch(d.world.offsets, option, 1)
