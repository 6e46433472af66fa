"""`proactive report`: a page, tables and figures from the folder of a bench or a sweep."""

import argparse
import gc
import sys
from pathlib import Path

from proactive_bench.commands.options import at_least
from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of a bench or a sweep")
    parser.add_argument("--out", type=Path, help="where the files go (default: DIR/report)")
    parser.add_argument(
        "--dialogues",
        type=lambda text: [at_least(0)(each) for each in text.split(",")],
        default=[],
        metavar="N,N",
        help="also show these episodes of every run, played again from their moves",
    )


def run(args: argparse.Namespace) -> int:
    gc.set_threshold(200_000)  # At Python's 700, looking for garbage takes a sixth of the time.
    from proactive_bench.reports.writer import write_report
    from proactive_bench.results import load_results

    results = load_results(args.folder)
    page = write_report(results, args.out or args.folder / "report", args.dialogues)
    if results.missing:
        print(
            f"proactive: warning: {len(results.missing)} of the runs failed or have not finished, "
            "and are left out; the page lists them",
            file=sys.stderr,
        )
    print(f"Wrote {printable(str(page))}, and beside it CSV, Markdown, LaTeX and PDF files.")
    return 0
