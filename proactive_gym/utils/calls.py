"""Calls to language models: how many a run makes, how many at once, and when they stop.

An agent, a user or a speaker that calls a model has `calls_per_turn`, the most that it makes, and
may have a `concurrency`.
"""

import threading
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Future,
    InvalidStateError,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from typing import Any, NamedTuple, TypeVar

import numpy as np

from proactive_gym.utils import checks

Result = TypeVar("Result")

#: The diagnostics that count a turn's use of a model.
USAGE = ("calls", "cached_calls", "prompt_tokens", "completion_tokens")
#: What stands before the name of an agent's diagnostic, a user's and a speaker's.
ROLES = ("", "user_", "speaker_")
USAGE_BY_ROLE = tuple(role + name for role in ROLES for name in USAGE)
#: With a larger share of unparsable answers, a score is too much that of random moves.
MAX_UNPARSABLE = 0.05
#: A run stops if this many of its first answers are all unparsable.
FIRST_ANSWERS = 20


class ModelError(OSError):
    """A language model gave no answer, or the cap on calls was reached."""


class CapError(ModelError):
    """The cap on calls was reached."""


class Cap:
    """Counts requests, retries included, and refuses the one past `limit`."""

    def __init__(self, limit: int | None, what: str = "the cap") -> None:
        self.what = what
        self.limit = None if limit is None else checks.integer("max_calls", limit, 0)
        self.count, self._lock = 0, threading.Lock()

    def add_one(self) -> None:
        with self._lock:
            if self.count == self.limit:
                raise CapError(
                    f"Stopped at {self.what} of {self.limit:,} new calls. Answers that were "
                    "cached are kept, so running it again goes on from there"
                )
            self.count += 1


class Run:
    """What the models of one evaluation, training or sweep share."""

    def __init__(self, cap: Cap, refresh: bool) -> None:
        self.cap, self.refresh = cap, refresh
        self.parsed: set[str] = set()  # The roles that have given a readable answer.
        self.unparsable: Counter[str] = Counter()


class _Threads(NamedTuple):
    """The signals of one `side_by_side`."""

    failed: Future  # No new request may start. Those in flight are paid for, so they finish.
    abandoned: Future  # Nobody waits even for those.


_runs: ContextVar[tuple[Run, ...]] = ContextVar("runs", default=())
_threads: ContextVar[tuple[_Threads, ...]] = ContextVar("threads", default=())


@contextmanager
def capped(limit: int | None, what: str = "the cap", refresh: bool = False) -> Iterator[Cap]:
    """A run that may send `limit` requests, to all models together.

    With `refresh`, they ask anew and replace their cached answers.
    """
    outer = current_run()
    run = Run(Cap(limit, what), refresh or bool(outer and outer.refresh))
    token = _runs.set((*_runs.get(), run))
    try:
        yield run.cap
    finally:
        _runs.reset(token)


def current_run() -> Run | None:
    return next(reversed(_runs.get()), None)


def permit(own: Cap) -> None:
    """Called before each request. It raises past a cap, or if another thread has failed."""
    if any(each.failed.done() for each in _threads.get()):
        raise CancelledError
    for cap in (*(run.cap for run in _runs.get()), own):
        cap.add_one()


def count_answer(role: str, answer: str, parsed: bool) -> None:
    """Stops a run whose first answers, as the "agent" or the "user", are all unparsable."""
    run = current_run()
    if run is None or role in run.parsed:
        return
    if parsed:
        run.parsed.add(role)
        return
    run.unparsable[role] += 1
    if run.unparsable[role] >= FIRST_ANSWERS:
        raise ModelError(
            f"The {role}'s first {FIRST_ANSWERS} answers were all unparsable, such as "
            f"{answer[:200]!r}. Check the model, its chat template and the prompt"
        )


def departures(turn_diagnostics: Mapping[str, np.ndarray]) -> tuple[str, ...]:
    """What keeps the score of a model's answers from being compared with the published ones."""
    unparsable = turn_diagnostics.get("unparsable", np.zeros(0))
    too_many = np.nansum(unparsable) > MAX_UNPARSABLE * np.isfinite(unparsable).sum()
    return (f"over {MAX_UNPARSABLE:.0%} unparsable answers",) if too_many else ()


def calls_per_turn(player: Any) -> int:
    """Its own figure, or else that of the models which it holds."""
    holders = (
        [player] if hasattr(player, "calls_per_turn") else getattr(player, "__dict__", {}).values()
    )
    return sum(getattr(each, "calls_per_turn", 0) for each in holders)


def forecast(turns: int, calls: int) -> str:
    return (
        f"This may make up to {calls:,} calls to language models, over at most {turns:,} turns. "
        "Dialogues that end early take fewer, and cached answers none"
    )


def pause(seconds: float) -> None:
    """Sleep before a retry, or until another thread fails."""
    wait([Future(), *(each.failed for each in _threads.get())], seconds, FIRST_COMPLETED)


def stop_if_interrupted() -> None:
    if any(each.abandoned.done() for each in _threads.get()):
        raise CancelledError


def interruptible(request: Callable[[], Result]) -> Result:
    """`request()`, which is left behind at Ctrl-C. That signal reaches only the main thread."""
    if not _threads.get():
        return request()
    result: Future[Result] = Future()

    def work() -> None:
        try:
            result.set_result(request())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=copy_context().run, args=(work,), daemon=True).start()
    wait([result, *(each.abandoned for each in _threads.get())], None, FIRST_COMPLETED)
    stop_if_interrupted()
    return result.result()


def side_by_side(
    job: Callable[[Any], Result], items: Iterable[Any], threads: int
) -> Generator[Result, None, None]:
    """`map` on threads. After a failure or an interrupt, no thread sends another request."""
    if threads <= 1:
        yield from map(job, items)
        return
    signals, context = _Threads(Future(), Future()), copy_context()
    context.run(_threads.set, (*_threads.get(), signals))

    def fail(error: BaseException) -> None:
        with suppress(InvalidStateError):  # The first error is the cause.
            signals.failed.set_result(error)

    def attempt(item: Any) -> Result:
        if signals.failed.done():
            raise CancelledError
        try:
            return context.copy().run(job, item)
        except BaseException as error:
            fail(error)
            raise

    with ThreadPoolExecutor(threads, "proactive-gym") as pool:
        try:
            yield from pool.map(attempt, items)
        except Exception as error:
            fail(error)
            pool.shutdown()
            first = signals.failed.result()
            raise first from first.__cause__
        finally:
            fail(CancelledError())
            signals.abandoned.set_result(None)
