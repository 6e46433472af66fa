"""Build time and memory against a graph's size, as CSV.

    python benchmarks/speed/build.py deepwalk:7477 projection:74770 supplied:100000

`deepwalk` and `projection` build the generated world. `supplied` writes a triples file and an
embeddings file, then builds from those and steps a batch of environments. Each build has a process
of its own and an empty cache. Needs Linux or macOS.

    PROACTIVE_GYM_DATA=data python benchmarks/speed/build.py --first-use . ../older-checkout

times instead the first `gym.make` and `reset` of each track, and of a world of the film graph's
size, with no world and no compiled code in the caches. The checkouts take turns, and each keeps its
best round. CPU seconds include those of the process that compiles meanwhile.
"""

import argparse
import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

FIRST_USES = {
    **{
        track: f"'proactive_gym:ProactiveSuite/{track}-v0'"
        for track in ("Synthetic", "Travel", "Concepts", "People")
    },
    "7477": "'proactive_gym:ProactiveSynthetic-v0', n_topics=7477",
}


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


def first_use(checkout: Path, arguments: str) -> tuple[float, float]:
    """Its seconds, and its CPU seconds."""
    command = [sys.executable, "-P", "-c", f"import gymnasium; gymnasium.make({arguments}).reset()"]
    with tempfile.TemporaryDirectory() as empty:
        variables = dict.fromkeys(("PROACTIVE_GYM_CACHE", "NUMBA_CACHE_DIR"), empty)
        variables["PYTHONPATH"] = str(checkout.absolute())
        before = os.times()
        subprocess.run(command, env=os.environ | variables, check=True, capture_output=True)
        spent = os.times_result(np.subtract(os.times(), before))
    return spent.elapsed, spent.children_user + spent.children_system


def compare_first_uses(checkouts: list[Path], worlds: list[str], rounds: int) -> None:
    print("World,Checkout,Seconds,CPU seconds")
    for world in worlds:
        times = [[first_use(each, FIRST_USES[world]) for each in checkouts] for _ in range(rounds)]
        for checkout, (seconds, cpu) in zip(checkouts, np.min(times, axis=0), strict=True):
            print(f"{world},{checkout},{seconds:.1f},{cpu:.1f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("builds", nargs="*", metavar="KIND:TOPICS")
    parser.add_argument("--triples-per-topic", type=int, default=20)
    parser.add_argument("--width", type=int, default=50, help="of supplied embeddings")
    parser.add_argument("--first-use", nargs="+", type=Path, metavar="CHECKOUT")
    parser.add_argument("--worlds", nargs="+", choices=FIRST_USES, default=list(FIRST_USES))
    parser.add_argument("--rounds", type=int, default=2)
    args = parser.parse_args()
    if bool(args.builds) == bool(args.first_use):
        parser.error("give either builds or --first-use")
    if args.first_use:
        # Else the installed package would be timed in its place.
        if wrong := [each for each in args.first_use if not (each / "proactive_gym").is_dir()]:
            parser.error(f"{wrong[0]} is not a checkout")
        return compare_first_uses(args.first_use, args.worlds, args.rounds)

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
