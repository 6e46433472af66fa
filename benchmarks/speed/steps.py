"""Steps a second, beside CartPole's, with random legal actions and resets counted.

    python benchmarks/speed/steps.py

Needs PROACTIVE_GYM_DATA for CoDEx-M, and an otherwise idle machine. Every loop is timed once in
each of several rounds, and the median is reported, so that drift touches all of them alike.
"""

import argparse
import os
import random
import statistics
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from threadpoolctl import threadpool_limits

import proactive_gym

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))
from plain_rules import PlainRules

MEMBERS = 1024
TRAVEL = {"id": "ProactiveKdConv-v0", "domain": "travel"}
Loop = Callable[[], int]  # Plays for a moment, and says how many steps it took.


def single(**arguments: Any) -> Loop:
    env, draw = gym.make(**arguments), random.Random(0).random
    masked = arguments["id"] != "CartPole-v1"

    def play() -> int:
        observation, _ = env.reset()
        for _ in range(2000):
            legal = observation["action_mask"].tobytes().count(1) if masked else 2
            observation, _, terminated, truncated, _ = env.step(int(draw() * legal))
            if terminated or truncated:
                observation, _ = env.reset()
        return 2000

    env.reset(seed=0)
    return play


def batched(**arguments: Any) -> Loop:
    """A step that only resets a member takes its time, but isn't counted as a step."""
    env, rng = gym.make_vec(num_envs=MEMBERS, **arguments), np.random.default_rng(0)
    masked = arguments["id"] != "CartPole-v1"
    observation, _ = env.reset(seed=0)

    def play() -> int:
        nonlocal observation
        steps = 0
        for _ in range(20):
            legal = np.einsum("ij->i", observation["action_mask"]) if masked else 2
            actions = (rng.random(MEMBERS) * legal).astype(np.int64)
            observation, _, terminated, truncated, _ = env.step(actions)
            steps += MEMBERS - np.count_nonzero(terminated | truncated)
        return steps

    return play


def plain() -> Loop:
    rules = PlainRules(proactive_gym.kdconv_world("travel"), seed=0)
    choose = random.Random(0).choice

    def play() -> int:
        observation = rules.reset()
        for _ in range(200):
            observation, _, ended, _ = rules.step(choose(observation["candidate_ids"]))
            if ended:
                observation = rules.reset()
        return 200

    return play


def rates(loops: dict[str, Loop], rounds: int, seconds: float) -> dict[str, float]:
    found: dict[str, list[float]] = {name: [] for name in loops}
    for _ in range(rounds):
        for name, play in loops.items():
            play()
            steps, start = 0, time.perf_counter()
            while (elapsed := time.perf_counter() - start) < seconds:
                steps += play()
            found[name].append(steps / elapsed)
    return {name: statistics.median(values) for name, values in found.items()}


def ppo_share(steps: int = 16_384) -> float:
    """The part of stock PPO's training time that passes inside `step` and `reset`."""
    from stable_baselines3 import PPO

    spent = 0.0

    def timed(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            nonlocal spent
            start = time.perf_counter()
            result = method(*arguments, **keywords)
            spent += time.perf_counter() - start
            return result

        return call

    env = gym.make(**TRAVEL)
    env.step, env.reset = timed(env.step), timed(env.reset)
    model = PPO("MultiInputPolicy", env, seed=0, device="cpu")
    start = time.perf_counter()
    model.learn(steps)
    return spent / (time.perf_counter() - start)


def arithmetic_floor() -> tuple[float, float]:
    """The neighbours that a step on travel must score, and BLAS's seconds for as many products."""
    env, rng = gym.make_vec(num_envs=MEMBERS, topic_ids=True, **TRAVEL), np.random.default_rng(0)
    observation, degrees, scored = env.reset(seed=0)[0], np.diff(env.world.offsets), []
    for _ in range(200):
        observation = env.step(rng.integers(observation["action_mask"].sum(axis=1)))[0]
        scored.append(degrees[observation["current_id"]].mean())
    rows = np.array(env.world.padded_embeddings)
    with threadpool_limits(1):
        seconds = min(timeit.repeat(lambda: rows @ rows[0], number=1000)) / 1000 / len(rows)
    return statistics.mean(scored), statistics.mean(scored) * seconds


def start_up() -> float:
    """Seconds for a new interpreter to import, make the environment, and take a step."""
    program = (
        f"import gymnasium, proactive_gym; e = gymnasium.make(**{TRAVEL}); e.reset(); e.step(0)"
    )
    times = []
    for _ in range(5):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", program], check=True)
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.3)
    args = parser.parse_args()
    if "PROACTIVE_GYM_DATA" not in os.environ:
        parser.error("set PROACTIVE_GYM_DATA to a folder with kdconv/travel and codex/codex-m")
    codex = sorted(Path(os.environ["PROACTIVE_GYM_DATA"], "codex", "codex-m").glob("*.txt"))
    worlds = {
        "CartPole": {"id": "CartPole-v1"},
        "travel": TRAVEL,
        "CoDEx-M": {"id": "ProactiveGraph-v0", "triples": codex},
        "7,477": {"id": "ProactiveSynthetic-v0", "n_topics": 7477},
        "74,770": {"id": "ProactiveSynthetic-v0", "n_topics": 74770},
    }
    loops = {f"make, {name}": single(**world) for name, world in worlds.items()}
    loops |= {f"make_vec, {name}": batched(**world) for name, world in worlds.items()}
    loops |= {"make_vec, travel, 1 thread": batched(**TRAVEL, threads=1), "plain Python": plain()}
    rate = rates(loops, args.rounds, args.seconds)
    for name, value in rate.items():
        print(f"{name:<28}{value:>14,.0f} steps a second")
    pairs = [("travel", "CartPole"), ("CoDEx-M", "travel"), ("74,770", "7,477")]
    ratios = [(f"{kind}, {a}", f"{kind}, {b}") for a, b in pairs for kind in ("make", "make_vec")]
    for ours, other in [*ratios, ("make_vec, travel", "plain Python")]:
        print(f"{ours + ' / ' + other:<42}{rate[ours] / rate[other]:>8.3f}")
    print(f"{'Share of PPO training in the environment':<42}{ppo_share():>8.1%}")
    print(f"{'Import, make and first step':<42}{start_up():>7.2f}s")
    neighbours, floor = arithmetic_floor()
    step = 1 / rate["make_vec, travel, 1 thread"]
    print(f"A step takes {step * 1e9:.0f} ns; its {neighbours:.0f} products, {floor * 1e9:.0f} ns")


if __name__ == "__main__":
    main()
