"""A detector: something that scores turns, and the thresholds that turn scores into answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from proactive_agents.tiage.dialogues import SETTINGS, Dialogue

CHUNK = 500  # Dialogues scored at a time, which bounds the memory.


class Scorer(Protocol):
    def score(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        """A row for each turn of plain text, a column for each of SETTINGS (NaN if not served)."""

    def fit(self, train: Sequence[Dialogue], dev: Sequence[Dialogue], progress: bool) -> None: ...

    def save(self, folder: Path) -> None: ...


@dataclass(frozen=True)
class TurnPrediction:
    """Whether a turn shifted the topic, and whether the next will. None where it can't be said."""

    text: str
    shift: bool | None
    score: float | None
    next_shift: bool | None
    next_score: float | None


@dataclass
class Detector:
    """Takes ordinary text. `thresholds` has a key for each setting that it serves."""

    name: str
    scorer: Scorer
    thresholds: dict[str, float]
    trained: str = "not trained"

    def score_turns(self, dialogues: Sequence[Dialogue]) -> np.ndarray:
        """A row for each turn of all the dialogues, a column for each of SETTINGS."""
        if not dialogues:
            return np.empty((0, len(SETTINGS)))
        texts = [dialogue.plain_turns for dialogue in dialogues]
        chunks = (texts[start : start + CHUNK] for start in range(0, len(texts), CHUNK))
        scores = np.concatenate([self.scorer.score(chunk) for chunk in chunks], dtype=float)
        first_turns = np.cumsum([0, *map(len, texts[:-1])])
        scores[first_turns, 0] = np.nan
        return scores

    def _threshold(self, setting: str) -> float:
        if setting not in self.thresholds:
            raise ValueError(f"{self.name} is not a {setting} detector.")
        return self.thresholds[setting]

    def score(self, context: Sequence[str], reply: str | None = None) -> float:
        """How far `reply` shifts the topic or, without one, how likely the next turn is to."""
        turns = Dialogue.unlabelled(context).turns
        column = int(reply is None)
        self._threshold(SETTINGS[column])
        dialogue = Dialogue.unlabelled(turns if reply is None else (*turns, reply))
        return float(self.score_turns([dialogue])[-1, column])

    def is_shift(self, context: Sequence[str], reply: str | None = None) -> bool:
        return self.score(context, reply) >= self._threshold(SETTINGS[reply is None])

    def predict(self, dialogues: Sequence[Dialogue | Sequence[str]]) -> list[list[TurnPrediction]]:
        """For each dialogue, a prediction for each turn."""
        whole = [d if isinstance(d, Dialogue) else Dialogue.unlabelled(d) for d in dialogues]
        rows = iter(self.score_turns(whole).tolist())

        def answer(score: float, setting: str) -> tuple[bool | None, float | None]:
            return (None, None) if np.isnan(score) else (score >= self.thresholds[setting], score)

        def turn(text: str, now: float, later: float) -> TurnPrediction:
            return TurnPrediction(text, *answer(now, SETTINGS[0]), *answer(later, SETTINGS[1]))

        return [[turn(text, *next(rows)) for text in dialogue.turns] for dialogue in whole]
