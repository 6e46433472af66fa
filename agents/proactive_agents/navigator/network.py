"""Scores each candidate in the light of the dialogue, and predicts both returns."""

import torch
from torch import nn

from proactive_agents.learning.neural import fill_slots, mlp
from proactive_agents.navigator.features import N_CANDIDATE_FEATURES, N_CONTEXT_FEATURES, Features

_WIDTH = 64


class Network(nn.Module):
    """No weight belongs to a slot or a topic, so it runs on any graph and shortlist."""

    def __init__(self) -> None:
        super().__init__()
        self.context = mlp(N_CONTEXT_FEATURES, 2 * _WIDTH, 2 * _WIDTH)
        self.first = nn.Linear(N_CANDIDATE_FEATURES, _WIDTH)
        self.second = nn.Linear(_WIDTH, _WIDTH)
        self.logit = nn.Linear(_WIDTH, 1)
        self.critic = mlp(N_CANDIDATE_FEATURES + N_CONTEXT_FEATURES + _WIDTH, 128, 128, 2)

    def forward(self, seen: Features) -> tuple[torch.Tensor, torch.Tensor]:
        """Each slot's log-probability, and the GCR and the US still to come."""
        shift, summary = self.context(seen.context).split(_WIDTH, dim=1)
        rows = seen.filled.nonzero()[:, 0]
        hidden = self.first(seen.candidates[seen.filled]).add_(shift.index_select(0, rows)).relu_()
        logits = self.logit(self.second(hidden).relu_())[:, 0]
        log_probabilities = fill_slots(logits, seen.filled).log_softmax(dim=1)
        # The critic reads the candidates that the policy is likely to take.
        likely = (log_probabilities.detach().exp()[:, None] @ seen.candidates)[:, 0]
        return log_probabilities, self.critic(torch.cat([likely, seen.context, summary], dim=1))
