"""The keys of a sweep file, their types, and what to say of one that is wrong."""

import difflib
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, WrapValidator

from proactive_gym import DEFAULT_ENV
from proactive_gym.utils.records import Format

FORMAT = Format(1, "give a whole number", key="version")

Item = TypeVar("Item")
Listed = Annotated[list[Item], Field(min_length=1)]
Text = Annotated[str, Field(min_length=1)]
Count = Annotated[int, Field(ge=1)]
Whole = Annotated[int, Field(ge=0)]
Values = dict[str, Any]


Episodes = Annotated[
    Count,
    WrapValidator(lambda value, check: "all" if str(value).lower() == "all" else check(value)),
]


def _declared(frontier: Any) -> Any:
    """True becomes None, which stands for the agent's own."""
    return (None if frontier else {}) if isinstance(frontier, bool) else frontier


def bare(key: str) -> BeforeValidator:
    """A bare name stands for a table with only that key."""
    return BeforeValidator(lambda item: {key: item} if isinstance(item, str) else item)


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)

    settings: Values = {}


class WorldTable(_Table):
    env: Text = DEFAULT_ENV
    label: Text | None = None


Worlds = Listed[Annotated[WorldTable, bare("env")]]


class AgentTable(_Table):
    agent: Text
    label: Text | None = None
    options: Values = {}
    grid: Values = {}
    frontier: Annotated[Values | None, BeforeValidator(_declared)] = {}
    train: bool | None = None
    steps: Count | None = None
    seeds: Listed[Whole] | None = None
    train_settings: Values = {}
    speaker: Values | None = None
    train_worlds: Worlds | None = None


class ConditionTable(_Table):
    label: Text | None = None
    tolerances: Listed[Any] | None = None
    grid: Values = {}
    agents: Listed[str] | None = None
    episodes: Episodes | None = None


class SweepFile(_Table):
    agents: Listed[Annotated[AgentTable, bare("agent")]]
    worlds: Worlds = [WorldTable()]
    conditions: Listed[Annotated[ConditionTable, bare("label")]] = [ConditionTable()]
    tolerances: Listed[Any] | None = None
    seeds: Listed[Whole] | None = None
    grid: Values = {}
    episodes: Episodes | None = None
    evaluation_seed: Whole = 0
    split: Text = "test"
    steps: Count | None = None
    transcripts: Whole = 10
    speaker: Values = {}
    balance: bool | None = None
    train_worlds: Worlds | None = None


_TABLES: dict[Any, type[BaseModel]] = {
    "agents": AgentTable,
    "worlds": WorldTable,
    "train_worlds": WorldTable,
    "conditions": ConditionTable,
}
_NEEDS = {
    "int_type": "must be a whole number",
    "string_type": "must be text",
    "bool_type": "must be true or false",
    "list_type": "must be a list",
    "dict_type": "must be a table",
    "too_short": "must not be empty",
    "string_too_short": "must not be empty",
    "float_type": "must be a number",
    "literal_error": "must be {expected}",
    "too_long": "must have at most {max_length} entries",
    "greater_than_equal": "must be at least {ge}",
    "less_than_equal": "must be at most {le}",
}


def check(content: dict[str, Any]) -> SweepFile:
    try:
        return SweepFile.model_validate(FORMAT.check(FORMAT.stamp(content), "the sweep"))
    except ValidationError as error:
        # A misspelt key comes first, as it also explains a missing one.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise ValueError(_explain(first)) from None


def _explain(error: Any) -> str:
    path, kind, table, where = error["loc"], error["type"], SweepFile, "the sweep"
    keys = list(table.model_fields)
    while len(path) > 1 and path[0] in _TABLES and (where == "the sweep" or path[0] != "agents"):
        keys, where = list(_TABLES[path[0]].model_fields), f"{path[0][:-1]} {path[1] + 1}"
        path = path[2:]
    if not path:
        return f"{where} must be a name or a table, got {error['input']!r}"
    if kind == "extra_forbidden":
        return f"unknown key {path[0]!r} in {where}; {_hint(path[0], keys)}"
    if kind == "missing" and path[0] == "agent":
        return f'{where} has no name; add agent = "NAME"'
    if kind == "missing":
        return 'the sweep lists no agents; add agents = ["random", "ipro"]'
    return f"{'each of ' * (len(path) > 1)}{path[0]} in {where} {unmet_need(error)}"


def unmet_need(error: Any) -> str:
    """What a value should have been, and what it was."""
    kind = error["type"]
    need = _NEEDS[kind].format(**error.get("ctx", {})) if kind in _NEEDS else error["msg"]
    return f"{need}, got {error['input']!r}"


def _hint(key: str, keys: list[str]) -> str:
    if key in SweepFile.model_fields or key == FORMAT.key:
        return "it belongs at the top of the file, before any [table]"
    if near := difflib.get_close_matches(key.lower(), keys, n=1):
        return f"did you mean {near[0]!r}?"
    return f"its keys are {', '.join(keys)}, and gym.make's go under settings"
