"""The agent's answers. A line is a comment and then a shift, as TIAGE found in people's."""

import re
from collections.abc import Sequence

from proactive_agents.chat.listening import Heard
from proactive_gym.text.templates import Templates, vary

_FACTS = 4
_STEM = 5  # Letters, so that "director" finds "directed by".


def comment(templates: Templates, heard: Heard, topic: int, turn: int) -> str:
    """Approval or sympathy for how the person took `topic`."""
    phrases, world = templates.phrases, templates.world
    if heard.topics:
        new = heard.topics[-1][0]
        phrase = vary(phrases.followed, turn) if new in world.neighbours(topic) else phrases.jumped
        return phrase.format(world.names[new])
    if heard.repeated:
        return phrases.apology
    if heard.strayed:
        return phrases.strayed
    if abs(heard.liking - 0.5) < 0.1:
        return vary(phrases.neutral, turn)
    return vary(phrases.liked if heard.liking > 0.5 else phrases.disliked, turn)


def puzzled(templates: Templates, wanted: str, suggestions: Sequence[str]) -> str:
    phrases = templates.phrases
    hint = phrases.suggestion.format(phrases.comma.join(suggestions))
    return templates.join(phrases.unknown.format(wanted), hint if suggestions else phrases.silence)


def explain(templates: Templates, topic: int, question: str) -> str:
    """A few facts of `topic`: those of a relation that `question` names, or else the best known."""

    def stems(text: str) -> set[str]:
        return {word[:_STEM].rstrip("s") for word in re.findall(r"[a-z]{4,}", text.lower())}

    world, asked = templates.world, stems(question)
    others = world.neighbours(topic).tolist()
    named = [other for other in others if stems(world.fact(topic, other)[1]) & asked][:_FACTS]
    return templates.join(*(templates.fact(topic, each) for each in named)) or templates.about(
        topic, _FACTS
    )
