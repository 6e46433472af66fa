"""The base class of agents whose weights are one torch module."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import torch
from torch import nn

from proactive_agents.agent import Agent, Batch, Learner, trim
from proactive_agents.lifecycle.training import Training

Tensors = Mapping[str, torch.Tensor]

#: The value of an empty slot. It is finite because 0 * -inf, at an episode's end, is NaN.
MASKED = -1e9


@contextmanager
def one_thread_an_operation() -> Iterator[None]:
    """PyTorch's spare threads spin between operations, on cores that the environment needs."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def tensors(batch: Batch) -> dict[str, torch.Tensor]:
    """A batch of observations, without its unused slots, for a network."""
    return {key: torch.tensor(value) for key, value in trim(batch).items()}


def fill_slots(values: torch.Tensor, filled: torch.Tensor) -> torch.Tensor:
    """Lay out one value for each true element of `filled` as [rows, slots]."""
    return values.new_full(filled.shape, MASKED).masked_scatter(filled, values)


def mlp(*widths: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class NeuralAgent(Agent, Learner):
    """A learner. Subclasses set `network`, which scores the slots, and define `learn`."""

    network: nn.Module

    def learn(self, training: Training) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define learn()")

    @torch.no_grad()
    def score(self, batch: Batch) -> np.ndarray:
        return self.network(tensors(batch)).numpy()

    def get_weights(self) -> dict[str, np.ndarray]:
        return {
            name: value.cpu().numpy().copy() for name, value in self.network.state_dict().items()
        }

    def set_weights(self, weights: Mapping[str, np.ndarray]) -> None:
        try:
            self.network.load_state_dict({k: torch.tensor(v) for k, v in weights.items()})
        except RuntimeError as error:
            raise ValueError(f"the weights don't fit {type(self).__name__}: {error}") from error
