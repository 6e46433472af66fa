"""Masked PPO in one file, in CleanRL's manner, on the native batched environment."""

import argparse

import gymnasium as gym
import torch
from torch import nn
from torch.distributions import Categorical

import proactive_gym
from proactive_gym import flatten_observation

ENV_ID, NUM_ENVS, HORIZON = "ProactiveSynthetic-v0", 64, 32
GAMMA, LAMBDA, CLIP = 0.9, 0.95, 0.2


class Agent(nn.Module):
    def __init__(self, slots, columns, width):
        super().__init__()
        self.table = (slots, columns)
        # Slots are shuffled each turn, so one network scores them all.
        self.actor = nn.Sequential(nn.Linear(columns, 32), nn.Tanh(), nn.Linear(32, 1))
        self.critic = nn.Sequential(nn.Linear(width, 64), nn.Tanh(), nn.Linear(64, 1))

    def forward(self, flat, mask):
        candidates = flat[:, : self.table[0] * self.table[1]].unflatten(1, self.table)
        logits = self.actor(candidates).squeeze(-1).masked_fill(~mask, -1e8)
        return Categorical(logits=logits), self.critic(flat).squeeze(-1)

    @torch.no_grad()
    def predict(self, observation, state=None):
        return self(*tensors(observation))[0].mode.numpy(), state


def tensors(observation):
    flat, mask = flatten_observation(observation), observation["action_mask"].astype(bool)
    return torch.from_numpy(flat), torch.from_numpy(mask)


def main(steps, seed):
    torch.manual_seed(seed)
    # SAME_STEP leaves no reset steps among the transitions.
    envs = gym.make_vec(ENV_ID, NUM_ENVS, autoreset_mode=gym.vector.AutoresetMode.SAME_STEP)
    observation, _ = envs.reset(seed=proactive_gym.run_seed(seed))
    agent = Agent(*observation["candidates"].shape[1:], tensors(observation)[0].shape[1])
    optimizer = torch.optim.Adam(agent.parameters(), lr=3e-3)
    before = proactive_gym.evaluate(agent, ENV_ID, episodes=500)
    masked = 0

    for _ in range(steps // (NUM_ENVS * HORIZON)):
        rollout, outcomes = [], []
        with torch.no_grad():
            for _ in range(HORIZON):
                flat, mask = tensors(observation)
                policy, value = agent(flat, mask)
                action = policy.sample()
                masked += int((~mask[range(NUM_ENVS), action]).sum())
                observation, reward, ended, _, _ = envs.step(action.numpy())
                rollout.append((flat, mask, action, policy.log_prob(action), value))
                outcomes.append((torch.tensor(reward).float() / 10, torch.tensor(~ended)))

            # Every ending is a termination, the turn limit included: none is bootstrapped.
            advantages, advantage, next_value = [], 0, agent(*tensors(observation))[1]
            for (*_, value), (reward, alive) in zip(rollout[::-1], outcomes[::-1], strict=True):
                advantage = reward - value + GAMMA * alive * (next_value + LAMBDA * advantage)
                advantages.insert(0, advantage)
                next_value = value

        flat, mask, action, old_log_prob, old_value = map(torch.cat, zip(*rollout, strict=True))
        advantage = torch.cat(advantages)
        target = advantage + old_value
        advantage = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
        for _ in range(4):
            for rows in torch.randperm(len(flat)).split(512):
                policy, value = agent(flat[rows], mask[rows])
                ratio = (policy.log_prob(action[rows]) - old_log_prob[rows]).exp()
                clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
                gain = torch.min(ratio * advantage[rows], clipped * advantage[rows])
                loss = 0.5 * (value - target[rows]) ** 2 - gain - 0.01 * policy.entropy()
                optimizer.zero_grad()
                loss.mean().backward()
                optimizer.step()

    after = proactive_gym.evaluate(agent, ENV_ID, episodes=500)
    print(f"GCR {before.gcr:.1f} -> {after.gcr:.1f}, US {before.us:.1f} -> {after.us:.1f}")
    print(f"masked actions in training: {masked}")
    return before, after, masked


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=40_960)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
