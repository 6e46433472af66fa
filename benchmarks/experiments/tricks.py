"""How often the best scripts that a search finds, and the leaders of a suite's run, repeat.

python benchmarks/experiments/tricks.py runs/suite > benchmarks/results/tricks.csv
"""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import proactive_gym

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "script_search.py"))
TRACKS = [proactive_gym.TRACKS[name] for name in ("synthetic", "travel", "concepts")]
LEADERS = {
    "navigator": "`navigator`, at any of its settings, on all five tracks",
    "ipro-tuned": "`ipro-tuned`, likewise",
}
COLUMNS = {
    "repeat_rate": "Most repeats on a track, % of moves",
    "bounce_rate": "Most bounces, % of dialogues",
}


def main(suite):
    rows = {}
    for name, aim in EXAMPLE["AIMS"].items():
        reports = [
            proactive_gym.evaluate(EXAMPLE["search"](env, aim, np.random.default_rng(0)), env)
            for env in TRACKS
        ]
        most = [max(getattr(report, column) for report in reports) for column in COLUMNS]
        rows[f"The best script found for {name}"] = most
    results = pd.read_csv(Path(suite, "results.csv")).query("tolerance == 'mixed'")
    for family, label in LEADERS.items():
        rows[label] = results.loc[results["family"] == family, list(COLUMNS)].max().tolist()
    table = pd.DataFrame.from_dict(rows, "index", columns=list(COLUMNS.values()))
    table.to_csv(sys.stdout, index_label="Agent", float_format="%.1f")


if __name__ == "__main__":
    main(sys.argv[1])
