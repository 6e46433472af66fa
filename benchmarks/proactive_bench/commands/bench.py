"""`proactive bench`: a sweep of one world, given on the command line."""

import argparse
import re
import shlex
from pathlib import Path
from typing import Any

from proactive_bench.commands.options import add_world_options, assign, at_least, parse_value
from proactive_bench.commands.running import add_running_options, print_failures
from proactive_gym._support.terminal import printable

DEFAULT_AGENTS = "random,pop-gcr,pop-us,ipro"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world_options(parser)
    parser.add_argument(
        "--agents",
        nargs="+",
        action="extend",
        metavar="A,B",
        help="zoo names, module:Class, entry points or saved runs, each with any options in "
        f"brackets, as in 'navigator[tradeoff=0.3]' (default: {DEFAULT_AGENTS})",
    )
    add = parser.add_argument
    add("--out", type=Path, default=Path("runs/bench"), metavar="DIR", help="default: %(default)s")
    add("--episodes", type=at_least(1), default=3000, help="a tolerance (default: %(default)s)")
    add("--seed", type=at_least(0), default=0, help="chooses the users (default: %(default)s)")
    add("--split", choices=("train", "valid", "test"), help="default: test; tune on valid")
    add("--steps", type=at_least(1), help="training steps of agents that have no weights yet")
    add(
        "--transcripts",
        type=at_least(0),
        default=5,
        metavar="N",
        help="dialogues kept for each agent and tolerance (default: %(default)s)",
    )
    add_running_options(parser)


def parse_agents(text: str) -> list[dict[str, Any]]:
    """The sweep entries of "a,b[x=1,y=2]"."""
    agents = []
    for item in map(str.strip, re.findall(r"(?:\[[^\]]*\]|[^,])+", text)):
        name, options = item, {}  # type: ignore[var-annotated]
        if bracketed := re.fullmatch(r"(.+?)\[(.*=.*)\]", item):
            name = bracketed[1]
            # A comma starts a new option only if a name and an equals sign follow it.
            for option in re.split(r",(?=\s*[\w.]+\s*=)", bracketed[2]):
                key, _, value = option.partition("=")
                assign(options, key.strip(), parse_value(value))
        if item:
            agents.append({"agent": name, "label": item, "options": options})
    return agents


def run(args: argparse.Namespace) -> int:
    from proactive_bench.reports import tables
    from proactive_bench.reports.formats import to_text
    from proactive_bench.results import load_results
    from proactive_bench.sweeps import parse_sweep, run_sweep

    settings = dict(args.settings)
    split = settings.pop("split", args.split or "test")
    if args.split not in (None, split):
        raise ValueError(f"--split {args.split} contradicts --set split={split}")
    content = {
        "worlds": [{"env": args.env, "settings": settings}],
        "agents": parse_agents(",".join(args.agents or [DEFAULT_AGENTS])),
        "episodes": args.episodes,
        "evaluation_seed": args.seed,
        "split": split,
        "transcripts": args.transcripts,
        **({"steps": args.steps} if args.steps else {}),
    }
    outcome = run_sweep(
        parse_sweep(content),
        args.out,
        workers=args.workers,
        scheduler=args.scheduler,
        command=args.command_line,
        progress=not args.quiet,
        rerun_plugins=True,
    )
    for section in load_results(args.out).sections:
        print(f"{printable(section.title)}. {tables.describe(section)}")
        print("GCR and US in percent, with 95% intervals.")
        shown = [
            tables.by_tolerance(section),
            tables.leaderboard(section, metrics=()),
            tables.diagnostics(section),
        ]
        for table in filter(None, shown):
            print(f"\n{to_text(table)}")
        folder = printable(shlex.quote(str(args.out)))
        print(f"\nWrote results.csv in {folder}. For a page and figures: proactive report {folder}")
    return print_failures(outcome)
