"""Players that wait on a language model: how many calls they make, and how many at once.

Such a player has `calls_per_turn`, the most that it makes, and may have a `concurrency`.
"""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from typing import Any, TypeVar

from proactive_gym.utils import checks

Result = TypeVar("Result")

#: The diagnostics that count a turn's use of a model. A user's have "user_" before them.
USAGE = ("calls", "prompt_tokens", "completion_tokens")


class ModelError(OSError):
    """A language model gave no answer, or the cap on calls was reached."""


class Cap:
    def __init__(self, limit: int | None, what: str = "the cap") -> None:
        self.what = what
        self.limit = None if limit is None else checks.integer("max_calls", limit, 0)
        self.spent, self._lock = 0, threading.Lock()

    def spend(self) -> None:
        with self._lock:
            if self.spent == self.limit:
                raise ModelError(
                    f"Stopped at {self.what} of {self.limit:,} new calls. The answers so far are "
                    "cached, so running it again goes on from here"
                )
            self.spent += 1


_caps: ContextVar[tuple[Cap, ...]] = ContextVar("caps", default=())
_failures: ContextVar[tuple[list, ...]] = ContextVar("failures", default=())


@contextmanager
def capped(limit: int | None, what: str = "the cap") -> Iterator[None]:
    """Allow that many new calls inside the block, to all models together."""
    token = _caps.set((*_caps.get(), Cap(limit, what)))
    try:
        yield
    finally:
        _caps.reset(token)


def permit(own: Cap) -> None:
    """Called before each new call. It raises past a cap, or if work beside it has failed."""
    if any(_failures.get()):
        raise CancelledError
    for cap in (*_caps.get(), own):
        cap.spend()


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


def side_by_side(
    job: Callable[[Any], Result], items: Iterable[Any], threads: int
) -> Generator[Result, None, None]:
    """`map` on threads. After a failure or an interrupt, no thread begins another call."""
    if threads <= 1:
        yield from map(job, items)
        return
    failures: list[BaseException] = []
    context = copy_context()
    context.run(_failures.set, (*_failures.get(), failures))

    def attempt(item: Any) -> Result:
        if failures:
            raise CancelledError
        try:
            return context.copy().run(job, item)
        except BaseException as error:
            failures.append(error)
            raise

    with ThreadPoolExecutor(threads, "proactive-gym") as pool:
        try:
            yield from pool.map(attempt, items)
        except CancelledError:
            raise failures[0] from failures[0].__cause__
        finally:
            failures.append(CancelledError())
