"""The CSV files that hold a folder's figures."""

from collections.abc import Callable

import pandas as pd

from proactive_bench import standings, store
from proactive_bench.results import Results

OF_A_SWEEP = (store.RESULTS, store.SUITE)


def tables(results: Results) -> dict[str, Callable[[], pd.DataFrame]]:
    """What makes each file that applies, by its name. A report has them all."""
    made: dict[str, Callable[[], pd.DataFrame]] = {}
    if sections := results.sections:
        made[store.RESULTS] = results.summary
        made["comparisons.csv"] = lambda: pd.concat(
            each.comparisons(tolerance) for each in sections for tolerance in each.groups
        )
    if tracks := [track for suite in standings.of_suites(results) for track in suite]:
        made[store.SUITE] = lambda: pd.concat(track.table() for track in tracks)
        made["suite-comparisons.csv"] = lambda: pd.concat(track.comparisons() for track in tracks)
    return made
