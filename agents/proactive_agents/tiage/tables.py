"""An evaluation as text."""

import itertools
import math
from collections.abc import Sequence

from proactive_agents.tiage.evaluation import Evaluation, Row
from proactive_gym.utils.terminal import printable

_DETECTION = {"precision": "Precision", "recall": "Recall", "f1": "F1"}
_GENERATION = {
    "bleu2": "BLEU-2",
    "meteor": "METEOR",
    "rouge_l": "ROUGE-L",
    "cider": "CIDEr",
    "distinct1": "Dist-1",
    "distinct2": "Dist-2",
    "different_replies": "Different",
    "commonest_reply": "Commonest",
}


def _cell(scores: dict[str, float], key: str) -> str:
    if math.isnan(scores[key]):
        return "-"
    if math.isnan(scores.get(f"{key}_low", math.nan)):
        return f"{scores[key]:.3f}"
    return f"{scores[key]:.3f} [{scores[f'{key}_low']:.3f}, {scores[f'{key}_high']:.3f}]"


def _table(rows: Sequence[Row], data: str) -> str:
    task, form = rows[0].task, rows[0].form
    title = f"Replies for {task} turns, {form}" if form else f"{task.capitalize()} detection"
    columns = _GENERATION if form else _DETECTION
    cells = [["Model", *columns.values()]]
    for row in rows:
        name = printable(row.model) + (" (floor)" if row.floor else "")
        cells.append([name, *(_cell(row.scores, key) for key in columns)])
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    return "\n".join([f"{title}: {data}, {rows[0].turns:,} turns", *lines])


def format_evaluation(evaluation: Evaluation) -> str:
    """A table for each task and form, then each model's training budget."""
    parts = []
    for _, task in itertools.groupby(evaluation.rows, lambda row: row.task):
        rows = list(task)
        for form in dict.fromkeys(row.form for row in rows):
            parts.append(_table([row for row in rows if row.form == form], evaluation.data))
    notes = [
        "Brackets hold 95% bootstrap intervals over dialogues.",
        *(f"{name}: {trained}" for name, trained in evaluation.trained.items()),
        *evaluation.notes,
    ]
    return "\n\n".join([*parts, "\n".join(map(printable, notes))])
