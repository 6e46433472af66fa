"""The tables of the suite's score."""

import functools
import math
from collections.abc import Callable, Iterable

from proactive_agents.lifecycle.provenance import UNKNOWN
from proactive_bench.reports import leads
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.results import Row
from proactive_bench.standings import ANSWER_RATES, Standings
from proactive_gym.metrics import ANSWER_SHARES, Metric, measured_in

ABOUT = ["Training steps", "Trained on", "Observes"]
_BRACKETS = "Brackets hold 95% intervals, which with one seed leave out retraining."
_BESIDE_ACCEPTED = ("turns", "quit_rate", "won_over_rate")


def estimate(row: Row, name: str, digits: int = 1) -> Number:
    return Number(row[name], digits, row[f"{name}_low"], row[f"{name}_high"])


def about(row: Row) -> list[Cell]:
    steps = row["steps"]
    count = UNKNOWN if math.isnan(steps) else f"{float(f'{steps:.3g}'):,.0f}"
    return [count, row["trained_on"], row["observes"]]


def _score_columns(standings: Standings, detailed: bool) -> dict[str, Callable[[Row], Cell]]:
    """The score and what stands beside it, by heading."""
    scoring = standings.scoring
    columns: dict[str, Callable[[Row], Cell]] = {
        scoring.title: lambda row: estimate(row, "score", scoring.digits)
    }
    for share, name in zip(ANSWER_SHARES, ANSWER_RATES, strict=True):
        if any(name in row for row in standings.rows):
            columns[share.title] = functools.partial(_share_of_answers, name)
    if scoring.max_settings == 1:
        beside = [each for each in measured_in(standings.rows) if each.name in _BESIDE_ACCEPTED]
        columns["US"] = lambda row: Number(row["us"])
        columns |= {each.title: functools.partial(metric_cell, each) for each in beside}
    elif detailed:
        columns["Settings"] = lambda row: Number(row["settings"], 0)
        columns["Best single"] = lambda row: estimate(row, "best_score", 2)
    else:
        columns["Best single"] = lambda row: Number(row["best_score"], 2)
    return columns


def _share_of_answers(name: str, row: Row) -> Cell:
    return "" if math.isnan(share := row.get(name, math.nan)) else Number(share)


def metric_cell(metric: Metric, row: Row) -> Cell:
    return Number(row[metric.name], metric.digits)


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
    scores = _score_columns(standings, detailed=True)

    def cells(row: Row) -> list[Cell]:
        return [*(cell(row) for cell in scores.values()), *about(row), Number(row["seeds"], 0)]

    caption = f"{standings.scoring.definition} {_BRACKETS} {comparability(standings)}"
    table = agents_table("Leaderboard", caption, [*scores, *ABOUT, "Seeds"], standings.rows, cells)
    return table if standings.rows else None


def best_settings(standings: Standings) -> Table | None:
    shown, has_settings = measured_in(standings.rows), standings.scoring.max_settings > 1

    def cells(row: Row) -> list[Cell]:
        means = [estimate(row, "gcr"), estimate(row, "us")]
        setting = [row["best_setting"]] * has_settings
        return [*setting, *means, *(metric_cell(each, row) for each in shown)]

    title, caption = "How each agent plays", "Over all of its dialogues."
    if has_settings:
        title = "At each agent's best setting"
        caption = "How each agent plays at the setting with its best score."
    columns = [*["Setting"] * has_settings, "GCR", "US", *(each.title for each in shown)]
    return agents_table(title, caption, columns, standings.rows, cells) if standings.rows else None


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
    scoring, scores = overall.scoring, _score_columns(overall, detailed=False)
    by_track = [{row["agent"]: row["score"] for row in track.rows} for track in tracks]

    def cells(row: Row) -> list[Cell]:
        parts = [Number(each[row["agent"]], scoring.digits) for each in by_track]
        return [*(cell(row) for cell in scores.values()), *parts, *about(row)]

    columns = [*scores, *(track.name.title() for track in tracks), *ABOUT]
    opening = "The mean over tracks, which are the suite's fixed choices of graph and users."
    made_by = "Proactive Gym {version}, {suite} suite {suite_version}, protocol {protocol}."
    caption = f"{opening} {scoring.definition} {_BRACKETS} {comparability(overall)}"
    caption += f" {made_by.format(**overall.made_by)}"
    title = "The {suite} suite, {condition}".format(**overall.made_by).removesuffix(", default")
    return agents_table(title, caption, columns, overall.rows, cells) if overall.rows else None
