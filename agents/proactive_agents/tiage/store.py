"""Trained models on disk: a folder for each name, with a record of how it was made."""

import os
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from proactive_agents.tiage.catalogue import COSINE_THRESHOLD, MODELS, entry
from proactive_agents.tiage.detectors import Detector, Scorer
from proactive_agents.tiage.ensemble import EnsembleScorer
from proactive_agents.tiage.fitting import Recipe
from proactive_agents.tiage.generators import Generator, Responder, TADial
from proactive_gym.utils.files import cache_dir
from proactive_gym.utils.folders import claim
from proactive_gym.utils.records import Format

FORMAT = Format(1, "delete its folder, and train the model again", key="version")
RECORD = "tiage.json"

Folder = str | os.PathLike[str] | None


@dataclass
class Record:
    """`request` is what was asked for. `parts` holds the stamps of the models it was made from."""

    stamp: str
    request: dict[str, Any]
    trained: str
    cpu_seconds: float
    parts: dict[str, str] = field(default_factory=dict)
    thresholds: dict[str, float] = field(default_factory=dict)
    dev_f1: dict[str, float] = field(default_factory=dict)


def models_folder(folder: Folder) -> Path:
    return cache_dir() / "tiage" if folder is None else Path(folder)


def read_record(name: str, root: Path) -> Record | None:
    path = root / name / RECORD
    if not path.is_file():
        return None
    try:
        return Record(**FORMAT.read(path))
    except TypeError as error:
        raise FORMAT.damaged(path, error) from None


def is_current(record: Record, root: Path) -> bool:
    """Whether the models that it was made from are still the ones in the folder."""
    parts = ((read_record(name, root), stamp) for name, stamp in record.parts.items())
    return all(part is not None and part.stamp == stamp for part, stamp in parts)


def write_model(
    name: str, root: Path, record: Record, save: Callable[[Path], None], replacing: Record | None
) -> None:
    """The model that it is `replacing` stays until the new one is whole."""
    with claim(root, "tiage", wait=True) as folder:
        if read_record(name, root) != replacing or (replacing is None and (root / name).exists()):
            raise FileExistsError(f"{root / name} was written while {name} trained, and is kept.")
        new = folder.scratch()
        new.mkdir()
        save(new)
        FORMAT.write(new / RECORD, asdict(record))
        folder.install(new, name)


def _usable(name: str, record: Record, root: Path) -> bool:
    """A model with weights of its own outlives the one that it started from."""
    return entry(name).recipe is not None or is_current(record, root)


def trained_models(folder: Folder = None) -> list[str]:
    """The names of the models that are ready to load."""
    root = models_folder(folder)
    return [n for n in MODELS if (record := read_record(n, root)) and _usable(n, record, root)]


def make_scorer(
    name: str, recipe: Recipe | None, root: Path, weights: Path | None, parts: Iterable[str] = ()
) -> Scorer:
    """`parts` come from the model's record, since an ensemble's weights fit those alone."""
    model = entry(name)
    if model.scorer and recipe:
        return model.scorer(recipe, weights)
    return EnsembleScorer([load_detector(part, root).scorer for part in parts], weights)


def _saved(name: str, root: Path) -> tuple[Record, Recipe | None]:
    record = read_record(name, root)
    if record is None:
        raise ValueError(f"{root} has no trained {name}. Run: proactive tiage train {name}")
    if not _usable(name, record, root):
        raise ValueError(f"A part of {name} has changed. Run: proactive tiage train {name}")
    recipe = record.request["recipe"]
    return record, Recipe(**recipe) if recipe else None


def load_detector(
    name: str | None = None, folder: Folder = None, *, setting: str = "retrospective"
) -> Detector:
    """A trained detector: by default the one with the best dev F1 in `setting`.

    Nothing is trained here. With no detector trained, the default is `cosine`, which needs none.
    """
    root = models_folder(folder)
    if name is None:
        records = {model: _saved(model, root)[0] for model in trained_models(root)}
        f1 = {model: r.dev_f1[setting] for model, r in records.items() if setting in r.dev_f1}
        untrained = "cosine" if setting == "retrospective" else "light"
        name = max(f1, key=f1.__getitem__, default=untrained)
    if not entry(name).detects:
        raise ValueError(f"{name} is a generator, not a detector.")
    if name == "cosine" and read_record(name, root) is None:
        scorer = make_scorer(name, entry(name).recipe, root, None)
        return Detector(name, scorer, {"retrospective": COSINE_THRESHOLD})
    record, recipe = _saved(name, root)
    scorer = make_scorer(name, recipe, root, root / name, record.parts)
    return Detector(name, scorer, record.thresholds, record.trained)


def load_generator(name: str, folder: Folder = None) -> Responder:
    """A trained generator, or TADial."""
    root, model = models_folder(folder), entry(name)
    if model.detects:
        raise ValueError(f"{name} is a detector, not a generator.")
    record, recipe = _saved(name, root)
    generator: Responder
    if recipe:
        generator = Generator(name, recipe, root / name, causal=model.causal, label=model.label)
    else:
        manager, shifting, staying = model.parts
        generator = TADial(
            load_detector(manager, root),
            load_generator(shifting, root),
            load_generator(staying, root),
        )
    generator.trained = record.trained
    return generator


def check_ready(name: str, folder: Folder = None) -> None:
    """Raise what `load` would for an unknown or untrained name, without reading any weights."""
    entry(name)
    if name != "cosine":
        _saved(name, models_folder(folder))


def load(name: str, folder: Folder = None) -> Detector | Responder:
    return load_detector(name, folder) if entry(name).detects else load_generator(name, folder)
