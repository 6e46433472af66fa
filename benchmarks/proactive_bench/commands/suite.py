"""`proactive suite`: a sweep over a suite's tracks, and one table of scores."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from proactive_bench.commands.options import (
    add_speaker,
    add_training_worlds,
    at_least,
    episodes,
    parse_agents,
)
from proactive_bench.commands.running import (
    add_agents,
    add_running_options,
    print_failures,
    print_notes,
    print_table,
    running,
)
from proactive_gym import SUITES
from proactive_gym.utils import checks
from proactive_gym.utils.terminal import printable

if TYPE_CHECKING:
    from proactive_bench.results import Results

DEFAULT_AGENTS = {
    "core": "random,pop-gcr,pop-us,ipro,navigator",
    "persuasion": "pop-gcr,warm-then-pitch,ipro-tuned,planner,persuader",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_agents(parser, "; ".join(f"{each} on {name}" for name, each in DEFAULT_AGENTS.items()))
    add = parser.add_argument
    add("--suite", type=str.lower, choices=SUITES, default="core", help="default: %(default)s")
    listed = "; ".join(f"{name} has {','.join(tracks)}" for name, tracks in SUITES.items())
    add("--tracks", nargs="+", metavar="A,B", help=f"default: all. {listed}")
    add("--out", type=Path, default=Path("runs/suite"), metavar="DIR", help="default: %(default)s")
    add(
        "--seeds",
        type=at_least(1),
        metavar="N",
        help="train every learner N times on each track (default: shipped weights, or once)",
    )
    add("--steps", type=at_least(1), help="of each training (default: the agent's own budget)")
    add_training_worlds(parser, "--train-on", "train every learner on these, for all tracks")
    add("--split", choices=("valid", "test"), default="test", help="default: test; tune on valid")
    add(
        "--episodes",
        type=episodes,
        default="all",
        help="a tolerance, for a quick trial (default: all)",
    )
    add_speaker(parser)
    add_running_options(parser)


def _tracks(given: list[str] | None, tracks: dict[str, str]) -> list[str]:
    names = [name.strip().lower() for name in ",".join(given or ["all"]).split(",") if name.strip()]
    checks.known("track", names or [""], [*tracks, "all"])
    return [track for track in tracks if track in names or "all" in names]


def run(args: argparse.Namespace) -> int:
    from proactive_bench.store import SUITE
    from proactive_bench.sweeps import parse_sweep, run_sweep
    from proactive_gym.configuration import configure
    from proactive_gym.evaluation.protocol import scoring_of

    agents = parse_agents(",".join(args.agents or [DEFAULT_AGENTS[args.suite]]))
    ids = SUITES[args.suite]
    several = scoring_of(configure(next(iter(ids.values())), {})).max_settings > 1
    content: dict[str, Any] = {
        "worlds": [{"env": ids[track], "label": track} for track in _tracks(args.tracks, ids)],
        "agents": [agent | {"frontier": several} for agent in agents],
        "seeds": args.seeds and list(range(args.seeds)),
        **{
            key: vars(args)[key]
            for key in ("steps", "train_worlds", "split", "episodes", "speaker")
        },
    }
    for world in content["train_worlds"] or ():  # A track's name stands for this suite's.
        world["env"] = {SUITES["core"][name]: env for name, env in ids.items()}.get(
            world["env"], world["env"]
        )
    outcome = run_sweep(
        parse_sweep(content),
        args.out,
        **running(args),
        rerun_plugins=("evaluate",),
        printer=_print_scores,
    )
    print(outcome.summary, end="")
    if (args.out / SUITE).exists():
        folder = printable(shlex.quote(str(args.out)))
        print(f"\nWrote suite.csv in {folder}. For a page and figures: proactive report {folder}")
    return print_failures(outcome)


def _print_scores(results: "Results") -> None:
    from proactive_bench import standings
    from proactive_bench.reports import leaderboards, leads, tables

    for section in results.sections:
        if usage := tables.usage(section):
            print(printable(f"{section.title}, calls to language models"), end="")
            print_table(usage)
        if not section.track:
            print(
                printable(f"{section.title} gets no score: {'; '.join(section.first.departures)}.")
            )
    for tracks in standings.of_suites(results):
        for track in tracks[:-1]:
            print(f"\n{track.world}", end="")
            print_table(leaderboards.how_agents_play(track.settings))
        print_notes(results)
        print_table(leaderboards.suite(tracks), caption=True)
        print(printable(leads.sentence(tracks[-1].comparisons(), "score")))
