"""A Hugging Face model in this process. Questions that wait together are answered in one batch."""

import functools
import threading
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from proactive_agents.llm.backend import Backend, Send
from proactive_agents.llm.completions import Completion
from proactive_agents.llm.decoding import generate
from proactive_agents.llm.questions import Question
from proactive_agents.llm.revisions import folder_stamp
from proactive_gym import ModelError
from proactive_gym.utils import checks
from proactive_gym.utils.extras import naming_the_extra

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_BATCH_WAIT = 0.01  # Seconds for the other dialogues to bring their questions.


def _not_loadable(name: str, error: Exception) -> ModelError:
    return ModelError(
        f"With no base_url, {name} is taken for a local model, and it can't be loaded: {error}"
    )


@naming_the_extra()
def _revision(name: str) -> str:
    """A folder's stamp, or the commit on the Hub. Offline, it is the commit last downloaded."""
    if Path(name).is_dir():
        return folder_stamp(name)
    from transformers.utils import cached_file

    try:
        return Path(str(cached_file(name, "config.json"))).parent.name  # snapshots/COMMIT/
    except OSError as error:
        raise _not_loadable(name, error) from error


@functools.lru_cache(2)
@naming_the_extra()
def _load(name: str, revision: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    device = torch.accelerator.current_accelerator(check_available=True)
    pinned: dict[str, Any] = {} if Path(name).is_dir() else {"revision": revision}
    try:
        model: Any = AutoModelForCausalLM.from_pretrained(
            name, use_safetensors=True, dtype="auto" if device else torch.float32, **pinned
        )
    except OSError as error:
        raise _not_loadable(name, error) from error
    tokenizer: Any = AutoTokenizer.from_pretrained(name, padding_side="left", **pinned)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, model.to(device or "cpu").eval()


class Local(Backend):
    def __init__(self, name: str, extra: Mapping[str, Any]) -> None:
        checks.known("extra of a local model", extra, ("chat_template_kwargs", "reasoning_effort"))
        options = dict(extra)
        self._template_options = {**options.pop("chat_template_kwargs", {}), **options}
        self.name, self._lock = name, threading.Lock()
        self._waiting: list[tuple[Question, Future]] = []

    def identify(self, send: Send) -> list[Any]:
        self.revision = _revision(self.name)
        return [self.name, self.revision, self._template_options]

    def complete(self, question: Question) -> Completion:
        completion: Future = Future()
        self._waiting.append((question, completion))
        with self._lock:
            if not completion.done():
                time.sleep(_BATCH_WAIT)
                batch = [self._waiting.pop() for _ in range(len(self._waiting))]
                try:
                    tokenizer, model = _load(self.name, self.revision)
                    questions = [each for each, _ in batch]
                    found = generate(tokenizer, model, questions, self._template_options)
                    for (_, future), result in zip(batch, found, strict=True):
                        future.set_result(result)
                except Exception as error:
                    for _, future in batch:
                        future.set_exception(error)
        return completion.result()


def local_model(name: str = DEFAULT_MODEL, max_new_tokens: int = 8) -> Callable[[str], str]:
    """The first tokens of a Hugging Face causal model's greedy reply, finished or not.

    Needs `text`. For a score, use `ChatModel(name)`, which accepts only finished answers.
    """
    tokenizer, model = _load(name, _revision(name))

    def complete(prompt: str) -> str:
        # Without the prefill, a small model restates the question.
        question = Question(prompt, None, 0, max_new_tokens, 0)
        return generate(tokenizer, model, [question], prefill="Answer: ")[0].text

    return complete
