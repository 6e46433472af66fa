"""Decides which of a plan's jobs must run, and says why."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from proactive_agents.lifecycle import cache, keys, reading
from proactive_bench.store import Store, finished_record
from proactive_bench.sweeps.jobs import Job
from proactive_bench.sweeps.model_calls import Revisions, most_calls
from proactive_bench.sweeps.plan import Plan
from proactive_gym.utils.terminal import say

_NAMED_JOBS = 4
_MODEL_CHANGED, _REFRESH = "its language model changed", "its language model is asked anew"


class Work:
    """The `trainings` and `runs` that are left to do, and the trainings to copy from the cache."""

    def __init__(
        self, plan: Plan, store: Store, rerun_plugins: Collection[str], refresh: bool
    ) -> None:
        self._store, self._rerun_plugins, self._refresh = store, rerun_plugins, refresh
        self._notes: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._latest = keys.latest_of_each_family(store.runs, store.agents, cache.root())
        before = {entry.place: store.runs / entry.run for entry in store.earlier}
        self._before = {e.run: before[e.place] for e in plan.entries if e.place in before}

        self._records = {name: finished_record(store.runs / name) for name in plan.runs}
        revisions = Revisions()
        self._same_models = {
            name: revisions.are_unchanged(plan.runs[name], record["models"])
            for name, record in self._records.items()
            if record and not refresh
        }
        # A training records no revision, but the runs of its agent do.
        self._outdated = {
            plan.runs[name].training for name, same in self._same_models.items() if same is False
        }

        self.cached: list[Job] = []
        self.trainings = [job for job in plan.trainings.values() if self._must_train(job)]
        retrained = {job.name for job in self.trainings}
        self.runs = [job for job in plan.runs.values() if self._must_run(job, retrained)]

    def _must_train(self, job: Job) -> bool:
        here = cache.holds(self._store.agents / job.name, job.key)
        if here and (self._refresh or job.name in self._outdated) and most_calls(job).calls:
            return self._redo(job, _REFRESH if self._refresh else _MODEL_CHANGED)
        if here and not self._doubts(job):
            return self._reuse(job, "Reusing")
        shared = cache.holds(cache.root() / job.name, job.key)
        # Only the folder that a plug-in was trained in takes its weights on trust.
        if shared and not job.key.reason_to_rerun:
            self.cached.append(job)
            return self._reuse(job, "Reusing from the cache")
        return self._redo(job, job.key.reason_to_rerun if here or shared else "")

    def _must_run(self, job: Job, retrained: set[str]) -> bool:
        if not (record := self._records[job.name]):
            return self._redo(job, "")
        if self._refresh and (most_calls(job).calls or job.key.reason_to_rerun):
            return self._redo(job, _REFRESH)
        if self._same_models.get(job.name) is False:
            return self._redo(job, _MODEL_CHANGED)
        if changed := reading.changed(record["files_read"]):
            return self._redo(job, f"{changed[0]}, which a plug-in read, changed")
        if self._doubts(job):
            return self._redo(job, job.key.reason_to_rerun)
        if job.training in retrained:
            return self._redo(job, "its agent is trained again")
        return self._reuse(job, "Reusing")

    def _doubts(self, job: Job) -> bool:
        return bool(
            job.key.unsourced or (job.kind in self._rerun_plugins and job.key.reason_to_rerun)
        )

    def _reuse(self, job: Job, verb: str) -> bool:
        caveat = ", unless a plug-in reads files that we can't see" * bool(job.key.reason_to_rerun)
        if self._same_models.get(job.name, True) is None:
            caveat += ", but its language model couldn't be checked"
        self._notes[verb, cache.UNCHANGED + caveat].append(job.title)
        return False

    def _redo(self, job: Job, reason: str) -> bool:
        if not reason and (earlier := self._earlier(job)):
            reason = job.key.differences(earlier)
        if reason:  # Otherwise it is done for the first time.
            self._notes["Redoing", reason].append(job.title)
        return True

    def _earlier(self, job: Job) -> Path | None:
        before = self._before.get(job.name)
        return before if before and before.exists() else self._latest.get(job.key.family)

    def explain(self) -> None:
        for (verb, reason), titles in self._notes.items():
            more = len(titles) - _NAMED_JOBS
            named = "; ".join(titles[:_NAMED_JOBS]) + f"; and {more} more" * (more > 0)
            say(f"{verb} {named}: {reason}.")
