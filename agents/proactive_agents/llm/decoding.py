"""Generates a batch of completions with a Hugging Face model, each held to its own schema."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from proactive_agents.llm.completions import Completion
from proactive_agents.llm.questions import Question
from proactive_gym.utils import calls

MAX_TOKENS, MAX_TOKENS_WITH_REASONING = 256, 8192
_THINK, _END_OF_THOUGHT = "<think>", "</think>"
_SENTENCE = re.compile(r"[^\W0-9]\w[^\w\n]{0,3}[.!?\n。！？]")


class _Sequence:
    """One question's tokens so far, and which may come next."""

    def __init__(self, tokenizer: Any, question: Question, prompt: str, ends: set[int]) -> None:
        self.tokenizer, self.question, self.ends = tokenizer, question, ends
        self.tokens: list[int] = []
        self.finish_reason = ""
        self.opened = prompt.rstrip().endswith(_THINK)  # By the chat template.
        self.answer_start: int | None = None if self.opened else 0  # None while it thinks.
        # Other models open a thought themselves, unless the template has closed one for them.
        think = tokenizer.get_added_vocab().get(_THINK)
        self.think = None if self.opened or prompt.rstrip().endswith(_END_OF_THOUGHT) else think
        first, *others = question.schema["properties"].values() if question.schema else [{}]
        self.numbers, self.has_sentence = first.get("enum", ()), bool(others)
        self.prefixes = self._prefixes("")

    def _prefixes(self, gap: str) -> list[list[int]]:
        """How the answer may begin: with one of the numbers of the schema's first field."""
        end = [] if self.has_sentence else [self.tokenizer.eos_token_id]
        texts = [f"{gap}{number}{'.' * self.has_sentence}" for number in self.numbers]
        return [self.tokenizer.encode(text, add_special_tokens=False) + end for text in texts]

    @property
    def limit(self) -> int:
        usual = MAX_TOKENS if self.answer_start == 0 else MAX_TOKENS_WITH_REASONING
        return self.question.max_tokens or usual

    def allowed(self) -> list[int]:
        """The tokens that may come next. Empty if any may."""
        if self.answer_start is None:
            return []
        answer = self.tokens[self.answer_start :]
        at = len(answer)
        allowed = [each[at] for each in self.prefixes if each[at:] and each[:at] == answer]
        if allowed and not self.tokens and self.think is not None:
            allowed.append(self.think)
        return allowed

    def add(self, token: int) -> None:
        if self.finish_reason:
            return
        self.tokens.append(token)
        if token in self.ends:
            self.finish_reason = "stop"
        elif self.answer_start is None:
            if _END_OF_THOUGHT in self.tokenizer.decode(self.tokens[-len(_END_OF_THOUGHT) :]):
                self.answer_start, self.prefixes = len(self.tokens), self._prefixes("\n\n")
        elif self.tokens == [self.think]:
            self.answer_start = None
        elif self.allowed() == [self.tokenizer.eos_token_id] or (
            self.numbers and self.has_sentence and _SENTENCE.search(self._answer())
        ):
            self.finish_reason = "stop"  # The schema asks for no more.
        if not self.finish_reason and len(self.tokens) >= self.limit:
            self.finish_reason = "length"

    def _answer(self) -> str:
        answer = [] if self.answer_start is None else self.tokens[self.answer_start :]
        return self.tokenizer.decode(answer, skip_special_tokens=True)

    def completion(self, prompt_tokens: int) -> Completion:
        thought = _THINK * self.opened + self.tokenizer.decode(self.tokens[: self.answer_start])
        return Completion(
            thought + self._answer(), self.finish_reason, "", prompt_tokens, len(self.tokens)
        )


def generate(
    tokenizer: Any,
    model: Any,
    questions: Sequence[Question],
    template_options: Mapping[str, Any] = {},
    prefill: str = "",
) -> list[Completion]:
    """Each question has its own seed and limits, so it doesn't matter which share its batch."""
    import torch

    def templated(prompt: str) -> str:
        if not tokenizer.chat_template:
            return f"{prompt}\n"
        message = [{"role": "user", "content": prompt}]
        return tokenizer.apply_chat_template(
            message, add_generation_prompt=True, tokenize=False, **template_options
        )

    prompts = [templated(each.prompt) + prefill for each in questions]
    inputs = tokenizer(
        prompts, add_special_tokens=not tokenizer.chat_template, padding=True, return_tensors="pt"
    ).to(model.device)
    own_ends = model.generation_config.eos_token_id
    ends = {tokenizer.eos_token_id, *(own_ends if isinstance(own_ends, list) else [own_ends])}
    sequences = [_Sequence(tokenizer, *each, ends) for each in zip(questions, prompts, strict=True)]
    generators = [torch.Generator().manual_seed(each.seed) for each in questions]

    def constrain(tokens: Any, scores: Any) -> Any:
        scores = scores.clone()
        for row, sequence in enumerate(sequences):
            if allowed := sequence.allowed():
                kept = scores[row, allowed]
                scores[row], scores[row, allowed] = -torch.inf, kept
            if temperature := questions[row].temperature:  # The Gumbel-max way to sample.
                noise = torch.empty(scores.shape[1]).exponential_(generator=generators[row]).log()
                scores[row] -= temperature * noise.to(scores.device)
        return scores

    def are_done(tokens: Any, scores: Any, **_: Any) -> Any:
        calls.stop_if_interrupted()
        for sequence, token in zip(sequences, tokens[:, -1].tolist(), strict=True):
            sequence.add(token)
        return torch.tensor([bool(each.finish_reason) for each in sequences], device=tokens.device)

    model.generate(
        **inputs,
        max_new_tokens=max(each.max_tokens or MAX_TOKENS_WITH_REASONING for each in questions),
        do_sample=False,
        logits_processor=[constrain],
        stopping_criteria=[are_done],
        pad_token_id=tokenizer.pad_token_id,
    )
    lengths = inputs["attention_mask"].sum(1).tolist()
    return [each.completion(length) for each, length in zip(sequences, lengths, strict=True)]
