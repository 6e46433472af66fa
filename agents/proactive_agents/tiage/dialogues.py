"""A dialogue, and the plain form of its text that every model reads."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

UNLABELLED = -1
# The columns of scores and targets: whether this turn shifted, and whether the next one will.
SETTINGS = ("retrospective", "predictive")
TURN_CHARACTERS = 1000

_CONTRACTIONS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\bcan't\b", "cannot"),
        (r"\bwon't\b", "will not"),
        (r"\bain't\b", "is not"),
        (r"\blet's\b", "let us"),
        (r"n't\b", " not"),
        (r"\b(he|here|how|it|she|that|there|what|when|where|who)'s\b", r"\1 is"),
        (r"\b'm\b", " am"),
        (r"\b're\b", " are"),
        (r"\b've\b", " have"),
        (r"\b'll\b", " will"),
        (r"\b'd\b", " would"),
    )
]


def plain(text: str) -> str:
    """`text` as TIAGE spells it: lower case, no contractions, and only `. , ? ! ;`, spaced."""
    text = unicodedata.normalize("NFKC", text).lower().replace("’", "'")
    for pattern, replacement in _CONTRACTIONS:
        text = pattern.sub(replacement, text)
    return " ".join(re.findall(r"[^\W_]+|[.,?!;]", text))


def attached(text: str) -> str:
    """Plain text with its punctuation back against the words."""
    return re.sub(r" ([.,?!;])", r"\1", text)


def cased(text: str) -> str:
    """Plain text nearer to what a cased model was pretrained on: "I" and sentences in capitals."""
    return re.sub(r"\bi\b|(?:^|(?<=[.?!] ))[a-z]", lambda found: found[0].upper(), attached(text))


@dataclass(frozen=True)
class Dialogue:
    """Turns, and for each a label: 1 if it shifts the topic, 0 if not, -1 if unknown."""

    turns: tuple[str, ...]
    labels: tuple[int, ...]

    def __post_init__(self) -> None:
        if not self.turns or len(self.turns) != len(self.labels):
            raise ValueError("A dialogue needs at least one turn, and one label for each turn.")
        if self.labels[0] != UNLABELLED or not set(self.labels) <= {UNLABELLED, 0, 1}:
            raise ValueError("A label is 0, 1 or -1 (unknown), and the first turn's is -1.")

    @classmethod
    def unlabelled(cls, turns: Sequence[str]) -> "Dialogue":
        if isinstance(turns, str) or not all(isinstance(turn, str) for turn in turns):
            raise ValueError("A dialogue is a list of strings, one for each turn.")
        return cls(tuple(turns), (UNLABELLED,) * len(turns))

    @classmethod
    def from_segments(cls, segments: Sequence[Sequence[str]]) -> "Dialogue":
        """Text marked into segments: each segment after the first opens with a shift."""
        turns = tuple(turn for segment in segments for turn in segment)
        opens = [int(place == 0) for segment in segments for place in range(len(segment))]
        return cls(turns, (UNLABELLED, *opens[1:]))

    @property
    def plain_turns(self) -> list[str]:
        return [plain(turn[:TURN_CHARACTERS]) for turn in self.turns]


def targets(dialogues: Sequence[Dialogue]) -> np.ndarray:
    """A row a turn: its own label, and the next turn's."""
    pairs = [
        pair
        for dialogue in dialogues
        for pair in zip(dialogue.labels, (*dialogue.labels[1:], UNLABELLED), strict=True)
    ]
    return np.array(pairs, dtype=int).reshape(-1, 2)


def require_both_labels(dialogues: Sequence[Dialogue], role: str) -> None:
    if not {0, 1} <= {label for dialogue in dialogues for label in dialogue.labels}:
        raise ValueError(f"The {role} data needs turns labelled as shifts, and as not shifts.")
