"""The models by name, with their default recipes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from proactive_agents.tiage.cross_encoder import CrossEncoderScorer
from proactive_agents.tiage.detectors import Scorer
from proactive_agents.tiage.embedding import CosineScorer
from proactive_agents.tiage.encoder import EncoderScorer
from proactive_agents.tiage.fitting import Recipe
from proactive_agents.tiage.light import LightScorer
from proactive_agents.tiage.t5_detector import T5Scorer

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
T5 = "google-t5/t5-small"
FLAN_T5 = "google/flan-t5-base"
# What `train cosine` chooses on TIAGE's dev split, for use before any training.
COSINE_THRESHOLD = 0.70

_TUNING = ("epochs", "learning_rate", "batch_size", "context_turns", "frozen_layers")


@dataclass(frozen=True)
class Entry:
    """`options` are what a user may set. `parts` are the models that this one is made from."""

    detects: bool
    recipe: Recipe | None = None
    options: tuple[str, ...] = ("base", *_TUNING)
    parts: tuple[str, ...] = ()
    scorer: Callable[[Recipe, Path | None], Scorer] | None = None
    causal: bool = False
    label: int | None = None


MODELS = {
    "cosine": Entry(True, Recipe(MINILM), ("base", "context_turns"), scorer=CosineScorer),
    "light": Entry(True, Recipe(MINILM), ("base",), scorer=LightScorer),
    "encoder": Entry(
        True,
        Recipe(
            "FacebookAI/roberta-base", epochs=3, learning_rate=6e-5, batch_size=1, frozen_layers=6
        ),
        scorer=EncoderScorer,
    ),
    "cross-encoder": Entry(
        True,
        Recipe("FacebookAI/roberta-base", epochs=2, learning_rate=4e-5, frozen_layers=4),
        scorer=CrossEncoderScorer,
    ),
    "ensemble": Entry(True, options=(), parts=("light", "cross-encoder")),
    "retrots-t5": Entry(
        True,
        Recipe(FLAN_T5, epochs=2, frozen_layers=4),
        scorer=partial(T5Scorer, setting="retrospective"),
    ),
    "tsmanager": Entry(
        True,
        Recipe(T5, epochs=0.5, learning_rate=5e-4, context_turns=1, frozen_layers=4),
        scorer=partial(T5Scorer, setting="predictive"),
    ),
    "t5-nlg": Entry(False, Recipe(T5, learning_rate=1e-3, frozen_layers=4)),
    "t5-nlg-ts": Entry(
        False,
        Recipe("t5-nlg", epochs=2, learning_rate=1e-3, frozen_layers=4),
        _TUNING,
        ("t5-nlg",),
        label=1,
    ),
    "t5-nlg-nts": Entry(
        False,
        Recipe("t5-nlg", epochs=0.5, learning_rate=5e-4, frozen_layers=4),
        _TUNING,
        ("t5-nlg",),
        label=0,
    ),
    "dialogpt": Entry(
        False,
        Recipe("microsoft/DialoGPT-small", frozen_layers=4),
        causal=True,
    ),
    "tadial": Entry(False, options=(), parts=("tsmanager", "t5-nlg-ts", "t5-nlg-nts")),
}


def entry(name: str) -> Entry:
    if name not in MODELS:
        raise ValueError(f"There is no model {name!r}. Choose from: {', '.join(MODELS)}.")
    return MODELS[name]
