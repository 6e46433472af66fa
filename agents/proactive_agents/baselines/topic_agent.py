"""What the baselines share: they see topics, not the distance and preference estimates."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import nn

from proactive_agents.agent import Batch
from proactive_agents.learning.neural import NeuralAgent, Tensors
from proactive_gym import World

#: The history has this many entries a turn: the agent's topic, then the user's.
TOPICS_PER_TURN = 4


class TopicNetwork(nn.Module):
    """A network over one world's fixed embeddings, which are saved among its weights."""

    inputs: tuple[str, ...]
    embeddings: torch.Tensor

    def __init__(self, tables: Mapping[str, np.ndarray]) -> None:
        super().__init__()
        self.register_buffer("embeddings", torch.tensor(tables["embeddings"]))
        self.dimensions = self.embeddings.shape[1]

    def embed(self, ids: torch.Tensor) -> torch.Tensor:
        """Zeros for padding."""
        return nn.functional.embedding(ids.clamp(min=0), self.embeddings) * (ids >= 0)[..., None]

    def similarity(
        self, queries: torch.Tensor, rows: torch.Tensor, topics: torch.Tensor
    ) -> torch.Tensor:
        """The scaled dot product of each topic with the query of its row."""
        if len(queries) * len(self.embeddings) < 50 * len(topics):  # cheaper than gathering
            products = (queries @ self.embeddings.T).flatten()
            dots = products.index_select(0, rows * len(self.embeddings) + topics)
        else:
            dots = (queries.index_select(0, rows) * self.embeddings[topics]).sum(dim=1)
        return dots / self.dimensions**0.5


def candidates(observation: Tensors) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The mask of filled slots, and the row and the topic of each."""
    filled = observation["action_mask"] > 0
    return filled, filled.nonzero()[:, 0], observation["candidate_ids"][filled].long()


class TopicAgent(NeuralAgent):
    """Its network is built when it meets its world, or else from saved weights."""

    env_kwargs: Mapping[str, Any] = {"max_candidates": None, "topic_ids": True}
    needs = ("candidate_ids",)
    tied_to_world = True
    resumable = True
    network: TopicNetwork
    network_class: type[TopicNetwork]

    def tables(self, world: World) -> dict[str, np.ndarray]:
        """What the network keeps of the world, under the names of its buffers."""
        return {"embeddings": np.ascontiguousarray(world.embeddings / world.embeddings.std())}

    def bind(self, world: World) -> None:
        super().bind(world)
        if not self.trained_on:
            self.trained_on = {"label": world.label, "fingerprint": world.fingerprint}
            self.network = self.network_class(self.tables(world))

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        self.network = self.network_class(weights)
        super().set_weights(weights)

    def score(self, batch: Batch) -> np.ndarray:
        if batch["candidate_ids"].max() >= len(self.network.embeddings):
            raise ValueError(
                f"this {type(self).__name__} learned the topics of {self.trained_on['label']}, "
                "and the observation is from another world"
            )
        return super().score({key: batch[key] for key in ("action_mask", *self.network.inputs)})
