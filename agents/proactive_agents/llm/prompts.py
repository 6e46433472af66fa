"""What a language model is asked as the agent, and the form that its answer takes."""

from typing import Any, NamedTuple

from proactive_agents.llm.questions import label_of, schema_of
from proactive_gym.utils import checks


class Style(NamedTuple):
    question: str
    fields: tuple[str, ...]  # Of the answer, in order.


STYLES = {
    "plain": Style("Which option do you say next?", ("choice",)),
    "reasoning": Style(
        "Which option do you say next? Think it through first.", ("reasoning", "choice")
    ),
    # Proactive chain of thought, for target-guided dialogue (Deng et al., 2023).
    "procot": Style(
        "Consider how the current topics relate to the goal. Predict the option that best bridges "
        "them, and write a response that brings it up.",
        ("current_topics", "choice", "response"),
    ),
}
_FIELDS = {
    "reasoning": "a few sentences of thought",
    "current_topics": "the topics that the conversation is on now",
    "choice": "the option's number",
    "response": "one friendly line that you say to the user about that option",
}


class Prompt:
    """A style's prompt, or the user's `own`, which is held to no form unless it has a style too."""

    def __init__(
        self, own: str | None = None, style: str | None = None, speak: bool = False
    ) -> None:
        if own is not None and (not isinstance(own, str) or "{view}" not in own):
            raise ValueError("the prompt must hold {view}, where the observation goes")
        self.style = "plain" if style is None and own is None else style
        self.speak = checks.flag("speak", speak)
        self.fields: tuple[str, ...] = ()
        if self.style is not None:
            question, fields = STYLES[checks.one_of("style", self.style, STYLES)]
            self.fields = tuple(dict.fromkeys(fields + ("response",) * self.speak))
        elif self.speak:
            raise ValueError('Your own prompt asks for its own "Response:", so drop speak')
        self.template = own or f"{{rules}}\n{{view}}\n{question} {_form(self.fields)}"

    def fill(self, rules: str, view: str) -> str:
        return self.template.replace("{rules}", rules).replace("{view}", view)

    def schema(self, n_options: int) -> dict[str, Any] | None:
        kinds: dict[str, Any] = dict.fromkeys(self.fields, str) | {"choice": range(n_options)}
        return schema_of(**kinds) if self.fields else None


def _form(fields: tuple[str, ...]) -> str:
    if fields == ("choice",):
        return "Answer with its number only."
    # A small model copies a form's placeholders, and anything in quotes.
    headings = {label_of(field).removesuffix(":"): _FIELDS[field] for field in fields}
    parts = " ".join(f"Under {heading}, put {what}." for heading, what in headings.items())
    return f"Start each part of your answer on a new line, with its heading and a colon. {parts}"
