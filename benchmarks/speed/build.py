"""Build time and memory against a graph's size, as CSV.

    python benchmarks/speed/build.py deepwalk:7477 projection:74770 supplied:100000

`deepwalk` and `projection` build the generated world. `supplied` writes a triples file and an
embeddings file, then builds from those and steps a batch of environments. Each build has a process
of its own and an empty cache. Needs Linux or macOS.
"""

import argparse
import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def write_files(folder: Path, n_topics: int, triples_per_topic: int, width: int) -> None:
    """A ring, so that it is connected, plus links whose tails are heavy-tailed."""
    rng = np.random.default_rng(0)
    heads = np.arange(n_topics)
    with (folder / "triples.tsv").open("w") as file:
        for relation in range(triples_per_topic):
            far = (n_topics * rng.random(n_topics) ** 2).astype(int)
            tails = far if relation else (heads + 1) % n_topics
            rows = zip(heads.tolist(), tails.tolist(), strict=True)
            file.writelines(f"Q{head}\tP{relation}\tQ{tail}\n" for head, tail in rows)
    vectors = rng.standard_normal((n_topics, width), dtype=np.float32)
    np.savez(folder / "embeddings.npz", names=[f"Q{i}" for i in heads], vectors=vectors)


def peak_megabytes() -> float:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def measure(kind: str, n_topics: int, folder: Path) -> str:
    from proactive_gym import graph_world, synthetic_world

    started = time.process_time()
    if kind != "supplied":
        world = synthetic_world(n_topics, embedding=kind)
    else:
        world = graph_world(folder / "triples.tsv", embeddings=folder / "embeddings.npz")
    seconds = time.process_time() - started
    if kind == "supplied":
        import gymnasium as gym

        envs = gym.make_vec("ProactiveGraph-v0", num_envs=256, world=world)
        envs.reset(seed=0)
        for _ in range(200):
            envs.step(envs.action_space.sample())
    megabytes = f"{peak_megabytes():.0f},{world.path.stat().st_size / 1e6:.0f}"
    return f"{kind},{world.n_topics},{world.n_edges},{seconds:.1f},{megabytes}"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("builds", nargs="+", metavar="KIND:TOPICS")
    parser.add_argument("--triples-per-topic", type=int, default=20)
    parser.add_argument("--width", type=int, default=50, help="of supplied embeddings")
    args = parser.parse_args()

    print("Embeddings,Topics,Edges,CPU seconds,Peak MB,File MB")
    spawn = multiprocessing.get_context("spawn")
    for kind, size in (build.split(":") for build in args.builds):
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
        ):
            os.environ["PROACTIVE_GYM_CACHE"] = scratch
            folder, n_topics = Path(scratch), int(size)
            if kind == "supplied":
                pool.submit(
                    write_files, folder, n_topics, args.triples_per_topic, args.width
                ).result()
            print(pool.submit(measure, kind, n_topics, folder).result(), flush=True)


if __name__ == "__main__":
    main()
