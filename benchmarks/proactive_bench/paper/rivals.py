"""Whether some trade-off of `navigator` beats a rival on both metrics at once."""

from proactive_bench.paper.claims import versus
from proactive_bench.paper.experiments import NAVIGATOR, RIVALS
from proactive_bench.paper.verdicts import HELD, Claim
from proactive_bench.reports.formats import Cell, Number, Table
from proactive_bench.results import OBJECTIVES, Section


def _duel(section: Section, agent: str, rival: str) -> Claim:
    return Claim("", "", [versus(section, metric, agent, rival) for metric in OBJECTIVES])


def choose(valid: Section, settings: list[str], rival: str) -> str:
    """The setting whose weaker lead over `rival` is the largest, in widths of its interval."""

    def weaker_lead(setting: str) -> float:
        leads = [check.measured for check in _duel(valid, setting, rival).checks]
        return min(lead.value / (lead.high - lead.low or 1) for lead in leads)

    return max(settings, key=weaker_lead)


def table(valid: Section, test: Section) -> Table:
    entries = {name: runs[0].entry for name, runs in test.agents.items()}
    settings = [name for name, e in entries.items() if e.family == NAVIGATOR and e.frontier]
    rows: list[list[Cell]] = []
    for rival in (name for name, entry in entries.items() if entry.family in RIVALS):
        setting = choose(valid, settings, rival)
        duel = _duel(test, setting, rival)
        leads = (check.measured for check in duel.checks)
        rows.append(
            [
                rival,
                entries[setting].frontier,
                *(Number(lead.value, 1, lead.low, lead.high) for lead in leads),
                "yes" if duel.verdict == HELD else "no",
                *(Number(test.rows()[name]["repeat_rate"]) for name in (setting, rival)),
            ]
        )
    return Table(
        "Navigator against its rivals",
        "The shipped navigator less each rival, on the same mixed test users. Its trade-off was "
        "chosen on the valid split. It beats a rival on both if both 95% intervals lie above 0.",
        ["Rival", "Setting", "GCR lead", "US lead", "Beats on both", "Repeat %", "Rival's"],
        [rows],
    )
