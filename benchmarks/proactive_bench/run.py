"""One finished run, as its folder holds it."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from proactive_agents.lifecycle import provenance, saved
from proactive_bench import store
from proactive_bench.spreadsheet import inert
from proactive_gym import Transcript, load_transcripts
from proactive_gym.metrics import by_user
from proactive_gym.registry import Suite

Tolerance = float | None  # None stands for all of them together.


@dataclass
class Run:
    """One agent, with one training seed, on one world under one condition."""

    entry: store.Entry
    folder: Path
    record: dict[str, Any]
    _by_user: dict[Tolerance, Any] = field(
        default_factory=dict, init=False, compare=False, repr=False
    )

    @property
    def seed(self) -> int | None:
        return self.entry.seed

    @property
    def role(self) -> str:
        if self.entry.frontier:
            return "frontier"
        return "oracle" if self.privileged else "agent"

    @property
    def privileged(self) -> bool:
        """Whether it was told the user's true preferences, whatever it is called."""
        return bool(self.record["observation"].get("true_preferences"))

    @property
    def provenance(self) -> dict[str, Any]:
        """How long it was trained, on what, and what it observes."""
        learning = self.record["learning"]
        return {
            "steps": np.nan if learning["steps"] is None else learning["steps"],
            "trained_on": learning["trained_on"] or provenance.UNKNOWN,
            "observes": provenance.observes(self.record["observation"]),
        }

    @property
    def departures(self) -> list[str]:
        """What keeps it from being compared with the suite's published scores."""
        return self.record["departures"]

    @property
    def protocol(self) -> int:
        return self.record["protocol"]

    @property
    def suite(self) -> Suite | None:
        return Suite(**self.record["suite"]) if self.record["suite"] else None

    @property
    def version(self) -> str:
        return self.record["versions"]["proactive-gym"]

    @property
    def made_by(self) -> dict[str, Any]:
        """The columns that say what a figure may be compared with."""
        suite, suite_version = self.suite or ("", np.nan)
        return {
            "suite": suite,
            "suite_version": suite_version,
            "scoring": self.record["scoring"],
            "protocol": self.protocol,
            "version": self.version,
        }

    @property
    def title(self) -> str:
        world, condition, agent, seed = self.entry.place
        details = [condition] * (condition != "default") + [f"seed {seed}"] * (seed is not None)
        return ", ".join([f"{agent} on {world}", *details])

    @property
    def specification(self) -> str:
        """The agent in full, with its options."""
        options, trained = self.record["options"], self.agent_folder
        if trained and saved.is_saved(trained):
            options = saved.read_record(trained)["options"] | options
        listed = ",".join(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in options.items())
        # A saved agent's whole path is its owner's business, unless its label was cut from it.
        name = self.record.get("saved") if self.entry.agent.startswith("…") else None
        return (name or self.record["agent"]) + f"[{listed}]" * bool(listed)

    @property
    def agent_folder(self) -> Path | None:
        """Its weights, if the sweep trained them."""
        training = self.record["training"]
        return self.folder.parents[1] / "agents" / training if training else None

    @cached_property
    def episodes(self) -> pd.DataFrame:
        """A row for each episode and tolerance."""
        names = dict.fromkeys(("start_name", "goal_name"), str)
        table = pd.read_csv(self.folder / store.EPISODES, converters=names)
        stats = [f"{name}_{stat}" for name in self.record["diagnostics"] for stat in ("mean", "sd")]
        return table.rename(columns={inert(name): name for name in stats})

    @cached_property
    def curve(self) -> pd.DataFrame | None:
        """GCR and US on the valid split, by training step."""
        path = self.folder / store.CURVE
        return pd.read_csv(path) if path.exists() else None

    def transcripts(self) -> list[Transcript]:
        path = self.folder / store.TRANSCRIPTS
        return load_transcripts(path) if path.exists() else []

    def moves(self) -> dict[str, np.ndarray]:
        """`actions` and their `topics`, as [rows of `episodes`, turns], and -1 after the end."""
        with np.load(self.folder / store.MOVES) as stored:
            return dict(stored)

    def turn_diagnostics(self) -> dict[str, np.ndarray]:
        """Each diagnostic as [rows of `episodes`, turns], NaN after an episode's end."""
        if not self.record["diagnostics"]:
            return {}
        with np.load(self.folder / store.DIAGNOSTICS) as stored:
            return dict(zip(self.record["diagnostics"], stored["values"], strict=True))

    def at(self, tolerance: Tolerance) -> pd.DataFrame:
        """The episodes of one tolerance, or all of them."""
        table = self.episodes
        return table if tolerance is None else table[table["tolerance"] == tolerance]

    def columns(self, tolerance: Tolerance) -> dict[str, np.ndarray]:
        """The same as arrays, which are much quicker to work on."""
        if tolerance is None:
            return self._columns
        rows = self._columns["tolerance"] == tolerance
        return {name: column[rows] for name, column in self._columns.items()}

    def by_user(self, tolerance: Tolerance) -> tuple[np.ndarray, np.ndarray]:
        """Each user's GCR and US."""
        if tolerance not in self._by_user:
            columns = self.columns(tolerance)
            self._by_user[tolerance] = by_user(columns, "gcr"), by_user(columns, "us")
        return self._by_user[tolerance]

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        columns = {name: np.asarray(column) for name, column in self.episodes.items()}
        return columns | {"outcome": columns["outcome"].astype(str)}  # Quick to compare.
