"""The examples that need other libraries really learn. `make integrations` runs each."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import proactive_gym

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(tmp_path):
    def run(name, *arguments):
        variables = os.environ | {"MINARI_DATASETS_PATH": str(tmp_path), "HF_HOME": str(tmp_path)}
        command = [sys.executable, EXAMPLES / name, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=variables, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr[-3000:]
        print(done.stdout)
        return done.stdout

    return run


def learns(output):
    before, after = map(float, re.search(r"GCR (\S+) -> (\S+),", output).groups())
    return after > max(60, before + 30) and re.search(r"masked actions.*: 0\b", output)


def test_torchrl(example):
    assert learns(example("torchrl_ppo.py"))


def test_tianshou(example):
    assert learns(example("tianshou_dqn.py"))


def test_minari(example):
    assert learns(example("minari_dataset.py"))


def test_mo_gymnasium(example):
    assert float(re.search(r"area (\S+)", example("multi_objective.py"))[1]) > 2


def test_trl(example):
    output = example("trl_grpo.py", "--steps", "100", "--episodes", "50")
    warm, grpo = map(float, re.findall(r"gain in GCR: (\S+)", output))
    assert warm > 5 and grpo > 5


def test_node2vec():
    def embeddings(q):
        return proactive_gym.synthetic_world(100, embedding="node2vec", q=q).embeddings

    assert np.isfinite(embeddings(2)).all() and not np.allclose(embeddings(2), embeddings(0.5))
