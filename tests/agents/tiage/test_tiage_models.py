import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from proactive_agents import tiage
from proactive_agents.tiage import Dialogue, catalogue, fitting, turn_classifier
from proactive_agents.tiage.generators import Generator, cues_of

pytestmark = pytest.mark.slow

DETECTORS = [name for name, model in tiage.MODELS.items() if model.detects]


@pytest.fixture
def own(toy):
    return {"data": toy["train"], "dev": toy["dev"], "progress": False}


def test_detectors_learn_and_floors_stand_beside_them(folder, toy):
    result = tiage.evaluate(DETECTORS, folder, data=toy["test"])
    learners = {"retrospective": "retrots-t5", "predictive": "tsmanager"}
    labels = [label for dialogue in toy["test"] for label in dialogue.labels[1:]]
    for setting, t5 in learners.items():
        for name in ("light", "encoder", "cross-encoder", "ensemble", t5):
            assert result.scores(name, setting)["f1"] > 0.8, name
        always = result.scores("always shift", setting)
        assert (always["precision"], always["recall"]) == pytest.approx((np.mean(labels), 1))
        assert result.scores("chance", setting)["f1"] == pytest.approx(np.mean(labels))


@pytest.mark.parametrize("name", DETECTORS)
def test_later_turns_and_other_dialogues_change_nothing(name, folder, toy):
    detector = tiage.load_detector(name, folder)
    turns = [turn * 5 for dialogue in toy["test"][:4] for turn in dialogue.turns]
    assert sum(len(turn.split()) for turn in turns) > turn_classifier.WINDOW_TOKENS
    whole = detector.score_turns([toy["dev"][0], Dialogue.unlabelled(turns)])[-len(turns) :]
    assert np.nanstd(whole) > 1e-3
    for end in (1, 2, 7, len(turns) - 1):
        fresh = tiage.load_detector(name, folder)  # It remembers no scores.
        scores = fresh.score_turns([Dialogue.unlabelled(turns[:end])])
        np.testing.assert_allclose(scores, whole[:end], atol=1e-5)


@pytest.mark.parametrize("name", DETECTORS)
def test_odd_turns_get_scores(name, folder):
    detector = tiage.load_detector(name, folder)
    (turns,) = detector.predict([["", "😀", "cats " * 5000, "故宫"]])
    key = "score" if "retrospective" in detector.thresholds else "next_score"
    assert all(np.isfinite(getattr(turn, key)) for turn in turns[1:])
    assert turns[0].shift is None


@pytest.mark.parametrize("name", ["cross-encoder", "retrots-t5"])
def test_a_growing_conversation_reads_only_its_new_turns(name, folder, toy):
    detector, turns = tiage.load_detector(name, folder), toy["test"][0].turns
    detector.score(turns[:3], turns[3])
    read = []
    detector.scorer.network.register_forward_pre_hook(
        lambda _, __, given: read.append(len(given["input_ids"])), with_kwargs=True
    )
    score = detector.score(turns[:5], turns[5])
    assert read == [2]
    fresh = tiage.load_detector(name, folder)
    assert score == pytest.approx(fresh.score(turns[:5], turns[5]), abs=1e-5)


def test_a_context_too_long_for_the_cross_encoder_loses_its_oldest_words(folder):
    detector = tiage.load_detector("cross-encoder", folder)
    detector.scorer.recipe = replace(detector.scorer.recipe, context_turns=50)
    context = ["i love cats " * 30] * 10
    score = detector.score(["jazz", *context], "do you like golf ?")
    assert score == detector.score(["pizza", *context], "do you like golf ?")
    assert score != detector.score(["pizza", *context], "i love cats .")


def test_cased_text_scores_as_the_corpus_spelling_does(folder):
    detector = tiage.load_detector("ensemble", folder)
    context = ["I love cats.", "I like dogs too."]
    assert detector.score(context, "Anyway, do you like JAZZ?") == detector.score(
        ["i love cats .", "i like dogs too ."], "anyway , do you like jazz ?"
    )
    assert detector.is_shift(context, "Anyway, do you like jazz?")
    assert not detector.is_shift(context[:1], "I love pets.")
    assert detector.is_shift(context)
    with pytest.raises(ValueError, match="list of strings"):
        detector.score("I love cats.", "Yes")
    with pytest.raises(ValueError, match="not a predictive"):
        tiage.load_detector("cosine", folder).score(context)


def test_the_default_detector_is_the_best_trained_or_else_cosine(
    folder, bases, tmp_path, monkeypatch
):
    assert tiage.load_detector(folder=folder).name != "cosine"
    cosine = catalogue.MODELS["cosine"]
    tiny = replace(cosine, recipe=replace(cosine.recipe, base=bases["bert"]))
    monkeypatch.setitem(catalogue.MODELS, "cosine", tiny)
    detector = tiage.load_detector(folder=tmp_path)
    assert (detector.name, detector.trained) == ("cosine", "not trained")
    assert detector.score(["I love cats"], "I love cats") == pytest.approx(0, abs=1e-5)


class Always(tiage.Responder):
    def __init__(self, text):
        self.text = text

    def continue_at(self, cues):
        return [self.text] * len(cues)


def test_tadial_switches_on_the_managers_signal(folder):
    contexts = [["I love cats.", "I like dogs too."], ["I love jazz."]]
    tadial = tiage.load("tadial", folder)
    shift, stay = tadial.predict(contexts)
    assert shift.startswith("anyway")
    assert stay.startswith("i l")
    marked = replace(tadial, shifting=Always("shift"), staying=Always("stay"))
    assert marked.predict(contexts * 2) == ["shift", "stay"] * 2
    with pytest.raises(ValueError, match="predictive"):
        replace(tadial, manager=tiage.load("cosine", folder))


@pytest.mark.parametrize("name", ["dialogpt", "tadial"])
def test_a_reply_depends_on_its_context_alone(name, folder, toy):
    generator, cues = tiage.load(name, folder), cues_of(toy["test"][:1])
    replies = generator.continue_at(cues)
    assert replies == [generator.reply(dialogue.turns[:place]) for dialogue, place in cues]
    assert len(set(replies)) > 1


def test_the_causal_loss_counts_the_reply_only_whatever_the_padding(folder):
    generator = tiage.load("dialogpt", folder)
    assert isinstance(generator, Generator)
    short, long = ([4, 1], [5, 6, 7, 1]), ([4, 5, 6, 7, 8, 9, 1], [8, 1])
    alone = (4 * generator._loss([short]) + 2 * generator._loss([long])) / 6
    assert generator._loss([short, long]).item() == pytest.approx(alone.item(), rel=1e-4)


def test_generation_is_scored_in_both_forms_and_says_when_java_is_missing(folder, toy, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = tiage.evaluate(["t5-nlg-ts", "tadial"], folder, data=toy["test"][:3])
    assert result.scores("t5-nlg-ts", "shift")["bleu2"] > 0.6
    constant = [
        result.scores("constant reply", "all", form) for form in ("re-spaced", "as written")
    ]
    assert constant[0]["bleu2"] > constant[1]["bleu2"]
    assert constant[0]["commonest_reply"] == 1
    assert "METEOR is missing: it needs Java" in tiage.format_evaluation(result)
    with pytest.raises(ValueError, match="not scored"):
        result.scores("t5-nlg-ts", "all")
    only = tiage.evaluate("tadial", folder, data=toy["test"][:3], task="shift", meteor=False)
    assert {row.task for row in only.rows} == {"shift"}
    assert only.scores("tadial", "shift")["bleu2"] == result.scores("tadial", "shift")["bleu2"]


@pytest.mark.parametrize("name", ["encoder", "cross-encoder"])
def test_a_seed_repeats_and_leaves_global_state_alone(name, bases, own, toy, tmp_path):
    import torch

    state = torch.get_rng_state()
    options = {**own, "base": bases["bert"], "epochs": 0.3, "frozen_layers": 1}
    first, again, other = (
        tiage.train(name, tmp_path / str(run), seed=seed, **options).score_turns(toy["test"])
        for run, seed in enumerate((0, 0, 1))
    )
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other, equal_nan=True)
    assert torch.equal(state, torch.get_rng_state())


def test_nothing_trained_is_replaced_unasked(folder, bases, own, toy, tmp_path):
    root = shutil.copytree(folder, tmp_path / "copy")
    record = (root / "light" / "tiage.json").read_text()
    tiage.train("ensemble", root, **own)
    other = {**own, "data": toy["test"]}
    with pytest.raises(ValueError, match="different data"):
        tiage.train("light", root, base=bases["bert"], **other)
    with pytest.raises(OSError, match="Could not load"):
        tiage.train("light", root, base=str(tmp_path), overwrite=True, **other)
    assert (root / "light" / "tiage.json").read_text() == record

    tiage.train("light", root, base=bases["bert"], overwrite=True, **other)
    assert "ensemble" not in tiage.trained_models(root)
    with pytest.raises(ValueError, match="has changed"):
        tiage.load("ensemble", root)


def test_an_ensemble_keeps_the_parts_that_it_was_fitted_on(folder, own, toy, tmp_path, monkeypatch):
    root = shutil.copytree(folder, tmp_path / "copy")
    with monkeypatch.context() as patch:
        other = replace(tiage.MODELS["ensemble"], parts=("light", "encoder"))
        patch.setitem(catalogue.MODELS, "ensemble", other)
        scores = tiage.train("ensemble", root, overwrite=True, **own).score_turns(toy["test"])
    np.testing.assert_array_equal(tiage.load("ensemble", root).score_turns(toy["test"]), scores)
    with pytest.raises(ValueError, match="different set of parts"):
        tiage.train("ensemble", root, **own)
    assert "cross-encoder" in tiage.train("ensemble", root, overwrite=True, **own).trained


@pytest.mark.parametrize("bfloat16", [False, True])
def test_either_precision_learns_and_is_named(bfloat16, bases, own, toy, tmp_path, monkeypatch):
    for module in ("fitting", "training"):
        monkeypatch.setattr(f"proactive_agents.tiage.{module}.trains_in_bfloat16", lambda: bfloat16)
    options = {"base": bases["bert"], "epochs": 4, "learning_rate": 3e-3, "frozen_layers": 0}
    detector = tiage.train("cross-encoder", tmp_path, **own, **options)
    result = tiage.evaluate(detector, data=toy["test"])
    assert result.scores("cross-encoder", "retrospective")["f1"] > 0.8
    assert ("bfloat16" in detector.trained) == bfloat16


def test_a_folder_that_is_not_a_model_is_left_alone(own, tmp_path):
    (tmp_path / "light").mkdir()
    with pytest.raises(ValueError, match="not a trained model"):
        tiage.train("light", tmp_path, overwrite=True, **own)


@pytest.mark.parametrize(
    ("content", "cause"), [(json.dumps({"version": 2}), "version 2"), ("{", "damaged")]
)
def test_a_newer_or_damaged_record_is_refused(tmp_path, content, cause):
    (tmp_path / "light").mkdir()
    (tmp_path / "light" / "tiage.json").write_text(content)
    with pytest.raises(ValueError, match=cause):
        tiage.load("light", tmp_path)


@pytest.mark.parametrize(
    ("base", "kind", "frozen", "learning"),
    [
        ("bert", "AutoModel", ("embeddings.", "encoder.layer.0."), "encoder.layer.1."),
        ("t5", "AutoModelForSeq2SeqLM", ("shared.", "encoder.block.0."), "decoder.block.0."),
        ("gpt", "AutoModelForCausalLM", ("transformer.w", "transformer.h.0."), "transformer.ln_f"),
    ],
)
def test_only_the_embeddings_and_the_lowest_layers_are_frozen(bases, base, kind, frozen, learning):
    network, _ = fitting.pretrained(kind, bases[base])
    fitting.start_training(network, 1)
    for name, weight in network.named_parameters():
        if "relative_attention_bias" not in name:
            assert weight.requires_grad != name.startswith(frozen), name
    assert any(name.startswith(learning) for name, _ in network.named_parameters())


def test_saved_weights_have_the_umasks_mode(folder):
    modes = {path.stat().st_mode for path in folder.glob("[!.]*/*") if path.is_file()}
    assert modes == {(folder / "light/tiage.json").stat().st_mode}
    assert list(folder.glob("*/*.safetensors"))


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="reads Linux's list of mappings")
def test_a_loaded_model_keeps_no_file_mapped(folder):
    loaded = [tiage.load(name, folder) for name in tiage.trained_models(folder)]
    assert len(loaded) > 5 and str(folder) not in Path("/proc/self/maps").read_text()
