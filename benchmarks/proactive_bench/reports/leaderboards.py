"""The tables of the suite's score."""

import functools
import math
from collections.abc import Callable, Iterable

from proactive_agents.lifecycle.provenance import UNKNOWN
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.results import Row
from proactive_bench.standings import ANSWER_RATES, DEFAULT, Standings
from proactive_gym.metrics import ANSWER_SHARES, Metric, measured_in
from proactive_gym.metrics.catalogue import SUCCESS_WITHIN_8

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
    elif all(row["settings"] == 1 for row in standings.rows):
        pass  # The best single score is the score.
    elif detailed:
        columns["Settings"] = lambda row: Number(row["settings"], 0)
        columns["Best single"] = lambda row: estimate(row, "best_score", 2)
        columns["Best setting"] = lambda row: row["best_setting"] or DEFAULT
    else:
        columns["Best single"] = lambda row: Number(row["best_score"], 2)
    return columns


def _share_of_answers(name: str, row: Row) -> Cell:
    return "" if math.isnan(share := row.get(name, math.nan)) else Number(share)


def metric_cell(metric: Metric, row: Row) -> Cell:
    return Number(row[metric.name], metric.digits)


def label(row: Row) -> str:
    return row["agent"] + " (reference)" * (row["role"] == "oracle")


def agents_table(
    title: str,
    caption: str,
    columns: list[str],
    rows: Iterable[Row],
    cells: Callable[[Row], list[Cell]],
) -> Table:
    """A row an agent, with those that are told the user's tastes apart."""
    blocks: dict[str, list[list[Cell]]] = {"agent": [], "oracle": []}
    for row in rows:
        blocks[row["role"]].append([label(row), *cells(row)])
    return Table(title, caption, ["Agent", *columns], [*filter(None, blocks.values())])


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


def how_agents_play(rows: list[Row]) -> Table:
    """Every metric. `rows` are of one setting each, as `Standings.settings` has them."""
    shown, several = measured_in(rows), any(row.get("setting", DEFAULT) != DEFAULT for row in rows)

    def cells(row: Row) -> list[Cell]:
        setting = [row["setting"], Number(row["single_score"], 2)] if several else []
        means = [estimate(row, "gcr"), estimate(row, "us")]
        return [*setting, *means, *(metric_cell(each, row) for each in shown)]

    caption = "At the best of an agent's scored settings, and at its default. " * several
    caption += f"{SUCCESS_WITHIN_8.title}: {SUCCESS_WITHIN_8.definition}"
    columns = [*["Setting", "Single score"] * several, "GCR", "US", *(m.title for m in shown)]
    table = agents_table("How each agent plays", caption, columns, rows, cells)
    return table._replace(keys=1 + several)


def suite(standings: list[Standings]) -> Table | None:
    """One table over all tracks. `standings` ends with their mean."""
    *tracks, overall = standings
    scoring, scores = overall.scoring, _score_columns(overall, detailed=False)
    by_track = [{row["agent"]: row["score"] for row in track.rows} for track in tracks]

    def cells(row: Row) -> list[Cell]:
        parts = [Number(each[row["agent"]], scoring.digits) for each in by_track]
        return [*(cell(row) for cell in scores.values()), *parts, *about(row)]

    columns = [*scores, *(track.world for track in tracks), *ABOUT]
    opening = "The mean over tracks, which are the suite's fixed choices of graph and users."
    opening += " Best single takes each track's own best setting." * ("Best single" in scores)
    made_by = "Proactive Gym {version}, {suite} suite {suite_version}, protocol {protocol}."
    caption = f"{opening} {scoring.definition} {_BRACKETS} {comparability(overall)}"
    caption += f" {made_by.format(**overall.made_by)}"
    title = "The {suite} suite, {condition}".format(**overall.made_by).removesuffix(", default")
    return agents_table(title, caption, columns, overall.rows, cells) if overall.rows else None
