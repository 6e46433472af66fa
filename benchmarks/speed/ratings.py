"""The time and memory of reading and fitting ratings, and the step rate of their users.

    python benchmarks/speed/ratings.py 35000 350000

The ratings are invented, 36 a person as in MindReader, on the default synthetic world.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from steps import batched, rates, single

import proactive_gym


def write(path: Path, count: int) -> None:
    world, rng = proactive_gym.synthetic_world(), np.random.default_rng()
    popularity, scale = rng.normal(1, 1, world.n_topics), world.embeddings.std() * 50**0.5
    with path.open("w", encoding="utf-8") as file:
        for person in range(count // 36):
            topics = rng.choice(world.n_topics, 36, replace=False)
            taste = world.embeddings[topics] @ rng.normal(0, 1.5 / scale, 50)
            likes = rng.logistic(size=36) < popularity[topics] + rng.normal() + taste
            file.writelines(
                f"{person}\t{world.names[t]}\t{int(r)}\n"
                for t, r in zip(topics, likes, strict=True)
            )


def fit(path: str) -> None:
    proactive_gym.synthetic_world()
    start = time.perf_counter()
    world = proactive_gym.synthetic_world(ratings=path)
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    world.path.unlink()
    print(f"{seconds:8.1f} s {peak / 1024:8.0f} MB")


def step_rates() -> None:
    people = proactive_gym.load_world(proactive_gym.TRACKS["people"])
    users = {
        "default": {"id": "ProactiveGraph-v0", "world": proactive_gym.World(people.files[-1])},
        "People": {"id": proactive_gym.TRACKS["people"]},
        "Restless": {"id": proactive_gym.TRACKS["restless"]},
    }
    for loop in (single, batched):
        rate = rates({name: loop(**settings) for name, settings in users.items()}, 9, 0.2)
        print(
            loop.__name__,
            {name: f"{r:,.0f} ({r / rate['default']:.2f})" for name, r in rate.items()},
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*")
    parser.add_argument("--fit", help=argparse.SUPPRESS)
    parser.add_argument("--steps", action="store_true", help="time steps on MindReader too")
    args = parser.parse_args()
    if args.fit:
        fit(args.fit)
    for count in args.counts:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "ratings.tsv"), count)
            print(f"{count:>12,} ratings", end="", flush=True)
            command = [sys.executable, __file__, "--fit", f"{folder}/ratings.tsv"]
            subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
    if args.steps:
        step_rates()
