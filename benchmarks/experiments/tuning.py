"""Five learners at three learning rates each, on KdConv travel's valid split.

python benchmarks/experiments/tuning.py runs/tuning > benchmarks/results/tuning.csv
"""

import inspect
import sys

import pandas as pd

import proactive_agents
from proactive_bench.results import load_results
from proactive_bench.sweeps import parse_sweep, run_sweep

RATES = {"3e-4": 3e-4, "1e-3": 1e-3, "3e-3": 3e-3, "1e-2": 1e-2, "3e-2": 3e-2}
LOWER, HIGHER = list(RATES)[:3], list(RATES)[2:]
TRIED = {"ipro": HIGHER, "ipro-degrade": HIGHER, "deeppath": LOWER, "nicf": LOWER, "nkd": LOWER}


def main(out):
    agents = [
        {
            "agent": agent,
            "label": f"{agent} {rate}",
            "options": {"learning_rate": RATES[rate]},
            "steps": 100_000,
        }
        for agent, rates in TRIED.items()
        for rate in rates
    ]
    world = {"env": "ProactiveKdConv-v0", "settings": {"domain": "travel"}}
    evaluation = {"split": "valid", "episodes": 1000, "evaluation_seed": 1, "balance": False}
    run_sweep(parse_sweep({"agents": agents, "worlds": [world], **evaluation}), out)
    found, rows = load_results(out).section().rows(), []
    for agent, rates in TRIED.items():
        cells = {rate: "{gcr:.1f} / {us:.1f}".format(**found[f"{agent} {rate}"]) for rate in rates}
        target = proactive_agents.find(agent, {}).target
        default = inspect.signature(target).parameters["learning_rate"].default
        chosen = next(name for name, rate in RATES.items() if rate == default)
        rows.append({"Agent": f"`{agent}`", **cells, "Chosen": chosen})
    pd.DataFrame(rows, columns=["Agent", *RATES, "Chosen"]).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main(sys.argv[1])
