import math
import shutil

import numpy as np
import pytest
from pycocoevalcap.bleu.bleu import Bleu
from sklearn.metrics import f1_score, precision_recall_fscore_support

from proactive_agents.tiage.detection_metrics import best_threshold, detection_scores
from proactive_agents.tiage.generation_metrics import (
    best_constant,
    distinct,
    generation_scores,
    start_meteor,
)


def test_detection_scores_match_scikit_learn():
    labels, answers = np.random.default_rng(0).random((2, 400)) < [[0.2], [0.3]]
    scores = detection_scores(labels, answers, np.arange(400) // 10)
    expected = precision_recall_fscore_support(labels, answers, average="binary")
    for name, value in zip(("precision", "recall", "f1"), expected, strict=False):
        assert scores[name] == pytest.approx(value)
        assert scores[f"{name}_low"] < value < scores[f"{name}_high"]


def test_intervals_count_dialogues_not_turns():
    labels, answers = np.random.default_rng(0).random((2, 40)) < 0.5
    once = detection_scores(labels, answers, np.arange(40))
    echoed = detection_scores(*(np.repeat(a, 9) for a in (labels, answers, np.arange(40))))
    assert echoed == pytest.approx(once)
    assert math.isnan(detection_scores(labels, answers, np.zeros(40))["f1_low"])


def test_never_answering_shift_scores_zero():
    scores = detection_scores(np.array([0, 1, 1, 0]), np.zeros(4), np.arange(4))
    assert set(scores.values()) == {0}


@pytest.mark.parametrize("decimals", [0, 1, 6])
def test_a_threshold_gives_the_f1_that_it_claims(decimals):
    rng = np.random.default_rng(0)
    truth = rng.random(500)
    labels, scores = rng.random(500) < truth**3, truth.round(decimals)
    threshold, f1 = best_threshold(labels, scores)
    assert f1 == pytest.approx(f1_score(labels, scores >= threshold))
    assert f1 > f1_score(labels, np.ones(500)) + 0.1


def test_overlap_metrics_on_a_worked_example():
    scores = generation_scores(["a b c", "a b c"], ["a b d e", "a b d e"], np.arange(2), None)
    bleu2 = math.exp(1 - 4 / 3) * math.sqrt(2 / 3 * 1 / 2)
    assert [scores[k] for k in ("bleu2", "bleu2_low", "bleu2_high")] == pytest.approx([bleu2] * 3)
    assert scores["rouge_l"] == pytest.approx(2.44 * (2 / 3) * 0.5 / (0.5 + 1.44 * 2 / 3))
    assert (scores["different_replies"], scores["commonest_reply"]) == (0.5, 1)
    assert math.isnan(scores["meteor"])


def test_perfect_and_empty_replies():
    texts = ["a b c d", "e f g h"]
    assert generation_scores(texts, texts, np.arange(2), None)["cider"] == pytest.approx(10)
    assert generation_scores(["", ""], texts, np.arange(2), None)["bleu2"] == pytest.approx(0)


def test_distinct_n_does_not_cross_replies():
    assert distinct(["a b a", "a b"], 1) == 2 / 5
    assert distinct(["a b a", "a b"], 2) == 2 / 3


def test_the_constant_floor_is_the_best_by_the_library_too():
    rng = np.random.default_rng(0)
    texts = [" ".join(rng.choice(list("abcde"), rng.integers(2, 9))) for _ in range(25)]
    wanted = {index: [text] for index, text in enumerate(texts)}

    def bleu2(reply):
        return Bleu(2).compute_score(wanted, {index: [reply] for index in wanted}, verbose=0)[0][1]

    assert best_constant(texts) == max(texts, key=bleu2)


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("java"), reason="METEOR needs Java")
def test_meteor_credits_synonyms_whatever_the_locale(monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Duser.language=de -Duser.country=DE")
    meteor = start_meteor()
    if meteor is None:
        pytest.skip("java does not run")
    same, near, far = (
        generation_scores([reply], ["i like big cars"], np.zeros(1), meteor)["meteor"]
        for reply in ("i like big cars", "i like large automobiles", "i like green tea")
    )
    assert same == 1
    assert same > near > far
