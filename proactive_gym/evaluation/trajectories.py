"""A policy's episodes with every observation and reward, for datasets."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from proactive_gym.configuration import Setup
from proactive_gym.envs.objectives import vector_rewards
from proactive_gym.evaluation.playing import batches
from proactive_gym.evaluation.policies import PolicyRunner
from proactive_gym.evaluation.protocol import Schedule
from proactive_gym.evaluation.rollout import moves_by
from proactive_gym.rules.constants import REWARD


class Trajectory(NamedTuple):
    observations: dict[str, np.ndarray]  # One more row than there are actions.
    actions: np.ndarray
    rewards: np.ndarray
    user_texts: list[str]
    agent_texts: list[str]


def trajectories(policy: Any, setup: Setup, schedule: Schedule) -> Iterator[list[Trajectory]]:
    """A batch at a time, so that memory doesn't grow with the number of episodes."""
    runner = PolicyRunner(policy, setup.world, schedule.seed, setup.settings)
    for batch, part in batches(setup, np.arange(len(schedule.numbers)), runner.takes_batches):
        rollout, everyone = schedule.take(part).begin(batch), np.arange(batch.size)
        seen, paid, out = [rollout.observe(everyone)], [], rollout.out
        for _ in rollout.play(moves_by(runner)):
            seen.append(rollout.observe(everyone))
            vector = setup.settings.vector_reward
            paid.append(vector_rewards(out) if vector else out.values[REWARD].copy())
        observations = {key: np.stack([each[key] for each in seen], axis=1) for key in seen[0]}
        rewards, actions = np.stack(paid, axis=1), rollout.moves()["actions"]
        yield [
            Trajectory(
                {key: rows[i, : turns + 1] for key, rows in observations.items()},
                actions[i, :turns].astype(np.int64),
                rewards[i, :turns],
                batch.user_texts(i),
                batch.agent_texts(i),
            )
            for i, turns in enumerate(batch.state.dialogues["turn"].tolist())
        ]
