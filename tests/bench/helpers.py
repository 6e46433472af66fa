"""Plug-ins, a graph and waiting, for the tests of the command."""

import json
import sys
import time
from pathlib import Path

from proactive_bench.sweeps import parse_sweep, run_sweep

COMMAND = [sys.executable, "-m", "proactive_bench"]
SMALL = {"n_topics": 200}

PLUGINS = """
import os, time
from pathlib import Path
import numpy as np
from helper import BIAS


class Greedy:
    def __init__(self, weight=0.5, table=None):
        self.weight = float(Path(table).read_text()) if table else weight

    def predict(self, observation, state=None, episode_start=None, deterministic=True):
        slots = observation["candidates"]
        scores = (self.weight + BIAS) * slots[..., 1] + (1 - self.weight) * 4 * slots[..., 2]
        scores = scores + np.random.normal(0, 0.05, scores.shape)
        self.diagnostics = {"goal_weight": self.weight + observation["dialogue"][:, 0]}
        return np.where(observation["action_mask"], scores, -np.inf).argmax(1), state


class Gated(Greedy):
    '''Says which process it is in, then waits for the gate to open.'''

    def __init__(self, weight=0.5):
        super().__init__(weight)
        if gate := os.environ.get("GATE"):
            Path(f"{gate}-{os.getpid()}").touch()
            while not Path(gate).exists():
                time.sleep(0.02)


class Learner(Greedy):
    runtime_options = ("shift",)

    def __init__(self, shift=0.0):
        super().__init__()
        self.shift = shift

    def learn(self, training):
        while not training.finished:
            self.weight = training.rng.random()
            training.advance(training.steps // 2)

    def get_weights(self):
        return {"weight": np.array([self.weight])}

    def set_weights(self, weights):
        self.weight = weights["weight"].item() + self.shift


class Broken:
    def predict(self, observation):
        print("last words")
        raise KeyError("no such column")


class Crashing:
    def predict(self, observation):
        os._exit(7)


class Wide(Greedy):
    env_kwargs = {"max_candidates": 5}


class Peeking(Greedy):
    env_kwargs = {"true_preferences": True}


class Cheating(Greedy):
    env_kwargs = {"quitting": False}


class Threads(Greedy):
    def predict(self, observation):
        import threadpoolctl
        result = super().predict(observation)
        most = max(pool["num_threads"] for pool in threadpoolctl.threadpool_info())
        self.diagnostics = {"threads": np.full(len(result[0]), most)}
        return result
"""


def write_plugins(folder):
    (folder / "plugins.py").write_text(PLUGINS)
    (folder / "helper.py").write_text("BIAS = 0\n")


def write_ring(path, name=lambda i: f"topic {i}", size=40):
    edges = [(i, (i + step) % size) for i in range(size) for step in (1, 2)]
    lines = (f"{name(a)}\tnext to\t{name(b)}\n" for a, b in edges)
    path.write_text("".join(lines), encoding="utf-8")


def sweep(out="out", workers=0, **content):
    defaults = {"episodes": 20, "transcripts": 1, "balance": False}
    if "worlds" not in content:
        defaults["worlds"] = [{"settings": SMALL}]
    return run_sweep(parse_sweep(defaults | content), out, workers=workers, progress=False)


def outputs(out):
    """What must not depend on how a sweep was run."""
    names = ("results.csv", "episodes.csv", "transcripts.jsonl", "curve.csv", "weights.safetensors")
    files = [path for path in Path(out).rglob("*") if path.name in names]
    return {str(path.relative_to(out)): path.read_bytes() for path in files}


def records(out):
    return [json.loads(path.read_bytes()) for path in Path(out).glob("runs/*/run.json")]


def wait_for(condition):
    deadline = time.monotonic() + 300
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return found
