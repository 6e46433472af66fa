"""Sentence embeddings, and the detector that only compares them (the paper's GenEnc)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from proactive_agents.tiage.batching import inputs, map_batches
from proactive_agents.tiage.dialogues import Dialogue
from proactive_agents.tiage.fitting import Recipe, pretrained


class Embedder:
    """Mean-pooled vectors of length 1, as sentence-transformers' models are trained to give."""

    def __init__(self, base: str) -> None:
        self.network, self.tokenizer = pretrained("AutoModel", base)
        if self.network.config.is_encoder_decoder:
            raise ValueError(f"{base} is not a sentence encoder.")

    def _embed(self, rows: list[list[int]]) -> list[np.ndarray]:
        batch = inputs(rows)
        states = self.network(**batch).last_hidden_state * batch["attention_mask"][..., None]
        return list(torch.nn.functional.normalize(states.sum(1), dim=1).cpu().numpy())

    def __call__(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        unique = list(dict.fromkeys(texts))
        rows = self.tokenizer(unique, truncation=True, max_length=128)["input_ids"]
        return dict(zip(unique, map_batches(self._embed, rows), strict=True))


class CosineScorer:
    """1 minus the cosine between a turn and the mean of the turns just before it."""

    def __init__(self, recipe: Recipe, folder: Path | None = None) -> None:
        self.embed = Embedder(recipe.base)
        self.context_turns = recipe.context_turns

    def fit(self, train: Sequence[Dialogue], dev: Sequence[Dialogue], progress: bool) -> None:
        """It has no weights: training only chooses its threshold."""

    def score(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        vectors = self.embed([turn for turns in dialogues for turn in turns])
        scores = []
        for turns in dialogues:
            scores.append((np.nan, np.nan))
            for place in range(1, len(turns)):
                before = turns[max(place - self.context_turns, 0) : place]
                context = np.sum([vectors[turn] for turn in before], axis=0)
                cosine = context @ vectors[turns[place]] / np.linalg.norm(context)
                scores.append((1 - cosine, np.nan))
        return np.array(scores)

    def save(self, folder: Path) -> None:
        """It has no weights."""
