"""From a study's file to all that it takes to run it, with every default filled in and checked."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import proactive_agents
from proactive_agents.lifecycle import inputs, saved, sources
from proactive_bench.study import asset
from proactive_bench.study.design import (
    ADJUSTABLE,
    AgentTable,
    Question,
    StudyFile,
    read_study,
    require_different,
)
from proactive_bench.sweeps.agents import saved_run
from proactive_gym import SUITES, Conversation, World
from proactive_gym.configuration import configure, suite_of, world_options
from proactive_gym.registry import PERSUADABLE
from proactive_gym.text.speakers import resolve_speaker
from proactive_gym.text.templates import templates_of

# People must know the topics: films, or Beijing's sights.
_WORLDS = {"en": SUITES["persuasion"]["people"], "zh": SUITES["persuasion"]["travel"]}
_WORDED = ("title", "instructions", "goal_question")
_USUAL_TASKS = 12
_MODEL_CONCURRENCY = 100
# A model's options that change none of its answers.
_TRANSPORT = {"concurrency", "key_variable", "max_calls", "retries", "timeout"}


class Agent(NamedTuple):
    label: str
    policy: Any
    speaker: Any
    record: dict[str, Any]  # What tells it from any other agent.


@dataclass(frozen=True)
class Materials:
    """`design` is what decides the data, as JSON data. `settings` name the world as it is built."""

    file: StudyFile
    design: dict[str, Any]
    agents: list[Agent]
    world: World
    settings: dict[str, Any]
    wording: dict[str, Any]

    def conversation(self, agent: int, task: int, episode: int) -> Conversation:
        return Conversation(
            self.agents[agent].policy,
            self.design["world"],
            seed=self.file.seed,
            episode=episode,
            speaker=self.agents[agent].speaker,
            **self.design["tasks"][task],
            **self.settings,
        )

    def spoken(self, name: str) -> str:
        return templates_of(self.world).spoken(name)


def load_materials(path: Path) -> Materials:
    try:
        return _prepare(read_study(path), path.parent)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _prepare(file: StudyFile, folder: Path) -> Materials:
    env_id = file.world or _WORLDS[file.language or "en"]
    # People may refuse the goal and leave, so their simulated counterparts must be able to.
    traits = {} if suite_of(env_id) or "user" in file.settings else PERSUADABLE
    given = {"max_turns": file.max_turns, "split": "test", **traits, **file.settings}
    located = inputs.locate(given, folder)
    setup = configure(env_id, located)
    world, of_world = setup.world, world_options(env_id)
    settings = {key: value for key, value in located.items() if key not in of_world}
    language = file.language or ("zh" if templates_of(world).chinese else "en")
    wording = tomllib.loads(asset(f"{language}.toml"))
    dialogues = file.dialogues or len(file.agents) * (2 if len(file.agents) < 4 else 1)
    design = file.model_dump(exclude={*ADJUSTABLE, "n_tasks", "speaker"}) | {
        "world": env_id,
        "settings": given,
        "max_turns": given["max_turns"],
        "fingerprint": [world.fingerprint, world.embedding_checksum],
        "may_refuse": bool(setup.settings.traits.acceptance),
        "language": language,
        "dialogues": dialogues,
        "tasks": _tasks(file, world, given["split"], dialogues),
        "questions": _questions(file, wording),
        **{key: getattr(file, key) or wording[key] for key in _WORDED},
    }
    agents = [_agent(each, file, folder, env_id, located) for each in file.agents]
    design["agents"] = [each.record for each in agents]
    materials = Materials(file, design, agents, world, {**settings, "world": world}, wording)
    for number, agent in enumerate(agents):
        try:  # This also compiles the rules and wakes a model, before anybody waits for them.
            trial = materials.conversation(number, 0, 0)
            trial.next_line()
            trial.observe(0.5, accepted=True)
        except ValueError as error:
            raise ValueError(f"{agent.label}: {error}") from error
    return materials


def _questions(file: StudyFile, wording: dict[str, Any]) -> list[dict[str, Any]]:
    asked = file.questions
    if asked is None:
        asked = [Question(**each) for each in wording["questions"]]
    usual = {"low": wording["disagree"], "high": wording["agree"]}
    questions = [
        {"name": f"q{number}", **usual, **each.model_dump(exclude_none=True)}
        for number, each in enumerate(asked, 1)
    ]
    require_different("questions", [each["name"] for each in questions], "rename one")
    return questions


def _tasks(file: StudyFile, world: World, split: str, dialogues: int) -> list[dict[str, str]]:
    if file.tasks:
        pairs = [(world.topic_id(each.start), world.topic_id(each.goal)) for each in file.tasks]
    else:
        pairs = _best_known_tasks(world, split, file.n_tasks or max(_USUAL_TASKS, dialogues))
        if len(pairs) < (file.n_tasks or 0):
            raise ValueError(f"the {split} split has only {len(pairs)} tasks that share no topic")
    if len(pairs) < dialogues:
        raise ValueError(f"{dialogues} dialogues need as many tasks, and there are {len(pairs)}")
    tasks = [{"start": world.names[start], "goal": world.names[goal]} for start, goal in pairs]
    require_different("goals", [each["goal"] for each in tasks], "one who met it twice would know")
    for task in (each for each in tasks if each["start"] == each["goal"]):
        raise ValueError(f"a task starts at its goal, {task['goal']!r}")
    return tasks


def _best_known_tasks(world: World, split: str, count: int) -> list[tuple[int, int]]:
    """Those whose less connected end has the most neighbours. No two share a topic."""
    tasks, chosen, used = world.tasks[split], [], set[int]()
    fame = np.diff(world.offsets)[tasks].min(axis=1)
    for start, goal in tasks[np.argsort(-fame, kind="stable")].tolist():
        if used.isdisjoint((start, goal)):
            used |= {start, goal}
            chosen.append((start, goal))
    return chosen[:count]


def _agent(
    table: AgentTable, file: StudyFile, folder: Path, env_id: str, settings: dict[str, Any]
) -> Agent:
    spec = saved_run(table.agent, folder) or table.agent
    options = inputs.locate(table.options, folder)
    speaker = file.speaker if table.speaker is None else table.speaker
    policy = proactive_agents.obtain(
        spec, env_id, settings, options=_for_people(options) if spec == "llm" else options
    )
    source = proactive_agents.find(spec, options)
    weights = getattr(policy, "saved_in", None)
    paths = (Path(text) for text in inputs.texts(options) if Path(text).is_absolute())
    record: dict[str, Any] = {
        "label": table.label or table.agent,
        "agent": table.agent,
        "options": _without_transport(table.options),
        "speaker": _without_transport(speaker or {}),
        "weights": weights and inputs.digest(weights / saved.WEIGHTS),
        "files": [inputs.digest(path) for path in paths if inputs.existing(str(path))],
        "code": sources.forget_if_edited(source.name),  # A plug-in's checksums, and none of ours.
    }
    worded_by = resolve_speaker(_for_people(inputs.locate(speaker, folder))) if speaker else None
    return Agent(record["label"], policy, worded_by, record)


def _for_people(options: dict[str, Any]) -> dict[str, Any]:
    """A model's answers may echo people's words, so none goes to the cache, past deletion."""
    served = {"concurrency": _MODEL_CONCURRENCY, "timeout": 120} if "base_url" in options else {}
    return {**served, **options, "cache": False}


def _without_transport(options: dict[str, Any]) -> dict[str, Any]:
    return {k: v for k, v in options.items() if "model" not in options or k not in _TRANSPORT}
