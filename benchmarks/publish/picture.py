"""Draws the README's picture, from a dialogue that it plays."""

import textwrap
from pathlib import Path

from matplotlib.figure import Figure

import proactive_agents
import proactive_gym
from proactive_bench.reports import figures

EPISODE = 37  # Of the Synthetic track's test split: short, and with a derailment.
AGENT, USER, END = "#0072B2", "#D55E00", "#00694D"


@figures.style()
def draw(dialogue):
    figure = Figure(figsize=(9.2, 2.75), layout="constrained")
    axes = figure.subplots()
    steps = [(dialogue.start, None, END, "start")]
    for turn in dialogue.turns:
        ending = turn.topic == dialogue.goal
        steps.append(
            (turn.topic, turn.preference, END if ending else AGENT, "goal" if ending else "agent")
        )
        said = zip(turn.user_topics, turn.user_preferences, strict=True)
        steps += [(topic, liking, USER, "user") for topic, liking in said]
    heights = [100 * (liking or 0.5) for _, liking, *_ in steps]
    for x, ((topic, liking, colour, who), y) in enumerate(zip(steps, heights, strict=True)):
        axes.plot(x, y, "o", color=colour, markersize=9)
        side = -1 if liking and (liking < 0.5 or who == "goal") else 1
        place = {"textcoords": "offset points", "ha": "center", "va": "center"}
        axes.annotate(textwrap.fill(topic, 12), (x, y), (0, 31 * side), size=9, **place)
        axes.annotate(who, (x, y), (0, 13 * side), color=colour, size=8.5, **place)
        if x:
            arrow = {"arrowstyle": "->", "color": USER if who == "user" else AGENT, "lw": 1.5}
            arrow |= {"shrinkA": 7, "shrinkB": 7}
            axes.annotate("", (x, y), (x - 1, heights[x - 1]), arrowprops=arrow)
    first = next(x for x, step in enumerate(steps) if step[2] == USER)
    axes.text(
        first - 0.45, 33, "The user dislikes the first topic, and changes the subject.", color=USER
    )
    axes.text(
        first + 1.7,
        49,
        "The agent learns their taste from that,\nand finds a way that they like.",
        color=AGENT,
    )
    axes.set(xlim=(-0.6, len(steps) - 0.3), ylim=(16, 108), xticks=[], yticks=[25, 50, 75, 100])
    axes.set_ylabel("How much the user likes it")
    axes.spines["bottom"].set_visible(False)
    axes.grid(False)
    return figure


if __name__ == "__main__":
    agent = proactive_agents.load("navigator", tradeoff=0.2)
    report = proactive_gym.evaluate(agent, episodes=60, transcripts=60, tolerance=1.0)
    path = Path(__file__).parents[2] / "docs/images/dialogue.png"
    figures.save(draw(report.transcripts[EPISODE]), path)
