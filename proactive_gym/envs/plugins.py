"""Lets a user or a reward written in Python take its step of the turn."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from proactive_gym._support import checks
from proactive_gym.rewards import Outcome, Reward, RewardFunction
from proactive_gym.rules.constants import (
    IS_SUCCESS,
    MAX_USER_TOPICS,
    NEUTRAL,
    REWARD,
    TERMINATED,
    USER_QUIT,
)
from proactive_gym.rules.state import Output
from proactive_gym.rules.turn import BEGIN, REPLIED
from proactive_gym.settings import Settings
from proactive_gym.users import Reply, SimulatedUser, Turn, User

if TYPE_CHECKING:
    from proactive_gym.envs.dialogues import Dialogues


def _one_each(plugin: Any, size: int) -> list[Any]:
    return [plugin] if size == 1 else [copy.deepcopy(plugin) for _ in range(size)]


class Plugins:
    """Each member's own Python user and reward. An empty list means the built-in one."""

    def __init__(self, users: list[User], rewards: list[RewardFunction]) -> None:
        self.users, self.rewards = users, rewards
        self.diagnostics: dict[int, Mapping[str, float]] = {}  # Of the last replies, by member.

    @classmethod
    def of(cls, settings: Settings, size: int) -> "Plugins | None":
        users = [] if isinstance(settings.user, SimulatedUser) else _one_each(settings.user, size)
        rewards = [] if isinstance(settings.reward, Reward) else _one_each(settings.reward, size)
        return cls(users, rewards) if users or rewards else None

    def advance(self, batch: "Dialogues", commands: np.ndarray, out: Output) -> None:
        playing = np.flatnonzero(commands >= 0).tolist()
        before = batch.state.dialogues.copy()
        if self.users:
            self.diagnostics = {i: self._ask(batch, i, int(commands[i])) for i in playing}
            commands = np.where(commands >= 0, REPLIED, commands)
        batch.run_rules(commands, out)
        if self.users:
            for i in np.flatnonzero(commands == BEGIN).tolist():
                tolerance = float(batch.state.dialogues["tolerance"][i])
                self.users[i].reset(batch.world, tolerance, batch.generator(i, 1))
        if self.rewards:
            for i in playing:
                paid = self.rewards[i](_outcome(batch, i, before[i], out))
                out.values[REWARD, i] = checks.number("The reward function's result", paid)
                batch.state.turns["reward"][i, before["turn"][i]] = paid

    def _ask(self, batch: "Dialogues", i: int, action: int) -> Mapping[str, float]:
        row = batch.state.dialogues[i]
        topic = int(batch.state.slots[i, action % row["n_slots"]])
        turn = Turn(int(row["turn"]) + 1, topic, int(row["current"]), _satisfaction(row))
        reply = self.users[i].reply(turn)
        if not isinstance(reply, Reply):
            raise ValueError(f"A user's reply() must return a Reply, not {reply!r}")
        said = _checked(topic, reply, batch.world.n_topics)
        topics = list(said)
        if row["goal"] in topics:  # Naming the goal ends the turn, whoever does it.
            topics = topics[: topics.index(row["goal"]) + 1]
        record = batch.state.turns[i, row["turn"]]
        record["action"], record["n_topics"], record["quits"] = action, len(topics), reply.quits
        record["topics"][: len(topics)] = topics
        for field in ("preferences", "revealed"):
            record[field][: len(topics)] = [said[topic] for topic in topics]
        return reply.diagnostics


def _checked(topic: int, reply: Reply, n_topics: int) -> dict[int, float]:
    """The turn's topics and their preferences, in order."""
    if len(reply.topics) > MAX_USER_TOPICS:
        raise ValueError(f"A reply has at most {MAX_USER_TOPICS} topics, not {len(reply.topics)}")
    said: dict[int, float] = {}
    for named, preference in [(topic, reply.preference), *reply.topics]:
        named = checks.integer("A reply's topic id", named, 0, n_topics - 1)
        if named in said:
            raise ValueError(f"A reply names topic {named}, which this turn has already named")
        said[named] = checks.number("A reply's preference", preference, 0, 1)
    return said


def _satisfaction(row: np.void) -> float:
    return float(row["satisfaction_sum"] / row["turn"]) if row["turn"] else NEUTRAL


def _outcome(batch: "Dialogues", i: int, before: np.void, out: Output) -> Outcome:
    row, distances = batch.state.dialogues[i], batch.distances(i)
    turn = batch.state.turns[i, before["turn"]]
    topic, *user_topics = turn["topics"][: turn["n_topics"]].tolist()
    return Outcome(
        turn=int(row["turn"]),
        topic=topic,
        user_topics=tuple(user_topics),
        is_repeat=bool(row["repeats"] > before["repeats"]),
        satisfaction=float(turn["satisfaction"]),
        previous_satisfaction=_satisfaction(before),
        distance=int(distances[row["current"]]),
        previous_distance=int(distances[before["current"]]),
        is_success=bool(out.flags[IS_SUCCESS, i]),
        user_quit=bool(out.flags[USER_QUIT, i]),
        terminated=bool(out.flags[TERMINATED, i]),
        default_reward=float(turn["reward"]),
    )
