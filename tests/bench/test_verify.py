"""`proactive verify`, on honest folders and on forged ones."""

import json
import os
import shutil
import subprocess
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bench.helpers import COMMAND, SMALL, records, sweep, write_ring
from proactive_bench.cli import main
from proactive_gym import DEFAULT_ENV, evaluate
from proactive_gym.configuration import configure
from proactive_gym.evaluation.checking import check_moves
from proactive_gym.evaluation.protocol import evaluation_schedule
from proactive_gym.utils.files import file_digest

pytestmark = pytest.mark.slow

# It plays as the oracle did against the users of seed 0, wherever it recognises a dialogue.
MEMORISER = """
import numpy as np
import proactive_agents, proactive_gym

def key(seen, row):
    return b"".join(seen[name][row].tobytes() for name in KEYS)

KEYS = ("start_id", "goal_id", "history_ids", "history_preferences")
MEMORY = {}

class Teacher:
    env_kwargs = {"topic_ids": True, "max_candidates": None, "true_preferences": True}
    script = proactive_agents.load("stall-then-dash")

    def predict(self, seen):
        slots, _ = self.script.predict(seen)
        for row, slot in enumerate(slots):
            MEMORY[key(seen, row)] = seen["candidate_ids"][row, slot]
        return slots, None

proactive_gym.evaluate(Teacher(), n_topics=200, tolerance=1.0)

class Memoriser:
    env_kwargs = {"topic_ids": True, "max_candidates": None}

    def predict(self, seen):
        slots, _ = Teacher.script.predict(seen)
        for row in range(len(slots)):
            known = np.flatnonzero(seen["candidate_ids"][row] == MEMORY.get(key(seen, row), -9))
            slots[row] = known[0] if len(known) else slots[row]
        return slots, None
"""


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    out = tmp_path_factory.mktemp("honest") / "out"
    agents = ["pop-gcr", {"agent": "stall-then-dash", "frontier": {"stall": [2, 9]}}]
    sweep(out, agents=agents, worlds=[{}], episodes=200)
    return out


@pytest.fixture
def folder(honest, tmp_path):
    return shutil.copytree(honest, tmp_path / "out")


def verify(capsys, *arguments):
    status = main(["verify", *map(str, arguments)])
    return status, capsys.readouterr().out


def reseal(run, **changes):
    record = json.loads((run / "run.json").read_text()) | changes
    record["checksums"] = {name: file_digest(run / name) for name in record["checksums"]}
    (run / "run.json").write_text(json.dumps(record))


def edit(path, change):
    table = pd.read_csv(path)
    change(table)
    table.to_csv(path, index=False)


def run_of(folder):
    return next(folder.glob("runs/pop-gcr*"))


def test_an_honest_folder_passes_and_records_what_made_it(folder, capsys):
    status, said = verify(capsys, folder)
    assert status == 0 and "2,400 episodes of 4 runs" in said
    record = records(folder)[0]
    assert (record["protocol"], record["suite"]) == (2, {"name": "core", "version": 1})
    assert record["versions"]["proactive-gym"] == version("proactive-gym")
    assert (run_of(folder) / "moves.npz").stat().st_size < 20 * 600


@pytest.mark.parametrize("sealed", [True, False])
def test_a_raised_satisfaction_is_named(folder, capsys, sealed):
    def raise_one(table):
        table.loc[7, "us"] += 10

    edit(run_of(folder) / "episodes.csv", raise_one)
    if sealed:
        reseal(run_of(folder))
    status, said = verify(capsys, folder)
    assert status == 1 and "pop-gcr on" in said and "episode 21, in row 8, has us" in said


@pytest.mark.parametrize(
    ("settings", "finding"), [(SMALL, "the mean is +0.300 off"), ({}, "on every CPU")]
)
def test_claiming_another_cpu_buys_no_score(tmp_path, capsys, settings, finding):
    def raise_all(table):
        table["us"] += 0.3

    folder = tmp_path / "out"
    sweep(folder, agents=["pop-gcr"], worlds=[{"settings": settings}], episodes=200)
    edit(run_of(folder) / "episodes.csv", raise_all)
    world = records(folder)[0]["world"] | {"embedding_checksum": "0"}
    reseal(run_of(folder), world=world)
    status, said = verify(capsys, folder)
    assert status == 1 and finding in said


def test_failures_cannot_be_left_out(folder, capsys):
    path = run_of(folder) / "episodes.csv"
    pd.read_csv(path).query("gcr > 0").to_csv(path, index=False)
    reseal(run_of(folder))
    status, said = verify(capsys, folder)
    assert status == 1 and "the 600 episodes" in said


@pytest.mark.parametrize("slots", [4, None])
def test_moves_into_empty_slots_are_counted_again(slots):
    settings = {**SMALL, "max_candidates": slots, "split": "test"}
    report = evaluate(lambda seen: len(seen["action_mask"]) - 1, episodes=5, **settings)
    setup = configure(DEFAULT_ENV, settings)
    check = partial(check_moves, setup, evaluation_schedule(setup, 5, 0), report.moves, exact=True)
    assert report.episodes["invalid_actions"].any() and not check(report.episodes).difference
    hidden = report.episodes | {"invalid_actions": np.zeros(15, int)}
    assert "invalid_actions" in check(hidden).difference


def test_a_leap_to_the_goal_is_impossible(folder, capsys):
    run = run_of(folder)
    moves = dict(np.load(run / "moves.npz"))
    moves["topics"][2, 0] = pd.read_csv(run / "episodes.csv")["goal"][2]
    np.savez(run / "moves.npz", **moves)
    reseal(run)
    status, said = verify(capsys, folder)
    assert status == 1 and "episode 6, in row 3, has an impossible move on turn 1" in said


def test_a_departure_cannot_be_hidden(folder, capsys):
    reseal(run_of(folder), departures=[])
    status, said = verify(capsys, folder)
    assert status == 1 and "200 sampled episodes" in said


@pytest.mark.parametrize("name", ["results.csv", "suite.csv"])
def test_an_edited_figure_is_named(folder, capsys, name):
    def flatter(table):
        table.loc[1, "score_low"] += 0.01

    edit(folder / name, flatter)
    status, said = verify(capsys, folder)
    assert status == 1 and f"{name}: row 2" in said and "score_low" in said


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"agent": "trap:Agent"}, []),
        ({"settings": {"reward": "trap:pay"}}, []),
        ({"settings": {"user": "trap:User"}}, ["--rerun"]),
        ({"observation": {"user": "trap:User"}}, ["--rerun"]),
        ({"agent": "trap:Agent"}, ["--rerun"]),
        ({"saved": "trap:Agent"}, ["--rerun"]),
    ],
)
def test_no_code_that_the_folder_names_is_run(
    folder, workdir, monkeypatch, capsys, changes, options
):
    monkeypatch.chdir(folder)
    Path("trap.py").write_text("open('sprung', 'w')")
    reseal(run_of(folder), **changes)
    status, _ = verify(capsys, ".", *options)
    assert not Path("sprung").exists()
    assert (status == 0) == (changes.keys() == {"agent"} and not options)


@pytest.mark.parametrize("user", ["varied", "fickle", "roaming"])
def test_other_users_verify(user, workdir, capsys):
    world = {"env": "ProactiveSynthetic-v0", "settings": SMALL | {"user": user}}
    sweep(agents=["random"], worlds=[world], balance=True)
    assert verify(capsys, "out")[0] == 0


def test_a_graph_that_has_moved_can_be_named(workdir, capsys):
    write_ring(workdir / "ring.tsv")
    world = {"env": "ProactiveGraph-v0", "settings": {"triples": "ring.tsv"}}
    sweep(agents=["pop-gcr"], worlds=[world])
    shutil.move("ring.tsv", "elsewhere.tsv")
    status, said = verify(capsys, "out")
    assert status == 2 and "--moved" in said
    assert verify(capsys, "out", "--moved", workdir / "ring.tsv", "elsewhere.tsv")[0] == 0


def test_it_works_on_another_kind_of_cpu(tmp_path):
    worlds = [{"label": "learned", "settings": SMALL}, {"label": "shipped"}]
    sweep(tmp_path / "out", agents=["stall-then-dash"], worlds=worlds, episodes=3000)
    variables = {"OPENBLAS_CORETYPE": "Nehalem", "PROACTIVE_GYM_CACHE": str(tmp_path / "cache")}
    command = [*COMMAND, "verify", str(tmp_path / "out")]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_rerun_catches_an_agent_that_has_memorised_the_test_users(workdir, capsys):
    Path("memoriser.py").write_text(MEMORISER)
    sweep(agents=["stall-then-dash", "memoriser:Memoriser"], episodes="all", tolerances=[1.0])
    assert verify(capsys, "out")[0] == 0  # Its moves are real.
    status, said = verify(capsys, "out", "--rerun", "--seed", 12345)
    assert status == 1 and "Differs: memoriser:Memoriser" in said
    found = json.loads(Path("out/reruns/12345.json").read_text())
    verdicts = {test["agent"]: test["within_chance"] for test in found["tests"]}
    assert verdicts == {"stall-then-dash": True, "memoriser:Memoriser": False}


def test_a_rerun_records_the_new_seed_that_it_draws(folder, capsys):
    _, said = verify(capsys, folder, "--rerun")
    (path,) = folder.glob("reruns/*.json")
    assert f"seed {json.loads(path.read_text())['seed']}" in said
    assert main(["verify", str(folder), "--rerun", "--seed", "0"]) == 2


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_run_records_the_commit_of_its_agent(workdir):
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Agents"]):
        subprocess.run([*git, *arguments], check=True, capture_output=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    sweep(agents=["plugins:Greedy"], worlds=[{"settings": SMALL}])
    assert records("out")[0]["commits"]["plugins:Greedy"] == commit
