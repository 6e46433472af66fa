"""A Hugging Face model in this process. Questions that wait together are answered in one batch."""

import functools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path
from typing import Any

from proactive_agents.llm.questions import Answer, Question
from proactive_gym import ModelError
from proactive_gym.utils.extras import naming_the_extra

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
_MAX_TOKENS = 48
_GATHERING = 0.01  # Seconds for the other dialogues to bring their questions.


def _stamp(name: str) -> str:
    """Changes when a folder's model is trained further."""
    files = sorted(Path(name).iterdir()) if Path(name).is_dir() else []
    return repr([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files])


@functools.lru_cache(2)
@naming_the_extra()
def _load(name: str, stamp: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    device = torch.accelerator.current_accelerator(check_available=True)
    try:
        model: Any = AutoModelForCausalLM.from_pretrained(
            name, use_safetensors=True, dtype="auto" if device else torch.float32
        )
    except OSError as error:
        raise ModelError(
            f"With no base_url, {name} is taken for a local model, and it can't be loaded: {error}"
        ) from error
    tokenizer: Any = AutoTokenizer.from_pretrained(name, padding_side="left")
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    return tokenizer, model.to(device or "cpu").eval()


def _openings(tokenizer: Any, schema: dict[str, Any] | None) -> list[list[int]]:
    """How an answer may begin: with one of the numbers that the schema's first field allows."""
    first, *others = schema["properties"].values() if schema else [{}]
    texts = [f"{number}{'.' * bool(others)}" for number in first.get("enum", ())]
    end = [] if others else [tokenizer.eos_token_id]
    return [tokenizer.encode(text, add_special_tokens=False) + end for text in texts]


def generate(
    tokenizer: Any, model: Any, questions: Sequence[Question], begun: str = ""
) -> list[Answer]:
    """Each question has its own seed and limits, so it doesn't matter which share its batch."""
    import torch

    def framed(prompt: str) -> str:
        if not tokenizer.chat_template:
            return f"{prompt}\n"
        message = [{"role": "user", "content": prompt}]
        return tokenizer.apply_chat_template(message, add_generation_prompt=True, tokenize=False)

    inputs = tokenizer(
        [framed(each.prompt) + begun for each in questions],
        add_special_tokens=not tokenizer.chat_template,
        padding=True,
        return_tensors="pt",
    ).to(model.device)
    width, limits = inputs["input_ids"].shape[1], [q.max_tokens or _MAX_TOKENS for q in questions]
    openings = [_openings(tokenizer, each.schema) for each in questions]
    generators = [torch.Generator().manual_seed(each.seed) for each in questions]

    def steer(tokens: Any, scores: Any) -> Any:
        scores = scores.clone()
        for row, written in enumerate(tokens[:, width:].tolist()):
            at = len(written)
            if allowed := [
                each[at] for each in openings[row] if each[at:] and each[:at] == written
            ]:
                kept = scores[row, allowed]
                scores[row], scores[row, allowed] = -torch.inf, kept
            if temperature := questions[row].temperature:  # The Gumbel-max way to sample.
                noise = torch.empty(scores.shape[1]).exponential_(generator=generators[row]).log()
                scores[row] -= temperature * noise.to(scores.device)
        return scores

    pad = tokenizer.pad_token_id
    tokens = model.generate(
        **inputs,
        max_new_tokens=max(limits),
        do_sample=False,
        logits_processor=[steer],
        pad_token_id=pad,
    )
    answers = []
    for written, limit, read in zip(
        tokens[:, width:].tolist(), limits, inputs["attention_mask"], strict=True
    ):
        text = tokenizer.decode(written[:limit], skip_special_tokens=True)
        answers.append(
            Answer(text, int(read.sum()), sum(token != pad for token in written[:limit]))
        )
    return answers


class Local:
    def __init__(self, name: str) -> None:
        self.name, self._lock = name, threading.Lock()
        self._waiting: list[tuple[Question, Future]] = []
        self._loaded: Any = None

    def identity(self) -> Any:
        if self._loaded is None:
            with self._lock:
                self._stamp = _stamp(self.name)
                self._loaded = _load(self.name, self._stamp)
        return [self.name, self._stamp, getattr(self._loaded[1].config, "_commit_hash", None)]

    def __call__(self, question: Question) -> Answer:
        self.identity()
        answer: Future = Future()
        self._waiting.append((question, answer))
        with self._lock:
            if not answer.done():
                time.sleep(_GATHERING)
                batch = [self._waiting.pop() for _ in range(len(self._waiting))]
                try:
                    tokenizer, model = self._loaded
                    found = generate(tokenizer, model, [each for each, _ in batch])
                    for (_, future), result in zip(batch, found, strict=True):
                        future.set_result(result)
                except Exception as error:
                    for _, future in batch:
                        future.set_exception(error)
        return answer.result()


def local_model(name: str = DEFAULT_MODEL, max_new_tokens: int = 8) -> Callable[[str], str]:
    """Greedy completion, one prompt at a time, by a Hugging Face causal model. Needs `text`."""
    tokenizer, model = _load(name, _stamp(name))

    def complete(prompt: str) -> str:
        # The answer is begun for the model: left to itself, a small one restates the question.
        question = Question(prompt, None, 0, max_new_tokens, 0)
        return generate(tokenizer, model, [question], "Answer: ")[0].text

    return complete
