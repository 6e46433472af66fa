"""Finding a world's topics in what a person types, in English or Chinese."""

import difflib
import re
from collections.abc import Sequence
from typing import NamedTuple

from proactive_gym.text.templates import HAN, TOKEN, folded_words, is_chinese

_SUFFIX = re.compile(r"\s*[(（]([^()（）]*)[)）]$")
_MAX_WORDS = 12  # Of a request, that are looked for.
_QUOTES = '"“「《'

# Films do have such names, but a person who types one bare almost never means the film.
_EVERYDAY = frozenset(
    """about again all and any are bad boring but bye can cool else enough film fine for good
    great hello her him how interesting like love maybe more movie music never next nice not nothing
    now okay one other really right she something sorry sure talk thanks that the them then there
    they this too well what when where who why wow yeah yes you your
    喜欢 不错 可以 好的 好看 知道 什么 我们 你好 再见 谢谢 电影 音乐 景点 地方 这里 那里 无聊
    """.split()  # noqa: SIM905
)


class Mention(NamedTuple):
    topic: int
    start: int
    end: int


def _fold(token: str) -> str:
    return "".join(folded_words(token))


def _key(name: str) -> tuple[str, ...]:
    return tuple(_fold(token) for token in TOKEN.findall(name.replace("_", " ")))


def _short_forms(name: str) -> list[str]:
    """鸟巢（国家体育场） is also 鸟巢 and 国家体育场, and "The Salt Road" also "Salt Road"."""
    forms = []
    if suffix := _SUFFIX.search(name):
        name = name[: suffix.start()]
        forms.append(name)
        if re.fullmatch(f"[{HAN}]{{4,}}", suffix[1]):
            forms.append(suffix[1])
    if name.lower().startswith("the ") and name.count(" ") > 1:
        forms.append(name[4:])
    return forms


class NameFinder:
    """Matches whole names, longest first, whatever their case, accents and punctuation."""

    def __init__(self, names: Sequence[str], order: Sequence[int] = ()) -> None:
        """Topics that come early in `order` are preferred."""
        self.names = names
        self.topics: dict[tuple[str, ...], list[int]] = {}
        short: dict[tuple[str, ...], list[int]] = {}
        for topic in order or range(len(names)):
            self.topics.setdefault(_key(names[topic]), []).append(topic)
            for form in _short_forms(names[topic]):
                short.setdefault(_key(form), []).append(topic)
        self.topics = short | self.topics
        self.longest = max(map(len, self.topics))

    def find(self, text: str, near: Sequence[int] = ()) -> list[Mention]:
        """The mentions in order. Of topics that share a name, the first in `near` is meant."""
        tokens = list(TOKEN.finditer(text.replace("_", " ")))
        words = tuple(_fold(token[0]) for token in tokens)
        mentions, first = [], 0
        while first < len(tokens):
            for last in range(min(first + self.longest, len(tokens)), first, -1):
                key, start, end = words[first:last], tokens[first].start(), tokens[last - 1].end()
                topics = self.topics.get(key)
                if topics and (not _is_everyday(key) or (start and text[start - 1] in _QUOTES)):
                    meant = [t for t in topics if self.names[t] == text[start:end]] or topics
                    mentions.append(
                        Mention(next((t for t in near if t in meant), meant[0]), start, end)
                    )
                    first = last - 1
                    break
            first += 1
        return mentions

    def suggest(self, wanted: str) -> list[int]:
        """Up to three topics whose names hold `wanted`, are spelt like it, or hold most of it."""
        words = _key(wanted)[:_MAX_WORDS]
        known = {" ".join(key): topics for key, topics in self.topics.items()}

        def holding(length: int) -> list[str]:
            runs = [words[first : first + length] for first in range(len(words) - length + 1)]
            # A Chinese character means something by itself.
            telling = [run for run in runs if is_chinese("".join(run)) or not _is_everyday(run)]
            parts = [f" {' '.join(run)} " for run in telling]
            return sorted((key for key in known if any(p in f" {key} " for p in parts)), key=len)

        close = holding(len(words)) or difflib.get_close_matches(" ".join(words), known, cutoff=0.8)
        for length in range(len(words) - 1, 0, -1):
            close = close or holding(length)
        return list(dict.fromkeys(topic for key in close for topic in known[key]))[:3]


def _is_everyday(key: tuple[str, ...]) -> bool:
    word = "".join(key)
    return word in _EVERYDAY or len(word) < (2 if is_chinese(word) else 3)
