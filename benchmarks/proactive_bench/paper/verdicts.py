"""The one rule by which every claim is judged."""

import math
from typing import NamedTuple

from proactive_bench.statistics import Difference

HELD = "held"
REVERSED = "didn't hold: reversed"
UNCLEAR = "didn't hold: no clear effect"
UNTESTED = "couldn't be tested here"


class Check(NamedTuple):
    """A measured quantity, and the sign that a claim gives it."""

    what: str
    measured: Difference
    sign: int = 1
    digits: int = 1

    @property
    def ends(self) -> tuple[float, float]:
        """The interval, turned so that the claim says "above 0"."""
        low, high = self.sign * self.measured.low, self.sign * self.measured.high
        return (low, high) if self.sign > 0 else (high, low)

    @property
    def verdict(self) -> str:
        low, high = self.ends
        if math.isnan(low):  # a single goal gives no interval
            return UNTESTED
        return HELD if low > 0 else REVERSED if high < 0 else UNCLEAR


class Claim(NamedTuple):
    source: str  # where the paper makes it
    text: str
    checks: list[Check]
    obstacle: str = ""  # why it has no checks

    @property
    def deciding(self) -> Check:
        """The most clearly reversed check, or else the one that is least clearly true."""
        if against := [check for check in self.checks if check.verdict == REVERSED]:
            return min(against, key=lambda check: check.ends[1])
        return min(self.checks, key=lambda check: (check.verdict != UNTESTED, check.ends[0]))

    @property
    def verdict(self) -> str:
        """Held only if every check does, which needs no correction for their number."""
        return self.deciding.verdict if self.checks else UNTESTED
