"""What the commands that run sweeps share: where the jobs run, and how the results are printed."""

import argparse
import sys
import textwrap
from typing import TYPE_CHECKING, Any

from proactive_bench.commands.options import at_least
from proactive_gym.metrics.catalogue import SUCCESS_WITHIN_8
from proactive_gym.utils.terminal import printable

if TYPE_CHECKING:
    from proactive_bench.reports.formats import Table
    from proactive_bench.results import Results
    from proactive_bench.sweeps import SweepOutcome


def add_running_options(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers",
        type=at_least(0),
        metavar="N",
        help="processes of one thread each (default: one a core); 0 is this one, for debugging",
    )
    where.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask cluster (needs the cluster extra)"
    )
    parser.add_argument(
        "--max-calls",
        type=at_least(0),
        metavar="N",
        help="stop at this many requests to language models, retries included",
    )
    parser.add_argument(
        "--refresh",
        action="store_true",
        help="ask language models anew, and replace their cached answers",
    )
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def running(args: argparse.Namespace) -> dict[str, Any]:
    """Those options, as `run_sweep` takes them."""
    given = {name: vars(args)[name] for name in ("workers", "scheduler", "max_calls", "refresh")}
    return given | {"command": args.command_line, "progress": not args.quiet}


def print_failures(outcome: "SweepOutcome") -> int:
    """Returns the exit status."""
    for message in outcome.failures.values():
        print(f"proactive: failed: {printable(message)}", file=sys.stderr)
    return 1 if outcome.failures else 0


def add_agents(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument(
        "--agents",
        nargs="+",
        action="extend",
        metavar="A,B",
        help="zoo names, module:Class, entry points or saved runs, each with any options in "
        f"brackets, as in 'navigator[tradeoff=0.3]' (default: {default})",
    )


def print_notes(results: "Results") -> None:
    """What the tables' headings and labels leave out."""
    from proactive_bench.reports.tables import specifications

    print(f"\n{textwrap.fill(f'{SUCCESS_WITHIN_8.title}: {SUCCESS_WITHIN_8.definition}', 100)}")
    for label, specification in specifications(results.sections).items():
        print(printable(f"{label} is {specification}"))


def print_table(table: "Table | None", caption: bool = False) -> None:
    from proactive_bench.reports.formats import to_text

    if table and any(table.blocks):
        print(f"\n{to_text(table)}")
        if caption:
            print(textwrap.fill(printable(table.caption), 100))
