"""`relation_ids=True`: the relation of the edge that leads to each candidate."""

from typing import NamedTuple

import numpy as np

from proactive_gym.backend import Kernel, search_sorted
from proactive_gym.features import Key, OptionalObservation, Sizes
from proactive_gym.rules.constants import NOTHING
from proactive_gym.rules.dialogue import neighbours, open_dialogue
from proactive_gym.rules.state import Shard, WorldArrays
from proactive_gym.worlds import World


class Edges(NamedTuple):
    relations: np.ndarray
    is_backward: np.ndarray


def keys(sizes: Sizes) -> dict[str, Key]:
    return {
        "candidate_relations": Key(NOTHING, sizes.relations - 1, dtype=np.int32, per_slot=True),
        "candidate_is_head": Key(0, 1, dtype=np.int8, per_slot=True),
    }


def workspace(world: World, arrays: WorldArrays) -> Edges:
    return Edges(world.edge_relations, world.edge_is_backward)


@Kernel
def write(
    shard: Shard, edges: Edges, skipped: np.ndarray, relations: np.ndarray, is_head: np.ndarray
) -> None:
    for i in range(shard.first, shard.last):
        d = open_dialogue(shard, i)
        options, first_edge = neighbours(d, d.now.current), d.world.offsets[d.now.current]
        relations[i], is_head[i] = NOTHING, 0
        for slot in range(d.now.n_slots):
            edge = first_edge + search_sorted(options, d.slots[slot])
            relations[i, slot], is_head[i, slot] = edges.relations[edge], edges.is_backward[edge]


OBSERVATION = OptionalObservation("relations", keys, write, workspace)
