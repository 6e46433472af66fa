"""Generates a batch of completions with a Hugging Face model, each held to its own schema."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

from proactive_agents.llm.completions import Completion
from proactive_agents.llm.constraints import Constraint, constraint_for
from proactive_agents.llm.questions import Question
from proactive_gym.utils import calls

MAX_TOKENS_WITH_THOUGHT = 8192
_THINK, _END_OF_THOUGHT = "<think>", "</think>"


class _Sequence:
    """One question's tokens so far: perhaps a thought, and then the answer."""

    def __init__(self, tokenizer: Any, question: Question, prompt: str, ends: set[int]) -> None:
        self.tokenizer, self.question, self.ends = tokenizer, question, ends
        self.thought: list[int] = []
        self.length, self.finish_reason = 0, ""
        self.opened = prompt.rstrip().endswith(_THINK)  # By the chat template.
        # Other models open a thought themselves, unless the template has closed one for them.
        think = tokenizer.get_added_vocab().get(_THINK)
        self.think = None if self.opened or prompt.rstrip().endswith(_END_OF_THOUGHT) else think
        self._constraint = functools.partial(constraint_for, tokenizer, ends, question.schema)
        # None while it thinks.
        self.answer: Constraint | None = None if self.opened else self._constraint("")

    @property
    def limit(self) -> int:
        usual = self.answer.limit if self.answer and not self.thought else MAX_TOKENS_WITH_THOUGHT
        return self.question.max_tokens or usual

    def allowed(self) -> list[int]:
        """The tokens that may come next. Empty if any may."""
        allowed = self.answer.allowed() if self.answer and not self.finish_reason else []
        if allowed and not self.length and self.think is not None:
            allowed.append(self.think)
        return allowed

    def take(self, preferred: int) -> int:
        """Add the next token, which is the model's `preferred` one unless a form moves on."""
        if self.finish_reason:
            return preferred
        if not self.length and preferred == self.think:
            self.answer = None
        token = self.answer.instead_of(preferred) if self.answer else preferred
        self.length, is_whole = self.length + 1, False
        if self.answer:
            is_whole = self.answer.add(token)
        else:
            self.thought.append(token)
            if _END_OF_THOUGHT in self.tokenizer.decode(self.thought[-len(_END_OF_THOUGHT) :]):
                self.answer = self._constraint("\n\n")
        if is_whole or token in self.ends:
            self.finish_reason = "stop"
        elif self.length >= self.limit:
            self.finish_reason = "length"
        return token

    def completion(self, prompt_tokens: int) -> Completion:
        text = _THINK * self.opened + self.tokenizer.decode(self.thought)
        text += self.answer.text() if self.answer else ""
        return Completion(text, self.finish_reason, "", prompt_tokens, self.length)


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
            scores[row, sequence.take(int(scores[row].argmax()))] = torch.inf
        return scores

    def are_done(tokens: Any, scores: Any, **_: Any) -> Any:
        calls.stop_if_interrupted()
        return torch.tensor([bool(each.finish_reason) for each in sequences], device=tokens.device)

    model.generate(
        **inputs,
        max_new_tokens=max(each.max_tokens or MAX_TOKENS_WITH_THOUGHT for each in questions),
        do_sample=False,
        logits_processor=[constrain],
        stopping_criteria=[are_done],
        pad_token_id=tokenizer.pad_token_id,
    )
    lengths = inputs["attention_mask"].sum(1).tolist()
    return [each.completion(length) for each, length in zip(sequences, lengths, strict=True)]
