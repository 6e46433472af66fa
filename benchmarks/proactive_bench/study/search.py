"""The search box. It knows nothing of any goal."""

import numpy as np

from proactive_gym import World
from proactive_gym.text.templates import folded_words, templates_of

MAX_RESULTS = 6


class TopicSearch:
    """Finds the names that hold every word typed, whatever the case, accents and punctuation."""

    def __init__(self, world: World) -> None:
        names = templates_of(world).names
        by_degree = np.argsort(-np.diff(world.offsets), kind="stable").tolist()
        self._names = [(topic, f" {' '.join(folded_words(names[topic]))} ") for topic in by_degree]

    def find(self, query: str) -> list[int]:
        """The whole name first, then the words in a row, then the best connected."""
        words = folded_words(query)
        phrase, found = f" {' '.join(words)} ", self._names if words else []
        for word in sorted(set(words), key=len, reverse=True):
            found = [each for each in found if word in each[1]]
        found.sort(
            key=lambda each: (each[1] != phrase, phrase not in each[1], phrase[:-1] not in each[1])
        )
        return [topic for topic, _ in found[:MAX_RESULTS]]
