"""Writes the docs' result tables from `benchmarks/results/`.

    python benchmarks/publish/update.py [--runs DIR] [--check]

A page asks for one with `<!-- generated: NAME -->` and `<!-- end -->`. `--runs` first takes new
results and figures from those of DIR's `paper`, `suite`, `persuasion`, `equal` and `worlds` that
exist.
"""

import argparse
import re
import shutil
import sys
from pathlib import Path

import pandas as pd
from blocks import RESULTS, block

from proactive_gym.utils.files import write_text

ROOT = Path(__file__).parents[2]
BLOCK = re.compile(r"(<!-- generated: ([\w-]+) -->\n).*?(<!-- end -->)", re.DOTALL)
_PAPER = ("claims", "table-1", "table-2", "robustness", "rivals", "order", "success-by-turn")
SOURCES = {
    **{name: f"paper/paper/{name}.csv" for name in _PAPER},
    "suite": "suite/suite.csv",
    "suite-comparisons": "suite/report/suite-comparisons.csv",
    "persuasion": "persuasion/suite.csv",
    "persuasion-comparisons": "persuasion/report/suite-comparisons.csv",
    "equal": "equal/suite.csv",
    "equal-comparisons": "equal/report/suite-comparisons.csv",
    "worlds": "worlds/results.csv",
}


def collect(runs: Path) -> None:
    for name, source in SOURCES.items():
        if (runs / source).exists():
            table = pd.read_csv(runs / source, dtype={"tolerance": str})
            write_text(RESULTS / f"{name}.csv", table.to_csv(index=False, float_format="%.8g"))
    for picture in runs.glob("paper/paper/*.png"):
        shutil.copy(picture, ROOT / "docs/images")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=Path)
    parser.add_argument("--check", action="store_true", help="fail if a page is out of date")
    args = parser.parse_args()
    if args.runs:
        collect(args.runs)
    stale = []
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        old = page.read_text("utf-8")
        new = BLOCK.sub(lambda found: f"{found[1]}\n{block(found[2])}\n{found[3]}", old)
        if new != old and args.check:
            stale.append(str(page))
        elif new != old:
            write_text(page, new)
    sys.exit(f"Out of date: {', '.join(stale)}" if stale else 0)


if __name__ == "__main__":
    main()
