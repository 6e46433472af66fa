"""DeepPath (Xiong et al., 2017): a path finder, taught shortest paths and then by REINFORCE."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from proactive_agents.agent import Batch, best_slots
from proactive_agents.baselines.topic_agent import TopicAgent, TopicNetwork, candidates
from proactive_agents.learning.memory import ObservationStore
from proactive_agents.learning.neural import MASKED, Tensors, fill_slots, mlp, tensors
from proactive_agents.lifecycle.training import Training
from proactive_gym import CANDIDATE_COLUMNS, Report

DISTANCE = CANDIDATE_COLUMNS.index("distance")
NUM_ENVS = 32
TEACHING_SHARE = 0.5  # of the budget
STEPS_PER_UPDATE = 8
# As in the authors' released code, which leaves out their paper's reward for diversity.
SUCCESS, EFFICIENCY, FAILURE = 0.1, 0.9, -0.05
WIDTHS = (512, 1024)


class PathNetwork(TopicNetwork):
    """From (current, goal - current) to a direction, along which the neighbours are scored."""

    inputs = ("candidate_ids", "current_id", "goal_id")

    def __init__(self, tables: Mapping[str, np.ndarray]) -> None:
        super().__init__(tables)
        # Saved weights bring their own widths.
        saved = [
            len(tables[name]) for name in ("direction.0.bias", "direction.2.bias") if name in tables
        ]
        self.direction = mlp(2 * self.dimensions, *(saved or WIDTHS), self.dimensions)

    def forward(self, observation: Tensors) -> torch.Tensor:
        current = self.embed(observation["current_id"][:, 0])
        goal = self.embed(observation["goal_id"][:, 0])
        direction = self.direction(torch.cat([current, goal - current], dim=1))
        filled, rows, topics = candidates(observation)
        return fill_slots(self.similarity(direction, rows, topics), filled)


def teaching_loss(log_policy: torch.Tensor, observation: Tensors) -> torch.Tensor:
    """For each row, how unlikely a step along a shortest path is. Only the teacher sees these."""
    distances = observation["candidates"][..., DISTANCE].where(observation["action_mask"] > 0, 2)
    detours = distances > distances.amin(dim=1, keepdim=True)
    return -log_policy.masked_fill(detours, MASKED).logsumexp(dim=1)


def path_reward(length: int, success: bool) -> float:
    return SUCCESS + EFFICIENCY / length if success else FAILURE


class DeepPath(TopicAgent):
    """Aims at the goal alone."""

    network_class = PathNetwork
    default_steps = 1_000_000  # It has levelled off by then.

    def __init__(self, learning_rate: float = 1e-3) -> None:
        super().__init__()
        self.learning_rate = learning_rate

    def act(self, batch: Batch, deterministic: bool) -> np.ndarray:
        logits = self.score(batch)
        noise = 0 if deterministic else self.rng.gumbel(size=logits.shape)
        return best_slots(logits + noise, batch["action_mask"])

    def validation_score(self, report: Report) -> float:
        return report.gcr

    def learn(self, training: Training) -> None:
        env = training.make_vec(NUM_ENVS)
        optimizer = torch.optim.Adam(self.network.parameters(), self.learning_rate, fused=True)
        self._teach(env, env.reset(seed=training.seed)[0], optimizer, training)
        self._reinforce(env, env.reset()[0], optimizer, training)
        env.close()

    def _sample(self, batch: Batch, training: Training) -> np.ndarray:
        # The run's generator, since validation reseeds the agent's own.
        logits = self.score(batch)
        return best_slots(logits + training.rng.gumbel(size=logits.shape), batch["action_mask"])

    def _teach(self, env: Any, batch: Batch, optimizer: Any, training: Training) -> None:
        """Follow shortest paths, with random detours, and learn the teacher's step everywhere."""
        while training.fraction < TEACHING_SHARE:
            observation = tensors(batch)
            loss = teaching_loss(self.network(observation).log_softmax(dim=1), observation).mean()
            _descend(optimizer, loss)
            on_path = training.rng.random((NUM_ENVS, 1)) > 0.2
            closeness = -observation["candidates"][..., DISTANCE].numpy() * on_path
            batch, *_ = env.step(best_slots(closeness, batch["action_mask"]))
            training.advance(NUM_ENVS, teaching_loss=loss.item())

    def _reinforce(self, env: Any, batch: Batch, optimizer: Any, training: Training) -> None:
        # A ring of recent steps, long enough to hold an episode until the update after its end.
        depth = batch["derailed"].shape[1] + STEPS_PER_UPDATE
        keys = (*self.network.inputs, "candidates")
        store = ObservationStore(depth * NUM_ENVS, env.single_observation_space, keys)
        slots = np.zeros(depth * NUM_ENVS, np.int64)
        members, began = np.arange(NUM_ENVS), np.zeros(NUM_ENVS, np.int64)
        episodes: list[tuple[np.ndarray, float, bool]] = []
        clock = 0
        while not training.finished:
            rows = clock % depth * NUM_ENVS + members
            store.put(rows, batch)
            slots[rows] = self._sample(batch, training)
            batch, _, ended, _, info = env.step(slots[rows])
            clock += 1
            for member in np.flatnonzero(ended):
                steps = np.arange(began[member], clock) % depth * NUM_ENVS + member
                success = bool(info["final_info"]["is_success"][member])
                episodes.append((steps, path_reward(len(steps), success), success))
                began[member] = clock
            if clock % STEPS_PER_UPDATE == 0 and episodes:
                _descend(optimizer, self._episode_loss(episodes, store, slots))
                training.log(path_reward=float(np.mean([episode[1] for episode in episodes])))
                episodes.clear()
            training.advance(NUM_ENVS)

    def _episode_loss(
        self,
        episodes: list[tuple[np.ndarray, float, bool]],
        store: ObservationStore,
        slots: np.ndarray,
    ) -> torch.Tensor:
        """REINFORCE against the batch's mean reward. The teacher also corrects failed episodes."""
        steps, rewards, successes = zip(*episodes, strict=True)
        rows, lengths = np.concatenate(steps), [len(episode) for episode in steps]
        advantages = torch.tensor(np.repeat(rewards - np.mean(rewards), lengths))
        failed = ~torch.tensor(np.repeat(successes, lengths))
        observation = tensors(store.get(rows))
        log_policy = self.network(observation).log_softmax(dim=1)
        played = log_policy[torch.arange(len(rows)), torch.tensor(slots[rows])]
        return (failed * teaching_loss(log_policy, observation) - advantages * played).mean()


def _descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
