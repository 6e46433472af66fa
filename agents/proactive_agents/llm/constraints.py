"""Holds a local model's answer to a schema, a token at a time."""

import json
import re
from typing import Any

from proactive_agents.llm.questions import label_of

MAX_TOKENS = 256  # Of an answer, or of each text in a form.
_SENTENCE = re.compile(r"[^\W0-9]\w[^\w\n]{0,3}[.!?\n。！？]")


def _continuations(prefixes: list[list[int]], tokens: list[int]) -> list[int]:
    at = len(tokens)
    return [each[at] for each in prefixes if each[at:] and each[:at] == tokens]


class Constraint:
    """Any text or, if the schema's first field is a number, that and perhaps a sentence."""

    limit = MAX_TOKENS

    def __init__(self, tokenizer: Any, ends: set[int], fields: dict[str, Any], gap: str) -> None:
        """`gap` is the text before the answer."""
        self.tokenizer, self.ends, self.fields = tokenizer, ends, fields
        self.tokens: list[int] = []
        self.prefixes: list[list[int]] = []  # How the tokens may begin.
        self._begin(gap)

    def _begin(self, gap: str) -> None:
        kinds: list[dict[str, Any]] = [*self.fields.values()] or [{}]
        first, *others = kinds
        self.has_sentence = bool(others)
        end = [] if others else [self.tokenizer.eos_token_id]
        texts = [f"{gap}{number}{'.' * self.has_sentence}" for number in first.get("enum", ())]
        self.prefixes = [self._encode(text) + end for text in texts]

    def _encode(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _decode(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(tokens, skip_special_tokens=True)

    def allowed(self) -> list[int]:
        """The tokens that may come next. Empty if any may."""
        return _continuations(self.prefixes, self.tokens)

    def instead_of(self, token: int) -> int:
        """The token to take when the model, among those allowed, prefers this one."""
        return token

    def add(self, token: int) -> bool:
        """Returns whether the schema asks for no more."""
        self.tokens.append(token)
        if self.prefixes and self.has_sentence:
            return bool(_SENTENCE.search(self.text()))
        return self.allowed() == [self.tokenizer.eos_token_id]

    def text(self) -> str:
        return self._decode(self.tokens)


class Form(Constraint):
    """Each field after its label, on a new line. The model fills them in, and the result is JSON.

    A text lasts until the model would stop, or writes a label itself, or for `MAX_TOKENS`. The last
    one ends with its line.
    """

    def _begin(self, gap: str) -> None:
        self.values: dict[str, Any] = {}
        self.limit = MAX_TOKENS * (len(self.fields) + 1)
        labels = "|".join(map(label_of, [*self.fields, "answer"]))
        self._label = re.compile(rf"\n\W{{0,8}}(?:{labels})", re.IGNORECASE)
        self._begin_field(gap)

    def _begin_field(self, gap: str) -> None:
        self.name, *later = list(self.fields)[len(self.values) :]
        self.is_last, self.numbers = not later, self.fields[self.name].get("enum", [])
        label = gap + label_of(self.name)
        # A line break tells 1 from 10.
        texts = [f"{label} {number}\n" for number in self.numbers] or [label]
        self.tokens, self.prefixes = [], [*map(self._encode, texts)]

    def _written(self, *more: int) -> str:
        return self._decode([*self.tokens[len(self.prefixes[0]) :], *more])

    def instead_of(self, token: int) -> int:
        if self.allowed() or self.is_last:
            return token
        written = self._written(token)
        label = self._label.search(written)
        if not (label or token in self.ends or len(self.tokens) >= MAX_TOKENS):
            return token
        self.values[self.name] = (written[: label.start()] if label else self._written()).strip()
        self._begin_field("\n")
        return self.prefixes[0][0]

    def add(self, token: int) -> bool:
        self.tokens.append(token)
        if self.allowed():
            return False
        if self.numbers:
            self.values[self.name] = self.numbers[self.prefixes.index(self.tokens)]
            if self.is_last:
                return True
            self._begin_field("")
        elif self.is_last:
            line, newline, _ = self._written().lstrip().partition("\n")
            if newline or token in self.ends or len(self.tokens) >= MAX_TOKENS:
                self.values[self.name] = line.strip()
                return True
        return False

    def text(self) -> str:
        return json.dumps(self.values, ensure_ascii=False)


def constraint_for(
    tokenizer: Any, ends: set[int], schema: dict[str, Any] | None, gap: str
) -> Constraint:
    fields = schema["properties"] if schema else {}
    kind = Form if "choice" in fields and len(fields) > 1 else Constraint
    return kind(tokenizer, ends, fields, gap)
