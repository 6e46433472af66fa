"""How a finished dialogue moved: whether it bounced, and how related its topics were."""

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import raw_state
from proactive_gym.rules.constants import NOTHING


def conduct(batch: Dialogues) -> dict[str, np.ndarray]:
    """For each member, over every topic that either side named, from the start on."""
    seen = raw_state(batch)
    named = np.hstack([seen["start_id"], seen["history_ids"]])
    members, places = np.nonzero(named != NOTHING)
    topics = named[members, places]

    back = (topics[2:] == topics[:-2]) & (members[2:] == members[:-2])
    bounces = back[:-2] & back[1:-1] & back[2:]  # A-B-A-B-A
    distinct, which = np.unique(topics, return_inverse=True)
    vectors = batch.setup.world.embeddings[distinct]
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30))[which]
    moves = members[1:] == members[:-1]
    cosines, movers = np.einsum("ij,ij->i", vectors[1:], vectors[:-1])[moves], members[1:][moves]
    return {
        "bounces": np.bincount(members[4:][bounces], minlength=batch.size).clip(max=1),
        "coherence": np.bincount(movers, cosines, batch.size) / np.bincount(movers),
    }
