"""From a sweep to its jobs. Whatever can be checked without playing is checked here, first."""

import functools
import hashlib
import itertools
import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import proactive_agents
import proactive_gym
from proactive_bench.sweeps import inputs
from proactive_bench.sweeps.spec import (
    AgentSpec,
    Condition,
    Point,
    Settings,
    Sweep,
    WorldSpec,
    merge,
    refuse_repeats,
)
from proactive_bench.sweeps.store import FORMAT_VERSION, Entry

BASELINES = ("pop-gcr", "pop-us")


class Job(NamedTuple):
    name: str  # its folder: the agent, and a hash of all that decides the result
    title: str
    request: dict[str, Any]  # plain data, as jobs.py reads it
    needs: str | None  # the training that it evaluates


class Plan(NamedTuple):
    trainings: dict[str, Job]
    runs: dict[str, Job]
    entries: list[Entry]


class _Agent(NamedTuple):
    spec: AgentSpec
    name: str  # the zoo's or the plug-in's, also for a saved run
    saved: str | None  # a saved run's folder
    trains: bool
    listed: bool


def make_plan(sweep: Sweep) -> Plan:
    return _Planner(sweep).plan()


class _Planner:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.files: set[str] = set()
        self.result = Plan({}, {}, [])
        self.worlds: dict[str, proactive_gym.World] = {}
        self.file_digest = functools.cache(inputs.file_digest)
        self.code_digest = functools.cache(inputs.code_digest)
        self.version = version("proactive-gym")

    def plan(self) -> Plan:
        sweep = self.sweep
        agents = [self._agent(spec, listed=True) for spec in sweep.agents]
        baselines = [
            self._agent(AgentSpec(name, name, name, {}, [], None, None, {}, {}), listed=False)
            for name in (BASELINES if sweep.balance else ())
        ]
        cells = list(itertools.product(sweep.worlds, sweep.grid, sweep.conditions))
        # Building a world can take minutes, so every name is checked before the first is built.
        for world, point, condition in cells:
            shared = merge(world.settings, point.values)
            self._check(world.env, merge(shared, condition.settings))
            for spec in sweep.agents:
                if spec.settings or spec.train_settings:
                    self._check(world.env, merge(shared, spec.settings, spec.train_settings))

        sections = []
        for world, point, condition in cells:
            chosen = [
                agent
                for agent in agents
                if condition.agents is None
                or {agent.spec.label, agent.spec.listed_as} & set(condition.agents)
            ]
            present = {_baseline(agent) for agent in chosen}
            chosen += [agent for agent in baselines if agent.name not in present]
            sections.append(self._section(world, point, condition, chosen))
        refuse_repeats(sections, "world and condition", "give each world its own label")
        return self.result

    def _agent(self, spec: AgentSpec, listed: bool) -> _Agent:
        options = self._locate(spec.options)
        frontier = [Point(point.label, self._locate(point.values)) for point in spec.frontier]
        spec = spec._replace(options=options, frontier=frontier)
        beside = self.sweep.folder / Path(spec.agent).expanduser()
        is_path = spec.agent not in proactive_agents.ZOO and (
            (beside.exists() and ":" not in spec.agent) or "/" in spec.agent
        )
        if is_path and beside.is_dir() and spec.agent.isidentifier():
            # An entry point often shares its name with a folder.
            is_path = (beside / inputs.SAVED_FILES[0]).exists()
        target = str(beside) if is_path else spec.agent
        proactive_agents.check(target, **options)
        source = proactive_agents.find(target, options)

        trainable = proactive_agents.trainable(target)
        needs_training = proactive_agents.needs_training(target, **options)
        wanted = spec.train if spec.train is not None else bool(spec.train_settings) or None
        if wanted and not trainable:
            raise ValueError(
                f"{spec.label} cannot be trained; drop its train, steps or train_settings"
            )
        if wanted is False and needs_training:
            raise ValueError(
                f"{spec.label} has no shipped weights with these options; drop train = false"
            )
        if wanted is None:
            wanted = needs_training or (trainable and self.sweep.seeds is not None)
        for point in frontier:
            proactive_agents.check(target, **merge(options, point.values))
            fixed = point.values.keys() - set(getattr(source.target, "runtime_options", ()))
            if fixed and (trainable or is_path):
                raise ValueError(
                    f"{spec.label} is trained for one {min(fixed)}: use a grid, not a frontier"
                )
        return _Agent(spec, source.name, str(source.folder) if is_path else None, wanted, listed)

    def _section(
        self, world: WorldSpec, point: Point, condition: Condition, agents: list[_Agent]
    ) -> tuple[str, str]:
        sweep = self.sweep
        shared = self._locate(merge(world.settings, point.values))
        settings = merge(shared, self._locate(condition.settings))
        built = self._world(world.env, settings)
        world_label = world.label or built.label
        label = ", ".join(filter(None, [point.label, condition.label])) or "default"
        for agent in agents:
            spec = agent.spec
            seeds = (sweep.seeds or [0]) if agent.trains else [None]
            for seed, variant in itertools.product(seeds, [Point("", {}), *spec.frontier]):
                name = f"{spec.label} ({variant.label})" if variant.label else spec.label
                needs = None if seed is None else self._training(world.env, shared, agent, seed)
                details = [
                    world_label if len(sweep.worlds) > 1 else "",
                    label if label != "default" else "",
                    "" if seed is None else f"seed {seed}",
                ]
                request = {
                    "kind": "evaluate",
                    "options": variant.values if needs else merge(spec.options, variant.values),
                    "settings": settings,
                    "agent_settings": spec.settings,
                    "training": needs,
                    "episodes": condition.episodes,
                    "evaluation_seed": sweep.evaluation_seed,
                    "split": sweep.split,
                    "transcripts": sweep.transcripts,
                }
                job = self._job(
                    ", ".join(filter(None, [name, *details])), world.env, agent, request
                )
                self.result.runs.setdefault(job.name, job)
                entry = Entry(
                    world=world_label,
                    condition=label,
                    agent=name,
                    family=spec.label,
                    seed=seed,
                    run=job.name,
                    fingerprint=built.fingerprint,
                    frontier=variant.label,
                    baseline=_baseline(agent) if not variant.label else None,
                    listed=agent.listed,
                )
                self.result.entries.append(entry)
        return world_label, label

    def _training(self, env: str, shared: Settings, agent: _Agent, seed: int) -> str:
        spec = agent.spec
        request = {
            "kind": "train",
            "options": spec.options,
            "settings": shared,
            "agent_settings": merge(spec.settings, self._locate(spec.train_settings)),
            "seed": seed,
            "steps": spec.steps,
        }
        job = self._job(f"training {spec.label}, seed {seed}", env, agent, request)
        return self.result.trainings.setdefault(job.name, job).name

    def _job(self, title: str, env: str, agent: _Agent, request: dict[str, Any]) -> Job:
        settings = merge(request["settings"], request["agent_settings"])
        world = self._world(env, settings)
        plugins = [value for key in ("user", "reward") if _is_plugin(value := settings.get(key))]
        files = sorted(self.files & set(_texts(request)))
        saved = [str(Path(agent.saved, name)) for name in inputs.SAVED_FILES] if agent.saved else []
        request = {
            "agent": agent.name,
            "env": env,
            **request,
            "version": self.version,
            "world": {
                "label": world.label,
                "fingerprint": world.fingerprint,
                "embedding_checksum": world.embedding_checksum,
            },
            "code": {name: self.code_digest(name) for name in [agent.name, *plugins]},
        }
        digests = {path: self.file_digest(path) for path in [*files, *saved]}
        # Files count by content, and labels not at all, so moving or renaming redoes nothing.
        identity = inputs.substitute([FORMAT_VERSION, request, saved], digests)
        identity[1]["world"].pop("label")
        key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:16]
        slug = re.sub(r"[^A-Za-z0-9]+", "-", agent.name).strip("-")[:40] or "agent"
        request |= {"saved": agent.saved, "files": digests, "world_file": str(world.path)}
        return Job(f"{slug}-{key}", title, request, request.get("training"))

    def _locate(self, values: Settings) -> Settings:
        return inputs.locate_files(values, self.sweep.folder, self.files)

    def _check(self, env: str, settings: Settings) -> None:
        if "split" in settings:
            raise ValueError("split belongs at the top of the sweep: training always uses train")
        proactive_gym.check_settings(env, split=self.sweep.split, **self._locate(settings))

    def _world(self, env: str, settings: Settings) -> proactive_gym.World:
        key = json.dumps([env, settings], sort_keys=True)
        if key not in self.worlds:
            self.worlds[key] = proactive_gym.load_world(env, **settings)
        return self.worlds[key]


def _baseline(agent: _Agent) -> str | None:
    plain = not (agent.spec.options or agent.spec.settings)
    return agent.name if plain and agent.name in BASELINES else None


def _is_plugin(value: Any) -> bool:
    return isinstance(value, str) and ":" in value


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return [text for item in value for text in _texts(item)]
    return [value] if isinstance(value, str) else []
