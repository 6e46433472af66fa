"""Decides whether a completion is an answer. It is one only if the model finished it."""

from typing import NamedTuple

from proactive_agents.llm.questions import Answer
from proactive_gym.text.choices import ends_in_reasoning, fields_of, without_reasoning
from proactive_gym.utils.calls import ModelError

# Servers have several words for a natural end, and a few send none.
_FINISHED = {"", "stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete"}
_CUT_OFF = (
    "its reply was cut off before the answer. Raise max_tokens or the server's context length, "
    "or shorten its reasoning through `extra`"
)
_DECLINED = "Change the prompt or the server's content filter, or use another model"
# With greedy decoding these would only happen again.
_CAUSES = {
    "length": _CUT_OFF,
    "model_length": _CUT_OFF,
    "content_filter": f"a content filter stopped its reply. {_DECLINED}",
    "refusal": f"it refused. {_DECLINED}",
}


class Completion(NamedTuple):
    """What a server, a local model or a function gave back, finished or not."""

    text: str
    finish_reason: str = ""
    reasoning: str = ""  # Where a server keeps it apart from the text.
    prompt_tokens: int = 0
    completion_tokens: int = 0
    sampled: bool = False  # Whether asking again may give another.


class NoAnswerError(Exception):
    """One request failed. `retry` is whether another may not, and `wait` the server's seconds."""

    #: What it becomes when no retry is left.
    final: type[ModelError] = ModelError

    def __init__(
        self, cause: str, retry: bool, status: int | None = None, wait: float | None = None
    ) -> None:
        super().__init__(cause)
        self.retry, self.status, self.wait = retry, status, wait


class UnfinishedReplyError(ModelError):
    """The model could be reached, but didn't finish an answer."""


def is_evidently_whole(text: str) -> bool:
    """A JSON object or a bare number, which no cut-off thought can pass for."""
    return bool(fields_of(text)) or without_reasoning(text).isdecimal()


def answer_of(completion: Completion) -> Answer:
    """Raises `NoAnswerError`, with the cause and the remedy, unless the model finished."""
    text, reason = completion.text, completion.finish_reason.lower()
    # LM Studio applies a schema to the reasoning, and then leaves the content empty.
    if not text.strip() and is_evidently_whole(completion.reasoning):
        text = completion.reasoning
    # A token can end between the halves of a surrogate pair, and UTF-8 can't hold one half.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    retry = True
    if reason in _CAUSES:
        cause, retry = _CAUSES[reason], completion.sampled
    elif reason not in _FINISHED:
        cause = "it didn't finish its reply. See the server's log"
    elif ends_in_reasoning(text):
        cause, retry = _CUT_OFF, completion.sampled
    elif not without_reasoning(text):
        cause = "its reply holds no answer. Check its chat template and the server's log"
    else:
        return Answer(text, completion.prompt_tokens, completion.completion_tokens)
    ending = f"finish_reason {reason!r}, " * bool(reason) + f"ending in {text[-80:]!r}"
    error = NoAnswerError(f"{cause} ({ending})", retry)
    error.final = UnfinishedReplyError
    raise error
