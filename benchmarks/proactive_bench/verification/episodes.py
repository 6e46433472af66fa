"""Checks that a run's episodes are what its moves give. No code that it names is imported."""

import dataclasses
import zipfile
from typing import Any, NamedTuple

import numpy as np

from proactive_agents.lifecycle import inputs
from proactive_bench import store
from proactive_bench.run import Run
from proactive_gym import Transcript, replay
from proactive_gym.configuration import Setup, configure
from proactive_gym.evaluation import protocol
from proactive_gym.evaluation.checking import check_moves
from proactive_gym.evaluation.report import PROTOCOL
from proactive_gym.users import names_a_model
from proactive_gym.utils import calls, plugins

Moved = dict[str, str]  # How paths began where the results were made, and how they begin here.


class Finding(NamedTuple):
    difference: str = ""
    unchecked: str = ""  # What couldn't be checked, and why.
    played: int = 0  # The episodes that were played again.
    near_ties: int = 0


def has_own_user(run: Run) -> bool:
    user = task_settings(run, {}).get("user")
    return plugins.is_name(user) or names_a_model(user)


def relocated(value: Any, moved: Moved) -> Any:
    """`value` with each path in it as it is on this machine."""

    def move(place: str, text: str) -> str:
        for there, here in moved.items():
            if text.startswith(there):
                return here + text.removeprefix(there)
        return text

    return inputs.map_texts(value, move)


def task_settings(run: Run, moved: Moved) -> dict[str, Any]:
    settings = relocated(run.record["settings"], moved) | run.record["observation"]
    if isinstance(settings.get("reward"), str):  # No figure depends on it.
        settings["reward"] = lambda outcome: 0.0
    return settings | {"split": run.record["split"]}


def check_run(run: Run, moved: Moved) -> Finding:
    try:
        finding = _check(run, moved)
        if not finding.difference:
            store.verified_record(run.folder)
        return finding
    except (ValueError, TypeError, KeyError, EOFError, FileNotFoundError, zipfile.BadZipFile) as e:
        return Finding(f"it is damaged: {e}")


def _check(run: Run, moved: Moved) -> Finding:
    record, transcripts = run.record, run.transcripts()
    if has_own_user(run):
        cause = "Its user is code or a model, which isn't run, so its episodes are taken on trust"
        return Finding(_compare_transcripts(run, transcripts), cause)
    try:
        setup = configure(record["env"], task_settings(run, moved))
        fingerprint = setup.world.fingerprint
    except (OSError, ValueError) as error:
        return Finding(
            unchecked=f"Its world can't be built here ({error}). --moved says where files are"
        )
    if fingerprint != record["world"]["fingerprint"]:
        return Finding(f"its world is {record['world']['fingerprint']}, but here is {fingerprint}")
    if run.protocol != PROTOCOL:
        return _check_without_moves(run, transcripts, moved)
    theirs, ours = record["world"]["embedding_checksum"], setup.world.embedding_checksum
    if theirs != ours and setup.world.same_on_every_cpu:
        return Finding(f"its embeddings are {theirs}, but this world's are {ours} on every CPU")
    if difference := _compare_labels(run, setup):
        return Finding(difference)
    schedule = protocol.evaluation_schedule(setup, record["episodes"], record["evaluation_seed"])
    claimed = run.columns(None)
    # The checksum doesn't cover tastes that were fitted to ratings.
    exact = theirs == ours and not setup.world.prior
    checked = check_moves(setup, schedule, run.moves(), claimed, exact)
    difference = checked.difference or _compare_transcripts(run, transcripts)
    return Finding(difference, "", len(schedule.numbers), checked.near_ties)


def _check_without_moves(run: Run, transcripts: list[Transcript], moved: Moved) -> Finding:
    for each in transcripts:
        try:
            replay(dataclasses.replace(each, env_kwargs=relocated(each.env_kwargs, moved)))
        except ValueError as error:
            return Finding(f"episode {each.episode}, at tolerance {each.tolerance}: {error}")
    cause = (
        f"Proactive Gym {run.version} stored no moves, so only the {len(transcripts)} episodes "
        f"with a transcript were played again. The other rows can't be checked"
    )
    return Finding(_compare_transcripts(run, transcripts), cause, len(transcripts))


def _compare_labels(run: Run, setup: Setup) -> str:
    record, settings = run.record, setup.settings
    reasons = protocol.departures(setup, record["episodes"], record["evaluation_seed"])
    for reason in reasons + calls.departures(run.turn_diagnostics()):
        if reason not in record["departures"]:
            return f"it doesn't say that it departs from the suite: {reason}"
    tolerances = [] if settings.tolerance_is_range else list(settings.tolerances)
    for name, claimed, found in (
        ("track", record["track"], setup.track),
        ("suite", run.suite, setup.suite),
        ("scoring", record["scoring"], protocol.scoring_of(setup).name),
        ("tolerances", record["tolerances"], tolerances),
    ):
        if claimed != found:
            return f"it claims the {name} {claimed}, but its settings give {found}"
    return ""


def _compare_transcripts(run: Run, transcripts: list[Transcript]) -> str:
    table = run.episodes
    keys = zip(table["episode"].tolist(), table["tolerance"].round(9).tolist(), strict=True)
    rows = {key: row for row, key in enumerate(keys)}
    columns = {name: table[name].to_numpy() for name in ("outcome", "turns", "us")}
    for each in transcripts:
        where = f"episode {each.episode}, at tolerance {each.tolerance},"
        if (row := rows.get((each.episode, np.round(each.tolerance, 9)))) is None or not each.turns:
            return f"{where} has a transcript that belongs to no row"
        told: tuple = (each.outcome, len(each.turns), 100 * each.turns[-1].satisfaction)
        for (name, column), value in zip(columns.items(), told, strict=True):
            if column[row] != value and not (name == "us" and np.isclose(column[row], value)):
                return f"{where} has {name} {column[row]}, but its transcript has {value}"
    return ""
