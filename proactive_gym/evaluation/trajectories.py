"""A policy's episodes with every observation and reward, for datasets."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.configuration import Setup
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.objectives import vector_rewards
from proactive_gym.envs.observations import observe
from proactive_gym.evaluation.playing import moves_of, play_batches
from proactive_gym.evaluation.protocol import Schedule
from proactive_gym.rules.constants import REWARD
from proactive_gym.rules.state import Output


class Trajectory(NamedTuple):
    observations: dict[str, np.ndarray]  # One more row than there are actions.
    actions: np.ndarray
    rewards: np.ndarray
    user_texts: list[str]


def trajectories(policy: Any, setup: Setup, schedule: Schedule) -> Iterator[list[Trajectory]]:
    """A batch at a time, so that memory doesn't grow with the number of episodes."""
    seen: list[dict[str, np.ndarray]] = []
    paid: list[np.ndarray] = []

    def keep(batch: Dialogues, out: Output) -> None:
        seen.append({key: rows.copy() for key, rows in observe(batch, out).items()})
        vector = batch.settings.vector_reward
        paid.append(vector_rewards(out) if vector else out.values[REWARD].copy())

    for played in play_batches(policy, setup, schedule, keep):
        observations = {key: np.stack([each[key] for each in seen], axis=1) for key in seen[0]}
        rewards, actions = np.stack(paid, axis=1), moves_of(played.batch)["actions"]
        del seen[:], paid[:]
        yield [
            Trajectory(
                {key: rows[i, : turns + 1] for key, rows in observations.items()},
                actions[i, :turns].astype(np.int64),
                rewards[i, 1 : turns + 1],
                played.batch.user_texts(i),
            )
            for i, turns in enumerate(played.table["turns"].tolist())
        ]
