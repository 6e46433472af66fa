"""The scripted reader on every track: the reference for a language model at the level "words".

python benchmarks/experiments/reader.py > benchmarks/results/reader.csv
"""

import sys

import pandas as pd

import proactive_agents
import proactive_gym
from proactive_gym.metrics import SCORINGS


def figures(suite, track, env_id):
    def play(name, **observed):
        return proactive_gym.evaluate(proactive_agents.load(name), env_id, **observed)

    reader, direct, chance = play("reader"), play("pop-gcr"), play("random", max_candidates=16)
    assert reader.comparable, reader.departures
    digits = SCORINGS[reader.scoring].digits
    score, low, high = (f"{each:.{digits}f}" for each in (reader.score, *reader.score_interval))
    return {
        "Suite": suite.title(),
        "Track": track.title(),
        "Score": f"{score} [{low}, {high}]",
        "`pop-gcr`'s score": f"{direct.score:.{digits}f}",
        "US": reader.us,
        "Turns": reader.turns,
        "Quit %": reader.quit_rate,
        "Arrived %": arrivals(reader),
        "By chance %": arrivals(chance),
    }


def arrivals(report):
    return 100 * pd.Series(report.episodes["outcome"]).isin(["success", "refused"]).mean()


if __name__ == "__main__":
    rows = [
        figures(suite, track, env_id)
        for suite, tracks in proactive_gym.SUITES.items()
        for track, env_id in tracks.items()
    ]
    pd.DataFrame(rows).to_csv(sys.stdout, index=False, float_format="%.1f")
