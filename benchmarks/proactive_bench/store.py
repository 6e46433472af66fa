"""The folder of a sweep or a bench.

    sweep.json       what the latest command asked for: the only runs that a report reads
    runs/NAME/       an evaluation
    agents/NAME/     a trained agent
    reruns/          what each `proactive verify --rerun` found
    failures/        the logs of the latest command's failed jobs

A job works in a scratch folder, which only the command that holds the lock renames into place.
So a folder under runs/ or agents/ is complete, whenever a process was killed.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from proactive_bench import migrations
from proactive_gym.utils.files import PathLike, file_digest, write_text
from proactive_gym.utils.folders import PRIVATE, Folder, claim
from proactive_gym.utils.records import DamagedError, Format
from proactive_gym.utils.terminal import say

FORMAT = Format(2, "delete it and run the sweep again, which keeps its finished runs")
MANIFEST = "sweep.json"
RECORD = "run.json"
LOG = "log.txt"
RESULTS = "results.csv"
SUITE = "suite.csv"
EPISODES = "episodes.csv"
MOVES = "moves.npz"
CURVE = "curve.csv"
TRANSCRIPTS = "transcripts.jsonl"
DIAGNOSTICS = "diagnostics.npz"
REPORT, PAPER = "report", "paper"  # Folders that are made from the runs.


class Entry(NamedTuple):
    """What a run is called in this sweep. Runs themselves have no labels."""

    world: str
    condition: str
    agent: str
    family: str
    seed: int | None
    run: str
    fingerprint: str
    frontier: str  # its point on the family's frontier, or ""
    baseline: str | None  # "pop-gcr" or "pop-us", if others are measured against it
    listed: bool  # false if it was run only for that

    @property
    def place(self) -> tuple[str, str, str, int | None]:
        return self.world, self.condition, self.agent, self.seed


def read_manifest(folder: Path) -> tuple[str, list[Entry]]:
    """The latest command, and its runs."""
    manifest = FORMAT.read(folder / MANIFEST)
    try:
        return manifest.get("command", ""), [Entry(**entry) for entry in manifest["entries"]]
    except (KeyError, TypeError) as error:
        raise FORMAT.damaged(folder / MANIFEST, repr(error)) from None


def seal(folder: Path, record: dict[str, Any]) -> None:
    """Write a finished run's record, with the checksums of its other files."""
    files = sorted(path for path in folder.iterdir() if path.is_file() and path.name != LOG)
    FORMAT.write(folder / RECORD, {**record, "checksums": {p.name: file_digest(p) for p in files}})


def read_record(folder: Path) -> dict[str, Any]:
    return migrations.upgrade_run(FORMAT.read(folder / RECORD))


def verified_record(folder: Path) -> dict[str, Any]:
    """The record of a finished run, whose files are as it left them."""
    record = read_record(folder)
    for name, digest in record.get("checksums", {}).items():
        if not (folder / name).is_file() or file_digest(folder / name) != digest:
            raise DamagedError(f"{folder / name} has changed; run the sweep again to restore it")
    return record


def finished_record(folder: Path) -> dict[str, Any] | None:
    try:
        record = verified_record(folder)
    except (DamagedError, FileNotFoundError):
        return None
    return record if record.get("name") == folder.name else None


class Store:
    """Get one from `claim_store`."""

    def __init__(self, folder: Folder) -> None:
        self.folder, self.path = folder, folder.path
        self.runs, self.agents = self.path / "runs", self.path / "agents"
        self.earlier: list[Entry] = []
        if (self.path / MANIFEST).exists():
            self.earlier = read_manifest(self.path)[1]
            migrations.adopt_sweep_files(folder, [MANIFEST, RESULTS])

    def start(self, entries: list[Entry], command: str, redoes: bool) -> None:
        """What describes other runs goes first, or it would pass for this command's."""
        self.folder.reserve(MANIFEST, RESULTS, SUITE)
        self.folder.remove("failures/*")
        if redoes or entries != self.earlier:
            for name in (RESULTS, SUITE):
                self.folder.remove(name)
            for kind in (REPORT, PAPER):
                _withdraw(self.path / kind, kind)
        manifest = {"command": command, "entries": [entry._asdict() for entry in entries]}
        FORMAT.write(self.path / MANIFEST, manifest)

    def fail(self, scratch: Path, name: str, message: str) -> Path:
        """Keep a failed job's log, and return where."""
        log = (scratch / LOG).read_text("utf-8", "replace") if (scratch / LOG).exists() else ""
        self.folder.reserve(kept := f"failures/{name}.txt")
        write_text(self.path / kept, f"{message}\n\n{log}")
        return self.path / kept


@contextmanager
def claim_store(path: PathLike) -> Iterator[Store]:
    with claim(path, "sweep") as folder:
        yield Store(folder)


@contextmanager
def publishing(path: PathLike, kind: str) -> Iterator[Path]:
    """Yield a scratch folder, whose files then replace the last report's in `path`."""
    with _claim_derived(Path(path), kind) as folder:
        scratch = folder.scratch()
        yield scratch
        folder.publish(scratch)


@contextmanager
def _claim_derived(path: Path, kind: str) -> Iterator[Folder]:
    with claim(path, kind, wait=True) as folder:
        if kind == REPORT:
            migrations.adopt_report_files(folder)
        yield folder


def _withdraw(path: Path, kind: str) -> None:
    if (path / PRIVATE).exists() or migrations.has_report_listing(path):
        with _claim_derived(path, kind) as folder:
            if folder.remove():
                say(f"Removed the files in {path}, which showed other runs. Make them again.")
