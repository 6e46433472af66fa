"""A language model that words the moves of another policy."""

import re
from collections.abc import Sequence
from typing import Any

from proactive_agents.llm.completions import UnfinishedReplyError
from proactive_agents.llm.models import Model, as_model
from proactive_agents.llm.questions import diagnostics_of
from proactive_gym.text.choices import as_spoken, without_reasoning
from proactive_gym.text.speakers import Line, Utterance
from proactive_gym.text.templates import folded_words
from proactive_gym.utils.terminal import printable

SPEAKER_PROMPT = """\
{conversation}
You are the assistant. Reword this line, to say it next to the person:
{line}
Use natural words, in the same language. Keep every name as it is, keep any question a question, \
and add no fact. Answer with the reworded line only."""

_CONTEXT = 8  # Lines.
_MAX_LINE = 600  # Characters.
_ROLES = {"agent": "Assistant", "user": "Person"}
_QUALIFIER = re.compile(r"(?<=\S)\s*[(（][^()（）]*[)）]$")


def as_script(conversation: Sequence[Line]) -> str:
    """The last lines, each after who said it."""
    return "\n".join(printable(f"{_ROLES[who]}: {text}") for who, text in conversation[-_CONTEXT:])


def _words(text: str) -> str:
    return f" {' '.join(folded_words(text))} "


def names_topic(text: str, topic: str) -> bool:
    """Whatever the case, accents and punctuation. "Up" will do for "Up (film)"."""
    return (
        topic in text
        if _words(topic).isspace()
        else _words(_QUALIFIER.sub("", topic)) in _words(text)
    )


class LLMSpeaker:
    """Rewrites the template's line. `complete` and `options` are as for `LLMAgent`.

    An answer that leaves out the topic, runs on or is cut off is `rejected`, and the template's
    line is said instead. `prompt` holds {line}, and may hold {conversation} and {topic}.
    """

    calls_per_turn = 1

    def __init__(
        self, complete: Model | None = None, prompt: str = SPEAKER_PROMPT, **options: Any
    ) -> None:
        if not isinstance(prompt, str) or "{line}" not in prompt:
            raise ValueError("a speaker's prompt must hold {line}, where the template's line goes")
        self.model, self.prompt = as_model(complete, options), prompt
        self.concurrency = self.model.concurrency

    def provenance(self) -> dict[str, Any]:
        return self.model.provenance() | {"prompt": self.prompt}

    def word(self, line: str, topic: str, conversation: Sequence[Line], seed: int = 0) -> Utterance:
        parts = {"conversation": as_script(conversation), "line": line, "topic": topic}
        prompt = re.sub(r"\{(conversation|line|topic)\}", lambda at: parts[at[1]], self.prompt)
        try:
            answer = self.model.ask(prompt.strip(), None, seed)
        except UnfinishedReplyError:
            return Utterance(line, {"rejected": 1.0, "calls": 1.0})
        text = as_spoken(without_reasoning(answer.text).removeprefix(f"{_ROLES['agent']}: "))
        rejected = len(text) > _MAX_LINE or not names_topic(text, topic)
        diagnostics = {"rejected": float(rejected), **diagnostics_of([answer])}
        return Utterance(line if rejected else text, diagnostics)
