"""A language model is any `complete(prompt) -> str`. Here is a local one."""

import functools
from collections.abc import Callable
from typing import Any

Complete = Callable[[str], str]

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@functools.cache
def _load(name: str) -> tuple[Any, Any]:
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    device = torch.accelerator.current_accelerator(check_available=True)
    model: Any = AutoModelForCausalLM.from_pretrained(
        name, use_safetensors=True, dtype="auto" if device else torch.float32
    )
    return AutoTokenizer.from_pretrained(name), model.to(device or "cpu").eval()


def local_model(name: str = DEFAULT_MODEL, max_new_tokens: int = 8) -> Complete:
    """Greedy completion by a Hugging Face causal model, by name or folder. Needs `text`."""
    tokenizer, model = _load(name)

    def complete(prompt: str) -> str:
        # The answer is begun for the model: left to itself, a small one restates the question.
        if tokenizer.chat_template:
            message = [{"role": "user", "content": prompt}]
            text = tokenizer.apply_chat_template(
                message, add_generation_prompt=True, tokenize=False
            )
        else:
            text = f"{prompt}\n"
        inputs = tokenizer(
            f"{text}Answer: ", add_special_tokens=not tokenizer.chat_template, return_tensors="pt"
        )
        tokens = model.generate(
            **inputs.to(model.device),
            max_new_tokens=max_new_tokens,
            do_sample=False,
            pad_token_id=tokenizer.eos_token_id,
        )
        return tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return complete


def ask(complete: Complete, prompt: str) -> str:
    answer = complete(prompt)
    if not isinstance(answer, str):
        raise ValueError(f"complete(prompt) must return a string, not {type(answer).__name__}")
    return answer
