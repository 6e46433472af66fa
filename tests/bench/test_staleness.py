"""A result is reused only if all that decides it is unchanged, and the user is told either way."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import proactive_agents
import proactive_gym
from bench.helpers import COMMAND, SMALL, sweep
from proactive_agents.lifecycle import cache, sources
from proactive_bench.cli import main
from proactive_bench.results import load_results

pytestmark = pytest.mark.slow

ENV = proactive_gym.DEFAULT_ENV
ROOT = Path(__file__).parents[2]
QUICK = ["--set", "n_topics=200", "--episodes", "30", "--workers", "0", "--quiet"]
LEARNER = """
import numpy as np
from helper import BIAS
from plugins import Learner

class Biased(Learner):
    def learn(self, training):
        self.weight = 0.5 + BIAS

class Configured(Learner):
    def learn(self, training):
        self.weight = float(open("config").read())
"""
READING_USER = """
from proactive_gym import Reply

class User:
    def reset(self, world, tolerance, rng):
        pass

    def reply(self, turn):
        return Reply(float(open("config").read()))
"""


@pytest.fixture(autouse=True)
def empty_agent_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "root", lambda: tmp_path / "agents")


def obtain(spec, **arguments):
    return proactive_agents.obtain(spec, ENV, SMALL, steps=64, progress=False, **arguments)


def test_bench_follows_our_own_source_but_not_the_commands_or_reports(tmp_path):
    code = tmp_path / "code"
    for package in ("proactive_gym", "agents/proactive_agents", "benchmarks/proactive_bench"):
        shutil.copytree(ROOT / package, code / Path(package).name)
    # This leaves the kernels, which take long to compile, as they are.
    edits = {
        "proactive_bench/commands/bench.py": ("A sweep", "A sweep"),
        "proactive_bench/reports/tables.py": ("Leaderboard", "Ranking"),
        "proactive_gym/envs/packing.py": ("-TIME_DECAY", "-5 * TIME_DECAY"),
    }

    def bench():
        argv = [*COMMAND, "bench", "--agents", "pop-gcr", "--out", tmp_path / "out", *QUICK]
        variables = os.environ | {"PYTHONPATH": str(code)}
        done = subprocess.run(argv, cwd=tmp_path, env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return pd.read_csv(tmp_path / "out/results.csv")["gcr"][0], done.stderr

    def edit(*names):
        for name in names:
            (code / name).write_text((code / name).read_text().replace(*edits[name]) + "\n")

    first, _ = bench()
    edit(*list(edits)[:2])
    gcr, said = bench()
    assert gcr == first and "Reusing pop-gcr: nothing that decides it" in said
    edit("proactive_gym/envs/packing.py")
    gcr, said = bench()
    assert gcr < 0.9 * first and "Redoing pop-gcr: proactive_gym/envs/packing.py" in said


def test_the_recipe_for_a_metric_reaches_every_table_and_retrains_nothing(workdir):
    code = workdir / "code"
    shutil.copytree(ROOT / "proactive_gym", code / "proactive_gym")

    def run(*arguments):
        variables = os.environ | {"PYTHONPATH": os.pathsep.join([str(code), *sys.path])}
        done = subprocess.run([*COMMAND, *arguments], env=variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    Path("sweep.toml").write_text('agents = ["plugins:Learner"]\nsteps = 10\nepisodes = 20')
    run("sweep", "sweep.toml", "--out", "out", "--workers", "0")
    recipe = (ROOT / "docs/reference/architecture.md").read_text("utf-8")
    example = re.search(r"```python\n(Metric\(.*?)```", recipe, re.DOTALL)[1]
    with (code / "proactive_gym/metrics/catalogue.py").open("a") as file:
        file.write(f"METRICS += ({example},)\n")
    said = run("sweep", "sweep.toml", "--out", "out", "--workers", "0").stderr
    assert "Reusing training" in said and "the metrics changed" in said
    run("report", "out")
    for name in ("results.csv", "suite.csv"):
        assert pd.read_csv(f"out/{name}")["timeout_rate"].between(0, 100).all()
    page = Path("out/report/index.html").read_text("utf-8")
    assert page.count("Timeout %") >= 2 and "ran out of turns" in page


@pytest.mark.parametrize(
    ("agent", "file"),
    [
        ("pop-gcr", "proactive_gym/rules/constants.py"),
        ("ipro", "proactive_agents/sb3/masked_dqn.py"),
        ("ipro", "proactive_agents/ipro/policy.py"),
        ("nkd", "proactive_agents/baselines/topic_agent.py"),
        ("nkd", "proactive_agents/lifecycle/training.py"),
    ],
)
def test_a_key_has_each_file_behind_an_agent_and_no_other_agents(agent, file):
    files = sources.code_digests(agent)
    assert file in files
    assert not [name for name in files if "tiage" in name or "navigator" in name or "bench" in name]


def test_obtain_bench_and_sweeps_share_one_training(workdir, capsys, monkeypatch):
    trained = obtain("ipro-degrade", options={"learning_rate": 0.01})
    agents = [{"agent": "ipro-degrade", "options": {"learning_rate": 0.01}}]
    sweep(agents=agents, steps=64)
    assert (
        main(["bench", "--agents", "ipro-degrade[learning_rate=0.01]", "--steps", "64", *QUICK])
        == 0
    )
    assert capsys.readouterr().err.count("Reusing from the cache training") == 2
    names = {
        path.name for path in [*workdir.glob("out/agents/*"), *workdir.glob("runs/*/agents/*")]
    }
    assert names == {trained.saved_in.name}

    monkeypatch.setitem(sources._OURS, "proactive_agents/sb3/masked_dqn.py", "edited")
    assert obtain("ipro-degrade", options={"learning_rate": 0.01}).saved_in != trained.saved_in
    assert "again: proactive_agents/sb3/masked_dqn.py changed" in capsys.readouterr().err
    assert sweep(agents=agents, steps=64).ran == 1
    assert "from the cache" in capsys.readouterr().err


def test_obtain_trains_with_a_plugins_edited_helper(workdir, capsys):
    Path("mine.py").write_text(LEARNER)
    assert obtain("mine:Biased").weight == obtain("mine:Biased").weight == 0.5
    assert "Reusing mine:Biased" in capsys.readouterr().err
    Path("helper.py").write_text("BIAS = 0.25\n")
    assert obtain("mine:Biased").weight == 0.75
    assert "again: helper.py changed" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["play", "chat --detector none"])
def test_play_and_chat_train_a_plugin_again(command, workdir, capsys, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "bye")
    Path("mine.py").write_text(LEARNER)
    for weight in (0.25, 0.75):
        Path("config").write_text(str(weight))
        argv = f"{command} --agent mine:Configured --set n_topics=200 --save {weight}.jsonl"
        assert main(argv.split()) == 0
        (told,) = proactive_gym.load_transcripts(f"{weight}.jsonl")
        assert told.turns[0].diagnostics["goal_weight"] == weight
    assert "again: mine:Configured may read files" in capsys.readouterr().err


@pytest.mark.parametrize("folder", ["ckpt/best", "best"])
def test_a_folder_in_an_option_counts_by_its_files(folder, workdir, capsys):
    Path("mine.py").write_text("def act(observation, model):\n    return 0\n")
    (workdir / folder / "inner").mkdir(parents=True)
    for text, ran in [("a", 1), ("a", 0), ("b", 1)]:
        Path(folder, "inner/weights").write_text(text)
        assert sweep(agents=[{"agent": "mine:act", "options": {"model": folder}}]).ran == ran
    assert "the content of options.model changed" in capsys.readouterr().err


@pytest.mark.parametrize("outs", [("one", "one"), ("one", "two")])
@pytest.mark.parametrize(
    "argv", ["--agents mine:Configured", "--agents pop-us --set user=who:User"]
)
def test_bench_reruns_what_may_read_any_file(argv, outs, workdir):
    Path("mine.py").write_text(LEARNER), Path("who.py").write_text(READING_USER)
    found = []
    for out, value in zip(outs, ("0.1", "0.9"), strict=True):
        Path("config").write_text(value)
        assert main(["bench", *argv.split(), "--out", out, *QUICK]) == 0
        found.append(pd.read_csv(f"{out}/results.csv")["us"][0])
    assert found[0] != found[1]


def test_a_rerun_that_fails_does_not_leave_the_old_row(workdir):
    Path("reader.py").write_text("def act(obs): return int(open('slot').read())\n")
    Path("slot").write_text("0")
    argv = ["bench", "--agents", "reader:act,random", *QUICK, "--workers", "1"]
    assert main(argv) == 0
    Path("slot").unlink()
    assert main(argv) == 1
    assert set(pd.read_csv("runs/bench/results.csv")["agent"]) == {"random"}


def test_a_report_does_not_outlive_its_runs(workdir, capsys):
    def bench(agent):
        assert main(["bench", "--agents", agent, "--out", "out", *QUICK]) == 0

    bench("random")
    assert main(["report", "out"]) == 0
    Path("out/report/notes.txt").write_text("mine")
    bench("random")
    assert Path("out/report/index.html").exists()
    bench("pop-us")
    assert [path.name for path in Path("out/report").glob("[!.]*")] == ["notes.txt"]
    assert "showed other runs" in capsys.readouterr().err


def test_a_sweep_resumed_on_another_kind_of_cpu_says_why_it_starts_over(workdir, capsys):
    sweep(agents=["random"])
    (file,) = workdir.glob("out/runs/*/key.json")
    key = json.loads(file.read_text())
    key["parts"] |= {part: "other" for part in key["parts"] if "embeddings" in part}
    file.write_text(json.dumps(key))
    file.parent.rename(f"{file.parent}0")
    assert sweep(agents=["random"]).ran == 1
    assert "another kind of CPU" in capsys.readouterr().err


def test_obtain_needs_no_lock_on_a_read_only_cache(workdir, monkeypatch, capsys):
    def refuse(path):
        raise PermissionError(13, "Read-only", str(path))

    first = obtain("plugins:Learner")
    monkeypatch.setattr(cache, "claim_cached", refuse)  # Permissions don't stop root.
    assert obtain("plugins:Learner").saved_in == first.saved_in
    assert obtain("plugins:Learner", seed=1).saved_in is None
    assert "the cache can't be written" in capsys.readouterr().err


def test_evaluate_and_reports_give_one_interval(workdir):
    sweep(agents=["random", "pop-gcr"], episodes=200, settings={"max_turns": 3})
    rows = load_results("out").summary().set_index(["agent", "tolerance"])
    for name in ("random", "pop-gcr"):
        report = proactive_gym.evaluate(
            proactive_agents.load(name), ENV, episodes=200, max_turns=3, **SMALL
        )
        row = rows.loc[name, "mixed"]
        assert report.gcr_interval == pytest.approx((row["gcr_low"], row["gcr_high"]))
        assert report.us_interval == pytest.approx((row["us_low"], row["us_high"]))
