"""Overlap metrics as nlg-eval computes them, diversity, and the best constant reply."""

import os
import shutil
import subprocess
from collections import Counter
from collections.abc import Sequence
from unittest import mock

import numpy as np
from pycocoevalcap.bleu.bleu_scorer import BleuScorer
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge

from proactive_agents.tiage.detection_metrics import interval


def start_meteor() -> Meteor | None:
    """METEOR's Java process, or None without Java (macOS has a `java` that only says so)."""
    if not shutil.which("java"):
        return None
    works = subprocess.run(["java", "-version"], capture_output=True, check=False).returncode == 0
    if not works:
        return None
    # In a locale with decimal commas, it can't read back its own statistics.
    options = f"{os.environ.get('_JAVA_OPTIONS', '')} -Duser.language=en -Duser.country=US"
    with mock.patch.dict(os.environ, _JAVA_OPTIONS=options):
        return Meteor()


def _meteor(meteor: Meteor, references: dict, replies: dict) -> float:
    try:
        return meteor.compute_score(references, replies)[0]
    except (ValueError, OSError) as error:
        meteor.lock.release()  # Or its destructor waits for the lock for ever.
        raise OSError("METEOR's Java process stopped; it needs 2 GB. Try --no-meteor.") from error


def _ngrams(text: str, n: int) -> Counter[tuple[str, ...]]:
    words = text.split()
    return Counter(zip(*(words[start:] for start in range(n)), strict=False))


def distinct(replies: Sequence[str], n: int) -> float:
    """Different n-grams over all n-grams, across the replies."""
    counts: Counter[tuple[str, ...]] = Counter()
    for reply in replies:
        counts.update(_ngrams(reply, n))
    return len(counts) / max(counts.total(), 1)


def _bleu2(sums: np.ndarray) -> np.ndarray:
    """From matched unigrams and bigrams, proposed ones, and the references' length."""
    words, pairs, all_words, all_pairs, wanted = sums.T
    all_words, all_pairs = np.maximum(all_words, 1), np.maximum(all_pairs, 1)
    brevity = np.exp(np.minimum(1 - wanted / all_words, 0))
    return brevity * np.sqrt(words / all_words * pairs / all_pairs)


def generation_scores(
    replies: Sequence[str], references: Sequence[str], dialogue: np.ndarray, meteor: Meteor | None
) -> dict[str, float]:
    """Words are whatever spaces part, as in nlg-eval. METEOR is NaN without its process."""
    given = {index: [" ".join(text.split())] for index, text in enumerate(replies)}
    wanted = {index: [" ".join(text.split())] for index, text in enumerate(references)}
    bleu = BleuScorer(n=2)
    for index, (reply,) in given.items():
        bleu += (reply, wanted[index])
    counts = np.array([[*t["correct"][:2], *t["guess"][:2], *t["reflen"]] for t in bleu.ctest])
    low, high = interval(counts, dialogue, _bleu2)
    frequency = Counter(replies)
    scores = {
        "bleu2": bleu.compute_score(option="closest")[0][1],
        "bleu2_low": low,
        "bleu2_high": high,
        "meteor": _meteor(meteor, wanted, given) if meteor else np.nan,
        "rouge_l": Rouge().compute_score(wanted, given)[0],
        "cider": Cider().compute_score(wanted, given)[0] if any(references) else np.nan,
        "distinct1": distinct(replies, 1),
        "distinct2": distinct(replies, 2),
        "different_replies": len(frequency) / len(replies),
        "commonest_reply": max(frequency.values()) / len(replies),
    }
    return {name: float(value) for name, value in scores.items()}


def best_constant(references: Sequence[str]) -> str:
    """The reference which, given as every reply, has the best BLEU-2 against them all."""
    # How many references hold an n-gram at least k times: what its k-th use in a reply earns.
    holding = Counter(
        (gram, use)
        for reference in references
        for n in (1, 2)
        for gram, count in _ngrams(reference, n).items()
        for use in range(count)
    )
    wanted = sum(len(reference.split()) for reference in references)
    rows = []
    for reply in references:
        grams = [_ngrams(reply, n) for n in (1, 2)]
        hits = [sum(holding[g, use] for g in found for use in range(found[g])) for found in grams]
        rows.append([*hits, *(found.total() * len(references) for found in grams), wanted])
    return references[int(np.argmax(_bleu2(np.array(rows))))]
