"""Runs the jobs of a sweep that its folder doesn't hold yet."""

import os
import queue
from collections import defaultdict
from collections.abc import Collection
from concurrent.futures import Future
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from proactive_agents.lifecycle import cache
from proactive_bench.store import Store, claim_store
from proactive_bench.sweeps.jobs import Job
from proactive_bench.sweeps.model_calls import divide_cap
from proactive_bench.sweeps.plan import make_plan
from proactive_bench.sweeps.pools import InProcess, Pool, Processes, usable_cores
from proactive_bench.sweeps.reuse import Work
from proactive_bench.sweeps.spec import Sweep
from proactive_bench.sweeps.summary import Printer, summarise
from proactive_gym.utils import calls, plugins
from proactive_gym.utils.progress import progress_bar
from proactive_gym.utils.terminal import printable


class SweepOutcome(NamedTuple):
    """Counts of runs, what went wrong with each job that failed, and what the `printer` made."""

    ran: int
    reused: int
    unfinished: int
    failures: dict[str, str]
    summary: str


def run_sweep(
    sweep: Sweep,
    out: str | os.PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    command: str = "",
    progress: bool = True,
    rerun_plugins: Collection[str] = (),
    max_calls: int | None = None,
    refresh: bool = False,
    printer: Printer | None = None,
) -> SweepOutcome:
    """Run `sweep` into the folder `out`, or resume it, and write `results.csv` there.

    `workers` is a number of processes: by default one a core, and with 0 this one does the work.
    `scheduler` is the address of a Dask scheduler to use instead.

    `rerun_plugins` lists the kinds of job, "train" and "evaluate", that are never reused if they
    involve a plug-in, which may read files that we can't see. `max_calls` caps the new calls to
    language models, and `refresh` asks them anew. What `printer` prints of the results is returned.
    """
    with plugins.searching(sweep.folder):
        plan = make_plan(sweep)
        for job in plan.runs.values() if workers != 0 or scheduler else ():
            for name in job.key.unsourced:
                raise ValueError(
                    f"workers cannot import {name}: pass workers=0, or move it to a module"
                )
        with claim_store(out) as store:
            with calls.capped(max_calls) as probes:
                work = Work(plan, store, rerun_plugins, refresh)
            store.start(plan.entries, command, redoes=bool(work.runs))
            work.explain()
            for job in work.runs:  # If its new run fails, the old one must not stand for it.
                store.folder.discard(f"runs/{job.name}")
            for job in work.cached:
                cache.copy(cache.root() / job.name, scratch := store.folder.scratch())
                _install(store, job, scratch)

            runs = work.runs
            left = None if max_calls is None else max_calls - probes.count
            caps = divide_cap(work.trainings + runs, left)
            batch = _Batch(store, {"command": command, "refresh": refresh}, caps)
            if total := len(work.trainings) + len(runs):
                bar = progress_bar(total=total, unit="job", show=progress)
                with bar, closing(_pool(workers, scheduler, total)) as pool:
                    batch.run(pool, work.trainings, runs, bar)
            summary = summarise(store, printer)
    return SweepOutcome(
        batch.ran, len(plan.runs) - len(runs), len(runs) - batch.ran, batch.failures, summary
    )


def _install(store: Store, job: Job, scratch: Path) -> None:
    job.key.save(scratch)
    store.folder.install(scratch, f"{'agents' if job.kind == 'train' else 'runs'}/{job.name}")


class _Batch:
    def __init__(self, store: Store, shared: dict[str, Any], caps: dict[str, int | None]) -> None:
        """`shared` goes into every job."""
        self.store, self.shared, self.caps = store, shared, caps
        self.ran = 0
        self.failures: dict[str, str] = {}

    def run(self, pool: Pool, trainings: list[Job], runs: list[Job], bar: tqdm) -> None:
        finished: queue.SimpleQueue[tuple[Job, Path, Future]] = queue.SimpleQueue()
        active: dict[str, str] = {}

        def start(job: Job) -> None:
            weights = {"weights": str(self.store.agents / job.training)} if job.training else {}
            more = {**self.shared, "max_calls": self.caps[job.name], **weights}
            scratch = self.store.folder.scratch()
            active[job.name] = job.title
            pool.submit(job.model_copy(update=more), scratch).add_done_callback(
                lambda future: finished.put((job, scratch, future))
            )

        untrained = {job.name for job in trainings}
        waiting = defaultdict(list)
        for job in runs:
            waiting[job.training if job.training in untrained else None].append(job)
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
        _install(self.store, job, scratch)
        if job.kind == "train":
            cache.keep(job.key, self.store.agents / job.name)
        else:
            self.ran += 1


def _pool(workers: int | None, scheduler: str | None, jobs: int) -> Pool:
    if scheduler:
        from proactive_bench.sweeps.cluster import Cluster

        return Cluster(scheduler)
    workers = usable_cores() if workers is None else workers
    return Processes(min(workers, jobs)) if workers else InProcess()
