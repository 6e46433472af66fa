"""Plays a folder's agents against new users, to see whether their scores hold there too."""

import dataclasses
from pathlib import Path
from typing import NamedTuple

import pandas as pd

import proactive_agents
import proactive_gym
from proactive_agents.lifecycle import names, sources, trust
from proactive_agents.lifecycle.runs import seed_globals
from proactive_bench import standings, statistics
from proactive_bench.results import Results, Section
from proactive_bench.run import Run
from proactive_bench.verification.episodes import Moved, has_own_user, relocated, task_settings
from proactive_gym.utils import calls, plugins
from proactive_gym.utils.progress import progress_bar
from proactive_gym.utils.records import Format
from proactive_gym.utils.versions import our_version

FORMAT = Format(1, "delete it")
LEVEL = 0.01  # The chance that an honest folder fails, over all of its tests.


class Rerun(NamedTuple):
    seed: int
    tests: pd.DataFrame  # A row for each agent and section, and for each suite's mean.
    skipped: dict[str, str]  # The agents that couldn't be played, and why.

    def save(self, folder: Path) -> Path:
        tests = self.tests.astype(object).where(self.tests.notna(), None).to_dict("records")
        path = folder / "reruns" / f"{self.seed}.json"
        FORMAT.write(path, self._asdict() | {"version": our_version(), "tests": tests})
        return path


def rerun(results: Results, folder: Path, seed: int, moved: Moved) -> Rerun:
    """Score every agent on the users of `seed`, and test that against its claimed score."""
    skipped: dict[str, str] = {}
    fresh: dict[Path, Run] = {}
    for run in progress_bar(results.runs(), unit="run", delay=2):
        if run.entry.listed and run.entry.family not in skipped:
            try:
                fresh[run.folder] = _play_again(run, folder, seed, moved)
            except (ValueError, OSError) as error:
                skipped[run.entry.family] = str(error)

    def again(section: Section) -> Section:
        agents = {
            name: [fresh[run.folder] for run in runs]
            for name, runs in section.agents.items()
            if runs[0].entry.family not in skipped
        }
        return dataclasses.replace(section, agents=agents, baselines={})

    pairs = [(each, new) for each in results.sections if (new := again(each)).agents]
    before, after = (_standings([pair[side] for pair in pairs]) for side in (0, 1))
    rows = []
    for title, ours in after.items():
        theirs = before[title]
        for agent, sample in ours.samples.items():
            # The same trainings play both, so their seeds add no error.
            claimed, found = (each.area.mean(axis=0) for each in (theirs.samples[agent], sample))
            gap = statistics.difference_between_users(
                claimed, theirs.clusters, found, ours.clusters
            )
            rows.append((title, agent, claimed.mean(), found.mean(), gap))
    tests = statistics.tests_table(rows, ["section", "agent", "claimed", "rerun"])
    return Rerun(seed, tests.assign(within_chance=~(tests["p_holm"] < LEVEL)), skipped)


def _standings(sections: list[Section]) -> dict[str, standings.Standings]:
    found = {section.title: standings.of_section(section) for section in sections}
    for *tracks, mean in standings.of_suites(Results("", sections, [])):
        if len(tracks) > 1:
            found["{suite} suite, {condition}".format(**mean.made_by).removesuffix(", default")] = (
                mean
            )
    return found


def _play_again(run: Run, folder: Path, seed: int, moved: Moved) -> Run:
    record = run.record
    if has_own_user(run):
        raise ValueError("its user is code or a model")
    saved, options = relocated([record["saved"], record["options"]], moved)
    spec = run.agent_folder or (saved and Path(saved))  # `load` checks what a saved agent names.
    if not spec:
        _check_trust(spec := record["agent"], folder)
    seed_globals(proactive_gym.run_seed(seed))
    report = proactive_gym.evaluate(
        proactive_agents.load(spec, **options),
        record["env"],
        episodes=record["episodes"],
        seed=seed,
        **task_settings(run, moved),
    )
    played = dataclasses.replace(run, record=record | {"diagnostics": []})
    played.episodes = pd.DataFrame(report.episodes)
    return played


def _check_trust(name: str, folder: Path) -> None:
    """A folder may name a registered agent, or one in the user's own files outside it."""
    module = name if name in proactive_agents.ZOO else names.module_of(name)
    if trust.is_trusted(module):
        return
    cause = ""
    if plugins.is_name(name):
        for place in map(Path.resolve, sources.locations(module.partition(".")[0])):
            if sources.is_installed(place) or not place.exists():
                cause = "is a library's, and no registered agent"
            elif place.is_relative_to(folder.resolve()):
                cause = "came with the results"
    elif calls.calls_per_turn(names.resolve(name)):
        cause = "calls a model that the results name"
    if cause:
        raise ValueError(f"{name} {cause}. If you trust it, set {trust.VARIABLE}={module}")
