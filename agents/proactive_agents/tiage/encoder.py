"""A fine-tuned encoder that scores every turn of a dialogue in one pass.

A turn attends to itself and to the turns just before it, never to a later one. So each turn is
encoded once, not once for every context it is part of, and one network serves both settings.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load_file, save_file

from proactive_agents.tiage.dialogues import UNLABELLED, Dialogue, targets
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


class Window(NamedTuple):
    """Consecutive turns that fit the network. The first `lead` are there only as context."""

    turns: list[list[int]]
    lead: int


class EncoderScorer:
    def __init__(self, recipe: Recipe, folder: Path | None = None) -> None:
        self.recipe = recipe
        self.network, self.tokenizer = pretrained("AutoModel", folder or recipe.base)
        if self.tokenizer.cls_token_id is None or self.tokenizer.sep_token_id is None:
            raise ValueError(f"{recipe.base} is not an encoder of BERT's or RoBERTa's kind.")
        self.head = torch.nn.utils.skip_init(
            torch.nn.Linear, 2 * self.network.config.hidden_size, 2, device=device()
        )
        if folder:
            self.head.load_state_dict(load_file(folder / "head.safetensors"))
        else:
            torch.nn.init.zeros_(self.head.weight)
            torch.nn.init.constant_(self.head.bias, -1.4)  # About one turn in five shifts.
            self._check_masking()

    @torch.inference_mode()
    def _check_masking(self) -> None:
        """Refuse a network that mixes tokens by other means than masked attention."""
        opening, later = self._windows(["yes", "i like cats"])[0].turns
        try:
            alone = self._summaries(Window([opening], 0))[0]
            followed = self._summaries(Window([opening, later], 0))[0]
        except (RuntimeError, ValueError, IndexError) as error:
            raise ValueError(f"{self.recipe.base} does not take a mask by turns.") from error
        if not torch.allclose(alone, followed, atol=1e-2):
            raise ValueError(f"{self.recipe.base} would let later turns change earlier scores.")

    def _windows(self, turns: Sequence[str]) -> list[Window]:
        """Cut from the left, so that a turn's window never depends on what follows it."""
        texts = [f" {turn}" for turn in turns]
        windows, used = [Window([], 0)], 1
        for ids in self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]:
            ids = [*ids[: TURN_TOKENS - 1], self.tokenizer.sep_token_id]
            if used + len(ids) > WINDOW_TOKENS:
                context = windows[-1].turns[-4:]
                windows.append(Window(context, len(context)))
                used = 1 + sum(map(len, context))
            windows[-1].turns.append(ids)
            used += len(ids)
        return windows

    def _summaries(self, window: Window) -> torch.Tensor:
        """A row a turn: the mean of its tokens' states, and the state of its separator."""
        lengths = [len(turn) for turn in window.turns]
        ids = [self.tokenizer.cls_token_id, *(token for turn in window.turns for token in turn)]
        turn_of = torch.repeat_interleave(torch.tensor([1, *lengths]))
        back = turn_of[:, None] - turn_of
        seen = (back >= 0) & (back <= self.recipe.context_turns)
        seen[:, 0] = True  # Pretrained heads park their spare attention on the opening token.
        mask = torch.where(seen, 0.0, torch.finfo(torch.float32).min)[None, None]
        states = self.network(
            input_ids=torch.tensor([ids], device=device()), attention_mask=mask.to(device())
        ).last_hidden_state[0, 1:]
        turns = states.split(lengths)[window.lead :]
        return torch.stack([torch.cat([turn.mean(0), turn[-1]]) for turn in turns])

    def _loss(self, batch: list[tuple[Window, list[list[int]]]]) -> torch.Tensor:
        logits = self.head(torch.cat([self._summaries(window) for window, _ in batch]))
        labels = torch.tensor([pair for _, pairs in batch for pair in pairs], device=device())
        known = labels != UNLABELLED
        losses = torch.nn.functional.binary_cross_entropy_with_logits(
            logits, labels.clamp(min=0).float(), reduction="none"
        )
        retrospective, predictive = (losses * known).sum(0) / known.sum(0).clamp(min=1)
        return retrospective + PREDICTIVE_WEIGHT * predictive

    def fit(self, train: Sequence[Dialogue], dev: Sequence[Dialogue], progress: bool) -> None:
        examples = []
        for dialogue in train:
            pairs = iter(targets([dialogue]).tolist())
            for window in self._windows(dialogue.plain_turns):
                examples.append((window, [next(pairs) for _ in window.turns[window.lead :]]))
        groups = [
            start_training(self.network, self.recipe.frozen_layers),
            {"params": self.head.parameters(), "lr": HEAD_RATE * self.recipe.learning_rate},
        ]
        fine_tune(groups, self._loss, examples, lambda _: 0, self.recipe, progress)
        self.network.eval()

    @torch.inference_mode()
    def score(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        windows = [window for turns in dialogues for window in self._windows(turns)]
        logits = torch.cat([self.head(self._summaries(window)) for window in windows])
        return logits.sigmoid().cpu().numpy()

    def save(self, folder: Path) -> None:
        save_pretrained(self.network, self.tokenizer, folder)
        save_file(self.head.state_dict(), folder / "head.safetensors")
