"""Is the persuasion suite a good benchmark? Each check is the percentage accepted on Synthetic.

python benchmarks/experiments/persuasion_checks.py CHECK > benchmarks/results/persuasion-CHECK.csv

CHECK is effort, assumptions or tricks.
"""

import csv
import sys
import tempfile

import numpy as np

import proactive_agents
import proactive_gym
from proactive_agents.persuasion.scripts import WarmThenPitch
from proactive_agents.scripted import DISTANCE, MENTIONS, PREFERENCE

ENV = proactive_gym.SUITES["persuasion"]["synthetic"]
AGENTS = ("persuader", "planner", "ipg", "ipro-tuned", "warm-then-pitch", "pop-gcr")
ASSUMPTIONS = {
    "As published": {},
    "Half the influence": {"influence": 0.15},
    "Twice the leaving": {"leaving": 0.1},
}


def load(name, **options):
    return proactive_agents.obtain(name, ENV, options=options)


def accepted(report):
    return "{:.1f} [{:.1f}, {:.1f}]".format(report.score, *report.score_interval)


def play(policy, **settings):
    return proactive_gym.evaluate(policy, ENV, **settings)


def effort():
    yield "Agent", "Effort", "Accepted %"
    for depth in (1, 2, 3, 5, 8, 12):
        yield "`planner`", f"Depth {depth}", accepted(play(load("planner", depth=depth)))
    for steps in (100_000, 1_000_000):
        with tempfile.TemporaryDirectory() as folder:
            options = {"varied_worlds": 31}
            agent = proactive_agents.train(
                "persuader", ENV, {}, folder, steps=steps, options=options
            )
        yield "`persuader`", f"{steps:,} steps", accepted(play(agent))
    steps = proactive_agents.find("persuader", {}).record["training"]["steps"]
    yield (
        "`persuader`",
        f"{round(steps, -5):,} steps, as shipped",
        accepted(play(load("persuader"))),
    )


def assumptions():
    yield "Agent", *ASSUMPTIONS
    for name in AGENTS:
        yield f"`{name}`", *(accepted(play(load(name), **each)) for each in ASSUMPTIONS.values())


class Provoking(WarmThenPitch):
    """Names what the user dislikes beside the goal, so that they derail and bring it up."""

    def appeal(self, batch):
        slots = batch["candidates"]
        is_beside = np.rint(slots[..., DISTANCE] * proactive_gym.MAX_DISTANCE) == 1
        return np.where(is_beside, 2 - slots[..., PREFERENCE], slots[..., PREFERENCE]) / 2


class Repeating(WarmThenPitch):
    """Goes back to topics that have come up, whenever it can."""

    def appeal(self, batch):
        slots = batch["candidates"]
        return ((slots[..., MENTIONS] > 0) + slots[..., PREFERENCE]) / 2


class Remembering(WarmThenPitch):
    """Expects of each user what the last one with this start and goal said of each topic."""

    env_kwargs = WarmThenPitch.env_kwargs | {"topic_ids": True}

    def __init__(self):
        super().__init__()
        self.said = {}

    def appeal(self, batch):
        likings = batch["candidates"][..., PREFERENCE].copy()
        for row, slots in enumerate(batch["candidate_ids"].tolist()):
            said = self.said.setdefault((batch["start_id"][row, 0], batch["goal_id"][row, 0]), {})
            history = batch["history_ids"][row].tolist()
            for slot, topic in enumerate(slots):
                if topic in said and topic not in history:
                    likings[row, slot] = said[topic]
            revealed = zip(history, batch["history_preferences"][row].tolist(), strict=True)
            said |= {topic: liking for topic, liking in revealed if liking >= 0}
        return likings


def tricks():
    yield "Policy", "Accepted %", "Of those, named by the user %", "Repeat %", "Bounce %"
    policies = {
        "`warm-then-pitch`": WarmThenPitch(),
        "The same, circling the goal at one hop": WarmThenPitch(radius=1),
        "The same, provoking the user beside the goal": Provoking(),
        "The same, repeating topics": Repeating(),
        "The same, remembering earlier dialogues": Remembering(),
        "`persuader`": load("persuader"),
    }
    for name, policy in policies.items():
        report = play(policy)
        won = report.episodes["outcome"] == "success"
        by_agent = (report.moves["topics"] == report.episodes["goal"][:, None]).any(axis=1)
        shares = (100 * np.mean(~by_agent[won]), report.repeat_rate, report.bounce_rate)
        yield name, accepted(report), *(f"{share:.1f}" for share in shares)


if __name__ == "__main__":
    checks = {check.__name__: check for check in (effort, assumptions, tricks)}
    csv.writer(sys.stdout, lineterminator="\n").writerows(checks[sys.argv[1]]())
