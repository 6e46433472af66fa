import sys
import textwrap

import gymnasium as gym
import numpy as np
import pytest

import proactive_gym


@pytest.fixture
def observations():
    """Observations from the middle of dialogues on a small world, as one batch."""

    def collect(rows=32, turns=3, **settings):
        env = gym.make_vec("ProactiveSynthetic-v0", rows, **({"n_topics": 200} | settings))
        batch, _ = env.reset(seed=proactive_gym.run_seed(0))
        for _ in range(turns):
            batch, *_ = env.step(np.zeros(rows, np.int64))
        return batch

    return collect


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Put a module in the current folder, which is not on the import path."""
    names = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(textwrap.dedent(source))
        sys.modules.pop(name, None)
        names.append(name)

    yield write
    for name in names:
        sys.modules.pop(name, None)
