"""A dialogue's lines: what each side said, or else the template's line."""

from collections.abc import Iterator, Sequence

from proactive_gym.text.speakers import Line
from proactive_gym.text.templates import Templates

Said = list[tuple[int, float]]  # A turn's topics and likings, the agent's first.


def conversation_lines(
    templates: Templates,
    start: int,
    goal: int,
    turns: Sequence[Said],
    agent_texts: Sequence[str] = (),
    user_texts: Sequence[str] = (),
    *,
    first: int = 0,
) -> Iterator[Line]:
    """Two lines a turn, from the `first`. The goal only helps to pick among a reply's wordings."""
    named = [start] + [topic for said in turns[:first] for topic, _ in said]
    for number, said in enumerate(turns[first:], first):
        topic = said[0][0]
        move = agent_texts[number] if number < len(agent_texts) else ""
        reply = user_texts[number] if number < len(user_texts) else ""
        yield "agent", move or templates.shift(named[-1], topic, number)
        yield "user", reply or templates.reply(said, topic in named, (start, goal, topic, number))
        named += [each for each, _ in said]
