"""Runs kernels side by side on plain Python threads.

numba's own pools are process-wide, and either abort after a fork or when two threads call at once.
"""

import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

_inboxes: list[SimpleQueue] = []
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_inboxes.clear)  # A child inherits no threads.


def _serve(inbox: SimpleQueue) -> None:
    while True:
        kernel, arguments, done = inbox.get()
        try:
            done.put(kernel(*arguments))
        except BaseException as error:
            done.put(error)
        del arguments  # An idle thread shouldn't keep a closed environment's arrays alive.


def run_together(kernel: Callable[..., None], jobs: Sequence[tuple[Any, ...]]) -> None:
    """Call `kernel(*job)` for every job, the first on this thread, and wait for all."""
    while len(_inboxes) < len(jobs) - 1:
        inbox: SimpleQueue = SimpleQueue()
        threading.Thread(target=_serve, args=(inbox,), name="proactive-gym", daemon=True).start()
        _inboxes.append(inbox)
    done: SimpleQueue = SimpleQueue()
    for inbox, job in zip(_inboxes, jobs[1:], strict=False):
        inbox.put((kernel, job, done))
    kernel(*jobs[0])
    for error in [done.get() for _ in jobs[1:]]:
        if error is not None:
            raise error
