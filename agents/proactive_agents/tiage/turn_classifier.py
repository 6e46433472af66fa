"""What the two fine-tuned encoders share: a head that serves both settings, and its training."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np
import torch
from safetensors.torch import load, save_file

from proactive_agents.tiage.dialogues import UNLABELLED
from proactive_agents.tiage.fitting import (
    Recipe,
    device,
    fine_tune,
    pretrained,
    save_pretrained,
    start_training,
)

TURN_TOKENS = 64
WINDOW_TOKENS = 512
HEAD_RATE = 10  # The new head learns this many times faster than the pretrained layers.
PREDICTIVE_WEIGHT = 0.5  # Its labels are mostly noise, so they get the smaller say.

# What the network reads in one pass, to score one turn or several.
Passage = TypeVar("Passage")


class TurnClassifier(ABC, Generic[Passage]):
    def __init__(self, recipe: Recipe, folder: Path | None = None) -> None:
        self.recipe = recipe
        self.network, self.tokenizer = pretrained("AutoModel", folder or recipe.base)
        if self.tokenizer.cls_token_id is None or self.tokenizer.sep_token_id is None:
            raise ValueError(f"{recipe.base} is not an encoder of BERT's or RoBERTa's kind.")
        self.head = torch.nn.utils.skip_init(
            torch.nn.Linear, 2 * self.network.config.hidden_size, 2, device=device()
        )
        if folder:
            self.head.load_state_dict(load((folder / "head.safetensors").read_bytes()))
        else:
            torch.nn.init.zeros_(self.head.weight)
            torch.nn.init.constant_(self.head.bias, -1.4)  # About one turn in five shifts.

    @abstractmethod
    def _states(self, passages: Sequence[Passage]) -> list[torch.Tensor]:
        """For each turn that the passages score, the last states of its tokens."""

    def _tokens(self, turns: Sequence[str]) -> list[list[int]]:
        """Each turn closed by the separator."""
        texts = [f" {turn}" for turn in turns]
        rows = self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        return [[*ids[: TURN_TOKENS - 1], self.tokenizer.sep_token_id] for ids in rows]

    def _logits(self, passages: Sequence[Passage]) -> torch.Tensor:
        """A row a turn, from the mean of its tokens' states and the state of its separator."""
        turns = self._states(passages)
        return self.head(torch.stack([torch.cat([turn.mean(0), turn[-1]]) for turn in turns]))

    def _loss(self, batch: list[tuple[Passage, np.ndarray]]) -> torch.Tensor:
        passages, wanted = zip(*batch, strict=True)
        labels = torch.as_tensor(np.vstack(wanted), device=device())
        known = labels != UNLABELLED
        losses = torch.nn.functional.binary_cross_entropy_with_logits(
            self._logits(passages).float(), labels.clamp(min=0).float(), reduction="none"
        )
        retrospective, predictive = (losses * known).sum(0) / known.sum(0).clamp(min=1)
        return retrospective + PREDICTIVE_WEIGHT * predictive

    def _learn(
        self,
        examples: Sequence[tuple[Passage, np.ndarray]],
        length: Callable[[Passage], int],
        progress: bool,
    ) -> None:
        """Each example is a passage, and the targets of the turns that it scores."""
        groups = [
            start_training(self.network, self.recipe.frozen_layers),
            {"params": self.head.parameters(), "lr": HEAD_RATE * self.recipe.learning_rate},
        ]
        fine_tune(groups, self._loss, examples, lambda pair: length(pair[0]), self.recipe, progress)
        self.network.eval()

    def save(self, folder: Path) -> None:
        save_pretrained(self.network, self.tokenizer, folder)
        save_file(self.head.state_dict(), folder / "head.safetensors")
