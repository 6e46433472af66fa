import json
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import proactive_agents
import proactive_gym
from bench.helpers import COMMAND, SMALL, sweep
from proactive_bench.cli import main
from proactive_bench.results import load_results
from proactive_gym import DEFAULT_ENV, TRACKS, evaluate, hypervolume
from proactive_gym.utils.files import cache_dir

pytestmark = pytest.mark.slow

QUIET = ["--workers", "0", "--quiet", "--out", "out"]
TUNABLE = """
from plugins import Greedy

class Tunable(Greedy):
    frontier = {"weight": [0.1, 0.3, 0.9]}
    training_steps, training_data = 1234, "my logs"
"""


def test_a_finished_suite_is_shown_again_without_reading_it(workdir, capsys):
    line = ["suite", "--tracks", "synthetic", "--agents", "pop-gcr,ipro", *QUIET, "--episodes"]
    program = (
        "import sys; from proactive_bench.cli import main; main(sys.argv[1:]); "
        "print(sorted({'torch', 'pandas'} & set(sys.modules)))"
    )
    first, second = (
        subprocess.check_output([sys.executable, "-c", program, *line, "5"], text=True)
        for _ in range(2)
    )
    shown, table = second.removesuffix("[]\n"), Path("out/suite.csv").read_bytes()
    assert first == f"{shown}['pandas', 'torch']\n" and "ipro" in shown

    Path("out/suite.csv").unlink()
    assert main([*line, "5"]) == 0 and capsys.readouterr().out == shown
    assert Path("out/suite.csv").read_bytes() == table
    for memo in (cache_dir() / "memos").iterdir():
        memo.write_text("[")
    assert main([*line, "5"]) == 0 and capsys.readouterr().out == shown
    assert main([*line, "6"]) == 0 and capsys.readouterr().out != shown
    assert Path("out/suite.csv").read_bytes() != table


def test_the_suite_scores_each_agent_over_its_settings(workdir, capsys):
    Path("mine.py").write_text(TUNABLE)
    agents = "pop-gcr,ipro,mine:Tunable,mine:Tunable[weight=0.3]"
    assert main(["suite", "--tracks", "Synthetic", "--agents", agents, *QUIET]) == 0
    table = pd.read_csv("out/suite.csv").set_index(["track", "agent"])
    assert set(table.index.get_level_values("track")) == {"synthetic", "all"}
    rows = table.loc["synthetic"]

    report = evaluate(proactive_agents.load("ipro"))
    assert report.comparable and len(report.episodes["gcr"]) == 3000
    columns = ["score", "score_low", "score_high"]
    assert list(rows.loc["ipro", columns]) == pytest.approx([report.score, *report.score_interval])
    assert list(table.loc[("all", "ipro"), columns]) == pytest.approx(
        list(rows.loc["ipro", columns])
    )

    points = pd.read_csv("out/results.csv").query("role == 'frontier' and tolerance == 'mixed'")
    ours = rows.loc["mine:Tunable"]
    assert ours["score"] == pytest.approx(hypervolume(points[["gcr", "us"]].values))
    assert (
        ours["best_score"] == pytest.approx(points["single_score"].max()) and ours["settings"] == 3
    )
    assert rows.loc["mine:Tunable[weight=0.3]", "settings"] == 1
    assert rows["comparable"].all() and not table.loc["all", "comparable"].any()
    about = rows[["steps", "trained_on", "observes"]]
    assert list(about.loc["pop-gcr"]) == [0, "nothing", "all neighbours"]
    assert list(about.loc["mine:Tunable"]) == [1234, "my logs", "16 candidates"]
    assert "my logs" in capsys.readouterr().out

    assert main(["report", "out"]) == 0
    assert "comparable with the published ones" in Path("out/report/index.html").read_text("utf-8")
    tests = pd.read_csv("out/report/suite-comparisons.csv").set_index(["track", "agent", "other"])
    lead = tests.loc["synthetic", "ipro", "pop-gcr"]
    assert lead["difference"] == pytest.approx(report.score - rows.loc["pop-gcr", "score"])
    assert lead["p_holm"] < 0.001

    # A setting that is missing would lower the area, so the agent gets no score.
    entries = json.loads(Path("out/sweep.json").read_text())["entries"]
    shutil.rmtree(f"out/runs/{next(each['run'] for each in entries if each['frontier'])}")
    assert main(["report", "out"]) == 0
    assert "mine:Tunable" not in set(pd.read_csv("out/report/suite.csv")["agent"])


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"quitting": False}, "another quitting"),
        ({"repeats": "free"}, "another repeats"),
        ({"max_turns": 30}, "another max_turns"),
        ({"tolerance": 1.2}, "another tolerance"),
        (SMALL, "another world"),
    ],
)
def test_a_changed_task_gets_no_suite_score(settings, reason, workdir):
    report = evaluate(proactive_agents.load("pop-gcr"), episodes=5, **settings)
    assert report.track is None and reason in repr(report)
    sweep(agents=["pop-gcr"], worlds=[{"settings": settings}])
    assert not Path("out/suite.csv").exists()


def test_other_inputs_keep_the_track_and_other_samples_are_not_comparable():
    agent = proactive_agents.load("pop-gcr")
    assert evaluate(agent, lookahead=True, max_candidates=4, reward={"quit": 0}).comparable
    for change in ({"split": "valid"}, {"episodes": 9}, {"seed": 1}, {"true_preferences": True}):
        report = evaluate(agent, **change)
        assert report.track == "synthetic" and not report.comparable


def test_seeds_are_trained_on_other_worlds_which_the_agent_records(workdir):
    worlds = "synthetic[n_topics=200],ProactiveSynthetic-v0[n_topics=200,world_seed=1]"
    argv = [
        "--tracks",
        "synthetic",
        "--agents",
        "plugins:Learner",
        "--steps",
        "4",
        "--episodes",
        "9",
    ]
    assert main(["suite", *argv, "--seeds", "2", "--train-on", worlds, *QUIET]) == 0
    row = pd.read_csv("out/suite.csv").iloc[0]
    assert (row["seeds"], row["trained_on"], row["comparable"]) == (2, "2 synthetic worlds", False)

    argv = [
        "--agent",
        "ipro-degrade",
        "--steps",
        "200",
        "--worlds",
        worlds,
        "--out",
        "run",
        "--quiet",
    ]
    assert main(["train", *argv]) == 0
    recorded = json.loads(Path("run/agent.json").read_text())["worlds"]
    built = [proactive_gym.synthetic_world(200, seed) for seed in (0, 1)]
    assert [world["fingerprint"] for world in recorded] == [world.fingerprint for world in built]
    with pytest.raises(ValueError, match="one world's topics"):
        proactive_agents.train("nkd", DEFAULT_ENV, {"world": built}, "other", steps=10)


def test_one_training_on_other_worlds_serves_every_test_world(workdir):
    tested = [{"settings": SMALL | {"world_seed": seed}, "label": str(seed)} for seed in (0, 1)]
    sweep(agents=["plugins:Learner"], steps=2, worlds=tested, train_worlds=[{"settings": SMALL}])
    assert len(list(workdir.glob("out/agents/*"))) == 1 and len(load_results("out").sections) == 2


def test_balance_is_for_the_papers_ids_and_needs_a_clear_gap(workdir):
    def balance(env, **content):
        worlds = [{"env": env, "settings": SMALL}]
        sweep(agents=["pop-gcr", "pop-us"], worlds=worlds, balance=None, **content)
        return load_results("out").summary()["balance"][0]

    assert balance("ProactiveSynthetic-v0", episodes=200) == 0
    assert pd.isna(balance(DEFAULT_ENV, episodes=200))
    assert pd.isna(balance("ProactiveSynthetic-v0", episodes=200, settings={"max_turns": 1}))


@pytest.mark.parametrize("argv", ["suite --tracks travle", f"paper --env {DEFAULT_ENV}"])
def test_refused(argv, workdir, capsys):
    assert main(argv.split()) == 2
    assert any(
        hint in capsys.readouterr().err for hint in ["travel" if "suite" in argv else "rules"]
    )


@pytest.mark.parametrize(
    ("track", "trial"),
    [
        ("synthetic", {"random": (0.6, 52.8), "pop-gcr": (75.8, 53.1), "pop-us": (0.4, 62.1)}),
        ("travel", {"random": (1.9, 50.8), "pop-gcr": (70.0, 51.0), "pop-us": (2.0, 60.0)}),
    ],
)
def test_the_scripts_keep_their_figures(track, trial, request):
    if track != "synthetic":
        request.getfixturevalue("real_data")
    for name, (gcr, us) in trial.items():
        report = evaluate(proactive_agents.load(name), TRACKS[track])
        assert report.gcr == pytest.approx(gcr, abs=3) and report.us == pytest.approx(us, abs=1)


WEIGHED = """
from pathlib import Path
from plugins import Greedy
agent = Greedy(float(Path("weight" + ".txt").read_text()))
"""


@pytest.mark.parametrize(
    "command",
    [
        "suite --agents weighed:agent --tracks synthetic --episodes 30",
        "sweep sweep.toml --workers 0",
        "sweep sweep.toml --workers 1",
    ],
)
def test_a_file_that_a_module_loads_is_replaced(workdir, command):
    Path("weighed.py").write_text(WEIGHED)
    Path("sweep.toml").write_text('agents = ["weighed:agent"]\nepisodes = 30')

    def gcr_with(weight):
        Path("weight.txt").write_text(weight)
        subprocess.run([*COMMAND, *command.split(), "--out", "out"], check=True)
        return pd.read_csv("out/suite.csv")["gcr"][0]

    assert gcr_with("1") > gcr_with("0.0") + 30


def test_two_conditions_on_one_track_are_both_named(workdir):
    conditions = [{"label": "tune", "episodes": 20}, {"label": "final", "episodes": "all"}]
    sweep(agents=["pop-gcr"], worlds=[{}], conditions=conditions)
    table = pd.read_csv("out/suite.csv").query("track == 'synthetic'")
    assert table[["condition", "comparable"]].values.tolist() == [["tune", False], ["final", True]]
    assert table[["suite", "suite_version", "protocol"]].values.tolist() == [["core", 1, 2]] * 2


def test_progress_in_a_file_is_a_few_lines(workdir, capsys):
    command = "suite --agents stall-then-dash --tracks synthetic --episodes 2 --workers 0"
    assert main(command.split()) == 0
    progress = capsys.readouterr().err
    assert "12/12" in progress and "\r" not in progress and progress.count("/12") <= 3


def test_the_persuasion_suite_is_scored_reported_and_verified(workdir, capsys):
    command = "suite --suite persuasion --tracks synthetic --agents pop-gcr,ipro-tuned,ipg"
    assert main([*command.split(), "--episodes", "100", *QUIET]) == 0
    assert "Accepted %" in capsys.readouterr().out
    table = pd.read_csv("out/suite.csv").query("track == 'synthetic'").set_index("agent")
    assert set(table["suite"]) == {"persuasion"} and set(table["settings"]) == {1}
    assert table["score"].tolist() == pytest.approx(table["success_rate"].tolist())
    assert table["observes"]["ipro-tuned"].endswith("goal effects, inference")
    assert main(["report", "out"]) == main(["verify", "out", "--rerun", "--seed", "5"]) == 0
    assert "Won over %" in Path("out/report/index.html").read_text("utf-8")


def test_two_suites_in_one_sweep_keep_their_own_scores(workdir):
    ids = (DEFAULT_ENV, proactive_gym.SUITES["persuasion"]["synthetic"])
    sweep(agents=["pop-gcr"], worlds=[{"env": env, "label": env} for env in ids], episodes="all")
    table = pd.read_csv("out/suite.csv").query("track == 'synthetic'").set_index("suite")
    assert table["comparable"].all() and table["scoring"].tolist() == ["area", "accepted"]
    assert table["score"]["core"] == pytest.approx(evaluate(proactive_agents.load("pop-gcr")).score)


def test_the_usual_columns_and_a_short_label_are_everywhere(workdir, capsys):
    agent = "stall-then-dash[stall=5,radius=4]"
    command = f"suite --tracks synthetic --episodes 40 --agents {agent},random"
    assert main([*command.split(), *QUIET]) == main(["report", "out"]) == 0
    report = evaluate(proactive_agents.load("stall-then-dash", stall=5, radius=4), episodes=40)
    turns = report.episodes["turns"][report.episodes["outcome"] == "success"]
    within, mean = 100 * (turns <= 8).sum() / 120, turns.mean()
    assert 0 < within < report.success_rate == report.success_within(20)
    assert (report.success_within(8), report.turns_to_success) == pytest.approx((within, mean))
    assert f"success@8 {within:.1f}%, turns to success {mean:.1f}" in repr(report)
    for name in ("results", "suite"):
        row = pd.read_csv(f"out/{name}.csv").iloc[0]
        assert row["agent"] == "stall-then-dash[…]"
        assert [row["success_within_8"], row["turns_to_success"]] == pytest.approx([within, mean])
    for text in (capsys.readouterr().out, Path("out/report/index.html").read_text("utf-8")):
        assert all(each in text for each in ("Success@8", "Turns to success", "max_turns=8", agent))
