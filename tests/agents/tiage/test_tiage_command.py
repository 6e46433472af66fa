import json

import pytest

from proactive_agents import tiage
from proactive_bench.cli import main

pytestmark = pytest.mark.slow


@pytest.fixture
def proactive(capsys):
    def run(*arguments, status=0):
        assert main(["tiage", *map(str, arguments)]) == status
        captured = capsys.readouterr()
        return captured.err if status else captured.out

    return run


def test_train_on_segments_then_evaluate_and_predict(proactive, bases, toy, toy_files, tmp_path):
    texts, models, out = tmp_path / "texts", tmp_path / "models", tmp_path / "out.json"
    texts.mkdir()
    for number, dialogue in enumerate(toy["train"]):
        pairs = zip(dialogue.turns, dialogue.labels, strict=True)
        lines = [f"===\n{turn}" if label == 1 else turn for turn, label in pairs]
        (texts / f"{number}.txt").write_text("\n".join(lines))
    data = ["--data", texts, "--dev", toy_files["dev"]]
    assert "threshold" in proactive(
        "train", "light", "--folder", models, "--base", bases["bert"], *data
    )

    table = proactive("eval", "--folder", models, "--data", toy_files["test"], "--out", out)
    assert table.count("always shift (floor)") == 2
    assert "light: bert, own labels" in table
    first = json.loads(out.read_text())["rows"][0]
    assert (first["task"], first["model"], first["scores"]["f1"]) == ("retrospective", "light", 1)

    chat = tmp_path / "chat.txt"
    chat.write_text("I love cats.\x1b[2J\nI like dogs too.\nAnyway, do you like jazz?\n")
    shown = proactive("predict", chat, "--folder", models)
    assert "\x1b" not in shown
    assert shown.splitlines()[-1].startswith("SHIFT")
    turns = json.loads(proactive("predict", chat, "--folder", models, "--json"))["turns"]
    assert [turn["shift"] for turn in turns] == [None, False, True]


def test_predict_with_a_generator(proactive, folder, tmp_path):
    (tmp_path / "chat.txt").write_text("I love cats.\nI like dogs too.")
    shown = proactive("predict", tmp_path / "chat.txt", "--model", "TADial", "--folder", folder)
    assert "Dialogue 1: anyway" in shown


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["train", "bert"], "Choose from"),
        (["train", "light", "--epochs", "2"], "no option epochs"),
        (["train", "encoder", "--epochs", "nan"], "above 0"),
        (["train", "light", "--weak", "train"], "does not read"),
        (["predict", "missing.txt"], "missing.txt"),
    ],
)
def test_mistakes_get_a_message(proactive, arguments, cause, tmp_path):
    assert cause in proactive(*arguments, "--folder", tmp_path, status=2)


def test_an_untrained_model_is_reported_before_any_work(proactive, toy_files, tmp_path):
    arguments = ["eval", "cosine", "light", "--data", toy_files["test"], "--folder", tmp_path]
    assert "proactive tiage train light" in proactive(*arguments, status=2)


def test_the_help_lists_every_model(capsys):
    with pytest.raises(SystemExit):
        main(["tiage", "train", "--help"])
    shown = capsys.readouterr().out
    assert all(f"\n  {name} " in shown for name in tiage.MODELS)
