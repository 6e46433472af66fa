"""What people wait for, in this checkout and in an older one, as CSV.

    PROACTIVE_GYM_DATA=data python benchmarks/speed/waits.py ../older-checkout

The checkouts take turns, each command in a new process, and each keeps its best round. What takes
over about ten seconds is timed once. Needs Linux or macOS, and an otherwise idle machine.
"""

import argparse
import csv
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import build
import in_process
import paths

from proactive_gym.utils.files import write_text

HERE = Path(__file__).parent
FIRST_USES = {
    "The first `gym.make` and `reset` of the Travel track": "Travel",
    "The same at 7,477 topics, the film graph's size": "7477",
}


class Command(NamedTuple):
    """In `line`, {round} is the round's number, and {codex} the arguments for CoDEx-S."""

    line: str
    warm_up: str = ""  # Only for those that are timed once. It compiles, and builds the worlds.


COMMANDS = {
    "`proactive --help`": Command("--help"),
    "`bench`: 4 agents on one track": Command("bench --out bench-{round}"),
    "`suite`: 5 agents, one with 11 settings, on 5 tracks": Command(
        "suite --out suite", warm_up="suite --out warm --episodes 1"
    ),
    "`suite` again, with nothing left to do": Command("suite --out suite"),
    "`report` on the suite": Command("report suite"),
    "`verify` on the suite: 240,000 episodes": Command("verify suite"),
    "`record`: 1,000 of `navigator`'s dialogues on CoDEx-S": Command(
        "record timed/round{round}-v0 --agent navigator {codex}"
    ),
    "`train`: `navigator` for 100,000 steps on CoDEx-S": Command(
        "train --agent navigator --steps 100000 --out agent {codex}",
        warm_up="train --agent navigator --steps 1000 --out warm-agent {codex}",
    ),
}
LATER_USE = "Every later `gym.make` and `reset`, with the import"
_MAKE = "import gymnasium; gymnasium.make('proactive_gym:ProactiveSuite/Travel-v0').reset()"


class Checkout:
    """Runs Python on one checkout's code, in a scratch folder of its own."""

    def __init__(self, root, scratch, cpu):
        self.root, self.scratch, self.cpu = root.resolve(), tempfile.mkdtemp(dir=scratch), cpu
        self.version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
        packages = (str(self.root / each) for each in ("", "agents", "benchmarks"))
        self.variables = os.environ | {
            "PYTHONPATH": os.pathsep.join(packages),
            "MINARI_DATASETS_PATH": f"{self.scratch}/minari",
        }

    def python(self, *arguments):
        """Its seconds, and its output."""
        cpu, wall = sum(os.times()[2:4]), time.perf_counter()
        done = subprocess.run(
            [sys.executable, *arguments], cwd=self.scratch, env=self.variables, capture_output=True
        )
        if done.returncode:
            sys.exit(f"{' '.join(arguments)} failed in {self.root}:\n{done.stderr.decode()}")
        return sum(os.times()[2:4]) - cpu if self.cpu else time.perf_counter() - wall, done.stdout

    def has(self, line):
        name = line.split()[0]
        module = self.root / f"benchmarks/proactive_bench/commands/{name}.py"
        return name.startswith("-") or module.exists()

    def proactive(self, line, number=0):
        triples = ",".join(map(str, paths.codex("s")["triples"]))
        codex = ["--env", "ProactiveGraph-v0", "--set", f"triples={triples}"]
        words = (codex if w == "{codex}" else [w.format(round=number)] for w in line.split())
        return self.python("-m", "proactive_bench", *(each for w in words for each in w))[0]


def measure(checkouts, rounds, only):
    """Yields a row's name and unit, a checkout, and one figure."""
    for name, world in FIRST_USES.items():
        for each in checkouts if re.search(only, name) else ():
            yield name, "s", each, build.first_use(each.root, build.FIRST_USES[world])[each.cpu]
    for number in range(rounds):
        for each in checkouts if re.search(only, LATER_USE) else ():
            yield LATER_USE, "s", each, each.python("-c", _MAKE)[0]
        for name, command in COMMANDS.items():
            is_due = re.search(only, name) and not (command.warm_up and number)
            for each in (each for each in checkouts if is_due and each.has(command.line)):
                if command.warm_up:
                    each.proactive(command.warm_up)
                yield name, "s", each, each.proactive(command.line, number)
        for each in checkouts:
            options = ["--only", only, *["--cpu"] * each.cpu, *["--memory"] * (number == 0)]
            _, output = each.python(str(HERE / "in_process.py"), *options)
            for name, unit, figure in json.loads(output):
                yield name, unit, each, figure


def _rounded(figure):
    if figure is None:
        return ""
    return f"{float(f'{figure:.3g}'):.0f}" if figure >= 100 else f"{figure:.{1 + (figure < 10)}f}"


def table(figures, old, new):
    rows = [["What", "Unit", old.version, new.version, "Times as fast"]]
    for (name, unit), found in figures.items():
        is_rate = unit == in_process.RATE
        then, now = ((max if is_rate else min)(found[each], default=None) for each in (old, new))
        gain = f"{now / then if is_rate else then / now:.1f}" if then and now else ""
        shown = unit.replace("/s", "/CPU s") if is_rate else f"CPU {unit}"
        rows.append(
            [name, shown if new.cpu and unit != "MB" else unit, _rounded(then), _rounded(now), gain]
        )
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("older", type=Path, metavar="CHECKOUT")
    parser.add_argument("--out", type=Path, help="written only once all is timed")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", default="", help="a pattern for the rows, such as 'suite|SB3'")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    args = parser.parse_args()
    if "PROACTIVE_GYM_DATA" not in os.environ:
        parser.error("set PROACTIVE_GYM_DATA to a folder with the tracks' data and codex")
    if not (args.older / "proactive_gym").is_dir():
        parser.error(f"{args.older} is not a checkout")
    os.environ["PROACTIVE_GYM_DATA"] = os.path.abspath(os.environ["PROACTIVE_GYM_DATA"])
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    figures = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as scratch:
        both = [Checkout(root, scratch, args.cpu) for root in (args.older, HERE.parents[1])]
        for name, unit, checkout, figure in measure(both, args.rounds, args.only):
            print(f"{checkout.version}: {name}: {figure:,.2f} {unit}", file=sys.stderr)
            figures[name, unit][checkout].append(figure)
    print(text := table(figures, *both), end="")
    if args.out:
        write_text(args.out, text)


if __name__ == "__main__":
    main()
