"""Masked PPO with TorchRL. Needs `pip install torchrl`."""

import argparse

import gymnasium as gym
import torch
from tensordict.nn import TensorDictModule
from torch import nn
from torchrl.collectors import Collector
from torchrl.envs import ActionMask, GymWrapper, TransformedEnv, check_env_specs
from torchrl.modules import MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import proactive_gym

ENV_ID = "ProactiveSynthetic-v0"


def mlp(inputs):
    return nn.Sequential(nn.Linear(inputs, 32), nn.Tanh(), nn.Linear(32, 1))


def main(steps, seed):
    adapted = proactive_gym.TorchRLAdapter(gym.make(ENV_ID))
    # ActionMask keeps TorchRL's own random actions within the mask too.
    env = TransformedEnv(GymWrapper(adapted, categorical_action_encoding=True), ActionMask())
    check_env_specs(env)
    env.set_seed(proactive_gym.run_seed(seed))
    torch.manual_seed(seed)

    # Slots are shuffled each turn, so one network scores them all.
    scorer = nn.Sequential(mlp(len(proactive_gym.CANDIDATE_COLUMNS)), nn.Flatten(-2))
    actor = ProbabilisticActor(
        TensorDictModule(scorer, in_keys=["candidates"], out_keys=["logits"]),
        in_keys={"logits": "logits", "mask": "action_mask"},
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(mlp(len(proactive_gym.DIALOGUE_COLUMNS)), in_keys=["dialogue"])
    advantage = GAE(gamma=0.9, lmbda=0.95, value_network=critic, average_gae=True)
    objective = ClipPPOLoss(actor, critic)
    optimizer = torch.optim.Adam(objective.parameters(), lr=3e-3)

    @torch.no_grad()
    def greedy(observation):
        logits = scorer(torch.tensor(observation["candidates"]))
        return int(logits.masked_fill(torch.tensor(observation["action_mask"] == 0), -1e8).argmax())

    before = proactive_gym.evaluate(greedy, ENV_ID, episodes=500)
    masked = 0
    batches = Collector(
        env, actor, frames_per_batch=1024, total_frames=steps, auto_register_policy_transforms=True
    )
    for batch in batches:
        masked += int((~batch["action_mask"].gather(1, batch["action"].view(-1, 1))).sum())
        with torch.no_grad():
            advantage(batch)
        for _ in range(4):
            for rows in torch.randperm(len(batch)).split(256):
                losses = objective(batch[rows])
                optimizer.zero_grad()
                sum(
                    losses[f"loss_{part}"] for part in ("objective", "critic", "entropy")
                ).backward()
                optimizer.step()

    after = proactive_gym.evaluate(greedy, ENV_ID, episodes=500)
    print(f"GCR {before.gcr:.1f} -> {after.gcr:.1f}, US {before.us:.1f} -> {after.us:.1f}")
    print(f"masked actions in training: {masked}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=10_240)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
