"""How `navigator`'s dialogues go in the core suite, at its default trade-off.

python benchmarks/experiments/core_checks.py > benchmarks/results/core-checks.csv
"""

import sys

import numpy as np
import pandas as pd

import proactive_agents
import proactive_gym


def figures(env_id):
    report = proactive_gym.evaluate(proactive_agents.load("navigator"), env_id, transcripts=1000)
    episodes = pd.DataFrame(report.episodes)
    direct = pd.DataFrame(proactive_gym.evaluate(proactive_agents.load("pop-gcr"), env_id).episodes)
    is_first_quit = (episodes["outcome"] == "quit") & (episodes["turns"] == 1)
    last_turns = [each.turns[-1] for each in report.transcripts if each.outcome == "success"]
    goal_likings = np.array([turn.preference for turn in last_turns if not turn.user_topics])
    return {
        "Turns to a success": episodes.query("outcome == 'success'")["turns"].mean(),
        "The same for `pop-gcr`": direct.query("outcome == 'success'")["turns"].mean(),
        "Of the goals that it names, % liked under 0.4": 100 * np.mean(goal_likings < 0.4),
        "Of quits, % on the first turn": 100 * is_first_quit[episodes["outcome"] == "quit"].mean(),
        "Of users with `k = 0.8`, % who quit on the first turn": 100
        * is_first_quit[episodes["tolerance"] == 0.8].mean(),
    }


if __name__ == "__main__":
    columns = {name.title(): figures(env_id) for name, env_id in proactive_gym.TRACKS.items()}
    pd.DataFrame(columns).to_csv(sys.stdout, index_label="`navigator`", float_format="%.1f")
