"""A fine-tuned encoder that reads each turn anew, together with the turns before it.

Attention runs both ways between the turn and its context, as it did in pretraining. Later turns
are not in the input at all.
"""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from proactive_agents.tiage.batching import Remembering, inputs
from proactive_agents.tiage.dialogues import Dialogue, cased, targets
from proactive_agents.tiage.fitting import Recipe
from proactive_agents.tiage.turn_classifier import WINDOW_TOKENS, TurnClassifier


class Pair(NamedTuple):
    """The tokens of a context and then of a turn, which has the last `own` of them."""

    ids: tuple[int, ...]
    own: int


def _length(pair: Pair) -> int:
    return len(pair.ids)


class CrossEncoderScorer(TurnClassifier[Pair]):
    def __init__(self, recipe: Recipe, folder: Path | None = None) -> None:
        super().__init__(recipe, folder)
        self._scores = Remembering(self._chances, _length)

    def _pairs(self, dialogues: Sequence[Sequence[str]]) -> list[Pair]:
        opening, separator = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        pairs = []
        for dialogue in dialogues:
            turns = self._tokens([cased(turn) for turn in dialogue])
            for place, turn in enumerate(turns):
                context = chain(*turns[max(place - self.recipe.context_turns, 0) : place])
                ids = [*context, separator, *turn][1 - WINDOW_TOKENS :]
                pairs.append(Pair((opening, *ids), len(turn)))
        return pairs

    def _states(self, passages: Sequence[Pair]) -> list[torch.Tensor]:
        rows = self.network(**inputs([pair.ids for pair in passages])).last_hidden_state
        return [
            row[len(ids) - own : len(ids)] for row, (ids, own) in zip(rows, passages, strict=True)
        ]

    def _chances(self, pairs: list[Pair]) -> list[list[float]]:
        return self._logits(pairs).sigmoid().tolist()

    def fit(self, train: Sequence[Dialogue], dev: Sequence[Dialogue], progress: bool) -> None:
        pairs = self._pairs([dialogue.plain_turns for dialogue in train])
        self._learn(list(zip(pairs, targets(train), strict=True)), _length, progress)

    def score(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        return np.array(self._scores(self._pairs(dialogues)))
