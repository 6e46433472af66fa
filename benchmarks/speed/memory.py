"""Whether workers share a world, and whether a long run's memory stays flat. Linux only.

python benchmarks/speed/memory.py
"""

import multiprocessing
from multiprocessing.synchronize import Barrier
from pathlib import Path

import gymnasium as gym
import numpy as np
import psutil

import proactive_gym

WORLD = {"id": "ProactiveSynthetic-v0", "n_topics": 74770, "embedding": "projection"}
WORKERS, MEMBERS = 8, 1024


def play(env: gym.vector.VectorEnv, steps: int) -> None:
    rng = np.random.default_rng(0)
    for _ in range(steps // MEMBERS):
        env.step(rng.integers(16, size=MEMBERS))


def work(barrier: Barrier) -> None:
    env = gym.make_vec(num_envs=MEMBERS, threads=1, **WORLD)
    env.reset()
    play(env, 100_000)
    barrier.wait()  # Stay alive while the parent measures.
    barrier.wait()


def sharing(path: Path) -> None:
    context = multiprocessing.get_context("spawn")
    barrier = context.Barrier(WORKERS + 1)
    workers = [context.Process(target=work, args=(barrier,)) for _ in range(WORKERS)]
    for worker in workers:
        worker.start()
    barrier.wait()
    processes = [psutil.Process(), *(psutil.Process(worker.pid) for worker in workers)]
    maps = [m for process in processes for m in process.memory_maps() if m.path == str(path)]
    barrier.wait()
    print(
        f"A world of {path.stat().st_size / 1e6:.1f} MB, mapped by {len(maps)} processes, takes "
        f"{sum(m.pss for m in maps) / 1e6:.1f} MB of memory in all."
    )


def flatness() -> None:
    env, done = gym.make_vec(num_envs=MEMBERS, **WORLD), 0
    env.reset(seed=0)
    for steps in (1_000_000, 5_000_000, 10_000_000):
        play(env, steps - done)
        done = steps
        print(f"After {steps:>10,} steps: {psutil.Process().memory_info().rss / 1e6:.1f} MB")


if __name__ == "__main__":
    sharing(proactive_gym.synthetic_world(WORLD["n_topics"], embedding="projection").path.resolve())
    flatness()
