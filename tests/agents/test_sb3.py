"""What is known to break with Stable-Baselines3: vector environments, masks and saving."""

import functools
import pickle

import gymnasium as gym
import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

from proactive_agents import IProPolicy, MaskedDQN, SB3VecEnv, load, train
from proactive_agents.learning.memory import ObservationStore
from proactive_agents.sb3.policies import MaskedDQNPolicy
from proactive_agents.sb3.stock import StockAgent
from proactive_gym import evaluate

ENV, SMALL = "ProactiveSynthetic-v0", {"n_topics": 200}
make = functools.partial(gym.make, f"proactive_gym:{ENV}", **SMALL)


@pytest.mark.parametrize(
    "options", [None, {"tolerance": 0.8}, [{"tolerance": 0.9}, {}, {"tolerance": 1.5}]]
)
def test_the_adapter_equals_dummy_vec_env(options):
    ours, theirs = SB3VecEnv(ENV, 3, **SMALL), DummyVecEnv([make] * 3)
    assert (ours.observation_space, ours.action_space) == (
        theirs.observation_space,
        theirs.action_space,
    )
    for env in (ours, theirs):
        env.seed(7)
        env.set_options(options)
    np.testing.assert_equal(ours.reset(), dict(theirs.reset()))
    endings = 0
    for actions in np.random.default_rng(0).integers(16, size=(60, 3)):
        np.testing.assert_equal(ours.reset_infos, theirs.reset_infos)
        np.testing.assert_equal(ours.env_method("action_masks"), theirs.env_method("action_masks"))
        result, expected = ours.step(actions), theirs.step(actions)
        np.testing.assert_equal(result, expected)
        assert result[1].dtype == expected[1].dtype
        endings += sum("terminal_observation" in info for info in result[3])
    assert endings > 6
    np.testing.assert_equal(ours.reset(), dict(theirs.reset()))


class LovesEmptySlots(torch.nn.Module):
    def __init__(self, empty=1e6):
        super().__init__()
        self.empty, self.value = empty, torch.nn.Parameter(torch.zeros(1))

    def forward(self, observation):
        filled = observation["action_mask"] > 0
        return torch.where(filled, self.value + observation["candidates"][..., 2], self.empty)


def masked_dqn(network, **settings):
    settings |= {"buffer_size": 1000, "seed": 0, "policy_kwargs": {"network": network}}
    return MaskedDQN(MaskedDQNPolicy, SB3VecEnv(ENV, 8, **SMALL), **settings)


@pytest.mark.parametrize(
    ("learning_starts", "epsilon"),
    [(1000, 0), (0, 1), (0, 0)],
    ids=["warm-up", "explore", "greedy"],
)
def test_masked_dqn_plays_no_empty_slot(learning_starts, epsilon):
    infos = []

    def watch(variables, _):
        infos.extend(variables.get("infos", []))
        return True

    masked_dqn(
        LovesEmptySlots(),
        learning_starts=learning_starts,
        exploration_initial_eps=epsilon,
        exploration_final_eps=epsilon,
    ).learn(320, callback=watch)
    assert sum(not info["action_mask"].all() for info in infos) > 50
    assert not any(info["invalid_action"] for info in infos)


def test_a_huge_value_in_an_empty_slot_leaves_the_target_unchanged():
    model = masked_dqn(LovesEmptySlots(0.0), learning_starts=1000).learn(400)
    sample = model.replay_buffer.sample(200)
    expected = model.targets(sample)
    model.q_net_target.network.empty = 1e12
    assert not sample.next_observations["action_mask"].all() and sample.dones.any()
    assert torch.equal(model.targets(sample), expected)
    assert torch.equal(expected[sample.dones > 0], sample.rewards[sample.dones > 0])
    assert model.q_net(sample.observations).isfinite().all()
    model.train(3)
    assert model.q_net.network.value.isfinite() and model.q_net.network.value != 0


def test_masked_dqn_explores_only_when_asked(observations):
    model = MaskedDQN(IProPolicy, make(), buffer_size=10, seed=0)
    model.exploration_rate, batch = 1.0, observations()
    assert (model.predict(batch)[0] == model.predict(batch)[0]).all()
    assert (model.predict(batch, deterministic=False)[0] != model.predict(batch)[0]).any()
    single = {key: value[0] for key, value in batch.items()}
    assert single["action_mask"][model.predict(single, deterministic=False)[0]]


def test_replay_memory_holds_no_padding(observations):
    batch = observations(max_candidates=None)
    store = ObservationStore(32, make(max_candidates=None).observation_space, batch)
    store.put(np.arange(32), batch)
    assert sum(map(len, store.ragged["candidates"])) == batch["action_mask"].sum()
    rows = np.array([5, 0, 5, 31])
    for key, value in store.get(rows).items():
        np.testing.assert_equal(value, batch[key][rows, : value.shape[1]])
    assert store.get(rows)["action_mask"].sum() == batch["action_mask"][rows].sum()


@pytest.mark.slow
def test_maskable_ppo_keeps_its_masks_in_subprocesses():
    env, invalid = SubprocVecEnv([make] * 2), []
    try:
        model = MaskablePPO("MultiInputPolicy", env, n_steps=32, n_epochs=1, seed=0).learn(64)
        evaluate_policy(
            model,
            env,
            4,
            warn=False,
            callback=lambda v, _: invalid.append(v["info"]["invalid_action"]),
        )
    finally:
        env.close()
    assert invalid and not any(invalid)
    assert evaluate(model, ENV, episodes=20, **SMALL).invalid_action_rate == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["ppo", "dqn", "maskable-ppo"])
def test_stock_algorithms_are_saved_without_pickle(name, tmp_path, observations, monkeypatch):
    batch, played, get_weights = observations(), {}, StockAgent.get_weights

    def spy(agent):
        played["best"] = agent.predict(batch)[0]
        return get_weights(agent)

    monkeypatch.setattr(StockAgent, "get_weights", spy)
    monkeypatch.setattr(StockAgent, "resumable", False)  # A checkpoint asks for the weights too.
    train(name, ENV, SMALL, tmp_path, steps=200, progress=False)
    for module, function in [(pickle, "load"), (pickle, "loads"), (torch, "load")]:
        monkeypatch.delattr(module, function)
    agent = load(tmp_path)
    for _ in range(10):  # SB3's own DQN.predict would explore
        assert (agent.predict(batch)[0] == played["best"]).all()
    if name == "maskable-ppo":
        assert batch["action_mask"][
            np.arange(32), agent.predict(batch, deterministic=False)[0]
        ].all()
    with pytest.raises(ValueError, match="max_candidates"):
        agent.predict(observations(max_candidates=8))
