"""What a worker is asked to do, as it crosses a pipe or a network."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from proactive_agents.lifecycle.seating import Settings, merge


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    agent: str
    env: str
    options: dict[str, Any]
    settings: Settings
    agent_settings: Settings
    name: str = ""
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
    def all_settings(self) -> Settings:
        return merge(self.settings, self.agent_settings)


class Training(_Request):
    kind: Literal["train"] = "train"
    seed: int
    steps: int | None


class Evaluation(_Request):
    kind: Literal["evaluate"] = "evaluate"
    episodes: int | str
    evaluation_seed: int
    split: str
    transcripts: int
    saved: str | None  # The folder of a saved run.
    training: str | None  # The name of the job whose weights it plays.
    weights: str | None = None  # That job's folder.


Request = Training | Evaluation
REQUEST: TypeAdapter[Request] = TypeAdapter(Annotated[Request, Field(discriminator="kind")])
