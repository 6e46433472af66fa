"""What a model is asked, and what it gives back."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from proactive_gym.text.choices import fields_of
from proactive_gym.utils.calls import USAGE


class Question(NamedTuple):
    prompt: str
    schema: dict[str, Any] | None  # The answer's JSON schema, for a model that can keep to one.
    temperature: float | None
    max_tokens: int | None
    seed: int  # Differs between episodes, so that sampled answers do too.


class Answer(NamedTuple):
    """What a model finished saying."""

    text: str
    prompt_tokens: int = 0
    completion_tokens: int = 0
    off_schema: bool | None = None  # None unless a server was asked to keep to a schema.
    cached: bool = False


def diagnostics_of(answers: Sequence[Answer]) -> dict[str, float]:
    """A turn's use of a model, and whether any answer broke its schema."""
    counts = [(1, each.cached, each.prompt_tokens, each.completion_tokens) for each in answers]
    found = dict(zip(USAGE, map(sum, zip(*counts, strict=True)), strict=True))
    if checked := [each.off_schema for each in answers if each.off_schema is not None]:
        found["off_schema"] = any(checked)
    return {name: float(value) for name, value in found.items()}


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


def label_of(field: str) -> str:
    """What stands before a field in an answer that isn't JSON."""
    return f"{field.replace('_', ' ').capitalize()}:"


def fits(answer: str, schema: dict[str, Any]) -> bool:
    """Whether `answer` is an object with the fields that `schema` requires, and allowed values."""
    fields, properties = fields_of(answer), schema.get("properties", {})
    return bool(fields) and all(
        name in fields and fields[name] in properties.get(name, {}).get("enum", [fields[name]])
        for name in schema.get("required", ())
    )
