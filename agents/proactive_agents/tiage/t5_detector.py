"""RetroTS-T5 and TSManager (section 4.2): T5 reads the turns and answers yes or no."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from proactive_agents.tiage.batching import Remembering, inputs
from proactive_agents.tiage.dialogues import SETTINGS, UNLABELLED, Dialogue, attached, targets
from proactive_agents.tiage.fitting import (
    Recipe,
    device,
    fine_tune,
    pretrained,
    save_pretrained,
    start_training,
)


class T5Scorer:
    def __init__(self, recipe: Recipe, folder: Path | None = None, *, setting: str) -> None:
        self.recipe, self.setting, self.column = recipe, setting, SETTINGS.index(setting)
        self.network, self.tokenizer = pretrained("AutoModelForSeq2SeqLM", folder or recipe.base)
        self.tokenizer.truncation_side = "left"
        answers = self.tokenizer(["no", "yes"], add_special_tokens=False)["input_ids"]
        self.answers = [ids[-1] for ids in answers]
        self._scores = Remembering(self._chances)

    def _prompt(self, turns: Sequence[str], place: int) -> str:
        end = place if self.setting == "retrospective" else place + 1
        context = " | ".join(turns[max(end - self.recipe.context_turns, 0) : end])
        response = f" response: {turns[place]}" if self.setting == "retrospective" else ""
        return attached(f"context: {context}{response}")

    def _rows(self, dialogues: Sequence[Sequence[str]]) -> list[list[int]]:
        prompts = [self._prompt(turns, place) for turns in dialogues for place in range(len(turns))]
        return self.tokenizer(prompts, truncation=True, max_length=512)["input_ids"]

    def _logits(self, rows: Sequence[Sequence[int]]) -> torch.Tensor:
        """The log odds of "yes" against "no" as the answer's first word."""
        start = torch.full((len(rows), 1), self.network.config.decoder_start_token_id)
        logits = self.network(**inputs(rows), decoder_input_ids=start.to(device())).logits
        no, yes = logits[:, 0, self.answers].T
        return yes - no

    def _chances(self, rows: list[tuple[int, ...]]) -> list[float]:
        return self._logits(rows).sigmoid().tolist()

    def _loss(self, batch: list[tuple[list[int], int]]) -> torch.Tensor:
        rows, labels = zip(*batch, strict=True)
        wanted = torch.tensor(labels, dtype=torch.float32, device=device())
        return torch.nn.functional.binary_cross_entropy_with_logits(self._logits(rows), wanted)

    def fit(self, train: Sequence[Dialogue], dev: Sequence[Dialogue], progress: bool) -> None:
        rows = self._rows([dialogue.plain_turns for dialogue in train])
        pairs = zip(rows, targets(train)[:, self.column].tolist(), strict=True)
        examples = [(row, label) for row, label in pairs if label != UNLABELLED]
        group = start_training(self.network, self.recipe.frozen_layers)
        fine_tune([group], self._loss, examples, lambda pair: len(pair[0]), self.recipe, progress)
        self.network.eval()

    def score(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        found = self._scores([tuple(row) for row in self._rows(dialogues)])
        scores = np.full((len(found), len(SETTINGS)), np.nan)
        scores[:, self.column] = found
        return scores

    def save(self, folder: Path) -> None:
        save_pretrained(self.network, self.tokenizer, folder)
