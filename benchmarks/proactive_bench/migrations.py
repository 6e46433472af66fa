"""Brings what earlier releases wrote in a sweep's folder up to today's form."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from proactive_gym.evaluation.report import PROTOCOL
from proactive_gym.utils.folders import Folder
from proactive_gym.utils.records import Format

_LISTING = ".report.json"  # 0.1.0's list of a report's files.
#: The ends of the columns that releases of protocol 1 worked out otherwise: they had narrower
#: intervals for rare outcomes, and called their scores comparable.
CHANGED_COLUMNS = ("_low", "_high", "comparable", "departures")


def upgrade_run(record: dict[str, Any]) -> dict[str, Any]:
    """A `run.json`. 0.1.0 had no tracks, and 0.2.0 had one suite and didn't name it."""
    track = record.get("track")
    record = {
        "protocol": 1,
        "scoring": "area",
        "track": None,
        "suite": track and {"name": "core", "version": 1},
        "departures": [f"{record.get('env')} is not a track"],
        "learning": {"steps": None, "trained_on": None},
        **{name: {} for name in ("models", "commits", "files_read")},
        **record,
    }
    if track and record["protocol"] != PROTOCOL:
        cause = f"protocol {record['protocol']}, which met each user several times"
        record["departures"] = [*record["departures"], cause]
    return record


def upgrade_columns(names: Collection[str]) -> dict[str, str]:
    """New names for a `results.csv`'s columns. Up to 0.2.0, its `score` was of one setting."""
    is_old = "family" in names and "single_score" not in names
    return {name: f"single_{name}" for name in names if is_old and name.startswith("score")}


def adopt_sweep_files(folder: Folder, names: list[str]) -> None:
    """0.1.0 kept no ledger of the files that are ours to replace."""
    if folder.is_new:
        logs = [f"failures/{path.name}" for path in folder.path.glob("failures/*-*.txt")]
        folder.adopt([*names, *logs])


def has_report_listing(path: Path) -> bool:
    return (path / _LISTING).exists()


def adopt_report_files(folder: Folder) -> None:
    if has_report_listing(folder.path):
        listed = Format(1, "delete the report").read(folder.path / _LISTING).get("files", [])
        folder.adopt([_LISTING, *listed])
