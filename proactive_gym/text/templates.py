"""Both sides' lines. They are templates, so the only claim in one is the graph's own triple."""

import bisect
import functools
import re
import unicodedata
import zlib
from collections.abc import Sequence

import numpy as np

from proactive_gym.rules.constants import NEUTRAL, NOTHING
from proactive_gym.text.phrases import CHINESE, ENGLISH
from proactive_gym.text.sentences import one_stop, sentence
from proactive_gym.worlds import World

HAN = "\u3400-\u9fff\uf900-\ufaff"
# Chinese has no spaces, so each of its characters is a token.
TOKEN = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
_DECADE = re.compile(r"Movies of the (\d+s)")
# The likings between one opinion and the next. A standard deviation is 0.125.
_BANDS = (0.3, 0.42, 0.5, 0.58, 0.7)


def is_chinese(text: str) -> bool:
    """Whether Chinese characters outnumber the other words."""
    return 2 * len(re.findall(f"[{HAN}]", text)) > len(TOKEN.findall(text))


def folded_words(text: str) -> list[str]:
    """Its tokens, without case, accents or punctuation."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("_", " "))
    return TOKEN.findall("".join(each for each in letters if not unicodedata.combining(each)))


def opinion_of(liking: float) -> int:
    """Which of the six opinions says it. From 3 on, the liking is above a typical topic's."""
    return bisect.bisect_left(_BANDS, liking)


def vary(phrases: Sequence[str], number: int) -> str:
    return phrases[number % len(phrases)]


class Templates:
    """Words a world's dialogues, in Chinese if most of its names are."""

    def __init__(self, world: World) -> None:
        sample = world.names[:: max(1, world.n_topics // 200)]
        self.world, self.chinese = world, 2 * sum(map(is_chinese, sample)) > len(sample)
        self.phrases = CHINESE if self.chinese else ENGLISH
        #: Each topic's name, as it is said.
        self.names = tuple(map(self._without_id, range(world.n_topics)))
        self.best_known = functools.lru_cache(2**16)(self._best_known)

    def spoken(self, name: str) -> str:
        """One of the world's names, as it is said."""
        return self.names[self.world.topic_id(name)]

    def fact(self, one: int, other: int) -> str:
        """The triple that joins two neighbours, as a sentence."""
        return self.facts(one, [other])[0]

    def facts(self, topic: int, others: Sequence[int]) -> list[str]:
        names, phrases, found = self.names, self.phrases, self.world.facts(topic, others)
        return [sentence(names[head], link, names[tail], phrases) for head, link, tail in found]

    def _without_id(self, topic: int) -> str:
        """Topics of one name are told apart by ids, which nobody says. A decade does for a film."""
        world = self.world
        name = world.names[topic].removesuffix(f" ({world.keys[topic]})")
        if name == world.names[topic]:
            return name
        decades = (_DECADE.fullmatch(world.names[each]) for each in world.neighbours(topic))
        return next((f"{name} ({decade[1]})" for decade in decades if decade), name)

    def _best_known(self, topic: int, count: int) -> list[int]:
        """Its neighbours of the highest degree, which have nothing to do with any goal."""
        neighbours, offsets = self.world.neighbours(topic), self.world.offsets
        order = np.argsort(offsets[neighbours] - offsets[neighbours + 1], kind="stable")
        return neighbours[order[:count]].tolist()

    def linked(self, topic: int, count: int, known: int | None = None) -> list[int]:
        """The neighbours that `about` names."""
        return [other for other in self.best_known(topic, count + 1) if other != known][:count]

    def about(self, topic: int, count: int, known: int | None = None) -> str:
        """Up to `count` facts of a topic, but for its link with `known`."""
        return self.join(*self.facts(topic, self.linked(topic, count, known)))

    def shift(self, previous: int, topic: int, turn: int) -> str:
        """The agent's move: the triple that joins two topics, and an invitation to the second."""
        invitation = vary(self.phrases.invitations, turn).format(self.names[topic])
        return self.join(self.fact(previous, topic), invitation)

    def comment(self, start: int, turns: Sequence[Sequence[tuple[int, float]]]) -> str:
        """What the agent says before its move: an opening, or how it takes the last reply."""
        phrases, number = self.phrases, len(turns) - 1
        if not turns:
            return one_stop(phrases.opening.format(self.names[start]))
        (topic, liking), *raised = turns[-1]
        if raised:
            new = raised[-1][0]
            is_near = new in self.world.neighbours(topic)
            form = vary(phrases.followed, number) if is_near else phrases.jumped
            return one_stop(form.format(self.names[new]))
        if liking == NOTHING or abs(liking - NEUTRAL) < 0.1:
            return vary(phrases.neutral, number)
        return vary(phrases.liked if liking > NEUTRAL else phrases.disliked, number)

    def reply(self, said: Sequence[tuple[int, float]], repeated: bool, seed: Sequence[int]) -> str:
        """The user's answer to a turn's (topic, liking)s, the agent's first.

        `repeated` is whether the agent's had come up before, and `seed` picks among the wordings.
        """
        phrases, lines = self.phrases, []
        number = zlib.crc32(repr([*seed]).encode())
        if repeated and (len(said) > 1 or NOTHING < said[0][1] <= NEUTRAL):
            lines.append(vary(phrases.again, number))
        for place, (topic, liking) in enumerate(said):
            name, number = self.names[topic], number // 7
            if place:
                lines.append(
                    vary(phrases.onward if place > 1 else phrases.derailments, number).format(name)
                )
            if liking == NOTHING and len(said) == 1:
                lines.append(phrases.no_opinion.format(name))
            # One who derails doesn't say how they liked the first.
            elif liking != NOTHING and (place or len(said) == 1):
                band = phrases.opinions[opinion_of(liking)]
                lines.append(vary(band, number // 3).format(name))
        return self.join(*lines)

    def join(self, *sentences: str) -> str:
        return self.phrases.space.join(filter(None, sentences))


@functools.lru_cache(16)
def templates_of(world: World) -> Templates:
    return Templates(world)
