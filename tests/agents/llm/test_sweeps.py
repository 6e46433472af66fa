"""Language models in commands and sweeps."""

import itertools
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mock_models import MockServer, is_probe, play
from proactive_agents.llm import LLMAgent
from proactive_bench.cli import main
from proactive_bench.sweeps import parse_sweep, read_sweep, run_sweep
from proactive_gym import TRACKS, evaluate

BENCH = ["bench", "--env", "ProactiveSynthetic-v0", "--set", "n_topics=200", "--episodes", "4"]


TRAININGS = []


class Learner:
    def predict(self, observation):
        return observation["action_mask"].argmax(1), None

    def learn(self, training):
        TRAININGS.append(training.steps)
        training.advance(training.steps)

    def get_weights(self):
        return {"weight": np.zeros(1)}

    def set_weights(self, weights):
        pass


def bench(server, *arguments, options="model=m"):
    agents = ["--agents", f"llm[{options},base_url={server.url}]"]
    where = [] if "--scheduler" in arguments else ["--workers", "0"]
    return main([*BENCH, "--quiet", *agents, *where, *arguments])


def test_a_name_and_a_quoted_none_are_sent_as_typed():
    Path("runs/step-1").mkdir(parents=True)
    with MockServer() as server:
        assert bench(server, options='model=runs/step-1,extra.reasoning_effort="none"') == 0
    sent = {(each["model"], each["reasoning_effort"]) for each in server.answered}
    assert sent == {("runs/step-1", "none")}


def test_none_in_a_sweep_file_is_a_word_in_extra():
    Path("sweep.toml").write_text("""
        [[agents]]
        agent = "llm"
        options = { temperature = "none", extra.reasoning_effort = "none" }
    """)
    (agent,) = read_sweep("sweep.toml").agents
    assert agent.options == {"temperature": None, "extra": {"reasoning_effort": "none"}}


@pytest.mark.parametrize(("one_in", "comparable"), [(2, False), (25, True)])
def test_the_unparsable_share_stands_beside_a_score(one_in, comparable):
    count = itertools.count(1)
    agent = LLMAgent(lambda prompt: "0" if next(count) % one_in else "lorem")
    report = evaluate(agent, TRACKS["synthetic"], episodes=4)
    share = report.diagnostics["unparsable"]
    assert share == pytest.approx(1 / one_in, abs=0.02) and f"unparsable {share:.1%}" in str(report)
    assert ("over 5% unparsable answers" not in report.departures) == comparable


def test_so_does_the_share_of_the_commonest_option():
    answers = itertools.cycle(["1", "lorem", "1", "lorem", "0", "1", "lorem", "0"])
    agent = LLMAgent(lambda prompt: next(answers))
    report = evaluate(agent, TRACKS["synthetic"], episodes=4, transcripts=4)
    given = [turn.agent_answer for each in report.transcripts for turn in each.turns]
    shares = [given.count(answer) / len(given) for answer in ("lorem", "1")]
    assert "unparsable {:.1%}, commonest option {:.1%}".format(*shares) in str(report)


@pytest.mark.slow
def test_the_suite_shows_poor_and_cached_answers(capsys):
    count = itertools.count()
    with MockServer(lambda body: "lorem" if next(count) % 2 else play(body)) as server:
        agents = f"llm[model=m,base_url={server.url}],pop-gcr"
        small = ["--tracks", "synthetic", "--episodes", "3", "--workers", "0", "--quiet"]
        assert main(["suite", "--agents", agents, *small]) == 0
    printed = capsys.readouterr().out
    assert all(title in printed for title in ("Unparsable %", "Off schema %", "Cached calls"))
    table = pd.read_csv("runs/suite/suite.csv")
    ours, theirs = table[table["agent"] != "pop-gcr"], table[table["agent"] == "pop-gcr"]
    assert ours["unparsable_rate"].tolist() == pytest.approx([50, 50], abs=3)
    assert ours["commonest_option_rate"].between(1, 40).all() and "Commonest option %" in printed
    assert ours["off_schema_rate"].tolist() == [100, 100]
    assert ours["departures"].str.contains("over 5% unparsable").all()
    assert theirs["unparsable_rate"].isna().all()
    assert main(["verify", "runs/suite"]) == 0


@pytest.mark.slow
def test_a_finished_run_is_reused_only_while_its_model_is_the_same(capsys):
    def result():
        table = pd.read_csv("runs/bench/results.csv")
        return table[table["agent"].str.startswith("llm")].iloc[0]

    with MockServer() as server:
        assert bench(server) == 0
        first, paid = result(), len(server.answered)
        assert bench(server) == 0 and len(server.answered) == paid
        assert "Reusing llm" in capsys.readouterr().err

        server.answer = lambda body: "3" if is_probe(body) else "0"
        assert bench(server) == 0 and "its language model changed" in capsys.readouterr().err
        assert result()["gcr"] < first["gcr"] and result()["cached_calls"] == 0

        # A change that the probe misses.
        server.answer = lambda body: "3" if is_probe(body) else play(body)
        assert bench(server, "--refresh") == 0 and result()["gcr"] == first["gcr"]
        assert bench(server, "--out", "again") == 0
        assert "Cached calls" in capsys.readouterr().out

        server.answer, before = lambda body: 404, len(server.requests)
        assert bench(server) == 0 and result()["gcr"] == first["gcr"]
        assert "couldn't be checked" in capsys.readouterr().err
        assert bench(server, "--max-calls", "0", "--out", "offline") == 0
        assert len(server.requests) == before + 1


@pytest.mark.slow
def test_an_agent_is_trained_again_if_its_model_user_has_changed():
    with MockServer() as server:
        user = {"model": "m", "base_url": server.url}
        settings = {"n_topics": 200, "max_turns": 2, "tolerance": 1.0, "user": user}
        worlds = [{"env": "ProactiveSynthetic-v0", "settings": settings}]
        content = {"worlds": worlds, "agents": [Learner], "episodes": 1, "steps": 2}
        for probed, trainings in [("0", 1), ("0", 1), ("1", 2)]:
            server.answer = lambda body, probed=probed: probed if is_probe(body) else play(body)
            assert not run_sweep(parse_sweep(content), "out", workers=0, progress=False).failures
            assert len(TRAININGS) == trainings


@pytest.mark.slow
def test_answers_that_a_cluster_paid_for_are_kept(tmp_path):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    one = {"n_workers": 1, "threads_per_worker": 1, "processes": False}
    with (
        MockServer() as server,
        distributed.LocalCluster(**loopback, **one, local_directory=tmp_path / "dask") as cluster,
    ):
        on_dask = ["--scheduler", cluster.scheduler_address]
        assert bench(server, *on_dask, "--max-calls", "11") == 1
        assert len(server.answered) == len(list(tmp_path.glob("answers/??/*"))) == 10
        assert bench(server, *on_dask) == 0
        paid = len(server.answered)
        assert paid == len(list(tmp_path.glob("answers/??/*")))
        assert bench(server, "--out", "here") == 0 and len(server.answered) == paid
