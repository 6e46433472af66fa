"""`proactive record` leaves a whole dataset or none."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from bench.helpers import COMMAND, wait_for
from proactive_bench.cli import main
from proactive_gym import synthetic_world

RECORD = ["--agent", "pop-gcr", "--set", "n_topics=200", "split=valid", "--quiet"]


def test_all_episodes_as_chat_messages(workdir):
    assert main(["record", "all.jsonl", *RECORD, "--episodes", "all"]) == 0
    lines = Path("all.jsonl").read_text("utf-8").splitlines()
    assert len(lines) > len(synthetic_world(n_topics=200).tasks["valid"])
    assert [each["role"] for each in json.loads(lines[-1])["messages"]] == ["user", "assistant"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["turns.jsonl", "ours/dialogues-v0"])
def test_a_second_writer_is_refused_and_a_killed_one_leaves_nothing(
    name, workdir, monkeypatch, capsys
):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(workdir))
    endless = [*COMMAND, "record", name, *RECORD, "--episodes", "10000000"]
    with subprocess.Popen(endless, env=os.environ) as first:
        try:
            wait_for(lambda: [*workdir.rglob(".partial-*")])
            assert main(["record", name, *RECORD, "--episodes", "3"]) == 2
            assert "another command is writing" in capsys.readouterr().err
        finally:
            first.kill()
    assert not Path(name).exists() and not minari.list_local_datasets()
    assert main(["record", name, *RECORD, "--episodes", "3"]) == 0
    assert Path(name).exists() and not [*workdir.rglob(".partial-*")]
