"""Topic-shift detection and generation, after TIAGE (Xie et al., 2021). Needs the text extra."""

from proactive_agents.tiage.catalogue import MODELS
from proactive_agents.tiage.corpus import annotated, weak_supervision
from proactive_agents.tiage.detectors import Detector, TurnPrediction
from proactive_agents.tiage.dialogues import Dialogue, plain
from proactive_agents.tiage.evaluation import Evaluation, evaluate
from proactive_agents.tiage.generators import Responder, TADial
from proactive_agents.tiage.reading import read_dialogues, read_labelled
from proactive_agents.tiage.store import (
    load,
    load_detector,
    load_generator,
    models_folder,
    trained_models,
)
from proactive_agents.tiage.tables import format_evaluation
from proactive_agents.tiage.training import train

__all__ = [
    "MODELS",
    "Detector",
    "Dialogue",
    "Evaluation",
    "Responder",
    "TADial",
    "TurnPrediction",
    "annotated",
    "evaluate",
    "format_evaluation",
    "load",
    "load_detector",
    "load_generator",
    "models_folder",
    "plain",
    "read_dialogues",
    "read_labelled",
    "train",
    "trained_models",
    "weak_supervision",
]
