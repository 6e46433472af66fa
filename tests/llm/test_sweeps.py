"""Language models in commands and sweeps."""

from pathlib import Path

import pytest

from mock_models import MockServer
from proactive_bench.cli import main
from proactive_bench.sweeps import read_sweep

BENCH = ["bench", "--env", "ProactiveSynthetic-v0", "--set", "n_topics=200", "--episodes", "4"]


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
