"""Runs the jobs of a sweep that its folder doesn't hold yet."""

import os
import queue
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tqdm import tqdm

from proactive_agents import ZOO
from proactive_bench.store import RESULTS, Store, is_done
from proactive_bench.sweeps.plan import Job, make_plan
from proactive_bench.sweeps.pools import InProcess, Pool, Processes
from proactive_bench.sweeps.spec import Sweep
from proactive_gym._support.files import cache_dir
from proactive_gym._support.terminal import printable


class Outcome(NamedTuple):
    """Counts of runs, and what went wrong with each job that failed."""

    ran: int
    reused: int
    unfinished: int
    failures: dict[str, str]


def run_sweep(
    sweep: Sweep,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    command: str = "",
    progress: bool = True,
    bench: bool = False,
) -> Outcome:
    """Run `sweep` into the folder `out`, or resume it, and write `results.csv` there.

    `workers` is a number of processes: by default one a core, and with 0 this one does the work.
    `scheduler` is the address of a Dask scheduler to use instead.

    With `bench`, trained agents are shared with other folders through the cache, and plug-ins are
    always evaluated anew, since they may read files that no run knows about.
    """
    store = Store(Path(out))
    with _searching(sweep.folder):
        plan = make_plan(sweep)
        with store.claim(plan.entries, command):
            runs = [
                job
                for job in plan.runs.values()
                if not is_done(store.runs / job.name) or (bench and _is_bare_plugin(job))
            ]
            needed = [
                job for job in plan.trainings.values() if not is_done(store.agents / job.name)
            ]
            if bench:
                needed = [job for job in needed if not _copy_from_cache(job.name, store)]
            awaited = {job.needs for job in runs}
            trainings = [job for job in needed if job.name in awaited]

            batch = _Batch(store, command, share_agents=bench)
            if total := len(trainings) + len(runs):
                bar = tqdm(total=total, unit="job", disable=not progress, dynamic_ncols=True)
                with bar, closing(_pool(workers, scheduler, total)) as pool:
                    batch.run(pool, trainings, runs, bar)
            _write_results(store)
    return Outcome(batch.ran, len(plan.runs) - len(runs), len(runs) - batch.ran, batch.failures)


class _Batch:
    def __init__(self, store: Store, command: str, share_agents: bool) -> None:
        self.store = store
        self.command = command
        self.share_agents = share_agents
        self.ran = 0
        self.failures: dict[str, str] = {}

    def run(self, pool: Pool, trainings: list[Job], runs: list[Job], bar: tqdm) -> None:
        finished: queue.SimpleQueue[tuple[Job, Path, Future]] = queue.SimpleQueue()
        active: dict[str, str] = {}

        def start(job: Job) -> None:
            request = {"name": job.name, "command": self.command, **job.request}
            if job.needs:
                request["weights"] = str(self.store.agents / job.needs)
            scratch = self.store.scratch()
            active[job.name] = job.title
            pool.submit(request, scratch).add_done_callback(
                lambda future: finished.put((job, scratch, future))
            )

        untrained = {job.name for job in trainings}
        waiting = defaultdict(list)
        for job in runs:
            waiting[job.needs if job.needs in untrained else None].append(job)
        # Trainings are the long jobs, so they go first and the evaluations fill the gaps.
        for job in trainings + waiting[None]:
            start(job)
        while active:
            bar.set_postfix_str(printable(next(iter(active.values()))))
            job, scratch, future = finished.get()
            error = pool.collect(future, scratch)
            del active[job.name]
            if error is None:
                self._keep(job, scratch)
                for dependent in waiting[job.name]:
                    start(dependent)
                bar.update()
            else:
                log = self.store.fail(scratch, job.name, f"{job.title}: {error}")
                self.failures[job.name] = f"{job.title}: {error} (see {log})"
                bar.set_description_str(f"{len(self.failures)} failed")
                bar.update(1 + len(waiting[job.name]))
        bar.set_postfix_str("")

    def _keep(self, job: Job, scratch: Path) -> None:
        if job.request["kind"] == "evaluate":
            self.store.commit(scratch, self.store.runs / job.name)
            self.ran += 1
        else:
            self.store.commit(scratch, self.store.agents / job.name)
            if self.share_agents:
                _copy_to_cache(job.name, self.store)


@contextmanager
def _searching(folder: Path) -> Iterator[None]:
    """Let plug-ins be imported from beside the sweep file, and from the working folder."""
    before = list(sys.path)
    here = os.getcwd()
    sys.path[:] = [*(entry for entry in before if entry != here), str(folder), here]
    try:
        yield
    finally:
        sys.path[:] = before


def _pool(workers: int | None, scheduler: str | None, jobs: int) -> Pool:
    if scheduler:
        from proactive_bench.sweeps.cluster import Cluster

        return Cluster(scheduler)
    if workers is None:
        import joblib

        workers = joblib.cpu_count()  # unlike os.cpu_count, it respects a container's quota
    return Processes(min(workers, jobs)) if workers else InProcess()


def _is_bare_plugin(job: Job) -> bool:
    return job.request["agent"] not in ZOO and not (job.needs or job.request["saved"])


def _cached(name: str) -> Path:
    return cache_dir() / "bench" / name


def _copy_from_cache(name: str, store: Store) -> bool:
    if not is_done(_cached(name)):
        return False
    store.commit(shutil.copytree(_cached(name), store.scratch()), store.agents / name)
    return True


def _copy_to_cache(name: str, store: Store) -> None:
    target = _cached(name)
    # Another bench may get there first, and a read-only cache only costs training again.
    with suppress(OSError):
        target.parent.mkdir(parents=True, exist_ok=True)
        if not is_done(target):
            shutil.rmtree(target, ignore_errors=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            shutil.copytree(store.agents / name, Path(scratch, name)).rename(target)


def _write_results(store: Store) -> None:
    # Imported late: workers import this module, and have no use for pandas or SciPy.
    from proactive_bench.reports.tables import save_csv
    from proactive_bench.results import load_results

    results = load_results(store.folder)
    if results.sections:
        save_csv(results.summary(), store.folder / RESULTS)
