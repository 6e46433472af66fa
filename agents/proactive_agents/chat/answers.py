"""What the agent says to a question about a topic, and to a request for an unknown one."""

import re
from collections.abc import Sequence

from proactive_gym import World
from proactive_gym.text.templates import HAN, Templates

_FACTS = 4
_STEM = 5  # Letters, so that "director" finds "directed by".
# Words of relations that any question may hold.
_VAGUE = {"about", "with", "kind", "known", "what", "that"}


def _stems(text: str) -> set[str]:
    """Of its longer English words, and each pair of its Chinese characters."""
    words = {word.lower() for word in re.findall(r"[A-Za-z][a-z]{3,}|[A-Z]{4,}", text)} - _VAGUE
    pairs = re.findall(f"(?=([{HAN}]{{2}}))", text)
    return {word[:_STEM].rstrip("s") for word in words} | set(pairs)


def relations_named(world: World, question: str) -> set[str]:
    asked = _stems(question)
    return {relation for relation in world.relations if _stems(relation) & asked}


def facts(templates: Templates, topic: int, relations: frozenset[str]) -> str:
    """A few of `topic`'s: those of the `relations` that were asked for, or else the best known."""
    world = templates.world
    others = world.neighbours(topic).tolist() if relations else []
    if named := [other for other in others if world.fact(topic, other)[1] in relations]:
        return templates.join(*(templates.fact(topic, other) for other in named[:_FACTS]))
    return templates.join(
        templates.phrases.no_fact * bool(relations), templates.about(topic, _FACTS)
    )


def offer(templates: Templates, wanted: str, suggestions: Sequence[int]) -> str:
    phrases = templates.phrases
    hint = phrases.suggestion.format(phrases.comma.join(templates.names[t] for t in suggestions))
    return templates.join(phrases.unknown.format(wanted), hint if suggestions else phrases.silence)
