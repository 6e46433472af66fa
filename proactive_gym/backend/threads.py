"""Runs kernels side by side on plain Python threads, and keeps other callers out meanwhile.

numba's own pools are process-wide, and either abort after a fork or when two threads call at once.
"""

import functools
import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])
Call = tuple[Any, tuple]  # A kernel, and its arguments.

_inboxes: list[SimpleQueue] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)  # A child inherits no threads.


def available_threads() -> int:
    """The cores, or NUMBA_NUM_THREADS."""
    import numba

    return vars(numba.config)["NUMBA_NUM_THREADS"]


def one_thread_at_a_time(method: Method) -> Method:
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


def run_in_order(calls: Sequence[Call]) -> int:
    """Add up the calls' results."""
    total = 0
    for kernel, arguments in calls:
        total += kernel.run(*arguments) or 0
    return total


def _serve(inbox: SimpleQueue) -> None:
    while True:
        calls, done = inbox.get()
        try:
            done.put(run_in_order(calls))
        except BaseException as error:
            done.put(error)
        del calls  # An idle thread shouldn't keep a closed environment's arrays alive.


def run_together(shares: Sequence[Sequence[Call]]) -> int:
    """Add up the calls' results, with a thread for each share of them and this one for the first.

    The nth share always goes to the same thread, so it can't overlap with an earlier nth.
    """
    if len(shares) == 1:
        return run_in_order(shares[0])
    while len(_inboxes) < len(shares) - 1:
        inbox: SimpleQueue = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="proactive-gym", daemon=True).start()
        _inboxes.append(inbox)
    done: SimpleQueue = SimpleQueue()
    try:
        for inbox, share in zip(_inboxes, shares[1:], strict=False):
            inbox.put((share, done))
        results = [run_in_order(shares[0]), *(done.get() for _ in shares[1:])]
    except BaseException:
        # After an interrupt, the caller must not get the state back while it is still changing.
        for inbox in _inboxes[: len(shares) - 1]:
            drained: SimpleQueue = SimpleQueue()
            inbox.put(((), drained))
            drained.get()
        raise
    for result in results:
        if isinstance(result, BaseException):
            raise result
    return sum(results)
