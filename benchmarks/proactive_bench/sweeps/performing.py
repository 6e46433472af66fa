"""What a worker does with a job: train an agent or evaluate one, and write the files."""

import dataclasses
import platform
import shutil
import traceback
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import proactive_agents
import proactive_gym
from proactive_agents.lifecycle import inputs, keys, names, provenance, reading, saved, sources
from proactive_agents.lifecycle.inputs import split_shared
from proactive_agents.lifecycle.runs import seed_globals
from proactive_bench import store
from proactive_bench.spreadsheet import write_csv
from proactive_bench.sweeps.jobs import JOB, EvaluationJob, Job, TrainingJob
from proactive_gym import OBSERVATION_SETTINGS
from proactive_gym.evaluation.policies import settings_for
from proactive_gym.utils import calls
from proactive_gym.utils.files import atomic_path, file_digest

# This file decides what an evaluation stores, so it is part of the key of each.
SOURCE = file_digest(__file__)[:12]
_TRANSIENT = {"agent_calls", "worded", "max_calls", "refresh", "moved", "weights", "world_files"}


def attempt(job: Job, out: Path) -> str | None:
    """Run a job in a worker. If it fails, print the traceback and return its last line."""
    try:
        perform(job, out)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    return None


def perform(job: Job, out: Path) -> None:
    """Run a job into `out`."""
    local = JOB.validate_python(inputs.substitute(job.model_dump(), job.moved))
    worlds = proactive_gym.load_worlds(local.env, **local.all_settings)
    matches = {
        "the world": list(map(saved.identify, worlds)) == [job.world, *job.other_worlds],
        **{
            f"the code of {name} or of Proactive Gym": keys.short_hash(sources.code_digests(name))
            == d
            for name, d in job.code.items()
        },
        **{f: file_digest(job.moved.get(f, f)) == d for f, d in job.files.items()},
    }
    for what, same in matches.items():
        if not same:
            raise ValueError(f"{what} is not what it was when and where the sweep started")

    # The sweep has vouched for this class. It may bring in torch, which is then seeded.
    plugins = keys.plugins_of(local.agent, local.all_settings)
    reading.watch(plugins)
    names.resolve(local.agent)
    with calls.capped(job.max_calls, "this run's share of --max-calls, a cap", job.refresh):
        if isinstance(local, TrainingJob):
            return _train(local, out)
        home = {there: here for here, there in job.moved.items()}
        found = _evaluate(local, worlds[0], out, home)
    versions = {name: version(name) for name in ("proactive-gym", *keys.LIBRARIES)}
    versions = {"python": platform.python_version(), **versions}
    found |= {"versions": versions, "commits": provenance.commits(plugins)}
    found["files_read"] = reading.files_read(plugins)
    store.seal(out, {**job.model_dump(exclude=_TRANSIENT), **found})


def _settings(job: Job, policy: Any) -> dict[str, Any]:
    return settings_for(policy, job.env, *split_shared(job.settings, job.agent_settings))


def _train(job: TrainingJob, out: Path) -> None:
    spec, options = job.agent, job.options
    proactive_agents.train(
        spec,
        job.env,
        _settings(job, proactive_agents.find(spec, options).target(**options)),
        out,
        seed=job.seed,
        steps=job.steps,
        options=options,
        progress=False,
        command=job.command,
    )


def _evaluate(
    job: EvaluationJob, world: proactive_gym.World, out: Path, home: dict[str, str]
) -> dict[str, Any]:
    spec = job.weights or job.saved or job.agent
    source = proactive_agents.find(spec, job.options)
    seed_globals(proactive_gym.run_seed(job.evaluation_seed))
    policy = source.make(job.options)
    settings = _settings(job, policy)
    report = proactive_gym.evaluate(
        policy,
        job.env,
        episodes=job.episodes,
        seed=job.evaluation_seed,
        split=job.split,
        transcripts=job.transcripts,
        speaker=job.speaker,
        **settings,
    )

    _write_episodes(report, world, out)
    if report.transcripts:
        transcripts = [
            dataclasses.replace(
                each, agent=job.agent, env_kwargs=inputs.substitute(each.env_kwargs, home)
            )
            for each in report.transcripts + report.other_outcomes
        ]
        proactive_gym.save_transcripts(out / store.TRANSCRIPTS, transcripts)
    if source.folder and (source.folder / store.CURVE).is_file():
        shutil.copyfile(source.folder / store.CURVE, out / store.CURVE)
    return {
        "observation": {key: settings[key] for key in OBSERVATION_SETTINGS if key in settings},
        "learning": provenance.learning(source, policy),
        "protocol": report.protocol,
        "suite": report.suite and report.suite._asdict(),
        "track": report.track,
        "scoring": report.scoring,
        "models": report.provenance,
        "departures": list(report.departures),
        "tolerances": [float(tolerance) for tolerance in report.by_tolerance],
        "diagnostics": list(report.turn_diagnostics),
    }


def _write_episodes(report: proactive_gym.Report, world: proactive_gym.World, out: Path) -> None:
    columns = {name: values.tolist() for name, values in report.episodes.items()}
    for end in ("start", "goal"):
        columns[f"{end}_name"] = [world.names[topic] for topic in columns[end]]
    for name, values in report.turn_diagnostics.items():
        played = np.ma.masked_invalid(values.astype(float))
        columns[f"{name}_mean"] = played.mean(axis=1).filled(np.nan).tolist()
        columns[f"{name}_sd"] = played.std(axis=1).filled(np.nan).tolist()
    write_csv(out / store.EPISODES, columns, zip(*columns.values(), strict=True))
    with atomic_path(out / store.MOVES) as scratch:
        np.savez_compressed(scratch, **report.moves)  # type: ignore[arg-type]
    if report.turn_diagnostics:
        with atomic_path(out / store.DIAGNOSTICS) as scratch:
            stacked = np.array(list(report.turn_diagnostics.values()), dtype=np.float32)
            np.savez_compressed(scratch, values=stacked)
