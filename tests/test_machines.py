"""What other systems do differently, as far as this one can act it out."""

import errno
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest
import torch

from proactive_agents.lifecycle import runs
from proactive_bench.sweeps.worker import Worker

ROOT = Path(__file__).parents[1]


def command(*arguments, **variables):
    line = [sys.executable, "-m", "proactive_bench", *arguments]
    return subprocess.run(line, env=os.environ | variables, capture_output=True, check=False)


@pytest.mark.parametrize("name", [["world"], ["play", "--agent", "pop-gcr"]])
def test_chinese_names_print_in_a_western_code_page(name, tmp_path):
    rows = "".join(f"故宫{n},故宫{n + 1}\n" for n in range(20))
    (file := tmp_path / "graph.csv").write_text(rows, encoding="utf-8")
    done = command(
        *name, "--env", "ProactiveGraph-v0", "--set", f"triples={file}", PYTHONIOENCODING="cp1252"
    )
    assert done.returncode == 0 and rb"\u6545\u5bab" in done.stdout


def test_running_without_the_compiler_says_what_to_do():
    done = command("play", "--agent", "random", "--set", "n_topics=200", NUMBA_DISABLE_JIT="1")
    assert done.returncode == 2 and b"NUMBA_DISABLE_JIT is set" in done.stderr


def test_a_dead_workers_pipe_as_windows_reports_it(tmp_path):
    worker = Worker()
    worker.kill()
    with mock.patch("builtins.print", side_effect=OSError(errno.EINVAL, "Invalid argument")):
        assert "died" in worker.run(mock.Mock(model_dump=dict), tmp_path)
    worker.close()


def test_training_restores_every_devices_generator(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "device_count", lambda: 2)
    with mock.patch("torch.random.fork_rng") as fork, runs._seeded(0, one_thread=False):
        assert list(fork.call_args.kwargs["devices"]) == [0, 1]


@pytest.mark.skipif(os.name == "nt" or not shutil.which("make"), reason="needs make")
def test_make_names_the_pythons_that_pip_accepts(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    done = subprocess.run(
        ["make", "demo", "PYTHON=false"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert "3.11, 3.12 or 3.13" in done.stderr and not (tmp_path / ".venv").exists()
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert project["requires-python"] == ">=3.11,<3.14"


def test_a_users_own_numba_code_is_unaffected():
    """The rules teach numba's `max` and operators a type of their own."""
    import numba

    import proactive_gym.rules.turn  # noqa: F401

    own = numba.njit(lambda a, b: (max(a, b, 3), max([a, b]), min(a, b), a + b < a * b))
    assert own(2, 5) == (5, 5, 2, True)
