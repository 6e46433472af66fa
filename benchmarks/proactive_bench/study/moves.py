"""Asks each agent for its moves on its own threads, so that a slow one holds up no other."""

import asyncio
import functools
import json
import math
import queue
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from proactive_bench.study.flow import Flow, Screen
from proactive_bench.study.store import DONT_KNOW, Row
from proactive_gym import Conversation
from proactive_gym.text.likings import SCALE
from proactive_gym.utils.terminal import say

RETRY_SECONDS = 2.0


def _liking(rating: int) -> float | None:
    return None if rating == DONT_KNOW else SCALE[rating - 1]


class _Workers:
    """One agent's threads. The standard pool's would keep Ctrl-C waiting for a stalled model."""

    def __init__(self, count: int) -> None:
        self._count, self._jobs = count, queue.SimpleQueue[Any]()
        for _ in range(count):
            threading.Thread(target=self._work, daemon=True).start()

    def run(self, job: Callable[[], Any]) -> asyncio.Future[Any]:
        result: Future[Any] = Future()
        result.set_running_or_notify_cancel()
        self._jobs.put((job, result))
        return asyncio.wrap_future(result)

    def _work(self) -> None:
        for job, result in iter(self._jobs.get, None):
            try:
                result.set_result(job())
            except Exception as error:
                result.set_exception(error)

    def close(self) -> None:
        for _ in range(self._count):
            self._jobs.put(None)


class Moves:
    def __init__(self, flow: Flow) -> None:
        self._flow, self._materials = flow, flow.materials
        self._tasks: dict[tuple[int, int], asyncio.Task[None]] = {}
        # By participant, their dialogue's place and its conversation. The store has the same.
        self._live: dict[int, tuple[int, Conversation]] = {}
        self._workers = [
            _Workers(max(1, *(getattr(each, "concurrency", 1) for each in (a.policy, a.speaker))))
            for a in self._materials.agents
        ]

    def close(self) -> None:
        for each in self._workers:
            each.close()

    def request(self, screen: Screen) -> asyncio.Task[None]:
        """Have the move made that `screen` is waiting for, if it isn't under way."""
        key = screen.dialogue["participant"], screen.dialogue["place"]
        if key not in self._tasks:
            self._tasks[key] = asyncio.create_task(self._move(screen, key))
        return self._tasks[key]

    def forget(self, screen: Screen) -> None:
        self._live.pop(screen.person["number"], None)

    async def _move(self, screen: Screen, key: tuple[int, int]) -> None:
        dialogue, began = screen.dialogue, time.monotonic()
        place, live = self._live.pop(key[0], (0, None))
        try:
            play = functools.partial(self._play, screen, live if place == key[1] else None)
            talk, move = await self._workers[dialogue["agent"]].run(play)
            if (early := began + self._materials.file.min_delay - time.monotonic()) > 0:
                await asyncio.sleep(early)
            waited = time.monotonic() - began
            self._flow.add_move(dialogue, len(screen.turns) + 1, waited=waited, **move)
            self._live[key[0]] = key[1], talk
        except Exception as error:  # The page goes on waiting, and its next request tries again.
            say(f"{self._materials.agents[dialogue['agent']].label} failed to move: {error!r}")
            await asyncio.sleep(RETRY_SECONDS)
        finally:
            del self._tasks[key]

    def _play(self, screen: Screen, live: Conversation | None) -> tuple[Conversation, dict]:
        talk = live or self._resume(screen.dialogue)
        if screen.turns:
            self._observe(talk, screen.turns[-1])
        line = talk.next_line()
        reported = {name: value for name, value in talk.diagnostics.items() if math.isfinite(value)}
        move = {"topic": talk.next_topic(), "line": line, "diagnostics": json.dumps(reported)}
        return talk, {**move, "state": talk.to_json()}

    def _resume(self, dialogue: Row) -> Conversation:
        materials, agent = self._materials, self._materials.agents[dialogue["agent"]]
        if dialogue["state"] is None:
            episode = dialogue["participant"] * materials.design["dialogues"] + dialogue["place"]
            return materials.conversation(dialogue["agent"], dialogue["task"], episode)
        return Conversation.from_json(
            agent.policy, dialogue["state"], speaker=agent.speaker, world=materials.world
        )

    def _observe(self, talk: Conversation, turn: Row) -> None:
        if turn["about"]:
            question = self._materials.wording["asked"].format(
                self._materials.spoken(turn["topic"])
            )
            talk.add_aside("user", question)
            talk.add_aside("agent", turn["about"])
        raised = [(turn["raised"], _liking(turn["raised_rating"]))] if turn["raised"] else []
        talk.observe(_liking(turn["rating"]), topics=raised, text=turn["text"])
