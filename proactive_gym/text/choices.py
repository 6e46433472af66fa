"""Reads which option an answer picks. One that could mean two options means none."""

import re
import unicodedata
from collections.abc import Sequence

_THOUGHT = "think|thinking|thought|reasoning|reflection|scratchpad"
_AFTER_THINKING = re.compile(rf"[<\[]/(?:{_THOUGHT})[>\]]|<\|channel\|>final<\|message\|>", re.I)
_THINKING = re.compile(rf"[<\[](?:{_THOUGHT})[>\]]|<\|channel\|>analysis", re.I)

_NUMBER = re.compile(
    r"(?<![a-z0-9.-])(?<!turn )([0-9]{1,9})(?![0-9a-z%]|\.[0-9]|[ -](?:hop|time|turn|step)s?\b)"
)
# The rest of the sentence after one of these is the verdict, whatever was weighed before it.
_VERDICT = re.compile(r"""\b(?:answer|choice)["'*]*(?: is\b:?|\s*[:=>])\s*|\\boxed\{|答案[:是]""")
_SENTENCE = re.compile(r"[^\n]*?(?=\.\s+[^\W0-9]|\n|$)")
_REFUSAL = re.compile(r"(?:\b(?:not|never|avoid|except|skip|anything but)\b|n't\b|不)[^.,;:!?\n]*$")
_FIRST_MARK = 0xF0000  # Names are replaced by private-use characters.


def without_reasoning(answer: str) -> str:
    """What follows a reasoning block. A block that was cut off leaves what came before it."""
    return _THINKING.split(_AFTER_THINKING.split(answer)[-1])[0].strip()


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip().replace("’", "'")


def parse_choice(answer: str, names: Sequence[str]) -> int | None:
    """The index that `answer` picks, by number or by name. None if it picks none, or several."""
    text = _fold(without_reasoning(answer))
    if re.fullmatch("[0-9]{1,9}", text) and int(text) < len(names):
        return int(text)

    # Names come out first, longest first, so that their own digits and parts don't count.
    marks: dict[str, set[int]] = {}
    folded = [_fold(name) for name in names]
    for name in sorted(dict.fromkeys(folded), key=len, reverse=True):
        if name and name in text and not (name.isdecimal() and int(name) < len(names)):
            mark = chr(_FIRST_MARK + len(marks))
            marks[mark] = {index for index, twin in enumerate(folded) if twin == name}
            text = re.sub(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", f"{mark} ", text)

    *weighed, verdict = _VERDICT.split(text)
    if weighed and (sentence := _SENTENCE.match(verdict)):
        text = sentence[0]
    mentions = [(found.start(), {int(found[1])}) for found in _NUMBER.finditer(text)]
    mentions += [(text.index(mark), meant) for mark, meant in marks.items() if mark in text]
    # A year is no option, but a number just past the last is a wrong one.
    mentions = [(at, meant) for at, meant in mentions if min(meant) < max(100, len(names))]
    if not mentions or _REFUSAL.search(text[: min(at for at, _ in mentions)][-80:]):
        return None
    picks = set.intersection(*(meant for _, meant in mentions))
    return min(picks) if len(picks) == 1 and min(picks) < len(names) else None
