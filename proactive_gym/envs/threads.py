"""Runs kernels side by side on plain Python threads, and keeps other callers out meanwhile.

numba's own pools are process-wide, and either abort after a fork or when two threads call at once.
"""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar, cast

import numba

Method = TypeVar("Method", bound=Callable[..., Any])
Share = Sequence[Any]  # One thread's lanes.
Job = tuple[Any, tuple]  # A kernel, and its arguments after the lane.

# With fewer members than this, waking a thread costs more than it saves.
_MEMBERS_PER_THREAD = 256
_inboxes: list[SimpleQueue] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)  # A child inherits no threads.


def usual_threads(members: int, lookahead: bool) -> int:
    work = members * (4 if lookahead else 1)
    return max(1, min(vars(numba.config)["NUMBA_NUM_THREADS"], work // _MEMBERS_PER_THREAD))


def alone(method: Method) -> Method:
    """Refuse a call while another thread holds the object's `_lock`, an RLock."""

    @functools.wraps(method)
    def guarded(self: Any, *arguments: Any, **keywords: Any) -> Any:
        lock = self._lock
        try:  # Taken inside, so that an interrupt can't leave it held.
            if lock.acquire(False):
                return method(self, *arguments, **keywords)
            raise RuntimeError(
                "Two threads are using one environment at once: give each thread its own"
            )
        finally:
            try:  # noqa: SIM105 (a step can't afford `suppress`)
                lock.release()
            except RuntimeError:  # It was the other thread's.
                pass

    return cast(Method, guarded)


def _run(jobs: Sequence[Job], share: Share) -> int:
    total = 0
    for kernel, arguments in jobs:
        for lane in share:
            total += kernel.run(lane, *arguments) or 0
    return total


def _serve(inbox: SimpleQueue) -> None:
    while True:
        *job, done = inbox.get()
        try:
            done.put(_run(*job))
        except BaseException as error:
            done.put(error)
        del job  # An idle thread shouldn't keep a closed environment's arrays alive.


def run_together(jobs: Sequence[Job], shares: Sequence[Share]) -> int:
    """Add up the jobs' results, with a thread for each share and this one for the first.

    A share always goes to the same thread, so two calls can't overlap on the same members.
    """
    if len(shares) == 1:
        return _run(jobs, shares[0])
    while len(_inboxes) < len(shares) - 1:
        inbox: SimpleQueue = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="proactive-gym", daemon=True).start()
        _inboxes.append(inbox)
    done: SimpleQueue = SimpleQueue()
    try:
        for inbox, share in zip(_inboxes, shares[1:], strict=False):
            inbox.put((jobs, share, done))
        results = [_run(jobs, shares[0]), *(done.get() for _ in shares[1:])]
    except BaseException:
        # After an interrupt, the caller must not get the state back while it is still changing.
        for inbox in _inboxes[: len(shares) - 1]:
            drained: SimpleQueue = SimpleQueue()
            inbox.put(((), (), drained))
            drained.get()
        raise
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return sum(results)
