"""A plain or async `complete(prompt) -> str`, as a model."""

import asyncio
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from proactive_agents.llm.questions import Answer, Question

Complete = Callable[[str], str | Awaitable[str]]
_starting = threading.Lock()


def is_async(complete: Any) -> bool:
    return any(map(inspect.iscoroutinefunction, (complete, type(complete).__call__)))


@functools.cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One for all calls, as async clients are tied to a loop, and a notebook's own is busy."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="proactive-gym", daemon=True).start()
    return loop


async def _awaited(pending: Awaitable[str]) -> str:
    return await pending


class Function:
    def __init__(self, name: str, complete: Complete) -> None:
        self.name, self.complete = name, complete

    def identity(self) -> Any:
        return ["function", self.name]

    def __call__(self, question: Question) -> Answer:
        answer = self.complete(question.prompt)
        if inspect.isawaitable(answer):
            with _starting:
                loop = _loop(os.getpid())
            answer = asyncio.run_coroutine_threadsafe(_awaited(answer), loop).result()
        if not isinstance(answer, str):
            raise ValueError(f"complete(prompt) must return a string, not {type(answer).__name__}")
        return Answer(answer)
