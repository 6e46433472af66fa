"""The folder of a sweep or a bench.

    sweep.json       what the latest command asked for: the only runs that a report reads
    runs/NAME/       an evaluation
    agents/NAME/     a trained agent
    failures/        the logs of the latest command's failed jobs

A job works in a scratch folder, which only the command that holds the lock renames into place.
So a folder under runs/ or agents/ is complete, whenever a process was killed.
"""

import json
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from proactive_bench.sweeps.inputs import file_digest
from proactive_gym._support.files import write_text

FORMAT_VERSION = 1
MANIFEST = "sweep.json"
RECORD = "run.json"
LOG = "log.txt"
RESULTS = "results.csv"
EPISODES = "episodes.csv"
CURVE = "curve.csv"
TRANSCRIPTS = "transcripts.jsonl"
DIAGNOSTICS = "diagnostics.npz"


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
    baseline: str | None  # "pop-gcr" or "pop-us", if balance is measured against it
    listed: bool  # false if it was run only for that


def write_record(path: Path, record: dict[str, Any]) -> None:
    content = {"format_version": FORMAT_VERSION, **record}
    write_text(path, json.dumps(content, indent=1, ensure_ascii=False) + "\n")


def read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        newer = record["format_version"] > FORMAT_VERSION
    except (ValueError, KeyError, TypeError):
        raise DamagedError(f"{path} is damaged, or was not written by proactive") from None
    if newer:
        raise ValueError(
            f"{path} has format version {record['format_version']}, and this release reads "
            f"version {FORMAT_VERSION}: upgrade proactive-gym"
        )
    return record


class DamagedError(ValueError):
    """A stored file is not what was written."""


def seal(folder: Path, record: dict[str, Any]) -> None:
    """Write a finished job's record, with the checksums of its other files."""
    files = sorted(path for path in folder.iterdir() if path.is_file() and path.name != LOG)
    write_record(folder / RECORD, {**record, "checksums": {p.name: file_digest(p) for p in files}})


def verified_record(folder: Path) -> dict[str, Any]:
    """The record of a finished job, whose files are as it left them."""
    record = read_record(folder / RECORD)
    for name, digest in record.get("checksums", {}).items():
        if not (folder / name).is_file() or file_digest(folder / name) != digest:
            raise DamagedError(f"{folder / name} has changed; run the sweep again to restore it")
    return record


def is_done(folder: Path) -> bool:
    try:
        return verified_record(folder).get("name") == folder.name
    except (DamagedError, FileNotFoundError):
        return False


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.runs = self.folder / "runs"
        self.agents = self.folder / "agents"
        self.failures = self.folder / "failures"
        self._scratch = self.folder / ".unfinished"

    @contextmanager
    def claim(self, entries: list[Entry], command: str) -> Iterator[None]:
        """Hold the folder for a sweep of `entries`."""
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder / ".lock").acquire(timeout=0)
        except Timeout:
            raise OSError(f"another sweep is running in {self.folder}") from None
        with lock:
            if (self.folder / MANIFEST).exists():
                read_record(self.folder / MANIFEST)
                # These describe the last command, and would pass for this one's if it were killed.
                (self.folder / RESULTS).unlink(missing_ok=True)
                shutil.rmtree(self.failures, ignore_errors=True)
            elif taken := [name for name in (RESULTS, "failures") if (self.folder / name).exists()]:
                raise FileExistsError(
                    f"{self.folder} has its own {taken[0]}, which a sweep would overwrite: "
                    "choose another folder"
                )
            shutil.rmtree(self._scratch, ignore_errors=True)
            manifest = {"command": command, "entries": [entry._asdict() for entry in entries]}
            write_record(self.folder / MANIFEST, manifest)
            try:
                yield
            finally:
                shutil.rmtree(self._scratch, ignore_errors=True)

    def scratch(self) -> Path:
        """A name for a job's folder that no other process, past or present, knows."""
        self._scratch.mkdir(exist_ok=True)
        return self._scratch / uuid.uuid4().hex

    def commit(self, scratch: Path, target: Path) -> None:
        target.parent.mkdir(exist_ok=True)
        if target.exists():
            target.rename(self.scratch())
        scratch.rename(target)

    def fail(self, scratch: Path, name: str, message: str) -> Path:
        """Keep a failed job's log, and return where."""
        log = (scratch / LOG).read_text("utf-8", "replace") if (scratch / LOG).exists() else ""
        write_text(self.failures / f"{name}.txt", f"{message}\n\n{log}")
        return self.failures / f"{name}.txt"
