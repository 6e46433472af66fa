"""How much a sweep gains from a second worker, against what two bare processes gain.

    python benchmarks/speed/sweep.py

The sweep is the whole `proactive sweep` command, from start-up to results.csv. The bare processes
call `evaluate` on the same runs and store nothing, so they show what the machine can give.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import proactive_gym

MUST = 0.8
BARE = """
import sys, proactive_agents, proactive_gym
for stall in sys.argv[2:]:
    agent = proactive_agents.load("stall-then-dash", stall=int(stall))
    proactive_gym.evaluate(agent, episodes=int(sys.argv[1]))
"""
SWEEP = """
episodes = {episodes}
balance = false
agents = [{{ agent = "stall-then-dash", grid = {{ stall = {stalls} }} }}]
"""


def seconds(commands: list[list[str]]) -> float:
    """The wall time of running `commands` side by side."""
    variables = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    start = time.perf_counter()
    processes = [subprocess.Popen(c, env=variables, stdout=subprocess.DEVNULL) for c in commands]
    if any([process.wait() for process in processes]):  # noqa: C419, all must be waited for
        raise SystemExit("a command failed")
    return time.perf_counter() - start


def bare(stalls: list[int], episodes: int, processes: int) -> float:
    # Dealt in the order 0, 1, 1, 0, since runs get longer as the stall does.
    shares: list[list[str]] = [[] for _ in range(processes)]
    for number, stall in enumerate(stalls):
        shares[(number + 1) // 2 % processes].append(str(stall))
    return seconds([[sys.executable, "-c", BARE, str(episodes), *share] for share in shares])


def sweep(stalls: list[int], episodes: int, workers: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sweep.toml")
        file.write_text(SWEEP.format(episodes=episodes, stalls=stalls))
        options = ["--out", folder, "--workers", str(workers), "--quiet"]
        return seconds([[sys.executable, "-m", "proactive_bench", "sweep", str(file), *options]])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=8)
    parser.add_argument("--episodes", type=int, default=15_000, help="a tolerance, in each run")
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    args = parser.parse_args()

    stalls = list(range(10, 10 + args.runs))
    proactive_gym.evaluate(lambda observation: 0, episodes=1)  # builds the world, and compiles
    times: dict[tuple[str, int], list[float]] = {}
    for _ in range(args.repeats):
        for measure in (bare, sweep):
            for processes in (1, 2):
                taken = measure(stalls, args.episodes, processes)
                times.setdefault((measure.__name__, processes), []).append(taken)

    gains = {}
    print(f"{args.runs} runs of {args.episodes:,} episodes a tolerance, median of {args.repeats}")
    for name in ("bare", "sweep"):
        one, two = median(times[name, 1]), median(times[name, 2])
        gains[name] = one / two
        print(f"{name:<6} 1 process {one:6.1f} s   2 processes {two:6.1f} s   {one / two:.2f}x")
    share = gains["sweep"] / gains["bare"]
    print(f"The sweep has {share:.0%} of the bare speed-up (needed: {MUST:.0%}).")
    if gains["bare"] > 1:
        print(f"Of the part above 1x, it has {(gains['sweep'] - 1) / (gains['bare'] - 1):.0%}.")
    return 0 if share >= MUST else 1


if __name__ == "__main__":
    sys.exit(main())
