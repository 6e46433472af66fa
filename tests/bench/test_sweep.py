import functools
import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

import proactive_agents
import proactive_gym
from bench.helpers import COMMAND, SMALL, outputs, records, sweep, wait_for, write_ring
from proactive_bench.cli import main
from proactive_bench.results import load_results

pytestmark = pytest.mark.slow

GRAPH = [{"env": "ProactiveGraph-v0", "settings": {"triples": "kg.tsv"}}]


def test_a_run_stores_what_it_was_and_its_transcripts_replay(workdir):
    sweep(agents=["plugins:Greedy"], tolerances=[1.2, 0.9], transcripts=2, evaluation_seed=3)
    section = load_results("out").section()
    (run,) = section.agents["plugins:Greedy"]
    world = proactive_gym.load_world("ProactiveSynthetic-v0", **SMALL)
    assert run.record["world"]["fingerprint"] == world.fingerprint
    assert run.record["settings"] == {**SMALL, "tolerance": [1.2, 0.9]}
    assert run.record["versions"]["numpy"] == np.__version__
    assert section.tolerances == [0.9, 1.2]
    assert len(run.episodes) == 40
    assert list(run.episodes["goal_name"]) == [world.names[goal] for goal in run.episodes["goal"]]

    weights = run.turn_diagnostics()["goal_weight"]
    assert list(np.isfinite(weights).sum(axis=1)) == list(run.episodes["turns"])
    row = section.summary().iloc[0]
    assert row["goal_weight_mean"] == pytest.approx(np.nanmean(weights))
    assert row["goal_weight_sd"] == pytest.approx(np.nanstd(weights), rel=1e-5)
    assert section.success_by_turn()["success_rate"].iloc[-1] == pytest.approx(row["success_rate"])
    kept = [each.outcome for each in run.transcripts()]
    assert sorted(kept[4:]) == sorted(set(run.episodes["outcome"]) - set(kept[:4]))
    for transcript in run.transcripts():
        assert proactive_gym.replay(transcript).outcome == transcript.outcome


def test_one_training_a_seed_serves_every_condition_and_frontier_point(workdir):
    outcome = sweep(
        agents=["random", {"agent": "plugins:Learner", "frontier": {"shift": [0.25]}}],
        seeds=[0, 1],
        steps=10,
        conditions=[
            {"label": "default"},
            {"tolerances": [0.4], "grid": {"quitting": [False]}, "agents": ["plugins:Learner"]},
        ],
    )
    assert outcome.ran == 1 + 2 * 2 * 2
    assert len(list(workdir.glob("out/agents/*/weights.safetensors"))) == 2

    results = load_results("out")
    default, calm = results.section(condition="default"), results.sections[1]
    first, second = default.agents["plugins:Learner"]
    assert first.episodes[["start", "goal"]].equals(second.episodes[["start", "goal"]])
    assert list(first.curve["step"]) == [5, 10]
    weights = [proactive_agents.load(run.agent_folder).weight for run in (first, second)]
    assert weights[0] != weights[1]
    shifted = calm.agents["plugins:Learner (shift=0.25)"][0]
    assert shifted.turn_diagnostics()["goal_weight"][0, 0] == pytest.approx(weights[0] + 0.25)
    assert calm.summary()[["role", "seeds", "quit_rate"]].values.tolist() == [
        ["agent", 2, 0],
        ["frontier", 2, 0],
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"grid": {"max_turn": [5]}}, "max_turn"),
        ({"conditions": [{"label": "a"}, {"tolerances": [0]}]}, "tolerance"),
        ({"settings": {"split": "valid"}}, "top of the sweep"),
        ({"split": "dev"}, "split"),
        ({"worlds": [{"settings": SMALL}] * 2}, "own label"),
        ({"agents": [{"agent": "plugins:Greedy", "options": {"wieght": 1}}]}, "wieght"),
        ({"agents": [{"agent": "random", "train": True}]}, "cannot be trained"),
        ({"agents": [{"agent": "plugins:Learner", "train": False}]}, "no shipped weights"),
        ({"agents": [{"agent": "ipro", "frontier": {"turn": [False]}}]}, "use a grid"),
    ],
)
def test_refused_before_anything_runs(content, cause, workdir):
    with pytest.raises(ValueError, match=cause):
        sweep(**{"agents": ["random"]} | content)
    assert not (workdir / "out").exists()


def test_weights_trained_elsewhere_count_as_seeds(workdir):
    for seed in (1, 2):
        (workdir / f"table-{seed}.txt").write_text(f"0.{seed}")
    sweep(
        agents=[{"agent": "plugins:Greedy", "options": {"table": "table-{seed}.txt"}}], seeds=[1, 2]
    )
    runs = load_results("out").section().agents["plugins:Greedy"]
    weights = {run.seed: run.turn_diagnostics()["goal_weight"][0, 0] for run in runs}
    assert weights == pytest.approx({1: 0.1, 2: 0.2})
    with pytest.warns(UserWarning, match="seeds has no effect"):
        assert sweep(agents=["random"], seeds=[1, 2]).ran == 1


def test_an_agent_chooses_what_it_observes_but_not_its_task(workdir):
    sweep(agents=["plugins:Wide", "plugins:Greedy"], settings={"max_candidates": 3})
    slots = {each["agent"]: each["observation"]["max_candidates"] for each in records("out")}
    assert slots == {"plugins:Wide": 5, "plugins:Greedy": 3}
    with pytest.raises(ValueError, match="a task of its own"):
        sweep(agents=["plugins:Cheating"])


def test_changed_settings_make_new_runs_and_keep_the_old(workdir):
    assert sweep(agents=["random"])[:2] == (1, 0)
    before = (workdir / "out/results.csv").read_bytes()
    for change in (
        {"episodes": 21},
        {"evaluation_seed": 1},
        {"split": "valid"},
        {"tolerances": [1.0]},
        {"settings": {"fatigue": 0.1}},
    ):
        assert sweep(agents=["random"], **change)[:2] == (1, 0)
        assert len(load_results("out").section().agents["random"]) == 1
    assert sweep(agents=[{"agent": "random", "label": "renamed"}])[:2] == (0, 1)
    assert sweep(agents=["random"])[:2] == (0, 1)
    assert (workdir / "out/results.csv").read_bytes() == before


@pytest.mark.parametrize("file", ["plugins.py", "helper.py", "table.txt", "kg.tsv", "payer.py"])
def test_changed_content_makes_a_new_run(file, workdir):
    write_ring(workdir / "kg.tsv")
    (workdir / "table.txt").write_text("0.5")
    (workdir / "payer.py").write_text("def pay(outcome): return 1.0")
    content = {
        "agents": [{"agent": "plugins:Greedy", "options": {"table": "table.txt"}}],
        "worlds": GRAPH,
        "settings": {"reward": "payer:pay"},
    }
    assert sweep(**content).ran == 1
    (workdir / "unrelated.py").write_text("")
    assert sweep(**content).ran == 0
    with (workdir / file).open("a") as text:
        text.write("topic 0\tnear\ttopic 3\n" if file == "kg.tsv" else "\n")
    assert sweep(**content).ran == 1


def test_a_package_counts_with_what_it_imports(workdir):
    (workdir / "lab").mkdir()
    (workdir / "lab/agent.py").write_text("def act(obs):\n from .parts import SLOT\n return SLOT")
    for slot, ran in [(0, 1), (0, 0), (10, 1)]:
        (workdir / "lab/parts.py").write_text(f"SLOT = {slot}")
        assert sweep(agents=["lab.agent:act"]).ran == ran


def test_an_entry_point_of_another_package(workdir, monkeypatch):
    info = workdir / "lab-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: lab\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[proactive_gym.agents]\ngreedy = plugins:Greedy\n")
    monkeypatch.syspath_prepend(workdir)
    assert sweep(agents=["greedy"]).ran == 1
    (workdir / "helper.py").write_text("BIAS = 0.0\n")
    assert sweep(agents=["greedy"]).ran == 1


def test_saved_weights_count_by_content_and_not_by_place(workdir):
    def train(seed, out):
        env = "ProactiveSynthetic-v0"
        proactive_agents.train("plugins:Learner", env, SMALL, out, seed=seed, steps=2)

    train(0, "mine")
    assert sweep(agents=["mine"]).ran == 1
    shutil.move("mine", "moved")
    assert sweep(agents=["moved"]).ran == 0
    train(1, "mine")
    assert sweep(agents=["mine"]).ran == 1


def test_a_damaged_run_is_refused_and_then_redone(workdir):
    sweep(agents=["random", "pop-gcr"])
    whole = outputs("out")
    (episodes,) = workdir.glob("out/runs/random*/episodes.csv")
    episodes.write_bytes(episodes.read_bytes()[:300])
    with pytest.raises(ValueError, match="run the sweep again"):
        load_results("out")
    assert sweep(agents=["random", "pop-gcr"])[:2] == (1, 1)
    assert outputs("out") == whole


def test_other_files_and_newer_formats_are_left_alone(workdir):
    Path("results.csv").write_text("mine")
    with pytest.raises(FileExistsError, match="another folder"):
        sweep(".", agents=["random"])
    Path("sweep.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="upgrade"):
        sweep(".", agents=["random"])
    assert Path("results.csv").read_text() == "mine"


def test_failures_stop_nothing_else_and_set_the_status(workdir, capsys, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "8")
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "8")
    Path("sweep.toml").write_text(
        'agents = ["plugins:Broken", "plugins:Crashing", "plugins:Threads"]\n'
        "episodes = 5\nbalance = false\nsettings.n_topics = 200"
    )
    assert main(["sweep", "sweep.toml", "--out", "out", "--workers", "1"]) == 1
    printed = capsys.readouterr()
    assert "1 done now, 0 done before, 2 failed" in printed.out
    assert all(text in printed.err for text in ("3/3", "no such column", "exit status 7"))
    log = next(workdir.glob("out/failures/plugins-Broken*")).read_text()
    assert all(text in log for text in ("last words", "Traceback"))

    results = load_results("out")
    assert [entry.agent for entry in results.missing] == ["plugins:Broken", "plugins:Crashing"]
    assert results.summary()["threads_mean"][0] == 1


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.skipif(sys.platform == "win32", reason="sends signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_killed_sweep_resumes_to_the_same_results(name, workdir, monkeypatch, capsys):
    blow = getattr(signal, name)
    Path("sweep.toml").write_text(
        'agents = ["random", "plugins:Greedy", "plugins:Gated", "pop-gcr"]\n'
        "episodes = 20\nbalance = false\nsettings.n_topics = 200"
    )
    argv = ["sweep", "sweep.toml", "--quiet", "--out"]
    assert main([*argv, "unbroken", "--workers", "0"]) == 0

    monkeypatch.setenv("GATE", str(workdir / "gate"))
    # A shell's background job ignores SIGINT, and its children would inherit that.
    listen = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, *argv, "out", "--workers", "1"], preexec_fn=listen) as parent:
        try:
            (marker,) = wait_for(lambda: list(workdir.glob("gate-*")))
            wait_for(lambda: len(records("out")) == 2)
            assert main([*argv, "out"]) == 2
            assert "another command is writing" in capsys.readouterr().err
        finally:
            parent.send_signal(blow)
    assert parent.returncode in (-signal.SIGKILL, 130)
    wait_for(lambda: not alive(int(marker.name.removeprefix("gate-"))))

    finished = {path: path.stat().st_mtime_ns for path in workdir.glob("out/runs/*/*")}
    (workdir / "gate").touch()
    assert main([*argv, "out", "--workers", "2" if blow == signal.SIGKILL else "0"]) == 0
    assert "2 done now, 2 done before" in capsys.readouterr().out
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    assert outputs("out") == outputs("unbroken")
