"""`proactive report`: a page, tables and figures from the folder of a bench or a sweep."""

import argparse
import sys
from pathlib import Path

from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of a bench or a sweep")
    parser.add_argument("--out", type=Path, help="where the files go (default: DIR/report)")


def run(args: argparse.Namespace) -> int:
    from proactive_bench.reports import write_report
    from proactive_bench.results import load_results

    results = load_results(args.folder)
    page = write_report(results, args.out or args.folder / "report")
    if results.missing:
        print(
            f"proactive: warning: {len(results.missing)} of the runs failed or have not finished, "
            "and are left out; the page lists them",
            file=sys.stderr,
        )
    print(f"Wrote {printable(str(page))}, and beside it CSV, Markdown, LaTeX and PDF files.")
    return 0
