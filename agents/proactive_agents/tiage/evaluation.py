"""The paper's Tables 2 to 4, always beside the floors that need no model."""

import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any

import numpy as np

from proactive_agents.tiage import corpus
from proactive_agents.tiage.detection_metrics import detection_scores
from proactive_agents.tiage.detectors import Detector
from proactive_agents.tiage.dialogues import (
    SETTINGS,
    UNLABELLED,
    Dialogue,
    attached,
    plain,
    require_both_labels,
    targets,
)
from proactive_agents.tiage.generators import Cue, Responder, cues_of
from proactive_agents.tiage.store import Folder, check_ready, load
from proactive_agents.tiage.training import Source, dialogues_of
from proactive_gym.utils.extras import naming_the_extra

# The generation tasks, and the label of the turns that each asks for.
TASKS = {"shift": 1, "on-topic": 0, "all": None}
FORMS: dict[str, Callable[[str], str]] = {"re-spaced": plain, "as written": str}


@dataclass(frozen=True)
class Row:
    """`task` is a detection setting or a generation task; only the latter has a `form`."""

    task: str
    model: str
    turns: int
    scores: dict[str, float]
    form: str = ""
    floor: bool = False


@dataclass
class Evaluation:
    data: str
    rows: list[Row] = field(default_factory=list)
    trained: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def scores(self, model: str, task: str, form: str = "re-spaced") -> dict[str, float]:
        for row in self.rows:
            if (row.model, row.task) == (model, task) and row.form in ("", form):
                return row.scores
        raise ValueError(f"{model} was not scored on {task}.")


def _detection_rows(
    answers: dict[str, dict[str, np.ndarray]], dialogues: Sequence[Dialogue]
) -> Iterable[Row]:
    owner = np.repeat(np.arange(len(dialogues)), [len(d.turns) for d in dialogues])
    for setting, labels in zip(SETTINGS, targets(dialogues).T, strict=True):
        if not answers[setting]:
            continue
        known = labels != UNLABELLED
        floors = {
            "always shift": np.ones(len(labels)),
            "chance": np.full(len(labels), labels[known].mean()),
        }
        if setting == "retrospective":
            asks = ["?" in turn for dialogue in dialogues for turn in dialogue.plain_turns]
            floors["any question"] = np.array(asks)
        for group in (answers[setting], floors):
            for name, answer in group.items():
                scores = detection_scores(labels[known], answer[known], owner[known])
                yield Row(setting, name, int(known.sum()), scores, floor=group is floors)


@naming_the_extra()
def _overlap() -> Any:
    """Imported on demand, as only generators need its large library."""
    return import_module("proactive_agents.tiage.generation_metrics")


def _floor_replies(cues: Sequence[Cue], examples: Sequence[Cue]) -> dict[str, list[str]]:
    said = [plain(dialogue.turns[place]) for dialogue, place in examples]
    floors = {
        "constant reply": [_overlap().best_constant(said)] * len(cues),
        "random reply": random.Random(0).choices(said, k=len(cues)),
        "echo": [plain(dialogue.turns[place - 1]) for dialogue, place in cues],
    }
    return {name: [attached(reply) for reply in replies] for name, replies in floors.items()}


def _add_generation(
    result: Evaluation,
    written: dict[str, dict[Cue, str]],
    dialogues: Sequence[Dialogue],
    examples: Sequence[Dialogue],
    with_meteor: bool,
) -> None:
    meteor = _overlap().start_meteor() if with_meteor else None
    if with_meteor and meteor is None:
        result.notes.append("METEOR is missing: it needs Java, and no working `java` is on PATH.")
    number = {dialogue: place for place, dialogue in enumerate(dialogues)}
    for task, label in TASKS.items():
        cues = cues_of(dialogues, label)
        models = {
            name: [replies[cue] for cue in cues]
            for name, replies in written.items()
            if all(cue in replies for cue in cues)
        }
        if not models:
            continue
        floors = _floor_replies(cues, cues_of(examples, label))
        result.notes.append(f'The constant reply for {task} turns: "{floors["constant reply"][0]}"')
        references = [plain(dialogue.turns[place]) for dialogue, place in cues]
        owner = np.array([number[dialogue] for dialogue, _ in cues])
        for group in (models, floors):
            for name, replies in group.items():
                for form, spell in FORMS.items():
                    scores = _overlap().generation_scores(
                        list(map(spell, replies)), references, owner, meteor
                    )
                    result.rows.append(Row(task, name, len(cues), scores, form, group is floors))


def evaluate(
    models: str | Detector | Responder | Iterable[str | Detector | Responder],
    folder: Folder = None,
    *,
    split: str = "test",
    data: Source | None = None,
    task: str = "all",
    meteor: bool = True,
) -> Evaluation:
    """Score models, or names of trained ones, on a split of TIAGE or on your labelled `data`.

    `task` limits the generators to "shift" or "on-topic" turns.
    """
    if task not in TASKS:
        raise ValueError(f"There is no task {task!r}. Choose from: {', '.join(TASKS)}.")
    dialogues = corpus.annotated(split) if data is None else dialogues_of(data)
    require_both_labels(dialogues, "evaluation")
    result = Evaluation(f"TIAGE {split}" if data is None else "own labels")
    answers: dict[str, dict[str, np.ndarray]] = {setting: {} for setting in SETTINGS}
    written: dict[str, dict[Cue, str]] = {}
    chosen = [models] if isinstance(models, str | Detector | Responder) else list(models)
    for given in chosen:
        if isinstance(given, str):
            check_ready(given, folder)
    for given in chosen:
        model = load(given, folder) if isinstance(given, str) else given
        if model.name in result.trained:
            raise ValueError(f"Two of the models are named {model.name}.")
        result.trained[model.name] = model.trained
        if isinstance(model, Detector):
            scores = model.score_turns(dialogues)
            for setting, threshold in model.thresholds.items():
                answers[setting][model.name] = scores[:, SETTINGS.index(setting)] >= threshold
        else:
            _overlap()  # Without it, the replies would be written for nothing.
            cues = cues_of(dialogues, model.label if task == "all" else TASKS[task])
            written[model.name] = dict(zip(cues, model.continue_at(cues), strict=True))
    result.rows.extend(_detection_rows(answers, dialogues))
    if written:
        examples = corpus.annotated("train") if data is None else dialogues
        _add_generation(result, written, dialogues, examples, meteor)
    return result
