"""The docs' generated blocks, as Markdown. One without a function here is its CSV file as it is."""

import csv
import re
from collections import Counter
from pathlib import Path

import pandas as pd
from api import api

from proactive_bench.paper import published, verdicts
from proactive_bench.paper import tables as paper
from proactive_bench.reports import leads
from proactive_bench.reports.formats import Number, Table, to_markdown
from proactive_bench.reports.leaderboards import ABOUT, about, estimate, label
from proactive_bench.reports.tables import users
from proactive_bench.results import MIXED, OBJECTIVES
from proactive_bench.statistics import Difference
from proactive_gym.metrics import METRICS

RESULTS = Path(__file__).parents[1] / "results"
TOLERANCES = (MIXED, "0.8", "1.0", "1.2")
# A path's floor is the first of these that fits: another path, and the factor on its rate.
FLOORS = {
    r"gym.make($|, actions)": ("an environment without rules", 1),
    r"1,024 members$": ("1,024 members, one thread", 2),
    r".*one thread": ("dot products alone", 1),
    r"\d+ members($|, actions)|evaluate": ("1,024 members, one thread", 1),
    r"gym.make,": ("gym.make", 1),
    r"1,024 members,": ("1,024 members", 1),
    r"SB3VecEnv of 8": ("8 members", 1),
    r"SB3VecEnv of 64": ("64 members", 1),
    r"Text": ("gym.make, topic_ids", 1),
    r"train": ("evaluate ipro", 1),
    r"predict": ("a small network alone", 1),
    r"fork$": ("gym.make", 1 / 6),
    r"fork_many": ("1,024 members, one thread", 1 / 6 / 256),
}


def as_number(tolerance):
    return None if tolerance == MIXED else float(tolerance)


def read(name, query=None):
    table = pd.read_csv(RESULTS / f"{name}.csv", dtype={"tolerance": str})
    return table.query(query) if query else table


def markdown(columns, rows):
    return to_markdown(Table("", "", list(columns), [list(rows)]))


def as_written(lines):
    """Rows whose cells are Markdown already."""
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def ranked(table, by):
    rows = table.sort_values(by, ascending=False, kind="stable").to_dict("records")
    return sorted(rows, key=lambda row: row["role"] == "oracle")


def verbatim(name):
    with (RESULTS / f"{name}.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    rows = [[f"{int(cell):,}" if cell.isdecimal() else cell for cell in row] for row in rows]
    columns = zip(*rows, strict=True)
    rule = ["---:" if all(re.match(r"-?\d|$", cell) for cell in c) else "---" for c in columns]
    return as_written([header, rule, *rows])


def headline():
    shown = ["navigator", "navigator-no-lookahead", "ipro-tuned", "explore-then-dash"]
    shown += ["prior-only", "ipro", "ipro-paper", "pop-gcr"]
    rows = ranked(read("suite", f"track == 'all' and agent in {shown}"), "score")
    return markdown(
        ["Agent", "Score", "Best single", *ABOUT],
        ([label(r), estimate(r, "score", 2), Number(r["best_score"], 2), *about(r)] for r in rows),
    )


def suite():
    scores = read("suite").set_index(["agent", "track"])["score"]
    tracks = read("suite", "track != 'all'")["track"].unique()
    return markdown(
        ["Agent", "Score", "Best single", *map(str.title, tracks), *ABOUT],
        (
            [
                label(row),
                estimate(row, "score", 2),
                Number(row["best_score"], 2),
                *(Number(scores[row["agent"], track], 2) for track in tracks),
                *about(row),
            ]
            for row in ranked(read("suite", "track == 'all'"), "score")
        ),
    )


def _leads(name, digits):
    by_track = read(f"{name}-comparisons").groupby("track", sort=False)
    firsts = ((track, next(tests.itertuples())) for track, tests in by_track)
    return markdown(
        ["Track", "Leader", "Second", "Lead", "p"],
        ([track, test.agent, test.other, *leads.cells(test, digits)[:2]] for track, test in firsts),
    )


def suite_leads():
    return _leads("suite", 2)


def persuasion_leads():
    return _leads("persuasion", 1)


def persuasion_headline():
    shown = ["persuader", "planner", "ipg", "warm-then-pitch", "ipro-tuned", "navigator", "pop-gcr"]
    rows = ranked(read("persuasion", f"track == 'all' and agent in {shown}"), "score")
    return markdown(
        ["Agent", "Accepted %", "Won over %", *ABOUT],
        ([label(r), estimate(r, "score"), Number(r["won_over_rate"]), *about(r)] for r in rows),
    )


def persuasion():
    scores = read("persuasion").set_index(["agent", "track"])["score"]
    tracks = read("persuasion", "track != 'all'")["track"].unique()
    titles = {each.name: each.title for each in METRICS} | {"us": "US"}
    beside = {name: titles[name] for name in ("won_over_rate", "quit_rate", "us", "turns")}
    return markdown(
        ["Agent", "Accepted %", *map(str.title, tracks), *beside.values(), *ABOUT],
        (
            [
                label(row),
                estimate(row, "score"),
                *(Number(scores[row["agent"], track]) for track in tracks),
                *(Number(row[name]) for name in beside),
                *about(row),
            ]
            for row in ranked(read("persuasion", "track == 'all'"), "score")
        ),
    )


def both_suites():
    core, persuading = (
        read(name, "track == 'all' and role != 'oracle'").set_index("agent")["score"]
        for name in ("suite", "persuasion")
    )
    scores = pd.concat([core, persuading], axis=1, join="inner", keys=["core", "persuasion"])
    ranks = scores.rank(ascending=False, method="min").sort_values("core")
    table = markdown(
        ["Agent", "Place in the core suite", "Place in the persuasion suite"],
        ([agent, *(Number(each, 0) for each in row)] for agent, row in ranks.iterrows()),
    )
    return f"{table}\nSpearman's correlation is {scores.corr('spearman').iloc[0, 1]:.2f}.\n"


def equal():
    rows = ranked(read("equal", "track == 'travel'"), "score")
    table = markdown(
        ["Agent", "Score", "Settings", "Best single"],
        (
            [
                label(r),
                estimate(r, "score", 2),
                Number(r["settings"], 0),
                estimate(r, "best_score", 2),
            ]
            for r in rows
        ),
    )
    tests = read("equal-comparisons", "track == 'travel'")
    return f"{table}\n{leads.sentence(tests, 'score')}\n"


def claims():
    judged = []
    for (source, text), rows in read("claims").groupby(["source", "claim"], sort=False):
        checks = [
            verdicts.Check(
                row.check,
                Difference(row.value, row.low, row.high, row.p),
                row.claimed_sign,
                1 if re.match("GCR|US", row.check) else 2,
            )
            for row in rows.itertuples()
        ]
        judged.append(verdicts.Claim(source, text, checks))
    counts = Counter(claim.verdict for claim in judged)
    return (
        f"Of {len(judged)} claims, {counts[verdicts.HELD]} held, {counts[verdicts.REVERSED]} "
        f"came out reversed and {counts[verdicts.UNCLEAR]} showed no clear effect.\n\n"
        + to_markdown(paper.claims(judged))
    )


def paper_leaderboard():
    rates = {"quit_rate": "Quit %", "repeat_rate": "Repeat %", "bounce_rate": "Bounce %"}
    rows = ranked(read("table-1", "tolerance == 'mixed' and role != 'frontier'"), "balance")
    return markdown(
        ["Agent", "Balance", "GCR", "US", *rates.values(), "Training steps", "Seeds"],
        (
            [
                label(row),
                estimate(row, "balance", 2),
                *(estimate(row, metric) for metric in OBJECTIVES),
                *(Number(row[rate]) for rate in rates),
                about(row)[0],
                Number(row["seeds"], 0),
            ]
            for row in rows
        ),
    )


def table_1():
    measured = read("table-1").set_index(["agent", "tolerance"])
    cells = [(tolerance, metric) for tolerance in TOLERANCES for metric in OBJECTIVES]
    rows = [
        [agent, *(Number(measured.loc[(agent, t), f"pareto_{metric}"]) for t, metric in cells)]
        for agent in [*published.TABLE_1, "ipro-paper"]
    ]
    columns = [
        "Agent",
        *(f"{users(as_number(tolerance))} {metric.upper()}" for tolerance, metric in cells),
    ]
    return to_markdown(paper.beside_published(Table("", "", columns, [rows]), ""))


def table_2():
    table = read("table-2", "tolerance != 'mixed' and agent == 'ipro'").astype({"tolerance": float})
    by_condition = table.groupby("condition", sort=False)
    return to_markdown(
        paper.table_2({name: rows.to_dict("records") for name, rows in by_condition})
    )


def rivals():
    rows = read("rivals", "not Rival.str.contains('=')").to_dict("records")
    gains = ["GCR lead", "US lead"]
    return markdown(
        ["Rival", "Setting", *gains, "Beats on both"],
        (
            [
                row["Rival"],
                row["Setting"],
                *(Number(row[name], 1, row[f"{name} low"], row[f"{name} high"]) for name in gains),
                row["Beats on both"],
            ]
            for row in rows
        ),
    )


def _balances(name, by):
    table = read(name, "tolerance == 'mixed' and agent not in ['random', 'pop-gcr', 'pop-us']")
    return markdown(
        ["Agent", *(each.removeprefix("user=") for each in table[by].unique())],
        (
            [label(rows.iloc[0]), *(estimate(r, "balance", 2) for r in rows.to_dict("records"))]
            for _, rows in table.groupby("agent", sort=False)
        ),
    )


def robustness():
    return _balances("robustness", "condition")


def worlds():
    return _balances("worlds", "world")


def speed():
    table = read("speed")
    rate, places = table.set_index(["path", "world"])["rate"], table["world"].unique()
    rows = []
    for path in table["path"].unique():
        cells = [rate.get((path, world)) for world in places]
        row = [path, *(f"{float(f'{each:.3g}'):,.0f}" if each else "" for each in cells), "", ""]
        for pattern, (floor, factor) in FLOORS.items():
            if re.match(pattern, path):
                scale = f" × {factor}" if factor > 1 else f" / {1 / factor:,.0f}" * (factor < 1)
                row[-2:] = floor + scale, f"{factor * rate[floor, 'travel'] / cells[0]:.1f}"
                break
        rows.append(row)
    lines = [
        ["Path", *places, "Its floor", "Times slower"],
        ["---", *["---:"] * len(places), "---", "---:"],
    ]
    return as_written([*lines, *rows])


def metrics():
    return as_written(
        [["Metric", "In tables", "Meaning"], ["---"] * 3]
        + [[f"`{each.name}`", each.title, each.definition] for each in METRICS]
    )


_MADE = [
    api,
    metrics,
    headline,
    suite,
    suite_leads,
    equal,
    claims,
    paper_leaderboard,
    table_1,
    table_2,
]
_MADE += [rivals, robustness, worlds, speed]
_MADE += [persuasion_headline, persuasion, persuasion_leads, both_suites]


def block(name):
    makers = {make.__name__.replace("_", "-"): make for make in _MADE}
    return makers[name]() if name in makers else verbatim(name)
