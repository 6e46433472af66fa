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
) -> Iterator[Line]:
    """Two lines a turn. The goal only helps to pick among the wordings of a reply."""
    current, mentioned = start, {start}
    for number, said in enumerate(turns):
        topic = said[0][0]
        move, reply = ("".join(texts[number : number + 1]) for texts in (agent_texts, user_texts))
        seed = (start, goal, topic, number)
        yield "agent", move or templates.shift(current, topic, number)
        yield "user", reply or templates.reply(said, topic in mentioned, seed)
        current = said[-1][0]
        mentioned.update(each for each, _ in said)
