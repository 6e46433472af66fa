"""NKD (Liu et al., 2018) at topic level: fact matching and entity diffusion from the history."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from proactive_agents.baselines.topic_agent import (
    TOPICS_PER_TURN,
    TopicAgent,
    TopicNetwork,
    candidates,
)
from proactive_agents.learning.neural import Tensors, fill_slots, mlp
from proactive_agents.lifecycle.training import Training
from proactive_agents.sb3.learning import fit
from proactive_agents.sb3.masked_dqn import q_learner
from proactive_gym import World


class DiffusionNetwork(TopicNetwork):
    """A neighbour's value mixes its fact's match with the context, and its own similarity."""

    inputs = (
        "candidate_ids",
        "start_id",
        "current_id",
        "goal_id",
        "history_ids",
        "history_preferences",
    )
    edges: torch.Tensor
    edge_relations: torch.Tensor

    def __init__(self, tables: Mapping[str, np.ndarray], width: int = 32) -> None:
        super().__init__(tables)
        self.register_buffer("edges", torch.tensor(tables["edges"]))
        self.register_buffer("edge_relations", torch.tensor(tables["edge_relations"]))
        size = self.dimensions
        self.relation = nn.Embedding(int(self.edge_relations.max()) + 1, size)
        self.opening = nn.Linear(size, width)
        self.encoder = nn.GRU(2 * size + 1, width, batch_first=True)
        self.context = nn.Linear(width + 2 * size, 2 * width)
        self.fact_query = nn.Linear(2 * width, size)
        self.entity_query = mlp(2 * width + size, 2 * width, size)
        self.spread = nn.Linear(2 * width, 2)
        self.value_and_gate = mlp(2 * width, width, 2)

    def forward(self, observation: Tensors) -> torch.Tensor:
        current = observation["current_id"][:, 0].long()
        goal = self.embed(observation["goal_id"][:, 0])
        history, liked = self._history(observation)
        context = self.context(torch.cat([history, self.embeddings[current], goal], dim=1)).relu()
        filled, rows, topics = candidates(observation)

        matches, relevant = self._match_facts(context, current, rows, topics)
        # Entity diffusion: entities like what the context and the relevant facts call for.
        wanted = self.entity_query(torch.cat([context, relevant], dim=1))
        # It also spreads directly from the goal and from liked topics, as the context decides.
        wanted = wanted + (self.spread(context)[:, :, None] * torch.stack([goal, liked], 1)).sum(1)
        diffusion = self.similarity(wanted, rows, topics)
        value, gate = self.value_and_gate(context).index_select(0, rows).unbind(dim=1)
        return fill_slots(10 * value + torch.lerp(diffusion, matches, gate.sigmoid()), filled)

    def _match_facts(
        self, context: torch.Tensor, current: torch.Tensor, rows: torch.Tensor, topics: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """How well each candidate's fact matches, and each row's facts averaged by relevance.

        A fact is the mean of its subject and its relation, so only the relation varies in a row.
        """
        edge = torch.searchsorted(self.edges, current[rows] * len(self.embeddings) + topics)
        relations = self.edge_relations[edge.clamp(max=len(self.edges) - 1)]
        query, subject = self.fact_query(context), self.embeddings[current]
        matches = (query * subject).sum(dim=1, keepdim=True) + query @ self.relation.weight.T
        matches = matches / (2 * self.dimensions**0.5)
        cells = rows * matches.shape[1] + relations
        weights = matches.sigmoid() * cells.bincount(minlength=matches.numel()).view_as(matches)
        relation = weights @ self.relation.weight / (weights.sum(dim=1, keepdim=True) + 1e-6)
        return matches.flatten().index_select(0, cells), (subject + relation) / 2

    def _history(self, observation: Tensors) -> tuple[torch.Tensor, torch.Tensor]:
        """The GRU's state after the turns so far, and their topics averaged by liking."""
        ids = observation["history_ids"].unflatten(1, (-1, TOPICS_PER_TURN))
        played = (ids[:, :, 0] >= 0).sum(dim=1)
        ids = ids[:, : max(int(played.max()), 1)]
        revealed = observation["history_preferences"].unflatten(1, (-1, TOPICS_PER_TURN))
        revealed = revealed[:, : ids.shape[1]]
        said = (ids >= 0).float()
        shares = said / said.sum(dim=2, keepdim=True).clamp(min=1)
        liking = shares * torch.where(revealed >= 0, 8 * (revealed - 0.5), 0)
        bags = ids.clamp(min=0).flatten(0, 1)
        utterances = [
            nn.functional.embedding_bag(
                bags, self.embeddings, mode="sum", per_sample_weights=weights.flatten(0, 1)
            ).unflatten(0, ids.shape[:2])
            for weights in (shares, liking)
        ]
        opening = torch.tanh(self.opening(self.embed(observation["start_id"])))
        turns = torch.cat([*utterances, liking.sum(dim=2, keepdim=True)], dim=2)
        states, _ = self.encoder(turns, opening.transpose(0, 1))
        state = torch.cat([opening, states], dim=1)[torch.arange(len(played)), played]
        return state, utterances[1].sum(dim=1) / played.clamp(min=1)[:, None]


class NKD(TopicAgent):
    """Trained by Q-learning on the environment's reward, as there are no replies to imitate."""

    network_class = DiffusionNetwork
    default_steps = 1_000_000  # It has levelled off by then.

    def __init__(self, learning_rate: float = 1e-3) -> None:
        super().__init__()
        self.learning_rate = learning_rate

    def tables(self, world: World) -> dict[str, np.ndarray]:
        heads = np.repeat(np.arange(world.n_topics), np.diff(world.offsets))
        edges = heads * world.n_topics + world.targets  # ascending, as the rows are
        relations = world.edge_relations.astype(np.int64)
        return super().tables(world) | {"edges": edges, "edge_relations": relations}

    def learn(self, training: Training) -> None:
        fit(q_learner(self.network, training, learning_rate=self.learning_rate), training)
