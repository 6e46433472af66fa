"""Record a Minari dataset of a noisy shortest-path policy, load it, and clone the policy from it.

Needs `pip install "minari[create,hdf5]"`. The dataset goes under MINARI_DATASETS_PATH.
"""

import argparse

import gymnasium as gym
import minari
import numpy as np
import torch

import proactive_gym

ENV_ID = "ProactiveSynthetic-v0"
PROGRESS = proactive_gym.CANDIDATE_COLUMNS.index("progress")


def record(name, episodes, seed):
    env = minari.DataCollector(gym.make(ENV_ID), record_infos=True)
    rng = np.random.default_rng(seed)
    for episode in range(episodes):
        # A seed an episode, which Minari stores: each can be played again on its own.
        observation, _ = env.reset(seed=proactive_gym.run_seed(seed) + episode)
        ended = False
        while not ended:
            slots = np.flatnonzero(observation["action_mask"])
            best = slots[observation["candidates"][slots, PROGRESS].argmax()]
            observation, _, ended, _, _ = env.step(
                rng.choice(slots) if rng.random() < 0.3 else best
            )
    env.create_dataset(name, algorithm_name="shortest path, 30% random", description=__doc__)
    env.close()


def main(name, episodes, seed):
    record(name, episodes, seed)
    dataset = minari.load_dataset(name)
    recorded = list(dataset)
    # An episode holds one observation more than it has actions.
    candidates, mask = (
        torch.tensor(np.concatenate([episode.observations[key][:-1] for episode in recorded]))
        for key in ("candidates", "action_mask")
    )
    actions = torch.tensor(np.concatenate([episode.actions for episode in recorded]))

    scorer = torch.nn.Linear(candidates.shape[-1], 1, bias=False)
    torch.nn.init.zeros_(scorer.weight)
    optimizer = torch.optim.Adam(scorer.parameters(), lr=0.05)

    def logits(candidates, mask):
        return scorer(candidates).squeeze(-1).masked_fill(mask == 0, -1e8)

    def greedy(observation):
        inputs = torch.tensor(observation["candidates"]), torch.tensor(observation["action_mask"])
        return int(logits(*inputs).argmax())

    before = proactive_gym.evaluate(greedy, ENV_ID, episodes=500)
    for _ in range(200):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits(candidates, mask), actions).backward()
        optimizer.step()
    after = proactive_gym.evaluate(greedy, ENV_ID, episodes=500)
    print(f"{name}: {dataset.total_episodes} episodes, {dataset.total_steps} steps")
    print(f"GCR {before.gcr:.1f} -> {after.gcr:.1f}, US {before.us:.1f} -> {after.us:.1f}")
    print(f"masked actions recorded: {sum(e.infos['invalid_action'].sum() for e in recorded)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--name", default="proactive/synthetic/noisy-shortest-path-v0")
    parser.add_argument("--episodes", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    main(**vars(parser.parse_args()))
