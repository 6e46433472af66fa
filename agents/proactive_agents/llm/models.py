"""`ChatModel`: one way to ask a server, a local model or a function."""

import inspect
import threading
from collections.abc import Mapping
from typing import Any

from proactive_agents.llm import cache
from proactive_agents.llm.functions import Complete, Function, is_async
from proactive_agents.llm.local import DEFAULT_MODEL, Local
from proactive_agents.llm.questions import Answer, Question
from proactive_agents.llm.server import Server
from proactive_gym.utils import calls, checks

_MAX_CONCURRENCY = 1000  # The client's own limit on connections.
_ASYNC_CONCURRENCY = 8


class ChatModel:
    """A language model that many dialogues can ask at once, and that pays for no answer twice.

    Args:
        model: Its name at the server or, with no `base_url`, a Hugging Face name or folder.
        base_url: An OpenAI-compatible server, such as "http://127.0.0.1:8000/v1".
        function: A plain or async `complete(prompt)` to call instead, cached under `model`'s name.
        concurrency: The requests in flight, or a local model's batch.
        temperature: None leaves it to the server.
        max_tokens: Of an answer. By default the server's limit, or 48 for a local model.
        schema: Hold answers to the options: by a JSON schema, if the server takes one.
        retries: After a time-out, a lost connection, a 429 or a 5xx. Then the run fails.
        timeout: Seconds for one attempt.
        max_calls: Raise `ModelError` rather than make more new calls than this.
        cache: Keep answers in `answers/` in the cache folder.
        key_variable: The environment variable that holds the server's key.
        extra: More fields for each request, such as {"reasoning_effort": "low"}.
    """

    calls_per_turn = 1

    def __init__(
        self,
        model: str,
        base_url: str | None = None,
        *,
        function: Complete | None = None,
        concurrency: int = 8,
        temperature: float | None = 0.0,
        max_tokens: int | None = None,
        schema: bool = True,
        retries: int = 6,
        timeout: float = 120.0,
        max_calls: int | None = None,
        cache: bool = True,
        key_variable: str = "OPENAI_API_KEY",
        extra: Mapping[str, Any] | None = None,
    ) -> None:
        self._arguments = {k: v for k, v in locals().items() if k != "self"}
        if not isinstance(model, str) or not model:
            raise ValueError(f"model must be a name, not {model!r}")
        if not str(key_variable).isidentifier():
            raise ValueError("key_variable is the name of an environment variable, not the key")
        if base_url is not None and function:
            raise ValueError("Give a base_url or a function, not both")
        self.name, self.schema = model, checks.flag("schema", schema)
        self.concurrency = checks.integer("concurrency", concurrency, 1, _MAX_CONCURRENCY)
        self.temperature = (
            temperature if temperature is None else checks.number("temperature", temperature, 0)
        )
        self.max_tokens = (
            max_tokens if max_tokens is None else checks.integer("max_tokens", max_tokens, 1)
        )
        self._cached, self._cap = checks.flag("cache", cache), calls.Cap(max_calls)
        self._slots = threading.Semaphore(self.concurrency)
        limits = {
            "max_retries": checks.integer("retries", retries, 0),
            "timeout": checks.number("timeout", timeout, 0.001),
        }
        self._answer: Server | Local | Function
        if base_url is not None:
            self._answer = Server(model, base_url, key_variable, dict(extra or {}), **limits)
        else:
            self._answer = Function(model, function) if function else Local(model)

    @property
    def new_calls(self) -> int:
        """Those that this object has made. Answers from the cache aren't among them."""
        return self._cap.spent

    def ask(self, prompt: str, schema: dict[str, Any] | None = None, seed: int = 0) -> Answer:
        """Equal questions with the same `seed` get one answer, so give each episode its own."""
        question = Question(
            prompt, schema if self.schema else None, self.temperature, self.max_tokens, seed
        )
        path = cache.place([self._answer.identity(), question]) if self._cached else None
        if path and (known := cache.read(path)):
            return known
        with self._slots:
            calls.permit(self._cap)
            answer = self._answer(question)
            return cache.keep(path, answer) if path else answer

    def __call__(self, prompt: str) -> str:
        return self.ask(prompt).text

    def __deepcopy__(self, memo: dict[int, Any]) -> "ChatModel":
        return self  # A batch's users share the client, the slots and the cap.

    def __getstate__(self) -> dict[str, Any]:
        return self._arguments  # Never the client, which holds the key.

    def __setstate__(self, arguments: dict[str, Any]) -> None:
        ChatModel.__init__(self, **arguments)

    def __repr__(self) -> str:
        return f"ChatModel({self.name!r})"


Model = ChatModel | Complete | str


def as_model(given: Model | None, options: Mapping[str, Any]) -> ChatModel:
    """From a model, a function, or a name and `ChatModel`'s options."""
    checks.known("option of a language model", options, inspect.signature(ChatModel).parameters)
    if given is not None and "model" in options:
        raise ValueError("The model is given twice")
    if isinstance(given, ChatModel):
        if options:
            raise ValueError(f"Give {', '.join(options)} to the ChatModel itself")
        return given
    if callable(given):
        # Nothing says what is behind a function, or that threads may share a plain one.
        usual = {"cache": False, "concurrency": _ASYNC_CONCURRENCY if is_async(given) else 1}
        if options.get("cache"):
            raise ValueError('To cache a function, name it: ChatModel("NAME", function=...)')
        return ChatModel("function", function=given, **{**usual, **options})
    if given is None and "base_url" in options and "model" not in options:
        raise ValueError("A server needs the model's name too: add model=NAME")
    return ChatModel(**{"model": DEFAULT_MODEL if given is None else given, **options})
