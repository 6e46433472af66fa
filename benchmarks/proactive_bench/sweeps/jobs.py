"""A training or an evaluation, checked and whole. It crosses a pipe or a network as JSON."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from proactive_agents.lifecycle.inputs import Values, merge
from proactive_agents.lifecycle.keys import Key


class _Job(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    agent: str
    env: str
    options: dict[str, Any]
    settings: Values
    agent_settings: Values
    agent_calls: int = 0  # The most that the agent makes to language models in a turn.
    title: str = Field(default="", exclude=True)
    key: Key = Field(default=Key("", {}, ()), exclude=True)
    name: str = ""  # Of its key, and of its folder.
    command: str = ""
    max_calls: int | None = None  # To language models.
    refresh: bool = False  # Ask them anew.
    # What the sweep saw, which the worker must see too.
    world: dict[str, str] = {}
    other_worlds: list[dict[str, str]] = []
    code: dict[str, str] = {}  # A hash for the agent, and for a Python user or reward.
    files: dict[str, str] = {}
    # Where things are.
    folders: list[str] = []
    world_files: list[str] = []
    moved: dict[str, str] = {}  # On a cluster: each path's place on the worker.

    @property
    def all_settings(self) -> Values:
        return merge(self.settings, self.agent_settings)


class TrainingJob(_Job):
    kind: Literal["train"] = "train"
    seed: int
    steps: int
    training: None = None


class EvaluationJob(_Job):
    kind: Literal["evaluate"] = "evaluate"
    episodes: int | str
    evaluation_seed: int
    split: str
    transcripts: int
    speaker: dict[str, Any] | None = None  # A language model's options.
    worded: int = 0  # The episodes that it words, at each tolerance.
    saved: str | None  # The folder of a saved run.
    training: str | None  # The name of the job whose weights it plays.
    weights: str | None = None  # That job's folder.


Job = TrainingJob | EvaluationJob
JOB: TypeAdapter[Job] = TypeAdapter(Annotated[Job, Field(discriminator="kind")])
