"""The rows of `waits.py` that are timed inside one process, as JSON, in any release."""

import argparse
import gc
import json
import re
import time
from functools import partial

import loops
import psutil
from paths import TRAVEL, codex, rates

import proactive_agents
import proactive_gym

RATE, EACH = "steps/s", "µs"
PERSUASION = {"influence": 0.3, "acceptance": 0.65, "leaving": 0.05, "quitting": False}
MEMORY, OPEN = "10,000 open `Conversation`s, after a turn each", 10_000


def rows():
    """Each row's name and unit, and what makes its loop."""
    small, hubs = codex("s"), codex("m")
    yield "`evaluate` of `pop-gcr` on CoDEx-M", RATE, partial(loops.evaluation, "pop-gcr", **hubs)
    yield "`TextView` in words, on travel", RATE, partial(loops.text, "words", **TRAVEL)
    yield "`TextView` in words, on CoDEx-M", RATE, partial(loops.text, "words", **hubs)
    yield "`SB3VecEnv` of 64, on travel", RATE, partial(loops.sb3, 64, **TRAVEL)
    if "planner" in proactive_agents.ZOO:
        planning = partial(loops.evaluation, "planner", episodes=100, **small, **PERSUASION)
        yield "`evaluate` of `planner` on CoDEx-S", RATE, planning
    predicting = partial(loops.prediction, "navigator", **small)
    yield "`navigator`'s `predict`, on CoDEx-S", EACH, predicting
    if hasattr(proactive_gym, "Conversation"):
        turn = partial(loops.conversation, "navigator", **small)
        yield "A whole turn of its `Conversation`", EACH, turn
        yield "Starting one, from the graph's files", EACH, partial(loops.starting, **small)
        yield "Restoring one of 20 turns", EACH, partial(loops.restoring, **small)


def megabytes_of_conversations():
    agent, place = proactive_agents.load("navigator"), codex("s")
    env_id = place.pop("id")
    world = proactive_gym.load_world(env_id, **place)
    talk = partial(loops.conversation_of, agent, 1, env_id, world=world)
    kept, memory = [talk(seed=OPEN)], psutil.Process().memory_info
    gc.collect()
    before = memory().rss
    kept += [talk(seed=seed) for seed in range(OPEN)]
    return (memory().rss - before) / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--memory", action="store_true")
    args = parser.parse_args()
    memory = []
    if args.memory and re.search(args.only, MEMORY) and hasattr(proactive_gym, "Conversation"):
        memory = [(MEMORY, "MB", megabytes_of_conversations())]  # First, before any is freed.
    ready = {(name, unit): make() for name, unit, make in rows() if re.search(args.only, name)}
    found = rates(ready, 3, 0.1, time.process_time if args.cpu else time.perf_counter)
    timed = [(*row, rate if row[1] == RATE else 1e6 / rate) for row, rate in found.items()]
    print(json.dumps(timed + memory))


if __name__ == "__main__":
    main()
