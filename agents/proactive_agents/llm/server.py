"""Any server that speaks OpenAI's chat API."""

import functools
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from proactive_agents.llm import revisions
from proactive_agents.llm.backend import Backend, Send
from proactive_agents.llm.completions import Completion, NoAnswerError
from proactive_agents.llm.questions import Question
from proactive_agents.llm.revisions import PROBE, Probe
from proactive_gym.utils import calls
from proactive_gym.utils.extras import naming_the_extra
from proactive_gym.utils.terminal import say

BAD_REQUEST = (400, 422)
_SHORTEST_SECRET = 8  # Local servers are given keys such as "x", which are in every answer.
_CONNECT_TIMEOUT = 10.0
_LONGEST_WAIT = 120.0
# The fields that a request can do without, and how an error names each.
_OPTIONAL = {
    "logprobs": "logprobs",
    "max_tokens": "max_tokens",  # Then sent under its newer name.
    "max_completion_tokens": "max_(completion_)?tokens",
    "temperature": "temperature",
    "response_format": "response.?format|json.?schema|structured.output",
}


def split_url(base_url: Any) -> tuple[str, dict[str, str]]:
    """The address and its query. Both are written into results, so they may hold no secret."""
    parts = urlsplit(str(base_url))
    query = dict(parse_qsl(parts.query, keep_blank_values=True))
    if "@" in str(base_url) or parts.fragment or query.keys() - {"api-version"}:
        raise ValueError(
            "base_url can't hold a password, or a query but Azure's api-version: put the key in "
            "the environment, and name its variable with key_variable"
        )
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError(f"base_url must be like http://127.0.0.1:8000/v1, not {base_url!r}")
    return base_url.partition("?")[0].rstrip("/").removesuffix("/chat/completions"), query


def is_openai(url: str) -> bool:
    parts = urlsplit(url)
    return parts.scheme == "https" and f".{parts.hostname}".endswith(".api.openai.com")


def key_for(url: str, key_variable: str | None) -> str:
    """A key goes only to OpenAI, or where `key_variable` sends it."""
    variable = key_variable or ("OPENAI_API_KEY" if is_openai(url) else "")
    key = os.environ.get(variable, "").strip()
    if variable and not key:
        raise calls.ModelError(f"The variable {variable}, for the key of {url}, is not set")
    return key


class Server(Backend):
    def __init__(
        self,
        model: str,
        base_url: str,
        key_variable: str | None,
        extra: dict[str, Any],
        schema: bool,
        timeout: float,
    ) -> None:
        self.model, self.extra = model, extra
        self.url, self.query = split_url(base_url)
        self._key_variable, self._timeout, self._key = key_variable, timeout, ""
        self._probe_question = PROBE if schema else PROBE._replace(schema=None)

    def identify(self, send: Send) -> list[Any]:
        # Some servers answer to any name, so the address is part of what a model is.
        address = [self.url, self.model, self.extra]
        server = [*address, self.query, self._probe_question]
        try:
            probe = self._probe(send)
        except calls.CapError:
            say(f"The cap allows no probe of {self.model}, so any cached answers go unchecked.")
            if not (known := revisions.known(server)):
                return address  # The key in version 1 of the cache.
            found = known[0]
        else:
            found = revisions.identify(server, probe, lambda: self._probe(send))
        self.revision, self.refused = found.name, tuple(found.probe.refused)
        for field in ("temperature", "response_format"):
            if field in self.refused:
                say(f"{self.model} refuses {field}, so it is asked without.")
        return [*address, self.query, self.revision]

    def _probe(self, send: Send) -> Probe:
        """Also finds the fields that the server refuses, so that none is dropped during a run."""
        refused: list[str] = []
        while True:
            body = self._body(self._probe_question, refused)
            if "max_completion_tokens" in refused:
                body.pop("max_completion_tokens", None)
            if "logprobs" not in refused:
                body |= {"logprobs": True, "top_logprobs": 3}
            try:
                reply = send(functools.partial(self._post, body))
                break
            except NoAnswerError as error:
                if not (field := _refused_field(error, body.keys() - refused)):
                    raise
                refused.append(field)
        model, folder = ascii(reply.get("model")), revisions.folder_stamp(self.model)
        described = Probe(model, folder, sorted(set(refused) - {"logprobs"}))
        if "temperature" in refused:
            return described  # Its words are a sample.
        said = _completion(reply)
        return described._replace(
            text=ascii(self._hide_key(said.reasoning + said.text)), log_probs=_log_probs(reply)
        )

    def complete(self, question: Question) -> Completion:
        body = self._body(question, self.refused)
        found = _completion(self._post(body))
        if not found.finish_reason and 0 < (question.max_tokens or 0) <= found.completion_tokens:
            found = found._replace(finish_reason="length")
        return found._replace(
            text=self._hide_key(found.text),
            reasoning=self._hide_key(found.reasoning),
            sampled=body.get("temperature") != 0,
        )

    def _body(self, question: Question, refused: Collection[str]) -> dict[str, Any]:
        schema = question.schema and {"name": "answer", "strict": True, "schema": question.schema}
        fields = {
            "temperature": question.temperature,
            "max_tokens": question.max_tokens,
            "response_format": schema and {"type": "json_schema", "json_schema": schema},
        }
        body = {
            "model": self.model,
            "messages": [{"role": "user", "content": question.prompt}],
            **{name: value for name, value in fields.items() if name not in refused},
            "max_completion_tokens": question.max_tokens if "max_tokens" in refused else None,
            **self.extra,
        }
        return {name: value for name, value in body.items() if value is not None}

    @functools.cached_property
    @naming_the_extra()
    def _request(self) -> Any:
        import openai

        self._key = key = key_for(self.url, self._key_variable)
        headers: dict[str, Any] = {"Authorization": f"Bearer {key}" if key else openai.Omit()}
        if not is_openai(self.url):  # The client takes these from OpenAI's variables.
            headers |= dict.fromkeys(("OpenAI-Organization", "OpenAI-Project"), openai.Omit())
        if key and self.query:  # Azure's header, which a redirect would take along.
            headers["api-key"] = key
        options = {"headers": headers, "params": self.query}
        options |= {"follow_redirects": "api-key" not in headers}  # type: ignore[dict-item]
        timeout = openai.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_TIMEOUT))
        # It must not retry by itself: each request counts toward the cap.
        client = openai.OpenAI(base_url=self.url, api_key="unused", max_retries=0, timeout=timeout)
        # The typed `create` would take longer to check the request than a fast server to answer it.
        return functools.partial(client.post, "/chat/completions", cast_to=object, options=options)

    def _post(self, body: dict[str, Any]) -> dict[str, Any]:
        """A reply that holds a message."""
        request = self._request
        import openai

        status, headers = None, {}  # type: ignore[var-annotated]
        try:
            reply = calls.interruptible(lambda: request(body=body))
        except openai.APIStatusError as error:
            cause, status, headers = str(error), error.status_code, dict(error.response.headers)
        except (openai.OpenAIError, ValueError) as error:
            cause = f"{error} {error.__cause__ or ''}"
        else:
            cause = f"its reply is no chat completion: {reply!r}"
            # OpenRouter has already sent 200 by the time that a provider fails.
            if failure := _at(reply, "error") or _at(reply, "choices", 0, "error"):
                cause, code = f"its reply is an error: {failure}", str(_at(failure, "code"))
                status = int(code) if re.fullmatch("[45][0-9][0-9]", code) else None
            elif isinstance(_at(reply, "choices", 0, "message"), dict):
                return reply
        cause = self._hide_key(cause).strip()[:1000]
        if status in (401, 403) and not self._key:
            cause += ". No key was sent: name its variable with key_variable"
        retry = status is None or status in (408, 409, 429) or status >= 500
        # Raised out here, so that no traceback shows an error that quotes the key.
        raise NoAnswerError(cause, retry, status, _retry_after(headers))

    def _hide_key(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_SECRET else text


def _refused_field(error: NoAnswerError, sent: Collection[str]) -> str | None:
    """The field that `error` names. If a bad request names none, the least usual one is tried."""
    if error.status in (None, 429):
        return None
    named = [field for field, name in _OPTIONAL.items() if re.search(name, str(error), re.I)]
    optional = ["logprobs", "response_format"] if error.status in BAD_REQUEST else []
    return next((field for field in named + optional if field in sent), None)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    with suppress(KeyError, ValueError):
        if (seconds := float(headers["retry-after"])) > 0:
            return min(seconds, _LONGEST_WAIT)
    return None


def _at(value: Any, *path: str | int) -> Any:
    """What lies at `path` in a reply, or None."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _text(content: Any) -> str:
    """Mistral sends a list of parts, in which only the answer's have a `text`."""
    parts = [_at(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def _completion(reply: dict[str, Any]) -> Completion:
    choice = reply["choices"][0]
    message = choice["message"]
    refusal = _text(message.get("refusal"))
    counts = [_at(reply, "usage", name) for name in ("prompt_tokens", "completion_tokens")]
    prompt_tokens, completion_tokens = (n if isinstance(n, int) else 0 for n in counts)
    return Completion(
        refusal or _text(message.get("content")),
        "refusal" if refusal else str(choice.get("finish_reason") or ""),
        _text(message.get("reasoning_content") or message.get("reasoning")),
        prompt_tokens,
        completion_tokens,
    )


def _log_probs(reply: dict[str, Any]) -> dict[str, float]:
    return {
        f"{position} {_at(each, 'token')!a}": each["logprob"]
        for position, token in enumerate(_at(reply, "choices", 0, "logprobs", "content") or ())
        for each in _at(token, "top_logprobs") or ()
        if isinstance(_at(each, "logprob"), int | float)
    }
