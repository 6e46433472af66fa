"""Trains a model by name, after the models that it is made from."""

import hashlib
import json
import os
import sys
import time
import uuid
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from proactive_agents.tiage import corpus
from proactive_agents.tiage.catalogue import entry
from proactive_agents.tiage.detection_metrics import best_threshold
from proactive_agents.tiage.detectors import Detector
from proactive_agents.tiage.dialogues import (
    SETTINGS,
    UNLABELLED,
    Dialogue,
    require_both_labels,
    targets,
)
from proactive_agents.tiage.fitting import Recipe, device, trains_in_bfloat16
from proactive_agents.tiage.generators import Generator, Responder
from proactive_agents.tiage.reading import read_dialogues, read_labelled
from proactive_agents.tiage.store import (
    Folder,
    Record,
    is_current,
    load,
    make_scorer,
    models_folder,
    read_record,
    write_model,
)

Source = str | os.PathLike[str] | Sequence[Dialogue]


def dialogues_of(source: Source, *, labelled: bool = True) -> list[Dialogue]:
    if isinstance(source, str | os.PathLike):
        return read_labelled(source) if labelled else read_dialogues(source)
    if not all(isinstance(dialogue, Dialogue) for dialogue in source):
        raise ValueError("Data is a path, or a list of Dialogue objects.")
    return list(source)


def _digest(dialogues: Sequence[Dialogue]) -> str:
    content = json.dumps([(dialogue.turns, dialogue.labels) for dialogue in dialogues])
    return hashlib.sha256(content.encode()).hexdigest()[:16]


def _recipe(name: str, options: dict[str, Any], seed: int) -> Recipe | None:
    model = entry(name)
    if unknown := [option for option in options if option not in model.options]:
        parts = f" It is made from {', '.join(model.parts)}." if model.parts else ""
        raise ValueError(
            f"{name} has no option {unknown[0]}. It takes: {', '.join(model.options) or 'none'}."
            + parts
        )
    if "base" in options:
        base = Path(options["base"]).expanduser()
        options = {**options, "base": str(base.resolve() if base.is_dir() else options["base"])}
    return replace(model.recipe, seed=seed, **options) if model.recipe else None


@dataclass(frozen=True)
class _Job:
    root: Path
    data: Source | None
    dev: Source | None
    weak: Source
    seed: int
    overwrite: bool
    progress: bool

    def _training_data(self, name: str) -> tuple[list[Dialogue], str]:
        model = entry(name)
        if not model.detects and not model.parts:
            if isinstance(self.weak, str) and self.weak in ("train", "dev"):
                return corpus.weak_supervision(self.weak), f"TIAGE weak-supervision {self.weak}"
            return dialogues_of(self.weak, labelled=False), "own dialogues"
        train = corpus.annotated("train") if self.data is None else dialogues_of(self.data)
        require_both_labels(train, "training")
        return train, "TIAGE train" if self.data is None else "own labels"

    def _dev_data(self, name: str) -> list[Dialogue]:
        if not entry(name).detects:
            return []
        dev = corpus.annotated("dev") if self.dev is None else dialogues_of(self.dev)
        require_both_labels(dev, "dev")
        return dev

    def _say(self, message: str) -> None:
        if self.progress:
            print(message, file=sys.stderr, flush=True)

    def run(self, name: str, options: dict[str, Any], *, as_part: bool = False) -> Record:
        model, recipe, target = entry(name), _recipe(name, options, self.seed), self.root / name
        (train, source), dev = self._training_data(name), self._dev_data(name)
        request = {
            "recipe": asdict(recipe) if recipe else None,
            "seed": self.seed,
            "data": [_digest(train), _digest(dev)],
        }
        old = read_record(name, self.root)
        if old is None and target.exists():
            raise ValueError(f"{target} exists and is not a trained model. Choose another folder.")
        # A part keeps the options that it was given when it was trained by its own name.
        compared = ("seed", "data") if as_part else tuple(request)
        differs = [key for key in compared if old and old.request[key] != request[key]]
        if old and tuple(old.parts) != model.parts:
            differs.append("set of parts")
        if differs and not self.overwrite:
            raise ValueError(
                f"{target} was trained with a different {differs[0]}. "
                "Choose another folder (--folder), or replace it (--overwrite)."
            )
        parts = {part: self.run(part, {}, as_part=True) for part in model.parts}
        if old and not differs and is_current(old, self.root):
            self._say(f"{name} is already trained")
            return old

        self._say(f"Training {name}")
        self.root.mkdir(parents=True, exist_ok=True)
        start = time.process_time()
        record = Record(uuid.uuid4().hex, request, "", 0, {n: r.stamp for n, r in parts.items()})
        save = self._fit(name, recipe, train, dev, record)
        record.cpu_seconds = time.process_time() - start
        record.trained = _describe(name, recipe, source, record.cpu_seconds, parts)
        write_model(name, self.root, record, save, replacing=old)
        return record

    def _fit(
        self,
        name: str,
        recipe: Recipe | None,
        train: list[Dialogue],
        dev: list[Dialogue],
        record: Record,
    ) -> Callable[[Path], None]:
        """Train, put the thresholds in `record`, and return what saves the weights."""
        model = entry(name)
        if model.detects:
            scorer = make_scorer(name, recipe, self.root, None, record.parts)
            scorer.fit(train, dev, self.progress)
            scores = Detector(name, scorer, {}).score_turns(dev)
            for setting, labels, column in zip(SETTINGS, targets(dev).T, scores.T, strict=True):
                known = labels != UNLABELLED
                if not np.isnan(column[known]).all():
                    chosen = best_threshold(labels[known], column[known])
                    record.thresholds[setting], record.dev_f1[setting] = chosen
            return scorer.save
        if recipe is None:
            return lambda folder: None
        start = self.root / recipe.base if model.parts else None
        generator = Generator(name, recipe, start, causal=model.causal, label=model.label)
        generator.fit(train, self.progress)
        return generator.save


def _describe(
    name: str, recipe: Recipe | None, source: str, seconds: float, parts: dict[str, Record]
) -> str:
    """The budget that tables print beside a model's figures."""
    if recipe is None:
        return "made of " + ", ".join(parts)
    base = f"{parts[recipe.base].trained}; then" if parts else f"{Path(recipe.base).name},"
    if "epochs" in entry(name).options:
        source = f"{recipe.epochs:g} epoch{'' if recipe.epochs == 1 else 's'} of {source}"
        source += " in bfloat16" * trains_in_bfloat16()
    accelerator = "" if device().type == "cpu" else f" and {device().type}"
    return f"{base} {source}, {seconds / 60:.1f} CPU min{accelerator}"


def train(
    name: str,
    folder: Folder = None,
    *,
    data: Source | None = None,
    dev: Source | None = None,
    weak: Source = "dev",
    seed: int = 0,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Detector | Responder:
    """Train the model `name` into `folder` (the cache by default), unless it is there already.

    `data` and `dev` replace TIAGE's labelled splits. `weak` is what the topic-insensitive
    generators learn from: TIAGE's weak-supervision "dev" or "train", or your own dialogues.
    `options` change the model's Recipe.
    """
    model, root = entry(name), models_folder(folder)
    # An argument that would be silently ignored is a mistake worth hours of training.
    for argument, given, read in (
        ("data", data is not None, model.detects or model.parts),
        ("dev", dev is not None, model.detects or model.recipe is None),
        ("weak", weak != "dev", not model.detects),
    ):
        if given and not read:
            raise ValueError(
                f"{name} does not read --{argument}. See: proactive tiage train --help"
            )
    _Job(root, data, dev, weak, seed, overwrite, progress).run(name, options)
    return load(name, root)
