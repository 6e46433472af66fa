"""The light detector: logistic regression on frozen sentence embeddings and cue features."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import scipy.sparse
from safetensors.numpy import load_file, save_file
from scipy.special import expit
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from proactive_agents.tiage.dialogues import UNLABELLED, Dialogue, targets
from proactive_agents.tiage.embedding import Embedder
from proactive_agents.tiage.fitting import Recipe

LOOK_BACK = 3
PENALTIES = (0.03, 0.1, 0.2, 0.5, 1.0)  # scikit-learn's C. Dev chooses.
_NGRAMS = HashingVectorizer(
    token_pattern=r"\S+", ngram_range=(1, 2), n_features=2**14, alternate_sign=False
)
_CUES = [
    re.compile(pattern)
    for pattern in (
        r"\?",
        r"\?$",
        r"!",
        r"^(hi|hello|hey|good (morning|afternoon|evening))\b",
        r"\bhow (are|is|was) (you|it|your)\b",
        r"\b(how|what) about (you|yourself|yours)\b|\b(and|[.,]) (you|yourself) \?",
        r"\b(do|are|have) you\b",
        r"\bwhat do you\b|\bwhere (are|do) you\b",
        r"\bany\b|\bfavou?rite\b|\bhobb|\bfor (fun|a living|work)\b",
        r"\b(anyways?|by the way|speaking of|reminds me|tell me|so ,)|^so\b",
        r"^(yes|yeah|yea|yep|no|nope|not|sure|i do|i am not)\b",
        r"^(oh|ah|wow|cool|nice|ok|okay|lol|haha|that is|that sounds)\b",
        r"\b(too|also|either|as well)\b",
        r"\b(it|they|them|he|she|him|her|those|there)\b",
        r"\b(i|my)\b",
        r"\b(you|your)\b",
        r"[.!?] (i|my)\b",
        r"\b(why|what kind|what type|which|how (many|long|old))\b",
    )
]


def _sentences(turn: str) -> list[str]:
    return re.split(r"(?<=[.?!]) (?=\w)", turn)


def _cues(turn: str) -> list[float]:
    found = [float(bool(cue.search(turn))) for cue in _CUES]
    return [*found, np.log1p(len(turn.split())), min(len(_sentences(turn)), 4) / 2]


def _stems(turn: str) -> set[str]:
    return {word[:4] for word in turn.split() if len(word) > 2 and word not in ENGLISH_STOP_WORDS}


def _cohesion(turn: str, before: list[str], vectors: dict[str, np.ndarray]) -> list[float]:
    """How near a turn is to those before it (the latest first).

    A shift often follows a comment within one turn, so its sentences are also compared alone.
    """
    whole = vectors[turn]
    parts = np.array([vectors[sentence] for sentence in _sentences(turn)])
    earlier = np.zeros((LOOK_BACK, len(whole)))
    for back, text in enumerate(before):
        earlier[back] = vectors[text]
    pieces = [vectors[sentence] for text in before[:2] for sentence in _sentences(text)]
    nearest = (parts @ np.array(pieces or [0 * whole]).T).max(axis=1)
    cosines = [
        *(earlier @ whole),
        (earlier @ whole).max(),
        *(earlier @ parts[-1]),
        earlier[0] @ parts[0],
        earlier[0] @ earlier[1],
        nearest[-1],
        nearest.min(),
        nearest.max(),
        parts[0] @ parts[-1],
    ]
    stems, shared = _stems(turn), [_stems(text) for text in (*before, "", "")]
    return [
        *(3 * cosine for cosine in cosines),  # To about the spread of the cues.
        float(bool(stems & shared[0])),
        float(bool(stems & shared[1])),
        np.log1p(len(stems.difference(*shared))),
    ]


def _features(turns: Sequence[str], vectors: dict[str, np.ndarray]) -> np.ndarray:
    """A row a turn, made of that turn and earlier ones only."""
    cues = np.array([_cues(turn) for turn in turns])
    rows = []
    for place, turn in enumerate(turns):
        before = list(turns[max(place - LOOK_BACK, 0) : place])[::-1]
        stage = [
            place == 0,
            place == 1,
            place == 2,
            min(place, 16) / 8,
            min(max(place - 10, 0), 6) / 3,
        ]
        row = [
            stage,
            _cohesion(turn, before, vectors),
            cues[place],
            cues[place - 1] if place else 0 * cues[0],
            vectors[turn],
            vectors[_sentences(turn)[-1]],
        ]
        rows.append(np.concatenate(row))
    return np.array(rows, dtype=np.float32)


class LightScorer:
    def __init__(self, recipe: Recipe, folder: Path | None = None) -> None:
        self.embed = Embedder(recipe.base)
        self.weights = load_file(folder / "weights.safetensors") if folder else {}

    def features(self, dialogues: Sequence[Sequence[str]]) -> scipy.sparse.csr_array:
        texts = [
            text for turns in dialogues for turn in turns for text in (turn, *_sentences(turn))
        ]
        vectors = self.embed(texts)
        dense = np.concatenate([_features(turns, vectors) for turns in dialogues])
        ngrams = _NGRAMS.transform([f"^ {turn}" for turns in dialogues for turn in turns])
        return scipy.sparse.hstack([scipy.sparse.csr_array(dense), 2 * ngrams], format="csr")

    def fit(self, train: Sequence[Dialogue], dev: Sequence[Dialogue], progress: bool) -> None:
        features = self.features([dialogue.plain_turns for dialogue in train])
        dev_features = self.features([dialogue.plain_turns for dialogue in dev])
        chosen = []
        for labels, dev_labels in zip(targets(train).T, targets(dev).T, strict=True):
            known, dev_known = labels != UNLABELLED, dev_labels != UNLABELLED
            models = [
                LogisticRegression(C=penalty, max_iter=1000).fit(features[known], labels[known])
                for penalty in PENALTIES
            ]
            losses = [
                log_loss(dev_labels[dev_known], model.predict_proba(dev_features[dev_known]))
                for model in models
            ]
            chosen.append(models[np.argmin(losses)])
        self.weights = {
            "slopes": np.concatenate([model.coef_ for model in chosen]),
            "intercepts": np.concatenate([model.intercept_ for model in chosen]),
        }

    def score(self, dialogues: Sequence[Sequence[str]]) -> np.ndarray:
        return expit(
            self.features(dialogues) @ self.weights["slopes"].T + self.weights["intercepts"]
        )

    def save(self, folder: Path) -> None:
        save_file(self.weights, folder / "weights.safetensors")
