"""The sweep file: read, and with its axes spelt out."""

import itertools
import json
import math
import os
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from proactive_agents.lifecycle.inputs import Values, merge
from proactive_agents.lifecycle.names import name_of
from proactive_bench.sweeps import labels, schema
from proactive_gym import OBSERVATION_SETTINGS

MAX_RUNS = 100_000
_VALUE_TABLES = {"settings", "train_settings", "options", "grid", "frontier", "speaker"}


class Point(NamedTuple):
    """One combination of a grid's values."""

    label: str
    values: Values


class WorldSpec(NamedTuple):
    env: str
    label: str | None
    settings: Values


class AgentSpec(NamedTuple):
    agent: str
    label: str
    listed_as: str  # the label before it was shortened, or its grid point added
    options: Values
    frontier: list[Point] | None  # None stands for the agent's own
    train: bool | None
    steps: int | None
    settings: Values
    train_settings: Values
    train_worlds: Sequence[WorldSpec] = ()
    seeds: list[int] | None = None
    speaker: Values | None = None  # a language model's options


class Condition(NamedTuple):
    label: str
    settings: Values
    agents: list[str] | None
    episodes: int | str | None  # None stands for the id's usual


@dataclass(frozen=True)
class Sweep:
    folder: Path  # relative paths and plug-in modules are found here
    worlds: list[WorldSpec]
    grid: list[Point]
    agents: list[AgentSpec]
    conditions: list[Condition]
    seeds: list[int] | None
    evaluation_seed: int
    split: str
    transcripts: int
    balance: bool | None  # None: on the paper's ids only


def read_sweep(path: str | os.PathLike[str]) -> Sweep:
    """Read a TOML sweep file."""
    file = Path(path)
    try:
        return parse_sweep(with_nones(tomllib.loads(file.read_text("utf-8-sig"))), file.parent)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from error


def with_nones(value: Any, path: tuple[str, ...] = ()) -> Any:
    """TOML has no null, so "none" stands for it among settings and options, as in --set.

    A language model's `extra` goes to its server as written.
    """
    if isinstance(value, dict):
        return {key: with_nones(item, (*path, *key.split("."))) for key, item in value.items()}
    if isinstance(value, list):
        return [with_nones(item, path) for item in value]
    is_value = "extra" not in path and not _VALUE_TABLES.isdisjoint(path)
    return None if is_value and isinstance(value, str) and value.lower() == "none" else value


def parse_sweep(content: Mapping[str, Any], folder: str | os.PathLike[str] = ".") -> Sweep:
    """Build a sweep from what a sweep file would hold, but with `None` for its "none"."""
    try:
        top = json.loads(
            json.dumps(content, default=lambda value: os.fspath(name_of(value)), allow_nan=False)
        )
    except (TypeError, ValueError) as error:
        raise ValueError(
            "a sweep holds finite numbers, text, lists, tables and top-level classes"
        ) from error
    file = schema.check(top)
    seeds, shared = file.seeds, _settings(file)
    worlds = _worlds(file.worlds, shared)
    named = [
        labels.Named(each.label or each.agent, each.agent, each.options) for each in file.agents
    ]
    agents = [
        agent
        for table, label in zip(file.agents, labels.short_labels(named), strict=True)
        for agent in _agents(table, label, file)
    ]
    conditions = [
        condition
        for table in file.conditions
        for condition in _conditions(table, file.episodes, agents)
    ]
    grid = _points(file.grid)
    for listed in (seeds, *(agent.seeds for agent in agents)):
        refuse_repeats(listed or (), "seed")
    refuse_repeats((agent.label for agent in agents), "agent", "give each its own label")
    refuse_repeats((each.label for each in conditions), "condition", "give each its own label")
    per_cell = sum((len(each.frontier or ()) + 1) * len(each.seeds or [0]) for each in agents)
    _refuse_large(len(worlds) * len(grid) * len(conditions) * per_cell)
    return Sweep(
        folder=Path(folder).resolve(),
        worlds=worlds,
        grid=grid,
        agents=agents,
        conditions=conditions,
        seeds=seeds,
        evaluation_seed=file.evaluation_seed,
        split=file.split,
        transcripts=file.transcripts,
        balance=file.balance,
    )


def refuse_repeats(values: Iterable[Any], what: str, advice: str = "list it once") -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"the {what} {value!r} appears {count} times; {advice}")


def _refuse_large(runs: int) -> None:
    if runs > MAX_RUNS:
        raise ValueError(f"the sweep has {runs:,} combinations; the limit is {MAX_RUNS:,}")


def _settings(table: schema.SweepFile | schema.ConditionTable) -> Values:
    settings = dict(table.settings)
    if table.tolerances:
        if "tolerance" in settings or "tolerance" in table.grid:
            raise ValueError("tolerances and a tolerance setting are both given; keep one")
        settings["tolerance"] = table.tolerances
    return settings


def _axes(grid: Values, path: tuple[str, ...] = ()) -> dict[tuple[str, ...], list]:
    axes = {}
    for key, values in grid.items():
        inner = (*path, *key.split("."))
        if isinstance(values, dict):
            axes.update(_axes(values, inner))
        elif isinstance(values, list) and values:
            refuse_repeats(map(spell, values), f"{key} value")
            axes[inner] = values
        else:
            raise ValueError(f"the axis {'.'.join(inner)} needs a list of values, got {values!r}")
    return axes


def spell(value: Any) -> str:
    if value is None:
        return "none"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _points(grid: Values) -> list[Point]:
    axes = _axes(grid)
    _refuse_large(math.prod(map(len, axes.values())))
    points = []
    for values in itertools.product(*axes.values()):
        names, layers = [], []
        for path, value in zip(axes, values, strict=True):
            names.append(f"{'.'.join(path)}={spell(value)}")
            for key in reversed(path):
                value = {key: value}
            layers.append(value)
        points.append(Point(", ".join(names), merge(*layers)))
    return points


def frontier_points(grid: Mapping[str, Any]) -> list[Point]:
    return _points(json.loads(json.dumps(dict(grid)))) if grid else []


def _worlds(tables: list[schema.WorldTable], shared: Values) -> list[WorldSpec]:
    return [WorldSpec(each.env, each.label, merge(shared, each.settings)) for each in tables]


def _agents(table: schema.AgentTable, label: str, file: schema.SweepFile) -> list[AgentSpec]:
    settings = table.settings
    if unfair := sorted(settings.keys() - set(OBSERVATION_SETTINGS)):
        raise ValueError(
            f"{label} can't have its own {unfair[0]}, since all agents meet the same task; "
            "use train_settings, or a condition"
        )
    return [
        AgentSpec(
            agent=table.agent,
            label=f"{label} ({point.label})" if point.label else label,
            listed_as=table.label or table.agent,
            options=merge(table.options, point.values),
            frontier=None if table.frontier is None else frontier_points(table.frontier),
            train=True
            if (table.steps or table.train_worlds) and table.train is None
            else table.train,
            steps=table.steps or file.steps,
            seeds=table.seeds or file.seeds,
            settings=settings,
            train_worlds=_worlds(table.train_worlds or file.train_worlds or [], {}),
            train_settings=table.train_settings,
            speaker=(file.speaker if table.speaker is None else table.speaker) or None,
        )
        for point in _points(table.grid)
    ]


def _conditions(
    table: schema.ConditionTable, episodes: int | str | None, agents: list[AgentSpec]
) -> list[Condition]:
    labels = [name for agent in agents for name in (agent.listed_as, agent.label)]
    for name in table.agents or ():
        if name not in labels:
            known = ", ".join(dict.fromkeys(labels))
            raise ValueError(f"a condition names the agent {name!r}; the labels are {known}")
    return [
        Condition(
            label=", ".join(filter(None, [table.label, point.label])),
            settings=merge(_settings(table), point.values),
            agents=table.agents,
            episodes=table.episodes or episodes,
        )
        for point in _points(table.grid)
    ]
