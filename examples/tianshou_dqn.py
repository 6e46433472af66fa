"""Masked DQN with Tianshou 2. Needs `pip install tianshou`."""

import argparse

import gymnasium as gym
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from torch import nn

import proactive_gym

ENV_ID, NUM_ENVS = "ProactiveSynthetic-v0", 16


class SlotValues(nn.Module):
    """Slots are shuffled each turn, so one network values them all."""

    def __init__(self, slots, columns):
        super().__init__()
        self.table = (slots, columns)
        self.net = nn.Sequential(nn.Linear(columns, 64), nn.ReLU(), nn.Linear(64, 1))

    def forward(self, flat, state=None, info=None):
        candidates = torch.as_tensor(flat)[:, : self.table[0] * self.table[1]]
        return self.net(candidates.unflatten(1, self.table)).squeeze(-1), state


def main(steps, seed):
    torch.manual_seed(seed)
    np.random.seed(seed)
    envs = DummyVectorEnv([lambda: proactive_gym.TianshouAdapter(gym.make(ENV_ID))] * NUM_ENVS)
    envs.seed(proactive_gym.run_seed(seed))
    actions = envs.action_space[0]
    model = SlotValues(int(actions.n), len(proactive_gym.CANDIDATE_COLUMNS))
    policy = DiscreteQLearningPolicy(model=model, action_space=actions, eps_training=0.2)
    dqn = DQN(policy=policy, optim=AdamOptimizerFactory(lr=3e-3), gamma=0.9, target_update_freq=100)
    buffer = VectorReplayBuffer(2 * steps, NUM_ENVS)

    @torch.no_grad()
    def greedy(observation):
        values = model(proactive_gym.flatten_observation(observation)[None])[0][0].numpy()
        return int(np.where(observation["action_mask"], values, -np.inf).argmax())

    before = proactive_gym.evaluate(greedy, ENV_ID, episodes=500)
    # No warm-up with collect(random=True): unlike epsilon-greedy exploration, it ignores the mask.
    dqn.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(dqn, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=steps,
            collection_step_num_env_steps=10 * NUM_ENVS,
            update_step_num_gradient_steps_per_sample=0.1,
            verbose=False,
            show_progress=False,
        )
    )
    after = proactive_gym.evaluate(greedy, ENV_ID, episodes=500)
    played, _ = buffer.sample(0)
    masked = (~played.obs.mask[np.arange(len(played)), played.act]).sum()
    print(f"GCR {before.gcr:.1f} -> {after.gcr:.1f}, US {before.us:.1f} -> {after.us:.1f}")
    print(f"masked actions in training: {masked}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=16_000)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
