"""Build time and memory against a graph's size.

    python benchmarks/speed/build.py synthetic 7477 74770
    python benchmarks/speed/build.py supplied 100000 1000000

`synthetic` builds the generated world, DeepWalk included. `supplied` writes a triples file and an
embeddings file, then builds from those and steps a batch of environments. Each build has a process
of its own and, unless --cache says otherwise, an empty cache. Needs Linux or macOS.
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
    if kind == "synthetic":
        world = synthetic_world(n_topics)
    else:
        world = graph_world(folder / "triples.tsv", embeddings=folder / "embeddings.npz")
    seconds, built = time.process_time() - started, peak_megabytes()
    if kind == "supplied":
        import gymnasium as gym

        envs = gym.make_vec("ProactiveGraph-v0", num_envs=256, world=world)
        envs.reset(seed=0)
        for _ in range(200):
            envs.step(envs.action_space.sample())
    return (
        f"| {world.n_topics:,} | {world.n_edges:,} | {seconds:.1f} | {built:,.0f} "
        f"| {peak_megabytes():,.0f} | {world.path.stat().st_size / 1e6:,.0f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("kind", choices=["synthetic", "supplied"])
    parser.add_argument("sizes", type=int, nargs="+", help="numbers of topics")
    parser.add_argument("--triples-per-topic", type=int, default=4)
    parser.add_argument("--width", type=int, default=50, help="of supplied embeddings")
    parser.add_argument("--cache", help="keep the worlds here; those it has are not rebuilt")
    args = parser.parse_args()

    print("| Topics | Edges | CPU seconds | Peak MB, built | Peak MB, in all | File MB |")
    print("|---|---|---|---|---|---|")
    spawn = multiprocessing.get_context("spawn")
    for n_topics in args.sizes:
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
        ):
            os.environ["PROACTIVE_GYM_CACHE"] = args.cache or scratch
            folder = Path(scratch)
            if args.kind == "supplied":
                pool.submit(
                    write_files, folder, n_topics, args.triples_per_topic, args.width
                ).result()
            print(pool.submit(measure, args.kind, n_topics, folder).result(), flush=True)


if __name__ == "__main__":
    main()
