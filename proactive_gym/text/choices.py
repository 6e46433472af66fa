"""Reads which option an answer picks, and what it says. One that could mean two picks none."""

import json
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

_THOUGHT = "think|thinking|thought|reasoning|reflection|scratchpad"
_AFTER_THINKING = re.compile(rf"[<\[]/(?:{_THOUGHT})[>\]]|<\|channel\|>final<\|message\|>", re.I)
_THINKING = re.compile(rf"[<\[](?:{_THOUGHT})[>\]]|<\|channel\|>analysis", re.I)

_NUMBER = re.compile(
    r"(?<![a-z0-9.-])(?<!turn )(?<!step )([0-9]{1,9})"
    r"(?![0-9a-z%]|\.[0-9]|[ -](?:hop|time|turn|step)s?\b)"
)
# The rest of the sentence after one of these labels is the verdict, whatever came before it.
_LABEL = r"""(?:\b(?:answer|choice|next topic)|(?:^|(?<=[\n"*]))action)["'*]*+"""
_VERDICT = re.compile(rf"{_LABEL}(?: is\b:?|\s*+[:=>])[\s*]*|答案[:是]|(?=\\boxed\{{)")
_BOXED = re.compile(r"\\boxed\{([^}]*)")
_SENTENCE = re.compile(r"[^\n]*?(?=\.\s+[^\W0-9]|\n|$)")
_REFUSAL = re.compile(r"(?:\b(?:not|never|avoid|except|skip|anything but)\b|n't\b|不)[^.,;:!?\n]*$")
_FIRST_MARK = 0xF0000  # Names are replaced by private-use characters.
# "Option 3 is ..." only describes an option, unless what follows prefers it.
_DESCRIPTION = re.compile(
    r"""(?:[ ,*"')\U000F0000-\U000FFFFD]|\([^()]*\))*+"""
    r"(?:is|seems?|looks?|would|has|does|will|won|can|takes|leads|不)(?:n?'t|not)?(?![a-z])"
    r"[^.,;:!?\n]*"
)
_PREFERRED = re.compile(
    r"\b(?:best|better|good|great|ideal|right|correct|closest|nearest|highest|choice|pick|next)\b"
)
# What is said runs from its label to the end, or to a line that gives the verdict.
_RESPONSE = re.compile(
    r"(?:^[ *]{0,8}response\**:|(?<=[.,;] )response:|\bthe response is\b:?)\**"
    rf"(.*?)(?=\n[ *]{{0,8}}{_LABEL}:|\Z)",
    re.I | re.M | re.S,
)
_CONTEXT = 80  # Characters on each side of an option that can refuse or describe it.


def without_reasoning(answer: str) -> str:
    """What follows a reasoning block. A block that was cut off leaves what came before it."""
    return _THINKING.split(_AFTER_THINKING.split(answer)[-1])[0].strip()


def ends_in_reasoning(answer: str) -> bool:
    """Whether a reasoning block is still open at the end."""
    return bool(_THINKING.search(_AFTER_THINKING.split(answer)[-1]))


def fields_of(answer: str) -> dict[str, Any]:
    """The JSON object that an answer is, in a code fence or not. Empty if it isn't one."""
    text = re.sub(r"^```\w*|```$", "", without_reasoning(answer))
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def as_spoken(text: str) -> str:
    """On one line, and without any quotes or brackets around the whole."""
    line = " ".join(text.split())
    bare = line.rstrip(".")
    is_enclosed = bare[:1] + bare[-1:] in ('""', "“”", "[]") and bare[0] not in bare[1:-1]
    return bare[1:-1] if is_enclosed else line


def _fold(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip().replace("’", "'")


def _is_chosen(text: str, start: int, end: int) -> bool:
    """Whether the option that is mentioned there is neither refused nor merely described."""
    if _REFUSAL.search(text[max(start - _CONTEXT, 0) : start]):
        return False
    described = _DESCRIPTION.match(text[end : end + _CONTEXT])
    return not described or bool(
        _PREFERRED.search(described[0]) and not _REFUSAL.search(described[0])
    )


def parse_choice(answer: str, names: Sequence[str]) -> int | None:
    """The index that `answer` picks, by number or by name. None if it picks none, or several."""
    return parse_answer(answer, names)[0]


def parse_answer(answer: str, names: Sequence[str]) -> tuple[int | None, str]:
    """`parse_choice`, and what is said with that topic: a "response", as a label or in JSON."""
    if answer.isdecimal():  # The usual answer, which needs no search.
        return _pick(answer, names), ""
    text, said = without_reasoning(answer), ""
    if "choice" in (fields := fields_of(text)):
        index, said = _pick(str(fields["choice"]), names), str(fields.get("response") or "")
    elif response := _RESPONSE.search(text):
        # It may name other options in passing, so it decides only if nothing else does.
        index, said = _pick(text[: response.start()] + text[response.end() :], names), response[1]
        index = _pick(text, names) if index is None else index
    else:
        index = _pick(text, names)
    said = as_spoken(said)
    return index, said if index is not None and not said.isdecimal() else ""


def _pick(text: str, names: Sequence[str]) -> int | None:
    text = _fold(text)
    if text.isascii() and text.isdecimal() and len(text) < 10 and int(text) < len(names):
        return int(text)

    # Names come out first, longest first, so that their own digits and parts don't count.
    marks: dict[str, set[int]] = {}
    folded = [_fold(name) for name in names]
    for name in sorted(dict.fromkeys(folded), key=len, reverse=True):
        if name and name in text and not (name.isdecimal() and int(name) < len(names)):
            mark = chr(_FIRST_MARK + len(marks))
            marks[mark] = {index for index, twin in enumerate(folded) if twin == name}
            # A topic may be called "Action", and "Action:" is still a label.
            label = r"(?![*\"]*:)" if re.fullmatch(_LABEL, name) else ""
            text = re.sub(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9]){label}", f"{mark} ", text)

    *weighed, verdict = _VERDICT.split(text)
    if weighed and (boxed := _BOXED.match(verdict)):
        text = boxed[1]
    elif weighed and (sentence := _SENTENCE.match(verdict)):
        text = sentence[0]
    mentions = [(found.span(), {int(found[1])}) for found in _NUMBER.finditer(text)]
    mentions += [((at, at + 1), marks[mark]) for at, mark in enumerate(text) if mark in marks]
    # A year is no option, but a number just past the last is a wrong one.
    mentions = [(span, meant) for span, meant in mentions if min(meant) < max(100, len(names))]
    spans = sorted(span for span, _ in mentions)
    if not spans or _REFUSAL.search(text[: spans[0][0]][-_CONTEXT:]):
        return None
    if not any(_is_chosen(text, *span) for span in spans):
        return None
    picks = set.intersection(*(meant for _, meant in mentions))
    return min(picks) if len(picks) == 1 and min(picks) < len(names) else None
