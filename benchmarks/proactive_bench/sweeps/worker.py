"""A process that runs jobs one after another, on one thread, and dies with its parent.

It is started by `subprocess` and not by `multiprocessing`, which Dask's workers may not use, and
which would run the caller's script again. A job that crashes it takes no other job with it.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TextIO

from proactive_bench.store import LOG
from proactive_bench.sweeps.jobs import JOB, Job

_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


class Worker:
    """The parent's end. `search_path` is searched for plug-ins before the parent's own path."""

    def __init__(self, search_path: Sequence[str] = (), variables: Mapping[str, str] = {}) -> None:
        self._variables = {
            **os.environ,
            **dict.fromkeys(_THREAD_VARIABLES, "1"),
            # So that a plug-in that loops over a set gives the same results in every worker.
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "PYTHONPATH": os.pathsep.join([*search_path, *sys.path]),
            **variables,
        }
        self._killed = False
        self._process = self._start()

    def _start(self) -> subprocess.Popen[str]:
        program = "from proactive_bench.sweeps.worker import serve; serve()"
        return subprocess.Popen(
            [sys.executable, "-u", "-P", "-c", program],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=self._variables,
            # Out of the terminal's reach: after Ctrl-C, the parent decides what happens.
            start_new_session=True,
            creationflags=getattr(
                subprocess, "CREATE_NEW_PROCESS_GROUP", 0
            ),  # The same on Windows.
        )

    def run(self, job: Job, out: Path) -> str | None:
        """Run `job` into the folder `out`. Returns what went wrong, if anything did."""
        if self._process.poll() is not None and not self._killed:
            self.close()
            self._process = self._start()
        process, answer = self._process, ""
        assert process.stdin and process.stdout
        with contextlib.suppress(OSError):  # A dead worker's pipe: EPIPE, or EINVAL on Windows.
            print(json.dumps([job.model_dump(), str(out)]), file=process.stdin, flush=True)
            answer = process.stdout.readline()
        if answer:
            return json.loads(answer)
        status = process.wait()
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return f"the worker process died ({cause})"

    def kill(self) -> None:
        """End the process for good. Another thread's `run` then returns."""
        self._killed = True
        self._process.kill()

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:
            self._process.kill()


def serve() -> None:
    """The child's end: a job a line in, its error or null a line out."""
    requests, answers = open(os.dup(0)), open(os.dup(1), "w")  # noqa: SIM115
    # A job's own printing and reading must not touch the pipes.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    pending: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, pending), daemon=True).start()

    from proactive_bench.sweeps.performing import attempt

    while True:
        job, out = json.loads(pending.get())
        with open(Path(out, LOG), "a") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        error = attempt(JOB.validate_python(job), Path(out))
        # Let go of the log, whose folder is about to be moved.
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 1)
            os.dup2(nowhere.fileno(), 2)
        print(json.dumps(error), file=answers, flush=True)


def _listen(requests: TextIO, pending: queue.SimpleQueue[str]) -> None:
    for line in requests:
        pending.put(line)
    # The pipe closes however the parent ends, SIGKILL included.
    os._exit(1)
