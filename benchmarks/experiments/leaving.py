"""When people and simulated users leave, and how people rate a whole dialogue, as CSV.

    python benchmarks/experiments/leaving.py leaving > benchmarks/results/leaving.csv
    python benchmarks/experiments/leaving.py overall > benchmarks/results/overall.csv

It needs convai2/, wikispeedia/ and uss/ in PROACTIVE_GYM_DATA. Every interval is a 95% bootstrap
over dialogues.
"""

import csv
import itertools
import json
import os
import sys
from pathlib import Path

import numpy as np
from scipy import stats

import proactive_agents
import proactive_gym

DATA = Path(os.environ["PROACTIVE_GYM_DATA"])
RNG = np.random.default_rng(0)
LIKED, DISLIKED, UNSAID = 1, 0, None
# Each picks some turns, by their number and by how the person liked them.
ROWS = {
    "Turn 1": lambda turn, liking: turn == 1,
    "Turns 2 to 3": lambda turn, liking: 2 <= turn <= 3,
    "Turns 4 to 6": lambda turn, liking: 4 <= turn <= 6,
    "Turns 7 to 19": lambda turn, liking: 7 <= turn <= 19,
    "Any turn": lambda turn, liking: True,
    "A liked turn": lambda turn, liking: liking == LIKED,
    "A disliked turn": lambda turn, liking: liking == DISLIKED,
}

# A source gives for each dialogue (liking, left) for every turn after which it could have gone on.


def convai2():
    """A turn is a person's messages and the bot's answer, which may have their thumb."""
    for name in ("volunteers", "intermediate"):
        for dialogue in json.loads((DATA / f"convai2/data_{name}.json").read_bytes()):
            runs = itertools.groupby(dialogue["dialog"], lambda m: m["sender_class"] == "Human")
            runs = [(is_human, list(messages)) for is_human, messages in runs]
            yield [
                (messages[-1].get("evaluation_score"), place == len(runs) - 1)
                for place, (is_human, messages) in enumerate(runs)
                if place and not is_human
            ]


def wikispeedia():
    """A turn is a click."""
    lines = (DATA / "wikispeedia/paths_unfinished.tsv").read_text("utf-8").splitlines()
    for line in lines:
        if line and not line.startswith("#"):
            clicks = line.split("\t")[3].count(";")
            yield [(UNSAID, click == clicks) for click in range(1, clicks + 1)]
    with (DATA / "wikispeedia/finished-paths-back.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            yield [(UNSAID, False)] * (int(row["Human_Path_Length"]) - 1)


def simulated(suite, agent):
    env_id = proactive_gym.SUITES[suite]["synthetic"]
    report = proactive_gym.evaluate(proactive_agents.load(agent), env_id, transcripts=1000)
    for dialogue in report.transcripts:
        likings = [int(turn.preference >= 0.5) for turn in dialogue.turns]
        yield [(each, False) for each in likings[:-1]] + [(likings[-1], True)] * (
            dialogue.outcome == "quit"
        )


def with_interval(statistic, *columns, digits):
    method = {"paired": True, "n_resamples": 300, "batch": 20, "method": "percentile", "rng": RNG}
    low, high = stats.bootstrap(columns, statistic, **method).confidence_interval
    return f"{statistic(*columns):.{digits}f} [{low:.{digits}f}, {high:.{digits}f}]"


def chance_of_leaving(dialogues, picks):
    picked = (
        [left for turn, (liking, left) in enumerate(each, 1) if picks(turn, liking)]
        for each in dialogues
    )
    counts = np.array([(sum(each), len(each)) for each in picked if each])
    if not len(counts):
        return ""
    return with_interval(lambda left, turns: 100 * left.sum() / turns.sum(), *counts.T, digits=1)


def leaving():
    sources = {
        "ConvAI2": convai2(),
        "Wikispeedia": wikispeedia(),
        "Core suite": simulated("core", "navigator"),
        "Persuasion suite": simulated("persuasion", "persuader"),
    }
    dialogues = [list(each) for each in sources.values()]
    yield "Percent who leave after", *sources
    for name, picks in ROWS.items():
        yield name, *(chance_of_leaving(each, picks) for each in dialogues)


def rated_dialogues(name):
    """The mean over a dialogue's turns, and its overall rating. Each is its annotators' mean."""
    turns = []
    for line in (DATA / f"uss/{name}.txt").read_text("utf-8").splitlines():
        if line.startswith("USER\t"):
            _, text, _, ratings = line.split("\t")[:4]
            turns.append(np.mean([int(each) for each in ratings.split(",")]))
            if text == "OVERALL":
                yield np.mean(turns[:-1]), turns[-2], turns[-1]
                turns = []


def overall():
    yield "Correlation with the overall rating", "Dialogues", "The mean over turns", "The last turn"
    for name in ("ReDial", "CCPE"):
        *predictors, rating = np.array(list(rated_dialogues(name))).T
        cells = (
            with_interval(lambda x, y: np.corrcoef(x, y)[0, 1], each, rating, digits=2)
            for each in predictors
        )
        yield name, len(rating), *cells


if __name__ == "__main__":
    tables = {table.__name__: table for table in (leaving, overall)}
    csv.writer(sys.stdout, lineterminator="\n").writerows(tables[sys.argv[1]]())
