"""Both sides' lines. They are templates, so the only claim in one is the graph's own triple."""

import bisect
import functools
import re
import zlib
from collections.abc import Sequence

import numpy as np

from proactive_gym.text.phrases import CHINESE, ENGLISH
from proactive_gym.worlds import World

HAN = "\u3400-\u9fff\uf900-\ufaff"
# Chinese has no spaces, so each of its characters is a token.
TOKEN = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
# English relations that read as a sentence. Any other, such as "director", is given as a label.
_PASSIVE = re.compile(r"[a-z]+e[dn] by|(located|born|set) in|(part|member) of")
_VERB = re.compile(r"(is|was|has|stars|[a-z]{3,}ed)\b|[a-z]+s [a-z]")
# The likings between one opinion and the next. A standard deviation is 0.125.
_BANDS = (0.3, 0.42, 0.5, 0.58, 0.7)


def is_chinese(text: str) -> bool:
    """Whether Chinese characters outnumber the other words."""
    return 2 * len(re.findall(f"[{HAN}]", text)) > len(TOKEN.findall(text))


def vary(phrases: Sequence[str], number: int) -> str:
    return phrases[number % len(phrases)]


class Templates:
    """Words a world's dialogues, in Chinese if most of its names are."""

    def __init__(self, world: World) -> None:
        sample = world.names[:: max(1, world.n_topics // 200)]
        self.world, self.chinese = world, 2 * sum(map(is_chinese, sample)) > len(sample)
        self.phrases = CHINESE if self.chinese else ENGLISH
        self.fact = functools.lru_cache(2**16)(self._fact)
        self.best_known = functools.lru_cache(2**16)(self._best_known)
        self.about = functools.lru_cache(2**16)(self._about)
        self.shift = functools.lru_cache(2**16)(self._shift)

    def _fact(self, one: int, other: int) -> str:
        """The triple that joins two neighbours, as a sentence."""
        head, relation, tail = self.world.fact(one, other)
        relation = relation.replace("_", " ")
        fact = self.phrases.fact if relation else self.phrases.link
        if _PASSIVE.fullmatch(relation):
            fact = "{head} is {relation} {tail}."
        elif _VERB.match(relation):
            fact = "{head} {relation} {tail}."
        return fact.format(head=head, relation=relation, tail=tail)

    def _best_known(self, topic: int, count: int) -> list[int]:
        """Its neighbours of the highest degree, which have nothing to do with any goal."""
        neighbours, offsets = self.world.neighbours(topic), self.world.offsets
        order = np.argsort(offsets[neighbours] - offsets[neighbours + 1], kind="stable")
        return neighbours[order[:count]].tolist()

    def _about(self, topic: int, count: int, known: int | None = None) -> str:
        """Up to `count` facts of a topic, but for its link with `known`."""
        others = [other for other in self.best_known(topic, count + 1) if other != known]
        return self.join(*(self.fact(topic, other) for other in others[:count]))

    def _shift(self, previous: int, topic: int, turn: int) -> str:
        """The agent's move: the triple that joins two topics, and an invitation to the second."""
        invitation = vary(self.phrases.invitations, turn).format(self.world.names[topic])
        return self.join(self.fact(previous, topic), invitation)

    def reply(self, said: Sequence[tuple[int, float]], repeated: bool, seed: Sequence[int]) -> str:
        """The user's answer to a turn's (topic, liking)s, the agent's first.

        `repeated` is whether the agent's had come up before, and `seed` picks among the wordings.
        """
        phrases, lines = self.phrases, []
        number = zlib.crc32(repr([*seed]).encode())
        if repeated and (len(said) > 1 or said[0][1] <= 0.5):
            lines.append(vary(phrases.again, number))
        for place, (topic, liking) in enumerate(said):
            name, number = self.world.names[topic], number // 7
            if place:
                lines.append(
                    vary(phrases.onward if place > 1 else phrases.derailments, number).format(name)
                )
            if place or len(said) == 1:  # One who derails doesn't say how they liked the first.
                band = phrases.opinions[bisect.bisect_left(_BANDS, liking)]
                lines.append(vary(band, number // 3).format(name))
        return self.join(*lines)

    def join(self, *sentences: str) -> str:
        return self.phrases.space.join(filter(None, sentences))


@functools.lru_cache(16)
def templates_of(world: World) -> Templates:
    return Templates(world)
