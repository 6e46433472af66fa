"""Where jobs run on this machine. `cluster.py` offers the same three methods through Dask."""

import math
import os
import queue
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from proactive_bench.sweeps.jobs import Job
from proactive_bench.sweeps.performing import perform
from proactive_bench.sweeps.worker import Worker


def usable_cores() -> int:
    """Unlike `os.cpu_count`, this respects a scheduler's binding and a container's quota."""
    cores = (
        len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError):  # No such control group, or no quota in it.
            text = " ".join(Path("/sys/fs/cgroup", name).read_text() for name in names)
            quota, period = map(int, text.split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores


class Pool(Protocol):
    def submit(self, job: Job, out: Path) -> Future:
        """Start a job whose files are to end up in the new folder `out`."""

    def collect(self, future: Future, out: Path) -> str | None:
        """Finish a job whose future is done. Returns what went wrong, if anything did."""

    def close(self) -> None:
        """Stop, and drop whatever is unfinished."""


class Processes:
    def __init__(self, size: int) -> None:
        self._workers = [Worker() for _ in range(size)]
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in self._workers:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(size)

    def submit(self, job: Job, out: Path) -> Future:
        return self._threads.submit(self._run, job, out)

    def _run(self, job: Job, out: Path) -> str | None:
        out.mkdir()
        worker = self._idle.get()
        try:
            return worker.run(job, out)
        finally:
            self._idle.put(worker)

    def collect(self, future: Future, out: Path) -> str | None:
        return future.result()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for worker in self._workers:
            worker.kill()
        self._threads.shutdown()
        for worker in self._workers:
            worker.close()


class InProcess:
    """For debugging: prints and breakpoints work, and an error is raised as it is."""

    def submit(self, job: Job, out: Path) -> Future:
        future: Future = Future()
        future.set_result(job)
        return future

    def collect(self, future: Future, out: Path) -> str | None:
        out.mkdir()
        perform(future.result(), out)
        return None

    def close(self) -> None:
        pass
