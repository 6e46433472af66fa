"""A fine-tuned encoder that scores every turn of a dialogue in one pass.

A turn attends to itself and to the turns just before it, never to a later one. So each turn is
encoded once, not once for every context it is part of, and one network serves both settings.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from proactive_agents.tiage.dialogues import Dialogue, targets
from proactive_agents.tiage.fitting import Recipe, device
from proactive_agents.tiage.turn_classifier import WINDOW_TOKENS, TurnClassifier


class Window(NamedTuple):
    """Consecutive turns that fit the network. The first `lead` are there only as context."""

    turns: list[list[int]]
    lead: int


class EncoderScorer(TurnClassifier[Window]):
    def __init__(self, recipe: Recipe, folder: Path | None = None) -> None:
        super().__init__(recipe, folder)
        if not folder:
            self._check_masking()

    @torch.inference_mode()
    def _check_masking(self) -> None:
        """Refuse a network that mixes tokens by other means than masked attention."""
        opening, later = self._tokens(["yes", "i like cats"])
        try:
            alone = self._read(Window([opening], 0))[0]
            followed = self._read(Window([opening, later], 0))[0]
        except (RuntimeError, ValueError, IndexError) as error:
            raise ValueError(f"{self.recipe.base} does not take a mask by turns.") from error
        if not torch.allclose(alone, followed, atol=1e-2):
            raise ValueError(f"{self.recipe.base} would let later turns change earlier scores.")

    def _windows(self, turns: Sequence[str]) -> list[Window]:
        """Cut from the left, so that a turn's window never depends on what follows it."""
        windows, used = [Window([], 0)], 1
        for ids in self._tokens(turns):
            if used + len(ids) > WINDOW_TOKENS:
                context = windows[-1].turns[-4:]
                windows.append(Window(context, len(context)))
                used = 1 + sum(map(len, context))
            windows[-1].turns.append(ids)
            used += len(ids)
        return windows

    def _read(self, window: Window) -> Sequence[torch.Tensor]:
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
        return states.split(lengths)[window.lead :]

    def _states(self, passages: Sequence[Window]) -> list[torch.Tensor]:
        return [turn for window in passages for turn in self._read(window)]

    def fit(self, train: Sequence[Dialogue], dev: Sequence[Dialogue], progress: bool) -> None:
        windows = [window for dialogue in train for window in self._windows(dialogue.plain_turns)]
        ends = np.cumsum([len(window.turns) - window.lead for window in windows])
        examples = zip(windows, np.split(targets(train), ends[:-1]), strict=True)
        self._learn(list(examples), lambda _: 0, progress)

    @torch.inference_mode()
    def score(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        windows = [window for turns in dialogues for window in self._windows(turns)]
        return torch.cat([self._logits([window]) for window in windows]).sigmoid().cpu().numpy()
