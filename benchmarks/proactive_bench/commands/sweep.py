"""`proactive sweep`: run or resume a sweep file."""

import argparse
import shlex
from pathlib import Path

from proactive_bench.commands.running import add_running_options, print_failures, running
from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE.toml")
    parser.add_argument(
        "--out", type=Path, required=True, metavar="DIR", help="a new folder, or one to resume"
    )
    add_running_options(parser)


def run(args: argparse.Namespace) -> int:
    from proactive_bench.sweeps import read_sweep, run_sweep

    outcome = run_sweep(
        read_sweep(args.file),
        args.out,
        **running(args),
    )
    print(
        f"Runs: {outcome.ran} done now, {outcome.reused} done before, {outcome.unfinished} failed. "
        f"Next: proactive report {printable(shlex.quote(str(args.out)))}"
    )
    return print_failures(outcome)
