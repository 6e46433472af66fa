"""PPO on GCR and US themselves, with a trade-off drawn afresh for each dialogue.

Two threads each play their own dialogues and find their own gradients, which are then added up.
That keeps two cores busier than threads inside torch would, and gives the same weights on one.
"""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import nn

from proactive_agents.agent import Batch
from proactive_agents.learning import rollouts
from proactive_agents.learning.neural import mlp, one_thread_an_operation
from proactive_agents.learning.rollouts import HORIZON, Collector, Rollout
from proactive_agents.lifecycle.training import Training
from proactive_gym.configuration import configure
from proactive_gym.registry import ACCEPTANCE_REWARD

_THREADS = 2
_CLIP = 0.2


class Critic(nn.Module):
    """Predicts the GCR and the US still to come. It serves training only."""

    mean: torch.Tensor
    scale: torch.Tensor

    def __init__(self, summaries: torch.Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", summaries.mean(dim=0))
        self.register_buffer("scale", 1 / summaries.std(dim=0).clamp(min=0.03))
        self.layers = mlp(summaries.shape[1], 128, 64, 2)

    def forward(self, summaries: torch.Tensor) -> torch.Tensor:
        return self.layers((summaries - self.mean) * self.scale)


class _Experience:
    """One thread's rollout, and the gradients of its minibatches."""

    @torch.no_grad()
    def __init__(self, rollout: Rollout, critic: Critic, rng: np.random.Generator) -> None:
        self.rollout, self.rng = rollout, rng
        self.advantages, self.returns = rollouts.advantages(rollout, critic(rollout.summaries))

    def minibatches(self, count: int) -> list[torch.Tensor]:
        """Turns or, for a recurrent network, whole members."""
        played = self.rollout.played.cpu().numpy()
        units = np.flatnonzero(played) if self.rollout.memory is None else played.shape[1]
        parts = np.array_split(self.rng.permutation(units), count)
        return [torch.from_numpy(part).to(self.returns.device) for part in parts]

    def _replay(
        self, network: nn.Module, chosen: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probabilities of a minibatch's turns, and their places in the flat rollout."""
        rollout = self.rollout
        if rollout.memory is None:
            seen = {
                key: each.flatten(0, 1).index_select(0, chosen)
                for key, each in rollout.seen.items()
            }
            return rollouts.policy(network, seen, None)[0], chosen
        memory, found = rollout.memory[chosen], []
        played, sequences = (
            rollout.played[:, chosen],
            {k: v[:, chosen] for k, v in rollout.seen.items()},
        )
        for t in range(HORIZON):
            log_probs, memory = rollouts.policy(
                network, {k: v[t] for k, v in sequences.items()}, memory
            )
            memory = memory * played[t, :, None]
            found.append(log_probs)
        turns = torch.arange(HORIZON, device=chosen.device)[:, None]
        return torch.stack(found)[played], (turns * rollout.played.shape[1] + chosen)[played]

    def loss(self, models: nn.ModuleList, chosen: torch.Tensor, entropy: float) -> torch.Tensor:
        (network, critic), rollout = models, self.rollout
        log_probs, rows = self._replay(network, chosen)
        actions, before, summaries, advantages, returns = (
            each.flatten(0, 1).index_select(0, rows)
            for each in (
                rollout.actions,
                rollout.log_probs,
                rollout.summaries,
                self.advantages,
                self.returns,
            )
        )
        ratio = (log_probs.gather(1, actions)[:, 0] - before).exp()
        gain = torch.minimum(ratio * advantages, ratio.clamp(1 - _CLIP, 1 + _CLIP) * advantages)
        spread = -(log_probs.exp() * log_probs).sum(dim=1)
        return nn.functional.mse_loss(critic(summaries), returns) - (gain + entropy * spread).mean()


class Trainer:
    """`places` are the arguments of the environments to train in, which share the members."""

    def __init__(
        self,
        network: nn.Module,
        prepare: Callable[[Batch, np.ndarray], Batch],
        training: Training,
        places: Sequence[Mapping[str, Any]],
        device: str,
        wrap: Callable[[gym.vector.VectorEnv], gym.vector.VectorEnv],
    ) -> None:
        self.network, self.training, self.device = network, training, device
        # A short run takes small batches and reuses them. A long one does best on fresh turns.
        members = int(np.clip(training.steps // 4000, 24, 1024))
        self.epochs = 1 if training.steps >= 2_000_000 else 3
        self.minibatches = 12 if members > 200 else 6
        self.collectors = []
        for thread in range(_THREADS):
            ours = places[thread::_THREADS] if len(places) % _THREADS == 0 else places
            envs = [wrap(self._make(place, members // len(ours))) for place in ours]
            rng = np.random.default_rng([training.seed, training.step, thread])
            self.collectors.append(Collector(envs, prepare, rng, device))

    def _make(self, place: Mapping[str, Any], members: int) -> gym.vector.VectorEnv:
        worlds = place.get("world")
        size = max(members, len(worlds) if isinstance(worlds, list | tuple) else 1)
        env_id = self.training.env_id
        if configure(env_id, place).settings.traits.acceptance:
            place = {"reward": ACCEPTANCE_REWARD, **place}
        return gym.make_vec(env_id, size, **{**place, "threads": 1})

    def run(self, learning_rate: float, entropy: float) -> None:
        training = self.training
        with one_thread_an_operation(), ThreadPoolExecutor(1) as pool:

            def both(job: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
                ours, *theirs = zip(*columns, strict=True)
                futures = [pool.submit(job, *arguments) for arguments in theirs]
                return [job(*ours), *(future.result() for future in futures)]

            self.network.to(self.device)
            played = both(lambda each: each.collect(self.network), self.collectors)
            critic = Critic(torch.cat([each.summaries.flatten(0, 1) for each in played]))
            self.models = nn.ModuleList([self.network, critic]).to(self.device)
            self.parameters = [each for each in self.models.parameters() if each.requires_grad]
            self.optimizer = torch.optim.Adam(self.parameters, learning_rate, eps=1e-6, fused=True)
            self._restore(training.resumed)
            training.extra_state = self._state
            while True:
                remaining = 1 - training.fraction
                self.optimizer.param_groups[0]["lr"] = learning_rate * min(
                    1, 0.02 + 1.5 * remaining
                )
                experiences = both(
                    lambda r, each: _Experience(r, critic, each.rng), played, self.collectors
                )
                for _ in range(self.epochs):
                    for chosen in zip(
                        *(each.minibatches(self.minibatches) for each in experiences), strict=True
                    ):
                        weight = [entropy * (0.05 + remaining)] * _THREADS
                        loss = self._descend(both(self._gradients, experiences, chosen, weight))
                training.advance(sum(int(each.played.sum()) for each in played), loss=loss)
                if training.finished:
                    break
                played = both(lambda each: each.collect(self.network), self.collectors)

    def _gradients(
        self, experience: _Experience, chosen: torch.Tensor, entropy: float
    ) -> tuple[float, Any]:
        loss = experience.loss(self.models, chosen, entropy)
        return loss.item(), torch.autograd.grad(loss, self.parameters, materialize_grads=True)

    def _descend(self, parts: list[tuple[float, Any]]) -> float:
        losses, gradients = zip(*parts, strict=True)
        for parameter, (first, *others) in zip(
            self.parameters, zip(*gradients, strict=True), strict=True
        ):
            parameter.grad = sum(others, first).contiguous()
        nn.utils.clip_grad_norm_(self.parameters, float(_THREADS), foreach=True)
        self.optimizer.step()
        return float(np.mean(losses))

    def _state(self) -> dict[str, np.ndarray]:
        state = {f"critic.{name}": value for name, value in self.models[1].state_dict().items()}
        for number, moments in self.optimizer.state_dict()["state"].items():
            state |= {f"adam.{number}.{name}": value for name, value in moments.items()}
        return {name: value.cpu().numpy() for name, value in state.items()}

    def _restore(self, state: Mapping[str, np.ndarray]) -> None:
        if not state:
            return
        critic, moments = {}, self.optimizer.state_dict()
        for key, value in state.items():
            part, _, name = key.partition(".")
            if part == "critic":
                critic[name] = torch.tensor(value)
            else:
                number, _, name = name.partition(".")
                moments["state"].setdefault(int(number), {})[name] = torch.tensor(value)
        self.models[1].load_state_dict(critic)
        self.optimizer.load_state_dict(moments)
