"""What `ChatModel` needs of a server, a local model or a function."""

from collections.abc import Callable
from typing import Any

from proactive_agents.llm.completions import Completion
from proactive_agents.llm.questions import Question

#: Makes one request under the model's cap, with its retries.
Send = Callable[[Callable[[], Any]], Any]


class Backend:
    revision: str | None = None  # As of the last `identify`.
    refused: tuple[str, ...] = ()  # The fields that are left out of requests.

    def identify(self, send: Send) -> list[Any]:
        """Find out which model this is now. Returns its part of the cache's keys."""
        raise NotImplementedError

    def complete(self, question: Question) -> Completion:
        """One request. It raises `NoAnswerError` if there is no completion."""
        raise NotImplementedError
