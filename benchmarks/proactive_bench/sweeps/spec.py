"""The sweep file: read, checked key by key, and with its axes spelt out."""

import difflib
import itertools
import json
import math
import os
import tomllib
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from proactive_bench.commands.options import DEFAULT_ENV
from proactive_gym import OBSERVATION_SETTINGS

VERSION = 1
MAX_RUNS = 100_000

Settings = dict[str, Any]

_KINDS = {
    int: "a whole number",
    str: "text",
    bool: "true or false",
    list: "a list",
    dict: "a table",
}
_TOP = {
    "version": int,
    "agents": list,
    "worlds": list,
    "conditions": list,
    "tolerances": list,
    "seeds": list,
    "settings": dict,
    "grid": dict,
    "episodes": int,
    "evaluation_seed": int,
    "split": str,
    "steps": int,
    "transcripts": int,
    "balance": bool,
}
_WORLD = {"env": str, "label": str, "settings": dict}
_AGENT = {
    "agent": str,
    "label": str,
    "options": dict,
    "grid": dict,
    "frontier": dict,
    "train": bool,
    "steps": int,
    "settings": dict,
    "train_settings": dict,
}
_CONDITION = {
    "label": str,
    "tolerances": list,
    "settings": dict,
    "grid": dict,
    "agents": list,
    "episodes": int,
}
_MINIMUM = {"version": 1, "episodes": 1, "steps": 1, "evaluation_seed": 0, "transcripts": 0}


class Point(NamedTuple):
    """One combination of a grid's values."""

    label: str
    values: Settings


class WorldSpec(NamedTuple):
    env: str
    label: str | None
    settings: Settings


class AgentSpec(NamedTuple):
    agent: str
    label: str
    listed_as: str  # the label before its grid point was added
    options: Settings
    frontier: list[Point]
    train: bool | None
    steps: int | None
    settings: Settings
    train_settings: Settings


class Condition(NamedTuple):
    label: str
    settings: Settings
    agents: list[str] | None
    episodes: int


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
    balance: bool


def read_sweep(path: str | os.PathLike[str]) -> Sweep:
    """Read a TOML sweep file."""
    file = Path(path)
    try:
        return parse_sweep(tomllib.loads(file.read_text("utf-8-sig")), folder=file.parent)
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from error


def parse_sweep(content: Mapping[str, Any], folder: str | os.PathLike[str] = ".") -> Sweep:
    """Build a sweep from what a sweep file would hold."""
    try:
        top = json.loads(json.dumps(content, default=os.fspath, allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ValueError(
            'a sweep holds finite numbers, text, lists and tables; write a class as "module:Class"'
        ) from error
    if isinstance(top.get("version"), int) and top["version"] > VERSION:
        raise ValueError(f"sweep version {top['version']} needs a newer proactive-gym")
    _check(top, _TOP, "the sweep")
    if "agents" not in top:
        raise ValueError('the sweep lists no agents; add agents = ["random", "ipro"]')
    seeds = top.get("seeds")
    if not all(type(seed) is int and seed >= 0 for seed in seeds or ()):
        raise ValueError(f"seeds must be whole numbers from 0, got {seeds}")

    shared = _settings(top)
    worlds = [
        WorldSpec(
            table.get("env", DEFAULT_ENV), table.get("label"), merge(shared, _settings(table))
        )
        for table in _tables(top.get("worlds", [{}]), _WORLD, "world", "env")
    ]
    agents = [
        agent
        for table in _tables(top["agents"], _AGENT, "agent", "agent")
        for agent in _agents(table, top.get("steps"))
    ]
    conditions = [
        condition
        for table in _tables(top.get("conditions", [{}]), _CONDITION, "condition", "label")
        for condition in _conditions(table, top.get("episodes", 3000), agents)
    ]
    grid = _points(top.get("grid", {}))
    refuse_repeats(seeds or (), "seed")
    refuse_repeats((agent.label for agent in agents), "agent", "give each its own label")
    refuse_repeats((each.label for each in conditions), "condition", "give each its own label")
    per_cell = sum(len(agent.frontier) + 1 for agent in agents) * len(seeds or [0])
    _refuse_large(len(worlds) * len(grid) * len(conditions) * per_cell)
    return Sweep(
        folder=Path(folder).resolve(),
        worlds=worlds,
        grid=grid,
        agents=agents,
        conditions=conditions,
        seeds=seeds,
        evaluation_seed=top.get("evaluation_seed", 0),
        split=top.get("split", "test"),
        transcripts=top.get("transcripts", 5),
        balance=top.get("balance", True),
    )


def merge(*layers: Settings) -> Settings:
    """Later layers win, table by table, so that `reward.success` leaves `reward.quit` alone."""
    merged: Settings = {}
    for layer in layers:
        for key, value in layer.items():
            both = isinstance(value, dict) and isinstance(merged.get(key), dict)
            merged[key] = merge(merged[key], value) if both else value
    return merged


def refuse_repeats(values: Iterable[Any], what: str, advice: str = "list it once") -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise ValueError(f"the {what} {value!r} appears {count} times; {advice}")


def _refuse_large(runs: int) -> None:
    if runs > MAX_RUNS:
        raise ValueError(f"the sweep has {runs:,} combinations; the limit is {MAX_RUNS:,}")


def _check(table: Any, kinds: Mapping[str, type], where: str) -> None:
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a name or a table, got {table!r}")
    for key, value in table.items():
        if key not in kinds:
            if key in _TOP:
                hint = "it belongs at the top of the file, before any [table]"
            elif near := difflib.get_close_matches(key.lower(), kinds, n=1):
                hint = f"did you mean {near[0]!r}?"
            else:
                hint = f"its keys are {', '.join(kinds)}, and gym.make's go under settings"
            raise ValueError(f"unknown key {key!r} in {where}; {hint}")
        kind = type(value)
        if kind is not kinds[key]:
            raise ValueError(f"{key} in {where} must be {_KINDS[kinds[key]]}, got {value!r}")
        if kind in (list, str) and not value:
            raise ValueError(f"{key} in {where} is empty")
        if key in _MINIMUM and value < _MINIMUM[key]:
            raise ValueError(f"{key} in {where} must be at least {_MINIMUM[key]}, got {value}")


def _tables(items: list, kinds: Mapping[str, type], what: str, bare: str) -> list[Settings]:
    """The checked entries of a list, in which a bare name stands for a table with only that."""
    tables = [{bare: item} if isinstance(item, str) else item for item in items]
    for number, table in enumerate(tables, 1):
        _check(table, kinds, f"{what} {number}")
    return tables


def _with_nones(value: Any) -> Any:
    """TOML has no null, so "none" stands for it, as in --set."""
    if isinstance(value, dict):
        return {key: _with_nones(item) for key, item in value.items()}
    return None if isinstance(value, str) and value.lower() == "none" else value


def _settings(table: Settings) -> Settings:
    settings = _with_nones(table.get("settings", {}))
    if "tolerances" in table:
        if "tolerance" in settings or "tolerance" in table.get("grid", {}):
            raise ValueError("tolerances and a tolerance setting are both given; keep one")
        settings["tolerance"] = table["tolerances"]
    return settings


def _axes(grid: Settings, path: tuple[str, ...] = ()) -> dict[tuple[str, ...], list]:
    axes = {}
    for key, values in grid.items():
        inner = (*path, *key.split("."))
        if isinstance(values, dict):
            axes.update(_axes(values, inner))
        elif isinstance(values, list) and values:
            refuse_repeats(map(_spell, values), f"{key} value")
            axes[inner] = values
        else:
            raise ValueError(f"the axis {'.'.join(inner)} needs a list of values, got {values!r}")
    return axes


def _spell(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _points(grid: Settings) -> list[Point]:
    axes = _axes(grid)
    _refuse_large(math.prod(map(len, axes.values())))
    points = []
    for values in itertools.product(*axes.values()):
        names, layers = [], []
        for path, value in zip(axes, values, strict=True):
            names.append(f"{'.'.join(path)}={_spell(value)}")
            for key in reversed(path):
                value = {key: value}
            layers.append(_with_nones(value))
        points.append(Point(", ".join(names), merge(*layers)))
    return points


def _agents(table: Settings, steps: int | None) -> list[AgentSpec]:
    if "agent" not in table:
        raise ValueError(f'an agent has no name; add agent = "NAME" to {table}')
    label: str = table.get("label") or table["agent"]
    settings = _settings(table)
    if unfair := sorted(settings.keys() - set(OBSERVATION_SETTINGS)):
        raise ValueError(
            f"{label} can't have its own {unfair[0]}, since all agents meet the same task; "
            "use train_settings, or a condition"
        )
    return [
        AgentSpec(
            agent=table["agent"],
            label=f"{label} ({point.label})" if point.label else label,
            listed_as=label,
            options=merge(_with_nones(table.get("options", {})), point.values),
            frontier=_points(table["frontier"]) if table.get("frontier") else [],
            train=table.get("train", True if "steps" in table else None),
            steps=table.get("steps", steps),
            settings=settings,
            train_settings=_with_nones(table.get("train_settings", {})),
        )
        for point in _points(table.get("grid", {}))
    ]


def _conditions(table: Settings, episodes: int, agents: list[AgentSpec]) -> list[Condition]:
    labels = [name for agent in agents for name in (agent.listed_as, agent.label)]
    for name in table.get("agents", ()):
        if name not in labels:
            known = ", ".join(dict.fromkeys(labels))
            raise ValueError(f"a condition names the agent {name!r}; the labels are {known}")
    return [
        Condition(
            label=", ".join(filter(None, [table.get("label"), point.label])),
            settings=merge(_settings(table), point.values),
            agents=table.get("agents"),
            episodes=table.get("episodes", episodes),
        )
        for point in _points(table.get("grid", {}))
    ]
