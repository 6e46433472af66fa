"""Response generators (section 4.3), and TADial, which switches between two (section 4.4)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np
import torch
import transformers

from proactive_agents.tiage.batching import inputs, map_batches, padded
from proactive_agents.tiage.detectors import Detector
from proactive_agents.tiage.dialogues import Dialogue, attached
from proactive_agents.tiage.fitting import (
    Recipe,
    fine_tune,
    pretrained,
    save_pretrained,
    start_training,
)

CONTEXT_TOKENS = 256
REPLY_TOKENS = 32
# Chosen on dev: greedy replies were less varied, and scored 0.01 less BLEU-2.
BEAMS = 2
MIN_REPLY_TOKENS = 14
_IGNORED = -100  # The label that cross-entropy skips.

# A dialogue, and the number of its turns that have been said.
Cue = tuple[Dialogue, int]


class Responder:
    """Writes the next turn. `label` is the kind of turn that it is meant for, if only one."""

    name: str
    trained: str = "not trained"
    label: int | None = None

    def continue_at(self, cues: Sequence[Cue]) -> list[str]:
        raise NotImplementedError

    def predict(self, dialogues: Sequence[Dialogue | Sequence[str]]) -> list[str]:
        """A next turn for each dialogue."""
        whole = [d if isinstance(d, Dialogue) else Dialogue.unlabelled(d) for d in dialogues]
        return self.continue_at([(dialogue, len(dialogue.turns)) for dialogue in whole])

    def reply(self, context: Sequence[str]) -> str:
        return self.predict([context])[0]


def cues_of(dialogues: Sequence[Dialogue], label: int | None = None) -> list[Cue]:
    """The places where a turn with this label, or any turn but the first, comes next."""
    return [
        (dialogue, place)
        for dialogue in dialogues
        for place in range(1, len(dialogue.turns))
        if label in (None, dialogue.labels[place])
    ]


class Generator(Responder):
    """A sequence-to-sequence model such as T5, or a causal one such as DialoGPT."""

    def __init__(
        self, name: str, recipe: Recipe, folder: Path | None, *, causal: bool, label: int | None
    ) -> None:
        self.name, self.recipe, self.causal, self.label = name, recipe, causal, label
        kind = "AutoModelForCausalLM" if causal else "AutoModelForSeq2SeqLM"
        self.network, self.tokenizer = pretrained(kind, folder or recipe.base)
        self.end = self.tokenizer.eos_token_id
        if self.end is None:
            raise ValueError(f"{recipe.base} has no end-of-text token, so it can't end a turn.")

    def _tokens(self, turns: Sequence[str]) -> list[int]:
        """Each turn closed by the end-of-text token, as DialoGPT was trained."""
        texts = [attached(turn) for turn in Dialogue.unlabelled(turns).plain_turns]
        rows = self.tokenizer(texts, add_special_tokens=False, verbose=False)["input_ids"]
        return [token for row in rows for token in (*row, self.end)]

    def _context(self, cue: Cue) -> list[int]:
        dialogue, place = cue
        turns = dialogue.turns[max(place - self.recipe.context_turns, 0) : place]
        return self._tokens(turns)[-CONTEXT_TOKENS:]

    def _loss(self, batch: list[tuple[list[int], list[int]]]) -> torch.Tensor:
        contexts, replies = zip(*batch, strict=True)
        labels = padded(replies, _IGNORED, left=self.causal)
        if not self.causal:
            return self.network(**inputs(contexts), labels=labels).loss
        # Padding on the left lines the replies up, so only their logits need computing.
        given = inputs([context + reply[:-1] for context, reply in batch], left=True)
        positions = (given["attention_mask"].cumsum(1) - 1).clamp(min=0)
        logits = self.network(
            **given, position_ids=positions, logits_to_keep=labels.shape[1]
        ).logits
        return torch.nn.functional.cross_entropy(logits.flatten(0, 1), labels.flatten())

    def fit(self, train: Sequence[Dialogue], progress: bool) -> None:
        examples = [
            (self._context((dialogue, place)), self._tokens([dialogue.turns[place]])[:REPLY_TOKENS])
            for dialogue, place in cues_of(train, self.label)
        ]
        group = start_training(self.network, self.recipe.frozen_layers)
        fine_tune([group], self._loss, examples, self._length, self.recipe, progress)
        self.network.eval()

    def _length(self, example: tuple[list[int], list[int]]) -> int:
        return len(example[0]) + len(example[1])

    def _generate(self, contexts: list[list[int]]) -> list[str]:
        given = inputs(contexts, left=self.causal)
        settings = transformers.GenerationConfig(
            do_sample=False,
            max_new_tokens=REPLY_TOKENS,
            min_new_tokens=MIN_REPLY_TOKENS,
            num_beams=BEAMS,
            eos_token_id=self.end,
            pad_token_id=self.end,
            decoder_start_token_id=self.network.generation_config.decoder_start_token_id,
        )
        start = given["input_ids"].shape[1] if self.causal else 0
        output = self.network.generate(
            **given, generation_config=settings, logits_processor=[_NoRepeats(start)]
        )
        texts = self.tokenizer.batch_decode(output[:, start:], skip_special_tokens=True)
        return [" ".join(text.split()) for text in texts]

    def continue_at(self, cues: Sequence[Cue]) -> list[str]:
        return map_batches(self._generate, [self._context(cue) for cue in cues])

    def save(self, folder: Path) -> None:
        save_pretrained(self.network, self.tokenizer, folder)


class _NoRepeats(transformers.NoRepeatNGramLogitsProcessor):
    """No three tokens twice in a reply. The stock rule would also bind a causal model's context."""

    def __init__(self, start: int) -> None:
        super().__init__(3)
        self.start = start

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        return super().__call__(input_ids[:, self.start :], scores)


@dataclass
class TADial(Responder):
    """A predictive detector says when to shift, and one of two generators answers."""

    manager: Detector
    shifting: Responder
    staying: Responder
    name: str = "tadial"
    trained: str = "not trained"

    def __post_init__(self) -> None:
        if "predictive" not in self.manager.thresholds:
            raise ValueError(f"TADial needs a predictive detector; {self.manager.name} is not one.")

    def continue_at(self, cues: Sequence[Cue]) -> list[str]:
        # A turn's score never depends on later turns, so each dialogue is scored once, whole.
        dialogues = list(dict.fromkeys(dialogue for dialogue, _ in cues))
        signals = dict(zip(dialogues, self.manager.predict(dialogues), strict=True))
        shifts = np.array([signals[d][place - 1].next_shift for d, place in cues], dtype=bool)
        replies = np.empty(len(cues), dtype=object)
        for generator, chosen in ((self.shifting, shifts), (self.staying, ~shifts)):
            replies[chosen] = generator.continue_at(list(compress(cues, chosen)))
        return replies.tolist()
