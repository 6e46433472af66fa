"""What a worker does with a request: train an agent or evaluate one, and write the files."""

import dataclasses
import functools
import platform
import random
import shutil
import sys
import traceback
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import proactive_agents
import proactive_gym
from proactive_bench import store
from proactive_bench.spreadsheet import write_csv
from proactive_bench.sweeps import inputs
from proactive_bench.sweeps.spec import Settings, merge
from proactive_gym import OBSERVATION_SETTINGS
from proactive_gym._support.files import atomic_path

Request = dict[str, Any]

_LIBRARIES = ("proactive-gym", "gymnasium", "numpy", "numba", "torch", "stable-baselines3")
_TRANSIENT = ("moved", "weights", "world_file")
# A process keeps the code that it first imported, so that is what its later jobs must match.
_imported_code = functools.cache(inputs.code_digest)


def attempt(request: Request, out: Path) -> str | None:
    """Run a job in a worker. If it fails, print the traceback and return its last line."""
    try:
        perform(request, out, _imported_code)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        return f"{type(error).__name__}: {error}"
    return None


def perform(request: Request, out: Path, code_digest: Callable[[str], str]) -> None:
    """Run a job into `out`. On a cluster, `request["moved"]` says where its files now are."""
    moved = request.get("moved", {})
    local = inputs.substitute(request, moved)
    settings = merge(local["settings"], local["agent_settings"])
    world = proactive_gym.load_world(local["env"], **settings)

    ours = (request["world"]["fingerprint"], request["world"]["embedding_checksum"])
    matches = {
        "the release of proactive-gym": version("proactive-gym") == request["version"],
        "the world": (world.fingerprint, world.embedding_checksum) == ours,
        **{f"the code of {n}": code_digest(n) == d for n, d in request["code"].items()},
        **{f: inputs.file_digest(moved.get(f, f)) == d for f, d in request["files"].items()},
    }
    for what, same in matches.items():
        if not same:
            raise ValueError(f"{what} is not what it was when and where the sweep started")

    if request["kind"] == "train":
        found = _train(local, out)
    else:
        found = _evaluate(local, world, out, {there: here for here, there in moved.items()})
    versions = {"python": platform.python_version(), **{n: version(n) for n in _LIBRARIES}}
    record = {key: value for key, value in request.items() if key not in _TRANSIENT}
    store.seal(out, {**record, **found, "versions": versions})


def _settings(request: Request, policy: Any) -> Settings:
    """The sweep's settings, but for what the agent asks to observe."""
    wanted = dict(getattr(policy, "env_kwargs", {}))
    observed = {key: wanted.pop(key) for key in OBSERVATION_SETTINGS if key in wanted}
    for key, value in wanted.items():
        if request["settings"].get(key, ...) != value:
            raise ValueError(
                f"{request['agent']} asks for {key}={value!r} in its env_kwargs, which would give "
                "it a task of its own: set that for every agent, or remove it"
            )
    return merge(request["settings"], observed, request["agent_settings"])


def _seed_globals(seed: int) -> None:
    """So that a plug-in that draws on them doesn't depend on the jobs that came before it."""
    random.seed(seed)
    np.random.seed(seed)
    if "torch" in sys.modules:
        sys.modules["torch"].manual_seed(seed)


def _train(request: Request, out: Path) -> dict[str, Any]:
    spec, options = request["agent"], request["options"]
    proactive_agents.train(
        spec,
        request["env"],
        _settings(request, proactive_agents.find(spec, options).target(**options)),
        out,
        seed=request["seed"],
        steps=request["steps"],
        options=options,
        progress=False,
        command=request["command"],
    )
    return {}


def _evaluate(
    request: Request, world: proactive_gym.World, out: Path, home: dict[str, str]
) -> dict[str, Any]:
    spec = request.get("weights") or request["saved"] or request["agent"]
    # Found first, since importing it may bring in torch.
    source = proactive_agents.find(spec, request["options"])
    _seed_globals(proactive_gym.run_seed(request["evaluation_seed"]))
    policy = proactive_agents.load(spec, **request["options"])
    settings = _settings(request, policy)
    report = proactive_gym.evaluate(
        policy,
        request["env"],
        episodes=request["episodes"],
        seed=request["evaluation_seed"],
        split=request["split"],
        transcripts=request["transcripts"],
        **settings,
    )

    _write_episodes(report, world, out)
    if report.transcripts:
        transcripts = [
            dataclasses.replace(
                each, agent=request["agent"], env_kwargs=inputs.substitute(each.env_kwargs, home)
            )
            for each in report.transcripts
        ]
        proactive_gym.save_transcripts(out / store.TRANSCRIPTS, transcripts)
    if source.folder and (source.folder / store.CURVE).is_file():
        shutil.copyfile(source.folder / store.CURVE, out / store.CURVE)
    return {
        "observation": {key: settings[key] for key in OBSERVATION_SETTINGS if key in settings},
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
    if report.turn_diagnostics:
        with atomic_path(out / store.DIAGNOSTICS) as scratch:
            stacked = np.array(list(report.turn_diagnostics.values()), dtype=np.float32)
            np.savez_compressed(scratch, values=stacked)
