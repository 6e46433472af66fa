"""Plays a schedule's episodes on the batched rules, a batch at a time."""

from collections.abc import Generator
from contextlib import closing
from typing import Any

import numpy as np

from proactive_gym.configuration import Setup
from proactive_gym.envs.dialogues import Dialogues, usual_threads
from proactive_gym.evaluation.policies import PolicyRunner, dialogue_seed
from proactive_gym.evaluation.protocol import Schedule, playing_order
from proactive_gym.evaluation.rollout import Rollout, moves_by
from proactive_gym.evaluation.speaking import worded_by
from proactive_gym.text.speakers import Speaker
from proactive_gym.utils import calls
from proactive_gym.utils.progress import progress_bar

_BATCH = 512
_SLOTS_PER_BATCH = 2**18  # Bounds memory where every neighbour of a hub is listed.
_SLOTS_PER_STEP = 400  # With so many more slots, a step takes about a default step longer.
_PYTHON_USER_BATCH = 32  # Each member holds a deep copy of the user.


def play_schedule(
    policy: Any, setup: Setup, schedule: Schedule, speaker: Speaker | None, heard: np.ndarray
) -> Generator[tuple[Rollout, np.ndarray], None, None]:
    """Finished rollouts, with their rows of `schedule`. Each lasts until the next is asked for.

    `speaker` words the rows that `heard` marks.
    """
    runner = PolicyRunner(policy, setup.world, schedule.seed, setup.settings)
    order = playing_order(schedule)

    def play_alone(row: int) -> tuple[Rollout, np.ndarray]:
        episode = int(schedule.numbers[row])
        own = runner.for_one_dialogue(dialogue_seed(setup.settings.split, schedule.seed, episode))
        rollout = schedule.take([row]).begin(Dialogues(setup, copied=True))
        return rollout.finish(worded_by(speaker, moves_by(own), heard[[row]])), np.array([row])

    threads = max(runner.policy.concurrency, _user_concurrency(setup))
    if threads and runner.takes_batches and not runner.needs_every_row:
        # Each dialogue goes at its own pace, so that one slow answer holds up no other.
        with closing(calls.side_by_side(play_alone, order, threads)) as played:
            yield from progress_bar(played, total=len(order), unit="dialogue", delay=2)
        return
    for batch, rows in batches(setup, order, runner.takes_batches, bool(runner.policy.pure)):
        mover = worded_by(speaker, moves_by(runner), heard[rows])
        yield schedule.take(rows).begin(batch).finish(mover), rows


def _user_concurrency(setup: Setup) -> int:
    return getattr(setup.settings.python_user, "concurrency", 0)


def batches(
    setup: Setup, rows: np.ndarray, together: bool = True, pure: bool = False
) -> Generator[tuple[Dialogues, np.ndarray], None, None]:
    """`rows` in parts, each with a batch of its size.

    A policy that is a function may remember earlier turns, so its episodes aren't `together`.
    A `pure` one gets no copy of the observations, so twice as many fit.
    """
    batch = Dialogues(setup)
    if batch.python_users:
        size = _PYTHON_USER_BATCH * min(_user_concurrency(setup) or 1, 16)
    else:
        size = max(1, min(_BATCH, (1 + pure) * _SLOTS_PER_BATCH // batch.n_slots))
    size = size if together else 1
    for first in range(0, len(rows), size):
        part = rows[first : first + size]
        if batch.size != len(part):
            steps = len(part) * (1 + batch.n_slots // _SLOTS_PER_STEP)
            batch = Dialogues(setup, len(part), usual_threads(steps, setup.settings))
        yield batch, part
