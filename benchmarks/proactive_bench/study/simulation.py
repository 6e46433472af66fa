"""What the simulated users do with a study's agents and tasks."""

from collections.abc import Iterator
from contextlib import closing
from statistics import fmean

import numpy as np

from proactive_bench.study.materials import Agent, Materials
from proactive_bench.study.store import Store
from proactive_gym.configuration import configure
from proactive_gym.evaluation.playing import play_schedule
from proactive_gym.evaluation.policies import settings_for
from proactive_gym.evaluation.protocol import Schedule
from proactive_gym.text.likings import point_of
from proactive_gym.utils import calls
from proactive_gym.utils.terminal import say

_USERS, _USERS_OF_A_MODEL = 200, 5  # On each task. A model's calls take time and money.


def store_predictions(materials: Materials, store: Store) -> None:
    """Play each agent's simulated users, unless the store has as many."""
    n_tasks = len(materials.design["tasks"])
    for number, agent in enumerate(materials.agents):
        count, calls_per_turn = materials.file.simulated_users, calls.calls_per_turn(agent.policy)
        if count is None:
            count = _USERS_OF_A_MODEL if calls_per_turn else _USERS
        total = count * n_tasks
        if total <= store.row("SELECT count(*) FROM simulated WHERE agent = ?", number)[0]:
            continue
        say(f"Playing {total:,} simulated users with {agent.label}. simulated_users = 0 skips it.")
        if calls_per_turn:
            turns = total * materials.design["max_turns"]
            say(f"{calls.forecast(turns, turns * calls_per_turn)}.")
        rows = [(number, *row) for row in _play(materials, agent, total)]
        with store.transaction():
            store.rows("DELETE FROM simulated WHERE agent = ?", number)
            store.database.executemany("INSERT INTO simulated VALUES (?, ?, ?, ?, ?)", rows)


def _play(materials: Materials, agent: Agent, total: int) -> Iterator[tuple[int, str, float, int]]:
    """Each dialogue's task, outcome, mean liking on the five-point scale, and turns."""
    env_id, topic_id = materials.design["world"], materials.world.topic_id
    setup = configure(env_id, settings_for(agent.policy, env_id, materials.settings))
    tasks = [
        (topic_id(each["start"]), topic_id(each["goal"])) for each in materials.design["tasks"]
    ]
    numbers = np.arange(total)
    schedule = Schedule(materials.file.seed, numbers, tasks=np.array(tasks)[numbers % len(tasks)])
    played = play_schedule(agent.policy, setup, schedule, None, np.zeros(total, np.bool_))
    with calls.capped(None), closing(played):
        for rollout, rows in played:
            for member, row in enumerate(rows.tolist()):
                dialogue = rollout.transcript(member)
                liking = fmean(point_of(turn.preference or 0) for turn in dialogue.turns)
                yield row % len(tasks), dialogue.outcome, liking, len(dialogue.turns)
