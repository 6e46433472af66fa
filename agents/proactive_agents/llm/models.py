"""`ChatModel`: one way to ask a server, a local model or a function."""

import inspect
import itertools
import json
import random
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from proactive_agents.llm import cache
from proactive_agents.llm.backend import Backend
from proactive_agents.llm.completions import NoAnswerError, answer_of
from proactive_agents.llm.functions import Complete, Function, is_async
from proactive_agents.llm.local import DEFAULT_MODEL, Local
from proactive_agents.llm.questions import Answer, Question, fits
from proactive_agents.llm.server import BAD_REQUEST, Server
from proactive_gym.utils import calls, checks

_MAX_CONCURRENCY = 1000  # The client's own limit on connections.
_ASYNC_CONCURRENCY = 8
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 8.0  # Seconds before a retry. They double.


class ChatModel:
    """A language model that many dialogues can ask at once, and that pays for no answer twice.

    Args:
        model: Its name at the server or, with no `base_url`, a Hugging Face name or folder.
        base_url: An OpenAI-compatible server, such as "http://127.0.0.1:8000/v1".
        function: A plain or async `complete(prompt)` to call instead, cached under `model`'s name.
        concurrency: The requests in flight, or a local model's batch.
        temperature: None leaves it to the server. So does a server that refuses it.
        max_tokens: Of a reply. By default the server's limit. For a local model it is 256 for
            each text of the answer, or 8,192 once it thinks.
        schema: Hold answers to the options: by a JSON schema, if the server takes one.
        retries: Of a server's request, where another try can help. Then the run fails.
        timeout: Seconds for one request.
        max_calls: Raise `ModelError` rather than send more requests than this, retries included.
        cache: Keep answers in `answers/` in the cache folder.
        refresh: Ask anew, and replace the cached answers.
        key_variable: The environment variable that holds the server's key. Without it, only
            OpenAI itself is sent a key, from `OPENAI_API_KEY`.
        extra: More fields for each request, such as {"reasoning_effort": "low"}. A local model
            takes that one and "chat_template_kwargs".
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
        timeout: float = 1800.0,
        max_calls: int | None = None,
        cache: bool = True,
        refresh: bool = False,
        key_variable: str | None = None,
        extra: Mapping[str, Any] | None = None,
    ) -> None:
        self._arguments = {k: v for k, v in locals().items() if k != "self"}
        if not isinstance(model, str) or not model:
            raise ValueError(f"model must be a name, not {model!r}")
        if key_variable is not None and not str(key_variable).isidentifier():
            raise ValueError("key_variable is the name of an environment variable, not the key")
        if function and (base_url is not None or extra):
            raise ValueError("A function takes neither a base_url nor extra")
        self.name, self.schema = model, checks.flag("schema", schema)
        self.concurrency = checks.integer("concurrency", concurrency, 1, _MAX_CONCURRENCY)
        self.temperature = (
            temperature if temperature is None else checks.number("temperature", temperature, 0)
        )
        self.max_tokens = (
            max_tokens if max_tokens is None else checks.integer("max_tokens", max_tokens, 1)
        )
        self._cached, self._cap = checks.flag("cache", cache), calls.Cap(max_calls)
        self._refresh = checks.flag("refresh", refresh)
        self._slots, self._identifying = threading.Semaphore(self.concurrency), threading.Lock()
        self._identity: list[Any] | None = None
        self._identified_in: calls.Run | None = None
        self._retries = checks.integer("retries", retries, 0) if base_url is not None else 0
        timeout, extra = checks.number("timeout", timeout, 0.001), dict(extra or {})
        for field in (field for field, value in extra.items() if value is None):
            raise ValueError(f'extra.{field} is None. To send the word, quote it: "none"')
        self._backend: Backend
        if base_url is not None:
            self._backend = Server(model, base_url, key_variable, extra, self.schema, timeout)
        else:
            self._backend = Function(model, function) if function else Local(model, extra)

    @property
    def new_calls(self) -> int:
        """The requests that this object has sent, with retries and probes."""
        return self._cap.count

    def revision(self) -> str | None:
        """What tells this model from others of its name. A server is probed for it."""
        self._identify()
        return self._backend.revision

    def provenance(self) -> dict[str, Any]:
        """The model as it was last asked, as JSON data. It holds no key, and sends no request."""
        names = ("model", "base_url", "temperature", "max_tokens", "schema", "extra")
        found = {name: self._arguments[name] for name in names}
        found |= {"revision": self._backend.revision, "refused": self._backend.refused}
        return json.loads(json.dumps(found, default=str))

    def ask(self, prompt: str, schema: dict[str, Any] | None = None, seed: int = 0) -> Answer:
        """Equal questions with the same `seed` get one answer, so give each episode its own."""
        question = Question(
            prompt, schema if self.schema else None, self.temperature, self.max_tokens, seed
        )
        identity, run = self._identify(), calls.current_run()
        refresh = self._refresh or bool(run and run.refresh)
        path = cache.path_of([identity, question]) if self._cached else None
        answer = cache.read(path) if path and not refresh else None
        if answer is None:
            with self._slots, self._as_model_error():
                answer = self._send(lambda: answer_of(self._backend.complete(question)))
                answer = cache.write(path, answer, refresh) if path else answer
        if question.schema and isinstance(self._backend, Server):
            return answer._replace(off_schema=not fits(answer.text, question.schema))
        return answer

    def _identify(self) -> list[Any]:
        """Once a run, since the model behind a name can change between two."""
        with self._identifying, self._as_model_error():
            if self._identity is None or self._identified_in is not calls.current_run():
                self._identity = self._backend.identify(self._send)
                self._identified_in = calls.current_run()
            return self._identity

    def _send(self, request: Callable[[], Any]) -> Any:
        was_bad = False
        for attempt in itertools.count():
            calls.permit(self._cap)
            try:
                return request()
            except NoAnswerError as error:
                # Gateways send stray 400s, so one is believed only when it comes again.
                is_bad = error.status in BAD_REQUEST
                if attempt == self._retries or not (error.retry or (is_bad and not was_bad)):
                    raise
                was_bad |= is_bad
                backoff = min(_FIRST_WAIT * 2 ** min(attempt, 16), _LONGEST_WAIT)
                calls.pause(error.wait or backoff * random.SystemRandom().uniform(0.75, 1))

    @contextmanager
    def _as_model_error(self) -> Iterator[None]:
        try:
            yield
        except NoAnswerError as error:
            where = f" at {url}" if (url := self._arguments["base_url"]) else ""
            raise error.final(f"{self.name}{where} gave no answer: {error}") from None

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
        # A function has no name to cache it under, and a plain one may not be thread-safe.
        usual = {"cache": False, "concurrency": _ASYNC_CONCURRENCY if is_async(given) else 1}
        if options.get("cache"):
            raise ValueError('To cache a function, name it: ChatModel("NAME", function=...)')
        return ChatModel("function", function=given, **{**usual, **options})
    if given is None and "base_url" in options and "model" not in options:
        raise ValueError("A server needs the model's name too: add model=NAME")
    return ChatModel(**{"model": DEFAULT_MODEL if given is None else given, **options})
