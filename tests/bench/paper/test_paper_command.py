"""`proactive paper` in miniature, and the sweep files."""

import contextlib
import io
from pathlib import Path

import pandas as pd
import pytest

import proactive_agents
import proactive_gym
from proactive_bench.cli import main
from proactive_bench.paper import experiments, published
from proactive_bench.results import load_results
from proactive_bench.sweeps import read_sweep

pytestmark = pytest.mark.slow

SMALL = "paper --env ProactiveSynthetic-v0 --set n_topics=200 max_turns=6 --workers 0 --quiet"
SMALL += " --seeds 1 --steps 150 --episodes 8 --out"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out, printed = tmp_path_factory.mktemp("paper"), io.StringIO()
    with contextlib.redirect_stdout(printed):
        assert main([*SMALL.split(), str(out)]) == 0
    return out, printed.getvalue()


def test_one_command_makes_every_table_and_figure(finished):
    out, printed = finished
    page = (out / "paper/paper.md").read_text("utf-8")
    for title in ("Table 1, as means", "paper's protocol", "Table 2", "Figure 9", "order survive"):
        assert title in page
    for name in ("frontier", "success-by-turn", *(f"figure-{n}" for n in range(5, 9))):
        assert f"({name}.png)" in page
        assert (out / f"paper/{name}.png").read_bytes().startswith(b"\x89PNG")
    assert page.count("the paper, on film") == 2 * len(published.TABLE_1) + len(published.TABLE_2)
    claims = pd.read_csv(out / "paper/claims.csv")
    assert claims[["value", "low", "high"]].notna().all(axis=None)
    assert all(claim in printed for claim in claims["claim"])
    assert "CPU" in printed

    # What `proactive report` would show is the test split, and each learner was trained once.
    section = load_results(out).section(condition="default")
    assert section.first.record["split"] == "test"
    trained = {runs[0].agent_folder for runs in section.agents.values()} - {None}
    assert trained == set((out / "agents").iterdir())
    assert len(trained) == 9

    case = proactive_gym.load_transcripts(out / "paper/case-study.jsonl")
    assert [each.agent for each in case] == ["pop-gcr", "pop-us", "ipro-degrade", "ipro"]
    assert len({(each.episode, each.start, each.goal, each.tolerance) for each in case}) == 1
    for each in case:
        proactive_gym.replay(each)

    robustness = pd.read_csv(out / "paper/robustness.csv")
    assert set(robustness["condition"]) == {f"user={name}" for name in proactive_gym.USER_PRESETS}


def test_a_failed_run_gives_no_tables(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(
        "proactive_bench.sweeps.pools.InProcess.collect", lambda *_: "out of memory"
    )
    assert main([*SMALL.split(), str(tmp_path)]) == 1
    assert "out of memory" in capsys.readouterr().err
    assert not (tmp_path / "paper").exists()


@pytest.mark.parametrize("setting", ["tolerance=1", "user=bored", "domian=film"])
def test_a_bad_setting_is_refused_before_anything_runs(setting, tmp_path, capsys):
    assert main(["paper", "--set", setting, "--out", str(tmp_path / "out")]) == 2
    assert setting.partition("=")[0] in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_one_argument_moves_every_experiment_and_learners_are_treated_alike():
    sweeps = experiments.sweeps("ProactiveKdConv-v0", {"domain": "film"})
    for sweep in sweeps.values():
        assert [world.settings for world in sweep.worlds] == [{"domain": "film"}]
    assert [sweep.split for sweep in sweeps.values()] == ["valid", "test", "test"]
    assert len(sweeps["test"].seeds) >= 3
    longer = {agent.agent for agent in sweeps["test"].agents if agent.steps != 100_000}
    assert longer == {"deeppath", "nkd"}
    short = experiments.sweeps("ProactiveKdConv-v0", {}, steps=50)["test"]
    assert {agent.steps for agent in short.agents} == {50}


def test_the_other_tables_have_every_agent_that_needs_no_training():
    ready = {name for name in proactive_agents.ZOO if not proactive_agents.needs_training(name)}
    ready -= {"llm", "reader"}  # One needs a model, and the other is its reference.
    ready -= {"prior-only", "navigator-no-lookahead"}  # They are ablations, for the suite.
    ready -= {name for name in ready if "persua" in name} | {"warm-then-pitch", "ipg", "planner"}
    robustness = experiments.sweeps("ProactiveSynthetic-v0", {})["robustness"]
    worlds = read_sweep(Path(__file__).parents[3] / "benchmarks/experiments/worlds.toml")
    for sweep in (robustness, worlds):
        assert {agent.agent for agent in sweep.agents} == ready
