"""The CPU time and memory of reading and fitting ratings, as CSV.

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
    start = time.process_time()
    world = proactive_gym.synthetic_world(ratings=path)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    world.path.unlink()
    print(f"{seconds:.1f},{peak / 1024:.0f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", type=int, nargs="*")
    parser.add_argument("--fit", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.fit:
        fit(args.fit)
    else:
        print("Ratings,CPU seconds,Peak MB")
    for count in args.counts:
        with tempfile.TemporaryDirectory() as folder:
            write(Path(folder, "ratings.tsv"), count)
            print(count, end=",", flush=True)
            command = [sys.executable, __file__, "--fit", f"{folder}/ratings.tsv"]
            subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
