"""How fast the trade-off trainer learns on the Travel track, beside stock SB3 PPO.

    PROACTIVE_GYM_DATA=data python benchmarks/speed/training.py

Needs an otherwise idle machine. Our times are those of `train` as users call it, with its ten
validations and saving. SB3's is that of `learn` alone.
"""

import argparse
import tempfile
import time

import gymnasium as gym
from stable_baselines3 import PPO

import proactive_agents
import proactive_gym

TRAVEL = proactive_gym.TRACKS["travel"]


def stock_rate(steps: int = 16_384) -> float:
    model = PPO("MultiInputPolicy", gym.make(TRAVEL), device="cpu", seed=0).learn(2048)
    start = time.perf_counter()
    model.learn(steps)
    return steps / (time.perf_counter() - start)


def navigator(steps: int) -> tuple[float, float]:
    """The seconds that it takes from scratch, and its score on the test split."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        agent = proactive_agents.train("navigator", TRAVEL, {}, folder, steps=steps, progress=False)
        seconds = time.perf_counter() - start
    points = []
    for tradeoff in agent.frontier["tradeoff"]:
        agent.tradeoff = tradeoff
        report = proactive_gym.evaluate(agent, TRAVEL)
        points.append((report.gcr, report.us))
    return seconds, proactive_gym.hypervolume(points)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", type=int, default=[100_000, 2_000_000])
    budgets = parser.parse_args().steps
    navigator(2000)  # Compiles and imports.
    stock = stock_rate()
    print("Learner,Steps,Seconds,Steps a second,Times PPO's,Score on test")
    print(f"stock SB3 PPO,,,{stock:.0f},1.0,")
    for steps in budgets:
        seconds, score = navigator(steps)
        rate = steps / seconds
        print(f"navigator,{steps},{seconds:.1f},{rate:.0f},{rate / stock:.1f},{score:.2f}")
