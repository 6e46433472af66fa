"""Trained detectors, stacked: a logistic regression on their log odds."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from proactive_agents.tiage.detectors import Scorer
from proactive_agents.tiage.dialogues import UNLABELLED, Dialogue, targets


class EnsembleScorer:
    def __init__(self, parts: Sequence[Scorer], folder: Path | None = None) -> None:
        self.parts = parts
        self.weights = load_file(folder / "weights.safetensors") if folder else {}

    def _odds(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        """Indexed by turn, setting and part."""
        scores = np.stack([part.score(dialogues) for part in self.parts], axis=-1)
        return logit(scores.astype(float).clip(1e-6, 1 - 1e-6))

    def fit(self, train: Sequence[Dialogue], dev: Sequence[Dialogue], progress: bool) -> None:
        """On dev: the parts have seen the training turns, where the most overfitted would win."""
        odds = self._odds([dialogue.plain_turns for dialogue in dev])
        models = [
            LogisticRegression().fit(
                odds[labels != UNLABELLED, column], labels[labels != UNLABELLED]
            )
            for column, labels in enumerate(targets(dev).T)
        ]
        self.weights = {
            "slopes": np.concatenate([model.coef_ for model in models]),
            "intercepts": np.concatenate([model.intercept_ for model in models]),
        }

    def score(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        mixed = (self._odds(dialogues) * self.weights["slopes"]).sum(axis=-1)
        return expit(mixed + self.weights["intercepts"])

    def save(self, folder: Path) -> None:
        save_file(self.weights, folder / "weights.safetensors")
