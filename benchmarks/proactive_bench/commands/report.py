"""`proactive report`: a page, tables and figures from the folder of a bench, a sweep or a study."""

import argparse
import gc
import sys
from pathlib import Path

from proactive_bench.commands.options import at_least
from proactive_bench.study.store import is_study
from proactive_gym.utils.terminal import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="the --out of that command")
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
    write = _of_study if is_study(args.folder) else _of_sweep
    page = write(args, args.out or args.folder / "report")
    print(f"Wrote {printable(str(page))}, and beside it CSV, Markdown, LaTeX and PDF files.")
    return 0


def _of_study(args: argparse.Namespace, out: Path) -> Path:
    from proactive_bench.study.report import write_report

    if args.dialogues:
        raise ValueError("--dialogues is for a sweep: a study's are all in turns.csv")
    return write_report(args.folder, out)


def _of_sweep(args: argparse.Namespace, out: Path) -> Path:
    from proactive_bench.reports.writer import write_report
    from proactive_bench.results import load_results

    results = load_results(args.folder)
    page = write_report(results, out, args.dialogues)
    if results.missing:
        print(
            f"proactive: warning: {len(results.missing)} of the runs failed or have not finished, "
            "and are left out; the page lists them",
            file=sys.stderr,
        )
    return page
