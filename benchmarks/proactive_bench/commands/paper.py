"""`proactive paper`: the I-Pro paper's experiments, and the verdict on each of its claims."""

import argparse
import os
import shlex
import time
from pathlib import Path

from proactive_bench.commands.options import add_world_options, at_least
from proactive_bench.commands.running import add_running_options, print_failures, running
from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_world_options(parser, env="ProactiveKdConv-v0")
    add = parser.add_argument
    add("--out", type=Path, default=Path("runs/paper"), metavar="DIR", help="default: %(default)s")
    add(
        "--seeds",
        type=at_least(1),
        metavar="N",
        help="trainings of each learner (default: 3 to 10)",
    )
    add(
        "--steps",
        type=at_least(1),
        help="of each training (default: 100000, or more for two baselines)",
    )
    add("--episodes", type=at_least(1), help="a tolerance, in every experiment (default: 3000)")
    add_running_options(parser)


def _cpu_seconds() -> float:
    return sum(os.times()[:4])  # with the workers', once they have ended


def run(args: argparse.Namespace) -> int:
    began, cpu_before = time.monotonic(), _cpu_seconds()
    from proactive_bench.paper import experiments, writer
    from proactive_bench.reports.formats import to_text
    from proactive_bench.results import load_results
    from proactive_bench.sweeps import run_sweep

    sweeps = experiments.sweeps(args.env, args.settings, args.seeds, args.steps, args.episodes)
    results = {}
    for name, sweep in sweeps.items():
        folder = args.out / experiments.FOLDERS[name]
        outcome = run_sweep(
            sweep,
            folder,
            **running(args),
        )
        print(f"{name}: {outcome.ran} runs done now, {outcome.reused} done before", flush=True)
        if outcome.failures:
            print("No tables were written. The same command tries the failed runs again.")
            return print_failures(outcome)
        results[name] = load_results(folder)

    tables = writer.write(experiments.Evidence.of(**results), args.out / "paper")
    print(f"\n{to_text(tables['leaderboard'])}\n")
    for _, claim, verdict, *_ in tables["claims"].blocks[0]:
        print(f"{verdict:<30}{claim}")
    print(
        f"\nWrote {printable(str(args.out / 'paper' / writer.PAGE))}. For learning curves and "
        f"transcripts: proactive report {printable(shlex.quote(str(args.out)))}\n"
        f"This took {(time.monotonic() - began) / 60:.1f} minutes, and "
        f"{(_cpu_seconds() - cpu_before) / 60:.1f} minutes of this machine's CPU."
    )
    return 0
