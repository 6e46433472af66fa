"""Commands never write over a user's files or each other's, and run no code that they are sent."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import proactive_agents
from bench.helpers import COMMAND, SMALL, sweep, wait_for
from proactive_bench.cli import main
from proactive_gym.utils.files import atomic_path

pytestmark = pytest.mark.slow

TRAIN = "train --agent plugins:Learner --steps 4 --set n_topics=200 --quiet"
WAITING = """
import time
from pathlib import Path
from plugins import Learner

class Waiting(Learner):
    def learn(self, training):
        training.validate()
        Path("waiting").touch()
        while not Path("gate").exists():
            time.sleep(0.02)
"""


def test_of_two_trainings_into_one_folder_the_second_is_refused(workdir, capsys):
    Path("slow.py").write_text(WAITING)
    argv = TRAIN.replace("plugins:Learner", "slow:Waiting").split()
    with subprocess.Popen([*COMMAND, *argv]) as first:
        try:
            wait_for(Path("waiting").exists)
            assert main([*argv, "--option", "shift=0.1"]) == 2
        finally:
            first.kill()
    assert "another command is writing in" in capsys.readouterr().err
    # What the killed one left is known to be ours.
    Path("gate").touch()
    assert main(argv) == 0
    assert len(list(workdir.glob("runs/*/tensorboard/*"))) == 1


@pytest.mark.parametrize(
    ("command", "name"),
    [
        *(
            (TRAIN, n)
            for n in ("curve.csv", "weights.safetensors", "tensorboard/events.out.tfevents.1")
        ),
        *(("report out", name) for name in ("index.html", "results.csv", "leaderboard.tex")),
    ],
)
def test_a_users_own_file_is_kept(command, name, workdir, capsys):
    sweep(agents=["random"], tolerances=[1.0], transcripts=0)
    mine = workdir / "mine" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert main([*command.split(), "--out", "mine"]) == 2
    assert name.partition("/")[0] in capsys.readouterr().err
    assert mine.read_text() == "mine" and len(list(workdir.glob("mine/[!.]*"))) == 1


def test_a_report_replaces_its_own_files_unless_they_were_edited(workdir, capsys):
    sweep(agents=["random"], tolerances=[1.0], transcripts=0)
    assert main(["report", "out", "--out", "mine"]) == 0
    sweep(agents=["pop-us"], tolerances=[1.0], transcripts=0)
    assert main(["report", "out", "--out", "mine"]) == 0
    assert "pop-us" in Path("mine/leaderboard.tex").read_text()
    Path("mine/leaderboard.tex").write_text("polished")
    assert main(["report", "out", "--out", "mine"]) == 2
    assert "leaderboard.tex has been edited" in capsys.readouterr().err


def test_a_report_of_the_first_release_is_still_ours(workdir):
    sweep(agents=["random"], tolerances=[1.0], transcripts=0)
    Path("old").mkdir(), Path("old/index.html").touch(), Path("old/gone.tex").touch()
    listing = {"format_version": 1, "files": ["index.html", "gone.tex", "../helper.py"]}
    Path("old/.report.json").write_text(json.dumps(listing))
    assert main(["report", "out", "--out", "old"]) == 0
    assert Path("old/index.html").read_text("utf-8") and not Path("old/gone.tex").exists()
    assert Path("helper.py").exists()


def test_a_truncated_manifest_names_itself_and_a_remedy_that_works(workdir, capsys):
    sweep(agents=["random"])
    os.truncate("out/sweep.json", 40)
    assert main(["report", "out"]) == 2
    said = capsys.readouterr().err
    assert "sweep.json is damaged" in said and "delete it and run the sweep again" in said
    Path("out/sweep.json").unlink()
    assert sweep(agents=["random"]).reused == 1


def test_a_full_disk_names_the_file_and_leaves_the_old_one(tmp_path):
    (tmp_path / "kept.csv").write_text("old")
    with (
        pytest.raises(OSError, match=r"kept\.csv.*Make room"),
        atomic_path(tmp_path / "kept.csv") as new,
    ):
        new.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_killed_reports_leftovers_go(workdir):
    sweep(agents=["random"], tolerances=[1.0], transcripts=0)
    program = (
        "import os; from proactive_bench.cli import main; fsync, calls = os.fsync, iter([0, 0, 1]);"
        "os.fsync = lambda file: os._exit(9) if next(calls) else fsync(file);"
        "main(['report', 'out'])"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 9
    assert list(workdir.rglob(".partial-*"))
    assert main(["report", "out"]) == 0
    assert not list(workdir.rglob(".partial-*"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"agent": "got.payload:X"}, "lies with the saved run"),
        ({"agent": "cleanup:Path"}, "not a trainable agent"),
        ({"agent": "plugins:Greedy"}, "not a trainable agent"),
        ({"env_kwargs": {"user": "got.payload:X"}}, "which its class doesn't"),
    ],
)
def test_a_saved_folder_gets_no_code_run(changes, cause, workdir, capsys):
    shutil.copytree(proactive_agents.find("ipro", {}).folder, "got")
    for file in ("got/payload.py", "cleanup.py"):
        Path(file).write_text("from pathlib import Path\nPath('ran').touch()\nclass X: pass\n")
    record = json.loads(Path("got/agent.json").read_text())
    Path("got/agent.json").write_text(json.dumps(record | changes))
    assert main(["bench", "--agents", "./got", "--workers", "0"]) == 2
    assert cause in capsys.readouterr().err and not Path("ran").exists()


def test_its_own_code_runs_once_the_user_says_so(workdir, monkeypatch):
    Path("got").mkdir(), shutil.copy("plugins.py", "got/agent.py")
    proactive_agents.train("got.agent:Learner", "ProactiveSynthetic-v0", SMALL, "got", steps=2)
    del sys.modules["got.agent"]
    with pytest.raises(ValueError, match=r"PROACTIVE_GYM_TRUST=got\.agent"):
        proactive_agents.load("got")
    monkeypatch.setenv("PROACTIVE_GYM_TRUST", "got.agent")
    assert 0 < proactive_agents.load("got").weight < 1
