"""From a sweep to its jobs. Whatever can be checked without playing is checked here, first."""

import functools
import hashlib
import itertools
import json
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import proactive_gym
from proactive_bench.store import FORMAT_VERSION, Entry
from proactive_bench.sweeps import inputs
from proactive_bench.sweeps.entrants import Entrant, line_up
from proactive_bench.sweeps.spec import (
    Condition,
    Point,
    Settings,
    Sweep,
    WorldSpec,
    merge,
    refuse_repeats,
)


class Job(NamedTuple):
    name: str  # its folder: the agent, and a hash of all that decides the result
    title: str
    request: dict[str, Any]  # plain data, as jobs.py reads it
    needs: str | None  # the training that it evaluates


class Plan(NamedTuple):
    trainings: dict[str, Job]
    runs: dict[str, Job]
    entries: list[Entry]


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
        agents, baselines = line_up(sweep, self.files)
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
            present = {agent.baseline for agent in chosen}
            chosen += [agent for agent in baselines if agent.name not in present]
            sections.append(self._section(world, point, condition, chosen))
        refuse_repeats(sections, "world and condition", "give each world its own label")
        return self.result

    def _section(
        self, world: WorldSpec, point: Point, condition: Condition, agents: list[Entrant]
    ) -> tuple[str, str]:
        sweep = self.sweep
        shared = self._locate(merge(world.settings, point.values))
        settings = merge(shared, self._locate(condition.settings))
        built = self._world(world.env, settings)
        world_label = world.label or built.label
        label = ", ".join(filter(None, [point.label, condition.label])) or "default"
        for agent in agents:
            spec = agent.spec
            for seed, variant in itertools.product(agent.seeds, [Point("", {}), *spec.frontier]):
                name = f"{spec.label} ({variant.label})" if variant.label else spec.label
                needs = self._training(world.env, shared, agent, seed) if agent.trains else None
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
                    baseline=agent.baseline if not variant.label else None,
                    listed=agent.listed,
                )
                self.result.entries.append(entry)
        return world_label, label

    def _training(self, env: str, shared: Settings, agent: Entrant, seed: int | None) -> str:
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

    def _job(self, title: str, env: str, agent: Entrant, request: dict[str, Any]) -> Job:
        settings = merge(request["settings"], request["agent_settings"])
        world = self._world(env, settings)
        plugins = [value for key in ("user", "reward") if _is_plugin(value := settings.get(key))]
        files = sorted(self.files & set(inputs.texts(request)))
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


def _is_plugin(value: Any) -> bool:
    return isinstance(value, str) and ":" in value
