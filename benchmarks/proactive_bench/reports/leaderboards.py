"""The tables of the suite's score."""

import math
from collections.abc import Callable, Iterable

from proactive_agents.lifecycle.provenance import UNKNOWN
from proactive_bench.reports import leads
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.results import Row
from proactive_bench.standings import ANSWER_RATES, Standings
from proactive_gym.metrics import METRICS

ABOUT = ["Training steps", "Trained on", "Observes"]
_SCORE = (
    "The score is GCR / 100 × (US − 50) or, for an agent with several settings, the area that they "
    "cover together. Brackets hold 95% intervals, which with one seed leave out retraining."
)


def estimate(row: Row, name: str, digits: int = 1) -> Number:
    return Number(row[name], digits, row[f"{name}_low"], row[f"{name}_high"])


def about(row: Row) -> list[Cell]:
    steps = row["steps"]
    count = UNKNOWN if math.isnan(steps) else f"{float(f'{steps:.3g}'):,.0f}"
    return [count, row["trained_on"], row["observes"]]


def _answer_rates(standings: Standings) -> dict[str, str]:
    """The columns of a language model's poor answers, with their titles, if one played."""
    return {
        name: f"{name.removesuffix('_rate').replace('_', ' ').capitalize()} %"
        for name in ANSWER_RATES
        if any(name in row for row in standings.rows)
    }


def _score(row: Row, rates: Iterable[str]) -> list[Cell]:
    """The score, and those `rates` beside it."""
    shares = [row.get(name, math.nan) for name in rates]
    return [estimate(row, "score", 2), *("" if math.isnan(s) else Number(s) for s in shares)]


def metric_cells(row: Row) -> list[Cell]:
    return [Number(row[metric.name], metric.digits) for metric in METRICS]


def agents_table(
    title: str,
    caption: str,
    columns: list[str],
    rows: Iterable[Row],
    cells: Callable[[Row], list[Cell]],
) -> Table:
    """A row an agent, with those that are told the user's tastes apart."""
    blocks: dict[str, list[list[Cell]]] = {"agent": [], "oracle": []}
    terms = set()
    for row in rows:
        words = [row["agent"], *["(reference)"] * (row["role"] == "oracle")]
        blocks[row["role"]].append([" ".join(words), *cells(row)])
        terms.update(words)
    return Table(title, caption, ["Agent", *columns], [*filter(None, blocks.values())], terms=terms)


def comparability(standings: Standings) -> str:
    """Which of these scores can stand beside the published ones."""
    reasons: dict[str, list[str]] = {}
    for row in standings.rows:
        reasons.setdefault(row["departures"], []).append(row["agent"])
    verdict, fine = "comparable with the published ones", reasons.pop("", None)
    sentences = []
    for reason, agents in reasons.items():
        everyone = len(agents) == len(standings.rows)
        who = "These scores" if everyone else f"The scores of {', '.join(agents)}"
        sentences.append(f"{who} are not {verdict}: {reason}.")
    if fine:
        sentences.append(f"{'The others' if reasons else 'These scores'} are {verdict}.")
    return " ".join(sentences)


def leaderboard(standings: Standings) -> Table | None:
    rates = _answer_rates(standings)

    def cells(row: Row) -> list[Cell]:
        return [
            *_score(row, rates),
            Number(row["settings"], 0),
            estimate(row, "best_score", 2),
            *about(row),
            Number(row["seeds"], 0),
        ]

    columns = ["Score", *rates.values(), "Settings", "Best single", *ABOUT, "Seeds"]
    caption = f"{_SCORE} {comparability(standings)}"
    table = agents_table("Leaderboard", caption, columns, standings.rows, cells)
    return table if standings.rows else None


def best_settings(standings: Standings) -> Table | None:
    def cells(row: Row) -> list[Cell]:
        return [row["best_setting"], estimate(row, "gcr"), estimate(row, "us"), *metric_cells(row)]

    caption = "How each agent plays at the setting with its best score."
    columns = ["Setting", "GCR", "US", *(metric.title for metric in METRICS)]
    table = agents_table("At each agent's best setting", caption, columns, standings.rows, cells)
    return table if standings.rows else None


def comparisons(standings: Standings) -> Table | None:
    tests = standings.comparisons()
    rows: list[list[Cell]] = [[t.agent, t.other, *leads.cells(t, 2)] for t in tests.itertuples()]
    caption = f"A's score minus B's, on the same users. p is corrected for {len(tests)} tests."
    columns = ["A", "B", "Difference", "p", "Better"]
    return (
        Table("Every pair, by score", caption, columns, [rows], keys=2) if len(rows) > 1 else None
    )


def suite(standings: list[Standings]) -> Table | None:
    """One table over all tracks. `standings` ends with their mean."""
    *tracks, overall = standings
    rates = _answer_rates(overall)
    scores = [{row["agent"]: Number(row["score"], 2) for row in track.rows} for track in tracks]

    def cells(row: Row) -> list[Cell]:
        best, by_track = Number(row["best_score"], 2), [each[row["agent"]] for each in scores]
        return [*_score(row, rates), best, *by_track, *about(row)]

    titles = [track.name.title() for track in tracks]
    columns = ["Score", *rates.values(), "Best single", *titles, *ABOUT]
    opening = "The mean over tracks, which are the suite's fixed choices of graph and users."
    made_by = "Proactive Gym {version}, {suite} suite {suite_version}, protocol {protocol}."
    caption = f"{opening} {_SCORE} {comparability(overall)} {made_by.format(**overall.made_by)}"
    title = f"The suite, {overall.made_by['condition']}".removesuffix(", default")
    return agents_table(title, caption, columns, overall.rows, cells) if overall.rows else None
