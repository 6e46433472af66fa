import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack

import psutil
import pytest

import proactive_agents
from bench.helpers import COMMAND, outputs, records, wait_for, write_ring
from proactive_bench.cli import main

pytestmark = pytest.mark.slow

distributed = pytest.importorskip("distributed")

# Dask opens an HTTP port even without a dashboard.
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
SWEEP = """
episodes = 20
steps = 4
worlds = [{ env = "ProactiveGraph-v0", settings = { triples = "kg.tsv", ratings = "ratings.csv" } }]
agents = [{ agent = "plugins:Gated", grid = { weight = [0.2, 0.8] } }, "plugins:Learner", "saved"]
"""


@pytest.fixture
def start():
    def stop(process):
        if process.poll() is None:
            for each in [process, *psutil.Process(process.pid).children(recursive=True)]:
                each.kill()
        process.wait()

    with ExitStack() as stack:

        def launch(command, **options):
            process = subprocess.Popen(command, **options)
            stack.callback(stop, process)
            return process

        yield launch


def test_a_cluster_with_no_shared_disk_survives_a_killed_worker(workdir, tmp_path, start):
    write_ring(workdir / "kg.tsv")
    rows = (f"{who},topic {t},{int((who + t) % 3 > 0)}\n" for who in range(12) for t in range(40))
    (workdir / "ratings.csv").write_text("".join(rows))
    (workdir / "sweep.toml").write_text(SWEEP)
    proactive_agents.train(
        "plugins:Learner", "ProactiveGraph-v0", {"triples": "kg.tsv"}, "saved", seed=5, steps=2
    )
    argv = ["sweep", str(workdir / "sweep.toml"), "--quiet", "--out"]
    assert main([*argv, str(tmp_path / "local"), "--workers", "0"]) == 0

    remote = tmp_path / "remote"
    remote.mkdir()
    variables = {"PROACTIVE_GYM_CACHE": str(remote / "cache"), "GATE": str(remote / "gate")}
    there = {"cwd": remote, "env": os.environ | variables | {"TMPDIR": str(remote)}}
    dask = [sys.executable, "-m", "dask"]
    file = remote / "scheduler.json"
    scheduler = start(
        [*dask, "scheduler", "--port", "0", "--scheduler-file", file, *LOOPBACK], **there
    )
    address = json.loads(wait_for(lambda: file.exists() and file.read_text()))["address"]

    sweep = start([*COMMAND, *argv, tmp_path / "out", "--scheduler", address], cwd=tmp_path)
    with distributed.Client(address, set_as_default=False) as client:

        def jobs():
            keys = client.run_on_scheduler(lambda dask_scheduler: list(dask_scheduler.tasks))
            return sum(key.startswith("proactive-job") for key in keys)

        wait_for(lambda: jobs() == 6)
    # The jobs are queued. From here on, nobody can read the project's files.
    os.chdir(tmp_path)
    shutil.rmtree(workdir)

    worker = [*dask, "worker", address, "--nthreads", "1", *LOOPBACK]
    doomed = start([*worker, "--no-nanny"], **there)
    wait_for(lambda: list(remote.glob("gate-*")))
    survivor = start(worker, **there)  # under a nanny, it may not use multiprocessing
    wait_for(lambda: len(list(remote.glob("gate-*"))) == 2)

    servers = [psutil.Process(process.pid) for process in (scheduler, doomed, survivor)]
    sockets = [s for p in servers + servers[2].children() for s in p.net_connections()]
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}

    doomed.kill()
    (remote / "gate").touch()
    assert sweep.wait(300) == 0
    assert len(records(tmp_path / "out")) == 6
    assert outputs(tmp_path / "out") == outputs(tmp_path / "local")
    assert not (remote / "cache").exists()
    assert not any("Fitting" in log.read_text() for log in tmp_path.glob("out/runs/*/log.txt"))
