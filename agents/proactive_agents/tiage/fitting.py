"""What the fine-tuned models share: their settings, loading and the training loop."""

import itertools
import math
import random
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
import transformers
from safetensors import SafetensorError

from proactive_gym.utils.progress import progress_bar

T = TypeVar("T")

# A whole layer of an encoder or a causal model. T5 also calls the parts of a block "layer".
_LAYER = re.compile(r"(?:(?:\w+\.)?(?:layers?|h)|encoder\.block|model\.encoder\.layers)\.(\d+)")


@dataclass(frozen=True)
class Recipe:
    """How a model is made. `base` is a Hugging Face name or folder."""

    base: str
    epochs: float = 1.0
    learning_rate: float = 3e-4
    batch_size: int = 16
    context_turns: int = 2
    frozen_layers: int = 0
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("epochs", "learning_rate", "batch_size", "context_turns"):
            if not 0 < getattr(self, name) < math.inf:
                raise ValueError(f"{name} must be above 0, not {getattr(self, name)}.")
        for name in ("frozen_layers", "seed"):
            if getattr(self, name) < 0:
                raise ValueError(f"{name} must be 0 or more, not {getattr(self, name)}.")


def device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def trains_in_bfloat16() -> bool:
    """Only where the hardware has it: emulated, it is slower than float32.

    Scoring stays in float32, where a turn's score does not move with the rest of its batch.
    """
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device().type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def _quiet() -> Iterator[None]:
    """Without transformers' bars, and its report on the pretraining heads that we drop."""
    logging = transformers.logging
    verbosity, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if bars:
            logging.enable_progress_bar()


def pretrained(auto_class: str, source: str | Path) -> tuple[Any, Any]:
    """A network, in evaluation mode on the best device, and its tokenizer."""
    try:
        with _quiet():
            network, loading = getattr(transformers, auto_class).from_pretrained(
                source,
                use_safetensors=True,
                trust_remote_code=False,
                dtype=torch.float32,
                output_loading_info=True,
                disable_mmap=True,  # Windows can't rename a folder whose files are mapped.
            )
            tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    except (OSError, ValueError, SafetensorError) as error:
        reason = str(error).partition("\n")[0]
        raise OSError(f"Could not load {source} as an {auto_class}: {reason}") from error
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise ValueError(f"{source} is not a whole {auto_class}: it has no {missing[0]}.")
    return network.to(device()).eval(), tokenizer


def save_pretrained(network: Any, tokenizer: Any, folder: Path) -> None:
    with _quiet():
        network.save_pretrained(folder)
        tokenizer.save_pretrained(folder)


def start_training(network: Any, frozen_layers: int) -> dict[str, Any]:
    """Freeze the embeddings and the lowest layers, and return the rest as a parameter group."""
    network.train().requires_grad_(True)
    for name, module in network.named_modules():
        layer = _LAYER.fullmatch(name)
        embeds = name == "embeddings" or isinstance(module, torch.nn.Embedding)
        if embeds or (layer and int(layer[1]) < frozen_layers):
            module.requires_grad_(False).eval()
    return {"params": [weight for weight in network.parameters() if weight.requires_grad]}


def _batches(
    examples: Sequence[T], length: Callable[[T], int], recipe: Recipe
) -> Iterator[list[T]]:
    """Shuffled batches without end. Sorting within pools of 32 batches saves most padding."""
    rng, size = random.Random(recipe.seed), recipe.batch_size
    while True:
        shuffled = rng.sample(list(examples), len(examples))
        for start in range(0, len(shuffled), 32 * size):
            pool = sorted(shuffled[start : start + 32 * size], key=length)
            batches = [pool[first : first + size] for first in range(0, len(pool), size)]
            yield from rng.sample(batches, len(batches))


def fine_tune(
    groups: list[dict[str, Any]],
    loss: Callable[[list[T]], torch.Tensor],
    examples: Sequence[T],
    length: Callable[[T], int],
    recipe: Recipe,
    progress: bool,
) -> None:
    """AdamW on parameter groups, with a rate that rises for a tenth of the steps, then falls."""
    if not examples:
        raise ValueError("The training data holds no turn that this model can learn from.")
    steps = math.ceil(recipe.epochs * math.ceil(len(examples) / recipe.batch_size))
    warmup = math.ceil(steps / 10)
    optimizer = torch.optim.AdamW(groups, lr=recipe.learning_rate, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimizer, lambda step: min((step + 1) / warmup, (steps - step) / max(steps - warmup, 1))
    )
    parameters = [parameter for group in optimizer.param_groups for parameter in group["params"]]
    batches = itertools.islice(_batches(examples, length, recipe), steps)
    recent: list[float] = []
    with (
        torch.random.fork_rng(),
        progress_bar(batches, total=steps, show=progress, unit="step", mininterval=2) as bar,
    ):
        torch.manual_seed(recipe.seed)
        for batch in bar:
            with torch.autocast(device().type, torch.bfloat16, enabled=trains_in_bfloat16()):
                value = loss(batch)
            if not value.isfinite():
                raise ValueError("Training diverged. Try a lower learning rate.")
            value.backward()
            torch.nn.utils.clip_grad_norm_(parameters, 1.0)
            optimizer.step()
            schedule.step()
            optimizer.zero_grad()
            recent = [*recent[-49:], value.item()]
            bar.set_postfix(loss=sum(recent) / len(recent), refresh=False)
