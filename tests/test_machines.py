"""What other systems do differently, as far as this one can act it out."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from proactive_agents.lifecycle import runs
from proactive_bench.sweeps.worker import Worker

ROOT = Path(__file__).parents[1]


def command(*arguments, **variables):
    line = [sys.executable, "-m", "proactive_bench", *arguments]
    return subprocess.run(line, env=os.environ | variables, capture_output=True, check=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", [["world"], ["play", "--agent", "pop-gcr"]])
def test_chinese_names_print_in_a_western_code_page(name, tmp_path):
    rows = "".join(f"故宫{n},故宫{n + 1}\n" for n in range(20))
    (file := tmp_path / "graph.csv").write_text(rows, encoding="utf-8")
    done = command(
        *name, "--env", "ProactiveGraph-v0", "--set", f"triples={file}", PYTHONIOENCODING="cp1252"
    )
    assert done.returncode == 0 and rb"\u6545\u5bab" in done.stdout


def test_a_dead_workers_pipe_as_windows_reports_it(tmp_path):
    worker = Worker()
    worker.kill()
    with mock.patch("builtins.print", side_effect=OSError(errno.EINVAL, "Invalid argument")):
        assert "died" in worker.run(mock.Mock(model_dump=dict), tmp_path)
    worker.close()


@pytest.mark.slow
def test_seeding_a_training_leaves_the_callers_generator_alone():
    import torch

    before, draws = torch.get_rng_state(), []
    for _ in range(2):
        with runs._seeded(0, one_thread=False):
            draws.append(torch.rand(1).item())
    assert draws[0] == draws[1] and torch.equal(torch.get_rng_state(), before)


@pytest.mark.skipif(os.name == "nt" or not shutil.which("make"), reason="needs make")
def test_make_names_the_pythons_that_it_needs(tmp_path):
    for name in ("Makefile", "pyproject.toml", "constraints.txt"):
        shutil.copy(ROOT / name, tmp_path)
    done = subprocess.run(
        ["make", "demo", "PYTHON=false"], cwd=tmp_path, capture_output=True, text=True, check=False
    )
    assert "3.11 to 3.14" in done.stderr and not (tmp_path / ".venv").exists()
