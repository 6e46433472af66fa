"""`proactive verify`: check a folder of results, without trusting it."""

import argparse
import secrets
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from proactive_bench.commands.options import at_least
from proactive_bench.commands.running import print_table
from proactive_gym.utils.terminal import printable

if TYPE_CHECKING:
    from proactive_bench.results import Results

_VERDICTS = {
    0: "Verified.",
    1: "NOT VERIFIED: the results are not as claimed.",
    2: "Not verified: nothing differs, but not all could be checked.",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="DIR", help="the --out of a suite, a bench or a sweep")
    add("--rerun", action="store_true", help="also run the agents' code, against new users")
    add("--seed", type=at_least(0), help="of those users, to repeat a rerun (default: a new one)")
    add(
        "--moved",
        nargs=2,
        action="append",
        default=[],
        metavar=("THERE", "HERE"),
        help="a file or folder that the results name, and where it is on this machine",
    )


def run(args: argparse.Namespace) -> int:
    from proactive_bench.results import load_results

    if args.seed is not None and not args.rerun:
        raise ValueError("--seed chooses the users of --rerun: give both")
    results = load_results(args.folder, checksums=False)
    differences, unchecked = _check(results, args)
    if args.rerun and not differences:
        differences, more = _rerun(results, args)
        unchecked += more
    for label, lines in (("Not checked", unchecked), ("Differs", differences)):
        for line in lines:
            print(printable(f"{label}: {line}."))
    status = 1 if differences else 2 if unchecked else 0
    print(_VERDICTS[status])
    return status


def _check(results: "Results", args: argparse.Namespace) -> tuple[list[str], list[str]]:
    from proactive_bench.verification.episodes import check_run
    from proactive_bench.verification.figures import check_figures

    findings = [(each, check_run(each, dict(args.moved))) for each in results.runs()]
    differences = [f"{r.title} ({r.folder}): {f.difference}" for r, f in findings if f.difference]
    causes = Counter(each.unchecked for _, each in findings if each.unchecked)
    if results.missing or not findings:
        causes["They failed, or have not finished"] = len(results.missing)
    played, ties = (sum(getattr(f, name) for _, f in findings) for name in ("played", "near_ties"))
    print(f"Played {played:,} episodes of {len(findings)} runs again, without their agents.")
    if ties:
        print(f"In {ties:,} of them, another CPU's rounding had tipped a near tie the other way.")
    if not differences:  # Or the figures may not even be computable.
        files = dict(check_figures(results, args.folder))
        differences = [f"{path}: {found}" for path, found in files.items() if found]
        if files:
            names = ", ".join(path.relative_to(args.folder).as_posix() for path in files)
            print(f"Recomputed the figures of {names}.")
    return differences, [f"{count} run(s). {cause}" for cause, count in causes.items()]


def _rerun(results: "Results", args: argparse.Namespace) -> tuple[list[str], list[str]]:
    from proactive_bench.reports import leads
    from proactive_bench.reports.formats import Cell, Number, Table
    from proactive_bench.verification.rerun import LEVEL, rerun

    seed = 2**16 + secrets.randbelow(2**31) if args.seed is None else args.seed
    if any(each.record["evaluation_seed"] == seed for each in results.runs()):
        raise ValueError(f"seed {seed} is the results' own, so its users aren't new")
    found = rerun(results, args.folder, seed, dict(args.moved))
    tests = list(found.tests.itertuples())
    rows: list[list[Cell]] = [
        [
            *(test.section, test.agent, Number(test.claimed, 2), Number(test.rerun, 2)),
            *(Number(test.difference, 2, test.low, test.high), leads.p_value(test.p_holm)),
            "yes" if test.within_chance else "NO",
        ]
        for test in tests
    ]
    columns = ["Where", "Agent", "Claimed", "New users", "Difference", "p", "Within chance"]
    caption = f"The users are those of seed {seed}. A p under {LEVEL} is beyond chance."
    print_table(Table("Rerun", caption, columns, [rows], keys=2) if rows else None, caption=True)
    print(printable(f"Wrote {found.save(args.folder)}."))
    beyond = [
        f"{t.agent} on {t.section} claims {t.claimed:.2f}, and scores {t.rerun:.2f} with new users"
        for t in tests
        if not t.within_chance
    ]
    return beyond, [f"{agent} wasn't rerun: {why}" for agent, why in found.skipped.items()]
