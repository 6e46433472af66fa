"""From a sweep to its jobs. Whatever can be checked without playing is checked here, first."""

import itertools
import json
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import proactive_gym
from proactive_agents.lifecycle import inputs, keys, names, saved, sources
from proactive_agents.lifecycle.inputs import Values, merge
from proactive_agents.lifecycle.keys import Key
from proactive_agents.zoo import MODEL_SPEAKER
from proactive_bench.paper import balance
from proactive_bench.store import Entry
from proactive_bench.sweeps import performing
from proactive_bench.sweeps.agents import ResolvedAgent, resolve_agents, unlisted_agent
from proactive_bench.sweeps.jobs import EvaluationJob, Job, TrainingJob
from proactive_bench.sweeps.model_calls import has_model_user
from proactive_bench.sweeps.spec import (
    AgentSpec,
    Condition,
    Point,
    Sweep,
    WorldSpec,
    refuse_repeats,
)
from proactive_gym.configuration import Setup, configure, suite_of, world_options
from proactive_gym.evaluation.protocol import scoring_of, usual_episodes
from proactive_gym.evaluation.speaking import UNHEARD, words_matter
from proactive_gym.metrics import AREA

AnyJob = TypeVar("AnyJob", TrainingJob, EvaluationJob)


class Plan(NamedTuple):
    trainings: dict[str, Job]
    runs: dict[str, Job]
    entries: list[Entry]


def make_plan(sweep: Sweep) -> Plan:
    return _Planner(sweep).plan()


class _Planner:
    def __init__(self, sweep: Sweep) -> None:
        self.sweep = sweep
        self.result = Plan({}, {}, [])
        self.worlds: dict[str, tuple[proactive_gym.World, ...]] = {}
        self.keys = keys.Keys()

    def plan(self) -> Plan:
        sweep = self.sweep
        suites = dict.fromkeys(suite_of(world.env) for world in sweep.worlds)
        agents = {suite: resolve_agents(sweep, suite) for suite in suites}
        cells = list(itertools.product(sweep.worlds, sweep.grid, sweep.conditions))
        # Building a world can take minutes, so every name is checked before the first is built.
        for world, point, condition in cells:
            shared = merge(world.settings, point.values)
            self._check(world.env, merge(shared, condition.settings))
            if isinstance(merge(shared, condition.settings).get("world"), list):
                raise ValueError("results are of one world: list several in worlds or train_worlds")
            for spec in sweep.agents:
                if spec.settings or spec.train_settings or spec.train_worlds:
                    env, settings = self._training_place(world.env, shared, spec)
                    self._check(env, merge(settings, spec.settings, spec.train_settings))

        sections = []
        for world, point, condition in cells:
            chosen = [
                agent
                for agent in agents[suite_of(world.env)]
                if condition.agents is None
                or {agent.spec.label, agent.spec.listed_as} & set(condition.agents)
            ]
            present = {agent.baseline for agent in chosen}
            settings = self._locate(merge(world.settings, point.values, condition.settings))
            wanted = (
                not has_model_user(world.env, settings) if sweep.balance is None else sweep.balance
            )
            if self._has_balance(world, settings) and wanted:
                chosen += [
                    unlisted_agent(name, sweep) for name in balance.BASELINES if name not in present
                ]
            sections.append(self._section(world, point, condition, chosen))
        refuse_repeats(sections, "world and condition", "give each world its own label")
        return self.result

    def _has_balance(self, world: WorldSpec, settings: Values) -> bool:
        """Balance ranks the paper's task: not a suite's, nor one whose goal can be refused."""
        is_papers = scoring_of(configure(world.env, settings)) is AREA and not suite_of(world.env)
        return bool(self.sweep.balance) or is_papers

    def _section(
        self, world: WorldSpec, point: Point, condition: Condition, agents: list[ResolvedAgent]
    ) -> tuple[str, str]:
        sweep = self.sweep
        shared = self._locate(merge(world.settings, point.values))
        settings = merge(shared, self._locate(condition.settings))
        built = self._worlds(world.env, settings)[0]
        setup = configure(world.env, {**settings, "split": sweep.split})
        episodes = condition.episodes or usual_episodes(setup)
        has_balance = self._has_balance(world, settings)
        world_label = world.label or built.label
        label = ", ".join(filter(None, [point.label, condition.label])) or "default"
        for agent in agents:
            spec = agent.spec
            for seed, variant in itertools.product(
                agent.seeds, [Point("", {}), *(spec.frontier or ())]
            ):
                name = f"{spec.label} ({variant.label})" if variant.label else spec.label
                training = (
                    self._training(world.env, shared, agent, seed) if agent.facts.trains else None
                )
                details = [
                    world_label if len(sweep.worlds) > 1 else "",
                    label if label != "default" else "",
                    "" if seed is None else f"seed {seed}",
                ]
                job = EvaluationJob(
                    agent=agent.facts.name,
                    env=world.env,
                    options=variant.values if training else merge(spec.options, variant.values),
                    settings=settings,
                    agent_settings=spec.settings,
                    episodes=episodes,
                    evaluation_seed=sweep.evaluation_seed,
                    split=sweep.split,
                    transcripts=sweep.transcripts,
                    speaker=spec.speaker,
                    worded=self._worded(agent, setup, episodes),
                    saved=agent.facts.folder if agent.facts.is_saved_run else None,
                    training=training.name if training else None,
                )
                title = ", ".join(filter(None, [name, *details]))
                job = self._complete(job, agent, self._evaluation_key(job, agent, training), title)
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
                    baseline=agent.baseline if has_balance and not variant.label else None,
                    listed=agent.listed,
                )
                self.result.entries.append(entry)
        return world_label, label

    def _worded(self, agent: ResolvedAgent, setup: Setup, episodes: int | str) -> int:
        if not agent.spec.speaker:
            return 0
        count = episodes if isinstance(episodes, int) else len(setup.world.tasks[self.sweep.split])
        if words_matter(names.resolve(agent.facts.name), setup.settings):
            return count
        if not self.sweep.transcripts:
            raise ValueError(UNHEARD)
        return min(count, self.sweep.transcripts)

    def _training_place(self, env: str, shared: Values, spec: AgentSpec) -> tuple[str, Values]:
        """With `train_worlds`, a training is the same whichever world it is then tested on."""
        if not spec.train_worlds:
            return env, shared
        kept = {k: v for k, v in shared.items() if k not in ("world", *world_options(env))}
        worlds = [{"env": each.env, **self._locate(each.settings)} for each in spec.train_worlds]
        return spec.train_worlds[0].env, kept | {"world": worlds}

    def _training(self, env: str, shared: Values, agent: ResolvedAgent, seed: int | None) -> Job:
        spec = agent.spec
        env, shared = self._training_place(env, shared, spec)
        own = merge(spec.settings, self._locate(spec.train_settings))
        steps = agent.facts.steps
        run: dict[str, Any] = {"options": spec.options, "seed": seed, "steps": steps}
        job = TrainingJob(
            agent=agent.facts.name, env=env, settings=shared, agent_settings=own, **run
        )
        worlds = self._worlds(env, job.all_settings)
        key = self.keys.training(agent.facts.name, env, worlds, shared, own, **run)
        job = self._complete(job, agent, key, f"training {spec.label}, seed {seed}")
        return self.result.trainings.setdefault(job.name, job)

    def _evaluation_key(
        self, job: EvaluationJob, agent: ResolvedAgent, training: Job | None
    ) -> Key:
        asked = job.model_dump(
            include={"env", "options", "episodes", "evaluation_seed", "split", "transcripts"}
        )
        depends_on = {
            "how runs are stored": performing.SOURCE,
            "the metrics": sources.METRICS_DIGEST,
        }
        if job.speaker:
            asked["speaker"] = job.speaker
            depends_on["the speaker's code"] = keys.short_hash(self.keys.code(MODEL_SPEAKER))
        if training:
            asked["training"], depends_on["its training"] = training.key.family, training.name
        elif agent.facts.folder:
            files = [self.keys.digest(Path(agent.facts.folder, name)) for name in saved.FILES]
            depends_on["its weights"] = keys.short_hash(files)
        worlds = self._worlds(job.env, job.all_settings)
        key = self.keys.make(
            agent.facts.name, worlds, job.settings, job.agent_settings, asked, depends_on
        )
        inherited = training.key.plugins if training else ()
        return key._replace(plugins=tuple(dict.fromkeys(key.plugins + inherited)))

    def _complete(self, job: AnyJob, agent: ResolvedAgent, key: Key, title: str) -> AnyJob:
        """Add what the worker needs to find the same inputs, and to tell if it hasn't."""
        worlds = self._worlds(job.env, job.all_settings)
        code = [job.agent, *keys.plugins_of(job.agent, job.all_settings)]
        given = [job.options, job.all_settings, isinstance(job, EvaluationJob) and job.speaker]
        texts = [text for text in inputs.texts(given) if text not in inputs.served_models(given)]
        paths = [path for t in texts if Path(t).is_absolute() and (path := inputs.existing(t))]
        if isinstance(job, EvaluationJob) and job.saved:
            paths += [Path(job.saved, name) for name in saved.FILES]
        found = {
            "key": key,
            "title": title,
            "name": key.name,
            "agent_calls": agent.facts.calls_per_turn,
            "world": saved.identify(worlds[0]),
            "other_worlds": list(map(saved.identify, worlds[1:])),
            "world_files": [str(path) for world in worlds for path in world.files],
            "code": {name: keys.short_hash(self.keys.code(name)) for name in code},
            "files": {str(path): self.keys.digest(path) for path in paths if path.is_file()},
            # These aren't checked again: an option may name a folder that the agent logs to.
            "folders": [str(path) for path in paths if path.is_dir()],
        }
        return job.model_copy(update=found)

    def _locate(self, values: Values) -> Values:
        return inputs.locate(values, self.sweep.folder)

    def _check(self, env: str, settings: Values) -> None:
        if "split" in settings:
            raise ValueError("split belongs at the top of the sweep: training always uses train")
        proactive_gym.check_settings(env, split=self.sweep.split, **self._locate(settings))

    def _worlds(self, env: str, settings: Values) -> tuple[proactive_gym.World, ...]:
        key = json.dumps([env, settings], sort_keys=True)
        if key not in self.worlds:
            self.worlds[key] = proactive_gym.load_worlds(env, **settings)
        return self.worlds[key]
