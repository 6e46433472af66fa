"""What a model is asked, and what it gives back."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from proactive_gym.text.choices import without_reasoning
from proactive_gym.utils.calls import USAGE


class Question(NamedTuple):
    prompt: str
    schema: dict[str, Any] | None  # The answer's JSON schema, for a model that can keep to one.
    temperature: float | None
    max_tokens: int | None
    seed: int  # Differs between episodes, so that sampled answers do too.


class Answer(NamedTuple):
    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0


def usage(answers: Sequence[Answer]) -> dict[str, float]:
    """As a turn's diagnostics."""
    totals = (
        sum(each.prompt_tokens for each in answers),
        sum(each.completion_tokens for each in answers),
    )
    return dict(zip(USAGE, map(float, (len(answers), *totals)), strict=True))


def schema_of(**fields: range | type) -> dict[str, Any]:
    """An object whose fields are each one of a range of numbers, a `str` or a `bool`."""
    kinds = {str: {"type": "string"}, bool: {"type": "boolean"}}
    properties = {
        name: {"type": "integer", "enum": list(kind)} if isinstance(kind, range) else kinds[kind]
        for name, kind in fields.items()
    }
    required = list(fields)
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": False,
    }


def fields_of(answer: str) -> dict[str, Any]:
    """The JSON object that an answer is, in a code fence or not. Empty if it isn't one."""
    text = re.sub(r"^```\w*|```$", "", without_reasoning(answer))
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}
