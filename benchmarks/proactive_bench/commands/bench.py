"""`proactive bench`: a sweep of one world, given on the command line."""

import argparse
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from proactive_bench.commands.options import (
    add_speaker,
    add_world_options,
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
from proactive_gym.utils.terminal import printable

if TYPE_CHECKING:
    from proactive_bench.results import Results

DEFAULT_AGENTS = "random,pop-gcr,pop-us,ipro"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world_options(parser)
    add_agents(parser, DEFAULT_AGENTS)
    add = parser.add_argument
    add("--out", type=Path, default=Path("runs/bench"), metavar="DIR", help="default: %(default)s")
    add(
        "--episodes",
        type=episodes,
        help="a tolerance, or all (default: all, and 3000 on the paper's ids)",
    )
    add("--seed", type=at_least(0), default=0, help="chooses the users (default: %(default)s)")
    add("--split", choices=("train", "valid", "test"), help="default: test; tune on valid")
    add("--steps", type=at_least(1), help="training steps of agents that have no weights yet")
    add(
        "--transcripts",
        type=at_least(0),
        default=10,
        metavar="N",
        help="dialogues kept for each agent and tolerance (default: %(default)s)",
    )
    add_speaker(parser)
    add_running_options(parser)


def run(args: argparse.Namespace) -> int:
    from proactive_bench.sweeps import parse_sweep, run_sweep
    from proactive_bench.sweeps.model_calls import has_model_user

    settings = dict(args.settings)
    split = settings.pop("split", args.split or "test")
    if args.split not in (None, split):
        raise ValueError(f"--split {args.split} contradicts --set split={split}")
    if not args.agents and has_model_user(args.env, settings):
        raise ValueError("this user is a language model, so name the --agents that may talk to it")
    content = {
        "worlds": [{"env": args.env, "settings": settings}],
        "agents": parse_agents(",".join(args.agents or [DEFAULT_AGENTS])),
        "episodes": args.episodes,
        "evaluation_seed": args.seed,
        "split": split,
        "transcripts": args.transcripts,
        "speaker": args.speaker,
        **({"steps": args.steps} if args.steps else {}),
    }
    outcome = run_sweep(
        parse_sweep(content),
        args.out,
        **running(args),
        rerun_plugins=("train", "evaluate"),
        printer=_print_tables,
    )
    if outcome.summary:
        folder = printable(shlex.quote(str(args.out)))
        print(outcome.summary)
        print(f"Wrote results.csv in {folder}. For a page and figures: proactive report {folder}")
    return print_failures(outcome)


def _print_tables(results: "Results") -> None:
    from proactive_bench.reports import leaderboards, tables

    for section in results.sections:
        print(f"{printable(section.title)}. {tables.describe(section)}")
        print(
            "Goal completion rate (GCR) and user satisfaction (US), in percent with 95%\n"
            "intervals, for users of each tolerance k. Mixed is their mean."
        )
        print_table(tables.by_tolerance(section))
        ranking = tables.rank(section)
        print_table(leaderboards.how_agents_play(ranking.settings))
        print_table(tables.diagnostics(section))
        print_table(tables.usage(section))
        print_table(ranking.leaderboard, caption=ranking.metric == "score")
        print_notes(results)
        if ranking.verdict:
            print(f"\n{printable(ranking.verdict)}")
