"""A plain or async `complete(prompt) -> str`, as a model."""

import asyncio
import functools
import inspect
import os
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from proactive_agents.llm.backend import Backend, Send
from proactive_agents.llm.completions import Completion
from proactive_agents.llm.questions import Question
from proactive_gym.utils import calls

Complete = Callable[[str], str | Awaitable[str]]
_starting = threading.Lock()


def is_async(complete: Any) -> bool:
    return any(map(inspect.iscoroutinefunction, (complete, type(complete).__call__)))


@functools.cache
def _loop(process: int) -> asyncio.AbstractEventLoop:
    """One loop a process: async clients are tied to theirs, and a notebook's is already running."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="proactive-gym", daemon=True).start()
    return loop


async def _awaited(pending: Awaitable[str]) -> str:
    return await pending


class Function(Backend):
    def __init__(self, name: str, function: Complete) -> None:
        self.name, self.function = name, function

    def identify(self, send: Send) -> list[Any]:
        return ["function", self.name]

    def complete(self, question: Question) -> Completion:
        text = calls.interruptible(lambda: self._call(question.prompt))
        if not isinstance(text, str):
            raise ValueError(f"complete(prompt) must return a string, not {type(text).__name__}")
        return Completion(text)

    def _call(self, prompt: str) -> Any:
        result = self.function(prompt)
        if not inspect.isawaitable(result):
            return result
        with _starting:
            loop = _loop(os.getpid())
        return asyncio.run_coroutine_threadsafe(_awaited(result), loop).result()
