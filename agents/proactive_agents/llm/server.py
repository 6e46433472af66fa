"""Any server that speaks OpenAI's chat API. The `openai` library retries and times out."""

import os
import threading
from typing import Any
from urllib.parse import urlsplit

from proactive_agents.llm.questions import Answer, Question
from proactive_gym import ModelError
from proactive_gym.utils.extras import naming_the_extra

_SHORTEST_SECRET = 8  # Local servers are given keys such as "x", which are in every answer.


def check_url(base_url: Any) -> str:
    """An address is written into results, so it may hold no secret."""
    parts = urlsplit(str(base_url))
    if "@" in str(base_url) or parts.query:
        raise ValueError(
            "base_url can't hold a password or a query: put the key in the environment"
        )
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"base_url must be like http://127.0.0.1:8000/v1, not {base_url!r}")
    return base_url.rstrip("/")


class Server:
    def __init__(
        self, model: str, base_url: str, key_variable: str, extra: dict[str, Any], **limits: Any
    ) -> None:
        self.model, self.base_url, self.extra = model, check_url(base_url), extra
        self._key_variable, self._limits = key_variable, limits
        self._takes_schemas, self._lock = True, threading.Lock()
        self._client: Any = None

    def identity(self) -> Any:
        # Some servers answer to any name, so the address is part of what a model is.
        return [self.base_url, self.model, self.extra]

    @naming_the_extra()
    def __call__(self, question: Question) -> Answer:
        with self._lock:  # Also around the import, which takes a second.
            import openai

            if self._client is None:
                key = os.environ.get(self._key_variable, "").strip() or "none"
                self._client = openai.OpenAI(base_url=self.base_url, api_key=key, **self._limits)
        try:
            if question.schema and self._takes_schemas:
                try:
                    return self._post(question)
                except (openai.BadRequestError, openai.UnprocessableEntityError):
                    pass  # If the schema wasn't the cause, the plain request fails too.
            answer = self._post(question._replace(schema=None))
            self._takes_schemas &= not question.schema
            return answer
        except (openai.OpenAIError, ValueError) as error:
            cause = self._hide_key(str(error))[:1000]
        # Raised out here, so that no traceback shows an error that quotes the key.
        raise ModelError(f"{self.model} at {self.base_url} gave no answer: {cause}")

    def _post(self, question: Question) -> Answer:
        schema = question.schema and {"name": "answer", "strict": True, "schema": question.schema}
        body = {
            "model": self.model,
            "messages": [{"role": "user", "content": question.prompt}],
            "temperature": question.temperature,
            "max_tokens": question.max_tokens,
            "response_format": schema and {"type": "json_schema", "json_schema": schema},
            **self.extra,
        }
        body = {key: value for key, value in body.items() if value is not None}
        # The typed `create` would take longer to check the request than a fast server to answer it.
        reply = self._client.post("/chat/completions", body=body, cast_to=object)
        try:
            text, used = (
                reply["choices"][0]["message"].get("content") or "",
                reply.get("usage") or {},
            )
            tokens = (int(used.get(key) or 0) for key in Answer._fields[1:])
            return Answer(self._hide_key(text), *tokens)
        except (LookupError, TypeError, AttributeError):
            raise ValueError(f"its reply is no chat completion: {reply!r}") from None

    def _hide_key(self, text: str) -> str:
        key = self._client.api_key
        return text.replace(key, "[key]") if len(key) >= _SHORTEST_SECRET else text
