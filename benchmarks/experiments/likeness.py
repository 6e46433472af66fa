"""Puts the simulated users beside real people, as CSV.

    python benchmarks/experiments/likeness.py > benchmarks/results/likeness.csv

It needs mindreader/, redial/, opendialkg/ and kdconv/ in PROACTIVE_GYM_DATA. Every interval is a
95% bootstrap over dialogues, or over people for tastes.
"""

import csv
import itertools
import json
import os
import re
import sys
from collections import defaultdict
from pathlib import Path

import gymnasium as gym
import numpy as np

import proactive_agents
import proactive_gym
from proactive_gym.worlds.sources.mindreader import read_ratings

DATA = Path(os.environ["PROACTIVE_GYM_DATA"])
AGENT = "ipro"
RNG = np.random.default_rng(0)
LENGTHS = (3, 5)


def simulated_users():
    """The paper's user on MindReader's graph, and the two tracks'."""
    graph_alone = proactive_gym.World(proactive_gym.mindreader_world().files[-1])
    return {
        "Random tastes": {"id": proactive_gym.DEFAULT_ENV, "world": graph_alone},
        "People": {"id": proactive_gym.TRACKS["people"]},
        "Restless": {"id": proactive_gym.TRACKS["restless"]},
    }


def cell(units, statistic):
    """A percentage and its interval, from resampled units."""
    draws = [
        statistic([units[i] for i in RNG.integers(len(units), size=len(units))]) for _ in range(400)
    ]
    low, high = np.percentile(draws, [2.5, 97.5])
    return f"{100 * statistic(units):z.0f} [{100 * low:z.0f}, {100 * high:z.0f}]"


def share(dialogues):
    """Each dialogue is a list of events that happened or didn't."""
    counts = [(sum(events), len(events)) for events in dialogues if events]
    return cell(counts, lambda chosen: np.divide(*np.sum(chosen, axis=0))) if counts else ""


def explained(people, by):
    """The correlation between two ratings of the same topic, or by the same person."""
    who = np.concatenate([np.full(len(topics), number) for number, topics, _ in people])
    topics, likes = (np.concatenate([person[part] for person in people]) for part in (1, 2))
    # Every person counts alike, whether they gave 5 ratings or 400.
    w = np.concatenate([np.full(len(topics), 1 / len(topics)) for _, topics, _ in people])
    errors = likes - np.average(likes, weights=w)

    def pairs(groups):
        _, group = np.unique(groups, return_inverse=True)
        return np.square([np.bincount(group, w * errors), np.bincount(group, w)]).sum(axis=1)

    # A rating is never paired with itself, nor with its copy in a resample.
    product, count = pairs(topics if by == "topic" else who) - pairs(who * 2**21 + topics)
    return product / count / np.average(errors**2, weights=w)


def tastes():
    world, rated = proactive_gym.mindreader_world(), defaultdict(dict)
    for person, topic, rating in read_ratings():
        if topic in world._ids and str(person) in world.people["test"]:
            rated[person][world._ids[topic]] = rating > 0
    real = [
        (i, np.array([*r]), np.array([*r.values()], float)) for i, r in enumerate(rated.values())
    ]
    columns, liked = [real], np.concatenate([likes for *_, likes in real]).mean()
    for settings in simulated_users().values():
        told = {"true_preferences": True, "taste_estimate": True, "split": "test"}
        envs = gym.make_vec(num_envs=len(real), **settings, **told)
        vectors, prior = envs.reset(seed=0)[0]["taste_estimate"], envs.world.prior
        table = (
            prior.mean + vectors @ prior.factors.T if prior else vectors @ envs.world.embeddings.T
        )
        asked = [table[i, topics] for i, topics, _ in real]
        line = np.quantile(np.concatenate(asked), 1 - liked)
        columns.append([(i, topics, 1.0 * (asked[i] > line)) for i, topics, _ in real])
    for by in ("topic", "person"):
        yield (
            f"Of the variance in likes, the {by}'s share",
            "MindReader",
            [cell(people, lambda chosen, by=by: explained(chosen, by)) for people in columns],
        )


def redial():
    """For each dialogue and each suggestion: whether it was liked, and who named the next film."""
    for file in sorted((DATA / "redial").glob("*.jsonl")):
        for dialogue in map(json.loads, file.read_text("utf-8").splitlines()):
            by_seeker, labels = {}, dialogue["initiatorQuestions"] or {}
            for message in dialogue["messages"]:
                for film in re.findall(r"@(\d+)", message["text"]):
                    by_seeker.setdefault(
                        film, message["senderWorkerId"] == dialogue["initiatorWorkerId"]
                    )
            yield [
                (labels[film]["liked"] == 1, by_seeker[following])
                for film, following in itertools.pairwise(by_seeker)
                if not by_seeker[film] and labels.get(film, {}).get("liked") in (0, 1)
            ]


def opendialkg():
    """Each dialogue's moves: whether it is the user's, and its topics from where it sets out."""
    csv.field_size_limit(2**30)
    for file in sorted((DATA / "opendialkg").glob("*.csv")):
        with file.open(encoding="utf-8", newline="") as rows:
            for row in csv.DictReader(rows):
                acts = [m for m in json.loads(row["Messages"]) if "path" in m.get("metadata", {})]
                walks = [(act["sender"] == "user", act["metadata"]["path"][1]) for act in acts]
                yield [(user, [walk[0][0], *(t[2] for t in walk)]) for user, walk in walks]


def kdconv():
    for file in sorted((DATA / "kdconv").glob("*/[dt]e[vs]*.json")):
        for dialogue in json.loads(file.read_bytes()):
            cited = [fact["name"] for m in dialogue["messages"] for fact in m.get("attrs") or ()]
            topics = [name for name, _ in itertools.groupby([dialogue["name"], *cited])]
            yield [(False, list(pair)) for pair in itertools.pairwise(topics)]


def moves_of(transcript):
    moves, here = [], transcript.start
    for turn in transcript.turns:
        moves.append((False, [here, turn.topic]))
        moves += [(True, [turn.topic, *turn.user_topics])] * bool(turn.user_topics)
        here = moves[-1][1][-1]
    return moves


def returns(moves, length, users_only=False):
    """Of a dialogue's first moves, which ended on a topic already named."""
    named, found = set(), []
    for by_user, topics in moves[:length] if len(moves) >= length else ():
        named.add(topics[0])
        found += [topics[-1] in named] * (by_user or not users_only)
        named.update(topics)
    return found


def conversation():
    played, agent = [], proactive_agents.load(AGENT)
    for settings in simulated_users().values():
        env_id = settings.pop("id")
        played.append(
            proactive_gym.evaluate(agent, env_id, transcripts=1000, **settings).transcripts
        )

    leads = [list(redial())] + [
        [
            [(t.preference >= 0.5, bool(t.user_topics)) for t in d.turns if t.topic != d.goal]
            for d in each
        ]
        for each in played
    ]
    for liked, name in ((True, "like"), (False, "dislike")):
        yield (
            f"They take the lead after a {name}",
            "ReDial",
            [
                share([[led for was, led in events if was == liked] for events in each])
                for each in leads
            ],
        )

    ours = [list(map(moves_of, each)) for each in played]
    walked = [list(opendialkg()), *ours]
    for hops in (1, 2, 3):
        yield (
            f"Of their moves, those of {hops} hop{'s' * (hops > 1)}",
            "OpenDialKG",
            [
                share([[len(topics) == hops + 1 for user, topics in d if user] for d in each])
                for each in walked
            ],
        )
    for length in LENGTHS:
        yield (
            f"Their returns to a topic, in the first {length} moves",
            "OpenDialKG",
            [share([returns(moves, length, users_only=True) for moves in each]) for each in walked],
        )
    for source, people in (("OpenDialKG", walked[0]), ("KdConv", list(kdconv()))):
        for length in LENGTHS:
            yield (
                f"Either side's returns, in the first {length} moves",
                source,
                [share([returns(moves, length) for moves in each]) for each in (people, *ours)],
            )


if __name__ == "__main__":
    table = csv.writer(sys.stdout, lineterminator="\n")
    table.writerow(["Percent", "Source", "Real people", *simulated_users()])
    for measure, source, cells in itertools.chain(tastes(), conversation()):
        table.writerow([measure, source, *cells])
