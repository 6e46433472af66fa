"""Finding a world's topics in what a person types, in English or Chinese."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

from proactive_gym.text.templates import HAN, TOKEN, is_chinese

_SUFFIX = re.compile(r"\s*[(（]([^()（）]*)[)）]$")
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
    decomposed = unicodedata.normalize("NFKD", token.casefold())
    return "".join(letter for letter in decomposed if not unicodedata.combining(letter))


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

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self.topics: dict[tuple[str, ...], list[int]] = {}
        short: dict[tuple[str, ...], list[int]] = {}
        for topic, name in enumerate(names):
            self.topics.setdefault(_key(name), []).append(topic)
            for form in _short_forms(name):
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

    def suggest(self, wanted: str) -> list[str]:
        """Up to three names that hold `wanted` or are spelt like it."""
        text = " ".join(_key(wanted))
        known = {" ".join(key): topics[0] for key, topics in self.topics.items()}
        close = sorted((key for key in known if f" {text} " in f" {key} "), key=len)[:3]
        close = close or difflib.get_close_matches(text, known, cutoff=0.75)
        return list(dict.fromkeys(self.names[known[key]] for key in close))


def _is_everyday(key: tuple[str, ...]) -> bool:
    word = "".join(key)
    return word in _EVERYDAY or len(word) < (2 if is_chinese(word) else 3)
