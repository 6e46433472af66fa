import subprocess
import sys

import pandas as pd
import pytest

import proactive_agents
import proactive_gym
from bench.helpers import SMALL, records
from proactive_bench.cli import build_parser, main
from proactive_bench.commands.options import parse_agents, parse_value

QUICK = ["--set", "n_topics=200", "--episodes", "30", "--workers", "0", "--quiet"]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("16", 16),
        ("-10", -10),
        ("1.0", 1.0),
        ("1e-3", 0.001),
        ("None", None),
        ("FALSE", False),
        ("travel", "travel"),
        ("007", "007"),
        ("nan", "nan"),
        ("0.8, 1.0", [0.8, 1.0]),
        ("(0.8,1.0)", [0.8, 1.0]),
        ("[0.8]", [0.8]),
        ("dev,", ["dev"]),
        ('"a,b.txt",c.txt', ["a,b.txt", "c.txt"]),
        ('"1984"', "1984"),
    ],
)
def test_values(text, value):
    assert repr(parse_value(text)) == repr(value)


def test_settings_accumulate_and_nest():
    parser = build_parser()
    argv = "bench --set a=1 reward.success=5 --set reward.quit=-1 b=x=y"
    expected = {"a": 1, "reward": {"success": 5, "quit": -1}, "b": "x=y"}
    assert parser.parse_args(argv.split()).settings == expected
    assert parser.parse_args(["bench"]).settings == {}


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("--set domain", "KEY=VALUE"),
        ("--set triples=a triples=b", "set twice"),
        ("--set reward=x reward.quit=1", "as a whole"),
        ("--episodes 0", "at least 1"),
    ],
)
def test_bad_arguments(argv, cause, capsys):
    with pytest.raises(SystemExit):
        main(["bench", *argv.split()])
    assert cause in capsys.readouterr().err


def test_agents_with_options():
    agents = parse_agents("random, m:A[x=1,y=2,3],runs/a,")
    assert [(agent["agent"], agent["options"]) for agent in agents] == [
        ("random", {}),
        ("m:A", {"x": 1, "y": [2, 3]}),
        ("runs/a", {}),
    ]


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        ("bench --agents randon", "did you mean random"),
        ("bench --agents random,random", "2 times"),
        ("bench --agents runs/absent", "not a finished training run"),
        ("bench --agents typo:Agent", "SyntaxError"),
        ("bench --agents random --set max_turn=3", "max_turns"),
        ("bench --agents random --env CartPole-v1", "ProactiveKdConv-v0"),
        ("bench --agents random --env ProactiveGraph-v0 --set triples=kg.tsv", "kg.tsv"),
        ("train --agent random", "cannot be trained"),
        ("train --agents ipro,ppo", "one agent"),
        ("sweep absent.toml --out runs", "absent.toml"),
        ("report .", "not the folder of a bench or a sweep"),
    ],
)
def test_bad_input_is_one_message_and_writes_nothing(argv, cause, workdir, capsys):
    (workdir / "typo.py").write_text("class Agent\n")
    assert main(argv.split()) == 2
    assert cause in capsys.readouterr().err
    assert not (workdir / "runs").exists()


@pytest.mark.slow
def test_without_the_extra_the_command_says_what_to_install(tmp_path):
    program = (
        "import sys; sys.modules.update(dict.fromkeys(['torch', 'pandas', 'safetensors']));"
        "from proactive_bench.cli import main; sys.exit(main(['bench']))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, cwd=tmp_path)
    assert done.returncode == 2
    assert b'pip install ".[agents]"' in done.stderr
    assert b"Traceback" not in done.stderr


def test_bench_agrees_with_evaluate_and_runs_the_baselines_for_balance(workdir, capsys):
    env = "ProactiveSynthetic-v0"
    assert main(["bench", "--env", env, "--agents", "stall-then-dash", "--out", "out", *QUICK]) == 0
    table = pd.read_csv("out/results.csv", index_col="tolerance")
    assert list(table.index) == ["mixed", "0.8", "1.0", "1.2"]
    assert set(table["agent"]) == {"stall-then-dash"}

    ours, pop_gcr, pop_us = (
        proactive_gym.evaluate(proactive_agents.load(name), env, episodes=30, **SMALL)
        for name in ("stall-then-dash", "pop-gcr", "pop-us")
    )
    for tolerance, report in {"mixed": ours, **ours.by_tolerance}.items():
        for metric in ("gcr", "us", "success_rate", "quit_rate", "repeat_rate", "turns"):
            assert table.loc[str(tolerance), metric] == pytest.approx(getattr(report, metric))
    references = [(report.gcr, report.us) for report in (pop_gcr, pop_us)]
    balance = proactive_gym.balance(ours.gcr, ours.us, *references)
    assert table.loc["mixed", "balance"] == pytest.approx(balance)
    printed = capsys.readouterr().out
    assert all(text in printed for text in (f"{ours.gcr:.1f}", f"{balance:.2f}", "k = 1.2"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "rows"), [("tolerance=0.8", ["0.8"]), ("tolerance_range=0.7,1.4", ["mixed"])]
)
def test_one_tolerance_and_a_range(setting, rows, workdir):
    assert main(["bench", "--agents", "random", "--out", "out", "--set", setting, *QUICK]) == 0
    assert list(pd.read_csv("out/results.csv", dtype=str)["tolerance"]) == rows
    assert main(["report", "out"]) == 0


def test_an_agent_told_the_truth_is_shown_apart(workdir, capsys):
    assert main(["bench", "--agents", "plugins:Peeking,random", *QUICK]) == 0
    lines = capsys.readouterr().out.splitlines()
    first = next(
        i for i, line in enumerate(lines) if line.startswith("plugins:Peeking (reference)")
    )
    assert set(lines[first - 1]) == {"-"}
    assert lines[first - 3].startswith("random")


def test_train_then_bench_the_saved_run(workdir, capsys):
    train = "train --agents plugins:Learner --steps 10 --set n_topics=200 --out run --quiet"
    assert main(train.split()) == 0
    assert main(train.split()) == 2
    assert "already holds a trained agent" in capsys.readouterr().err
    assert main(["bench", "--agents", "run", "--out", "out", *QUICK]) == 0
    (record,) = [each for each in records("out") if each["saved"]]
    assert record["command"].startswith("proactive bench --agents run")
    assert "curve.csv" in record["checksums"]


@pytest.mark.slow
def test_bench_evaluates_a_plugin_again_since_it_may_read_any_file(workdir):
    (workdir / "reader.py").write_text("def act(obs): return int(open('slot').read())\n")
    scores = []
    for slot in "01":
        (workdir / "slot").write_text(slot)
        assert main(["bench", "--agents", "reader:act", "--out", "out", *QUICK]) == 0
        scores.append(pd.read_csv("out/results.csv")["us"][0])
    assert scores[0] != scores[1]


def test_the_default_bench_needs_no_training(workdir):
    assert main(["bench", *QUICK]) == 0
    table = pd.read_csv("runs/bench/results.csv")
    assert list(table["agent"].unique()) == ["random", "pop-gcr", "pop-us", "ipro"]
    assert not (workdir / "runs/bench/agents").exists()
