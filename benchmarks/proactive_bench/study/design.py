"""A study's file: its keys, their defaults, and what to say of one that is wrong."""

import difflib
import tomllib
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from proactive_bench.sweeps.schema import Listed, Values, Whole, bare, unmet_need
from proactive_bench.sweeps.spec import with_nones
from proactive_gym.utils.records import Format

FORMAT = Format(1, "give a whole number", key="version")
#: These keys may change while a study is under way. The rest are its design.
ADJUSTABLE = {
    "completion_code",
    "contact",
    "id_parameter",
    "idle_minutes",
    "max_participants",
    "simulated_users",
}

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class _Table(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", frozen=True)


class AgentTable(_Table):
    agent: Text
    label: Text | None = None
    options: Values = {}
    speaker: Values | None = None


class Question(_Table):
    """One of the `kind` "scale" has five points, from `low` to `high`. A "text" is optional."""

    text: Text
    name: Text | None = None
    kind: Literal["scale", "text"] = "scale"
    low: Text | None = None
    high: Text | None = None


class Task(_Table):
    start: Text
    goal: Text


class StudyFile(_Table):
    agents: Annotated[list[Annotated[AgentTable, bare("agent")]], Field(min_length=1, max_length=8)]
    consent: Text
    language: Literal["en", "zh"] | None = None
    world: Text | None = None
    settings: Values = {}
    speaker: Values | None = None
    dialogues: Annotated[int, Field(ge=1, le=24)] | None = None
    max_turns: Annotated[int, Field(ge=1, le=100)] = 12
    n_tasks: Annotated[int, Field(ge=1, le=500)] | None = None
    tasks: Annotated[Listed[Task], Field(max_length=500)] | None = None
    questions: Annotated[list[Annotated[Question, bare("text")]], Field(max_length=20)] | None = (
        None
    )
    title: Text | None = None
    instructions: Text | None = None
    goal_question: Text | None = None
    debriefing: str = ""
    min_delay: Annotated[float, Field(ge=0, le=60)] = 0.0
    seed: Whole = 0
    completion_code: Text | None = None
    contact: str = ""
    id_parameter: Text | None = None
    idle_minutes: Annotated[int, Field(ge=1)] = 30
    max_participants: Annotated[int, Field(ge=1, le=10_000)] = 1000
    simulated_users: Annotated[int, Field(ge=0, le=1000)] | None = None

    @property
    def labels(self) -> list[str]:
        return [each.label or each.agent for each in self.agents]


_TABLES: dict[Any, type[BaseModel]] = {"agents": AgentTable, "questions": Question, "tasks": Task}


def read_study(path: Path) -> StudyFile:
    content = with_nones(tomllib.loads(path.read_text("utf-8-sig")))
    try:
        file = StudyFile.model_validate(FORMAT.check(FORMAT.stamp(content), "the study"))
    except ValidationError as error:
        # A misspelt key comes first, as it also explains a missing one.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        raise ValueError(_explain(first)) from None
    require_different("agents", file.labels, "give each a label of its own")
    if file.dialogues and file.dialogues % len(file.agents):
        raise ValueError(
            f"everybody meets each agent equally often, so dialogues must be a multiple of "
            f"{len(file.agents)}, not {file.dialogues}"
        )
    if file.tasks and file.n_tasks:
        raise ValueError("give tasks or n_tasks, not both")
    if file.goal_question and "{topic}" not in file.goal_question:
        raise ValueError("goal_question must hold {topic}, where the goal's name goes")
    return file


def require_different(what: str, names: list[str], remedy: str) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} {what} are called {name!r}: {remedy}")


def _explain(error: Any) -> str:
    path, table, where = error["loc"], StudyFile, "the study"
    keys = list(table.model_fields)
    if len(path) > 1 and path[0] in _TABLES:
        keys, where = list(_TABLES[path[0]].model_fields), f"{path[0][:-1]} {path[1] + 1}"
        path = path[2:]
    if not path:
        return f"{where} must be a table with {' and '.join(keys[:2])}, got {error['input']!r}"
    if error["type"] == "missing":
        return f"{where} has no {path[0]}"
    if error["type"] != "extra_forbidden":
        return f"{path[0]} in {where} {unmet_need(error)}"
    near = difflib.get_close_matches(path[0].lower(), keys, n=1)
    hint = f"did you mean {near[0]!r}?" if near else f"its keys are {', '.join(keys)}"
    if path[0] in StudyFile.model_fields:
        hint = "it belongs at the top of the file, before any [table]"
    return f"unknown key {path[0]!r} in {where}; {hint}"
