"""Every interface's rate on a small world, one with hubs and a large one, as a CSV table.

    PROACTIVE_GYM_DATA=data python benchmarks/speed/paths.py --out benchmarks/results/speed.csv

Needs an otherwise idle machine. The loops are timed in turn, over several rounds, and each
one's median is kept, so that drift touches all of them alike.
"""

import argparse
import csv
import os
import re
import statistics
import sys
import time
from functools import partial
from pathlib import Path

import loops

import proactive_gym

TRAVEL = {"id": "ProactiveKdConv-v0", "domain": "travel"}


def codex(size):
    files = Path(os.environ["PROACTIVE_GYM_DATA"], "codex", f"codex-{size}").glob("*.txt")
    return {"id": "ProactiveGraph-v0", "triples": sorted(files)}


def plain_reward(outcome):
    return outcome.default_reward


def worlds():
    large = {"n_topics": 74_770, "embedding": "projection"}
    return {
        "travel": TRAVEL,
        "CoDEx-M": codex("m"),
        "74,770 topics": {"id": "ProactiveSynthetic-v0", **large},
        "Restless": {"id": "ProactiveSuite/Restless-v0"},
    }


def paths():
    """Each path's unit, and what makes its loop from a world's arguments."""
    single, batch = loops.single, partial(loops.batched, 1024)
    steps = {
        "gym.make": single,
        **{f"{n:,} members": partial(loops.batched, n) for n in (8, 64, 1024)},
    }
    steps["1,024 members, one thread"] = partial(batch, threads=1)
    for name, members in (("gym.make", None), ("8 members", 8)):
        steps[f"{name}, actions drawn beforehand"] = partial(loops.blind, members)
    variants = {
        "topic_ids": {"topic_ids": True},
        "lookahead": {"lookahead": True},
        "Python reward": {"reward": plain_reward},
    }
    for name, settings in variants.items():
        steps[f"gym.make, {name}"] = partial(single, **settings)
        steps[f"1,024 members, {name}"] = partial(batch, **settings)
    steps["1,024 members, reward over arrays"] = lambda **world: batch(
        reward=proactive_gym.over_arrays(plain_reward), **world
    )
    steps |= {f"SB3VecEnv of {n}": partial(loops.sb3, n) for n in (8, 64)}
    steps |= {f"TextView, {level}": partial(loops.text, level) for level in ("numbers", "words")}
    steps["TextGroups of 64"] = loops.text_groups
    steps |= {
        f"evaluate {n}": partial(loops.evaluation, n) for n in ("pop-gcr", "ipro", "navigator")
    }
    steps["train ipro"] = partial(loops.training, "ipro", 100_000)
    steps |= {"an environment without rules": loops.idle, "dot products alone": loops.products}
    calls = {
        f"predict, {n}": partial(loops.prediction, n) for n in ("stock PPO", "ipro", "navigator")
    }
    calls |= {"fork": partial(loops.forks, None), "fork_many(256)": partial(loops.forks, 256)}
    calls["a small network alone"] = loops.small_network
    return {
        name: (unit, make)
        for unit, group in (("steps", steps), ("calls", calls))
        for name, make in group.items()
    }


def rates(ready, rounds, seconds, clock=time.perf_counter):
    found = {name: [] for name in ready}
    for number in range(rounds):
        for name, play in ready.items():
            if not name[0].startswith("train"):
                play()
            elif number:  # One training is long enough.
                continue
            done, start = 0, clock()
            while (elapsed := clock() - start) < seconds:
                done += play()
            found[name].append(done / elapsed)
    return {name: statistics.median(values) for name, values in found.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.15)
    parser.add_argument("--paths", default="", help="a pattern for their names")
    parser.add_argument("--worlds", default="", help="likewise")
    parser.add_argument("--out", type=argparse.FileType("w", encoding="utf-8"), default=sys.stdout)
    args = parser.parse_args()
    if "PROACTIVE_GYM_DATA" not in os.environ:
        parser.error("set PROACTIVE_GYM_DATA to a folder with kdconv, codex and mindreader")
    chosen = {name: path for name, path in paths().items() if re.search(args.paths, name)}
    makers = {
        (name, world): partial(make, **arguments)
        for world, arguments in worlds().items()
        for name, (_, make) in chosen.items()
        if re.search(args.worlds, world)
    }
    for name in chosen.keys() & {"gym.make", "1,024 members"}:
        makers[name, "CartPole"] = partial(chosen[name][1], id=loops.CARTPOLE)
    measured = rates({key: make() for key, make in makers.items()}, args.rounds, args.seconds)
    table = csv.writer(args.out, lineterminator="\n")
    table.writerow(["path", "world", "unit", "rate"])
    table.writerows([*key, chosen[key[0]][0], f"{rate:.0f}"] for key, rate in measured.items())


if __name__ == "__main__":
    main()
