"""Each folder here was written by that release, and must open whole in every later one."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import proactive_agents
from participants import Visitor, study_command
from proactive_agents.lifecycle import checkpoints
from proactive_bench import migrations
from proactive_bench.cli import main
from proactive_bench.results import load_results
from proactive_bench.study.store import open_store
from proactive_gym import Conversation, evaluate, load_transcripts, replay
from stored.pins import exact_world

OLD = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((OLD / "expected.json").read_text())
SECOND = OLD.with_name("0.2.0")
SECOND_EXPECTED = json.loads((SECOND / "expected.json").read_text())


def figures_of(agent, **settings):
    report = evaluate(agent, "ProactiveGraph-v0", world=exact_world(), **settings)
    return [report.gcr, report.us, report.turns]


def test_transcripts_open_whole_and_replay():
    lines = (OLD / "transcripts.jsonl").read_text("utf-8").splitlines()
    transcripts = load_transcripts(OLD / "transcripts.jsonl")
    assert len(transcripts) == len(lines) == 21
    for transcript, stored in zip(transcripts, map(json.loads, lines), strict=True):
        assert [turn.reward for turn in transcript.turns] == [t["reward"] for t in stored["turns"]]
        assert replay(transcript) == transcript


@pytest.mark.slow
def test_transcripts_replay_on_another_kind_of_cpu(tmp_path):
    variables = {"OPENBLAS_CORETYPE": "Nehalem", "PROACTIVE_GYM_CACHE": str(tmp_path)}
    command = [sys.executable, "-m", "proactive_bench", "play", "--replay", "transcripts.jsonl"]
    done = subprocess.run(command, cwd=OLD, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stderr
    assert b"21 of 21" in done.stdout


@pytest.mark.parametrize("name", ["ipro", "navigator", "dqn", "nicf", "deeppath"])
def test_saved_agents_play_as_they_did(name):
    agent = proactive_agents.load(OLD / "agents" / name)
    # That release met the same ten users at each tolerance.
    found = [figures_of(agent, episodes=10, tolerance=k) for k in (0.8, 1.0, 1.2)]
    assert np.mean(found, axis=0) == pytest.approx(EXPECTED[name], abs=1e-5)


@pytest.mark.slow
def test_a_sweep_folder_gives_the_same_results_and_a_report(tmp_path):
    folder = shutil.copytree(OLD / "sweep", tmp_path / "sweep")
    results, stored = load_results(folder), pd.read_csv(folder / "results.csv")
    stored = stored.rename(columns=migrations.upgrade_columns(stored.columns))
    assert not results.missing
    numbers = stored.select_dtypes("number").columns.drop("gcr_low")  # wider for so few episodes
    pd.testing.assert_frame_equal(results.summary()[numbers], stored[numbers], check_dtype=False)
    for run in results.section().agents["ipro-degrade"]:
        assert len(run.transcripts()) == 2 and len(run.curve)
        assert run.turn_diagnostics()["goal_weight"].shape == (12, 20)
        assert proactive_agents.load(run.agent_folder).trained_on["label"] == "synthetic-200"
    assert main(["report", str(folder)]) == 0


def test_an_old_sweep_that_is_resumed_says_why_it_starts_over_and_loses_nothing(tmp_path, capsys):
    folder = shutil.copytree(OLD / "sweep", tmp_path / "sweep")
    kept = {path: path.read_bytes() for path in folder.glob("*/*/*")}
    argv = ["sweep", str(OLD / "sweep.toml"), "--out", str(folder), "--workers", "0", "--quiet"]
    assert main(argv) == 0
    assert "didn't record its inputs" in capsys.readouterr().err
    assert all(path.read_bytes() == content for path, content in kept.items())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["light", "cross-encoder", "ensemble", "t5-nlg"])
def test_tiage_models_answer_as_they_did(name, monkeypatch):
    from proactive_agents import tiage

    monkeypatch.chdir(OLD / "tiage")  # where their tiny base model is
    (answer,) = tiage.load(name, "models").predict([EXPECTED["dialogue"]])
    if name == "t5-nlg":
        assert [answer] == EXPECTED[name]
    else:
        assert [turn.score for turn in answer] == pytest.approx(EXPECTED[name], abs=1e-3)


def test_transcripts_of_version_2_keep_a_models_answers():
    transcripts = load_transcripts(SECOND / "transcripts.jsonl")
    assert [replay(each) for each in transcripts] == transcripts and len(transcripts) == 5
    assert transcripts[3].turns[0].user_answers == ("LIKING: 7",)


@pytest.mark.parametrize("name", ["navigator", "ipro-tuned"])
def test_the_second_releases_agents_play_as_they_did(name):
    found = figures_of(proactive_agents.load(SECOND / "agents" / name), episodes=30, tolerance=1.0)
    assert found == pytest.approx(SECOND_EXPECTED[name], abs=1e-5)


def test_a_checkpoint_opens():
    expected = SECOND_EXPECTED["checkpoint"]
    checkpoint = checkpoints.load(SECOND / "unfinished", expected["identity"])
    assert checkpoint.progress["curve"][-1][0] == expected["step"]
    proactive_agents.find("navigator", {}).target(width=4, second_width=4).set_weights(
        checkpoint.weights
    )


def test_the_second_releases_tiage_model_answers_as_it_did(monkeypatch):
    from proactive_agents import tiage

    monkeypatch.chdir(OLD / "tiage")  # It has the same base model.
    (answer,) = tiage.load("light", SECOND / "tiage").predict([EXPECTED["dialogue"]])
    assert [turn.score for turn in answer] == pytest.approx(SECOND_EXPECTED["light"], abs=1e-3)


@pytest.mark.slow
def test_a_suite_of_protocol_1_gives_its_figures_and_is_not_called_comparable(tmp_path):
    folder = shutil.copytree(SECOND / "sweep", tmp_path / "sweep")
    assert main(["report", str(folder)]) == 0
    for name in ("results.csv", "suite.csv"):
        stored, made = pd.read_csv(folder / name), pd.read_csv(folder / "report" / name)
        stored = stored.rename(columns=migrations.upgrade_columns(stored.columns))
        numbers = [n for n in stored.select_dtypes("number") if not n.endswith("score_high")]
        pd.testing.assert_frame_equal(made[numbers], stored[numbers], check_dtype=False)
        assert set(made["protocol"]) == {1} and set(made["version"]) == {"0.2.0"}
    assert set(made["suite"]) == {"core"} and made["departures"].str.contains("protocol 1").all()
    assert "Proactive Gym 0.2.0" in (folder / "report/index.html").read_text("utf-8")


@pytest.mark.parametrize("release", [OLD, SECOND], ids=["0.1.0", "0.2.0"])
def test_verify_says_what_an_old_folder_leaves_unchecked(release, capsys):
    assert main(["verify", str(release / "sweep")]) == 2
    assert f"{release.name} stored no moves" in capsys.readouterr().out


def test_runs_of_two_protocols_are_never_pooled(tmp_path):
    folder = shutil.copytree(SECOND / "sweep", tmp_path / "sweep")
    path = next(folder.glob("runs/pop-gcr*/run.json"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"protocol": 2}))
    with pytest.raises(ValueError, match="different protocols"):
        load_results(folder)


def test_a_conversation_goes_on_from_its_state_and_its_transcript_replays():
    folder = OLD.with_name("0.3.0")
    (transcript,) = load_transcripts(folder / "transcripts.jsonl")
    state = (folder / "conversation.json").read_bytes()
    talk = Conversation.from_json(lambda seen: 0, state, key="fixture")
    assert [turn.asides for turn in talk.transcript().turns] == [(("user", "Who is that?"),), ()]
    assert (talk.current, talk.next_line()) == ("Ada Bramholm", transcript.closing[0][1])
    assert replay(transcript).turns[1].user_preferences == (0.7, None)


@pytest.mark.slow
def test_a_study_resumes_and_is_reported_whole(tmp_path):
    folder = shutil.copytree(OLD.with_name("0.3.0") / "study", tmp_path / "study")
    with open_store(folder) as store:
        cookie = f"{store.fact('cookie')}={'0' * 48}"  # Of one who stopped at their second turn.
    with study_command(folder / "study.toml", "--out", folder) as (_, url):
        visitor = Visitor(url, cookie=cookie).load().answer()
        assert "DONE" in visitor.until("finished").page
    assert main(["report", str(folder)]) == 0
    turns, simulated = (pd.read_csv(folder / f"report/{n}.csv") for n in ("turns", "simulated"))
    stored = turns[turns["participant"] != visitor.code]
    assert (len(stored), len(simulated), stored["raised"].count()) == (57, 40, 1)
    assert stored.loc[0, ["text", "unknown"]].tolist() == ["从没听说过", 1]
    assert (stored.groupby(["participant", "place"])["outcome"].first() == "success").sum() == 5
