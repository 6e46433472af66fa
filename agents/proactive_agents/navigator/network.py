"""Scores each candidate in the light of the dialogue."""

import torch
from torch import nn

from proactive_agents.learning.neural import Tensors, fill_slots, mlp
from proactive_agents.navigator.features import N_CANDIDATE_FEATURES, N_CONTEXT_FEATURES


class Network(nn.Module):
    """No weight belongs to a slot or a topic, so it runs on any graph and shortlist."""

    def __init__(
        self,
        width: int,
        second_width: int,
        n_candidate: int = N_CANDIDATE_FEATURES,
        n_context: int = N_CONTEXT_FEATURES,
    ) -> None:
        super().__init__()
        self.context = mlp(n_context, 2 * width, width)
        self.first = nn.Linear(n_candidate, width)
        self.second = nn.Linear(width, second_width)
        self.logit = nn.Linear(second_width, 1)

    def forward(self, seen: Tensors) -> torch.Tensor:
        filled = seen["action_mask"] > 0
        places = filled.flatten().nonzero()[:, 0]
        shift = self.context(seen["context"]).index_select(0, places // filled.shape[1])
        hidden = self.first(seen["candidates"].flatten(0, 1).index_select(0, places))
        return fill_slots(self.logit(self.second(hidden.add_(shift).relu_()).relu_())[:, 0], filled)
