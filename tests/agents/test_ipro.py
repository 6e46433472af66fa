import gymnasium as gym
import numpy as np
import pytest
import torch

from proactive_agents import IProPolicy, MaskedDQN, SB3VecEnv, load, train
from proactive_agents.ipro import IPro, IProDegrade, IProPaper, agents
from proactive_agents.ipro.policy import FACTORS, ranks
from proactive_agents.learning.neural import tensors
from proactive_gym import evaluate

ENV = "ProactiveSynthetic-v0"


def test_a_rank_counts_the_strictly_worse_candidates_of_its_row():
    candidates = np.array([[0.5, 0.2, 0.5, 1.0], [0.0, 0.3, 0.9, 0.9]])[..., None].repeat(6, axis=2)
    closeness, liking = ranks(candidates, np.array([[1, 1, 1, 1], [1, 1, 0, 0]])).tolist()
    assert liking == [[1, 0, 1, 3], [0, 1, 0, 0]]
    assert closeness == [[1, 3, 1, 0], [1, 0, 0, 0]]


@pytest.mark.parametrize("name", ["ipro", "ipro-paper", "ipro-degrade"])
def test_the_choice_is_equation_4_and_the_greatest_q_value(observations, name):
    agent = load(name)
    batch = observations(**agent.env_kwargs)
    actions, _ = agent.predict(batch)
    q_values = agent.network(tensors(batch)).detach().numpy()
    for row, action in enumerate(actions):
        distance, _, liking = batch["candidates"][row][batch["action_mask"][row] > 0].T[:3]
        weight = agent.diagnostics["goal_weight"][row]
        score = [
            weight * (distance > d).sum() + (1 - weight) * (liking < p).sum()
            for d, p in zip(distance, liking, strict=True)
        ]
        assert score[action] == pytest.approx(max(score), abs=1e-4)
        assert q_values[row, action] == pytest.approx(q_values[row, : len(score)].max(), abs=1e-4)
        if name == "ipro-paper":
            assert q_values[row, : len(score)] == pytest.approx(score, abs=1e-4)


def goal_weights(agent, batch):
    agent.predict(batch)
    return agent.diagnostics["goal_weight"]


@pytest.mark.parametrize("factor", FACTORS)
def test_a_switch_removes_its_factor(observations, factor):
    batch = observations()
    changed = {key: value.copy() for key, value in batch.items()}
    if factor == "cooperation":
        changed["derailed"] = 1 - batch["derailed"]
    else:
        changed["dialogue"][:, FACTORS.index(factor)] += 0.1
    # The GRU reads as many flags as there were turns, so it would show a change of turn.
    others = {"cooperation": False} if factor == "turn" else {}
    torch.manual_seed(0)
    on, off = IPro(**others), IPro(**others, **{factor: False})
    assert (goal_weights(on, batch) != goal_weights(on, changed)).any()
    assert (goal_weights(off, batch) == goal_weights(off, changed)).all()


def test_the_degraded_goal_weight_is_one_parameter(observations):
    agent = IProDegrade()
    assert sum(p.numel() for p in agent.network.goal_weight.parameters()) == 1
    assert len(set(goal_weights(agent, observations()))) == 1


def test_diagnostics_give_the_factors_in_the_papers_units():
    agent, env = load("ipro"), gym.make(ENV, n_topics=200, quitting=False)
    observation, _ = env.reset(seed=0)
    observation["dialogue"][:3] = 5 / 20, 3 / 7, 0.6
    degrees = []
    for derailed in (0, 1):
        observation["derailed"][:5] = derailed
        agent.predict(observation)
        shown = {name: float(value[0]) for name, value in agent.diagnostics.items()}
        assert set(shown) == {"goal_weight", *FACTORS}
        assert [shown[name] for name in FACTORS[:3]] == pytest.approx([6, 3, 0.6])
        degrees.append(shown["cooperation"])
    assert degrees[0] > degrees[1]


@pytest.mark.slow
def test_the_papers_recipe(tmp_path, monkeypatch):
    models = []
    monkeypatch.setattr(agents, "fit", lambda model, training: models.append(model))
    train("ipro-paper", ENV, {"n_topics": 200}, tmp_path, steps=100, progress=False)
    (model,) = models
    assert (model.buffer_size, model.batch_size, model.gamma) == (2000, 100, 0.9)
    assert model.exploration_schedule(1) == model.exploration_schedule(0) == 0.2
    assert isinstance(model.policy.optimizer, torch.optim.Adam) and model.learning_rate == 1e-7
    assert IProPaper.env_kwargs == {"max_candidates": None}


@pytest.mark.slow
def test_the_policy_works_in_plain_sb3_code(observations):
    model = MaskedDQN(IProPolicy, SB3VecEnv(ENV, 8, n_topics=200), buffer_size=500, seed=0)
    batch = observations()
    before = model.policy.goal_weight(batch)
    after = model.learn(300).policy.goal_weight(batch)
    assert after.shape == (32,) and (after != before).all() and ((after > 0) & (after < 1)).all()


@pytest.mark.slow
def test_the_shipped_weights_on_travel(real_data):
    ipro, pop = (
        evaluate(load(name), "ProactiveKdConv-v0", domain="travel", episodes=1000)
        for name in ("ipro", "pop-gcr")
    )
    assert ipro.gcr >= 0.9 * pop.gcr and ipro.us >= pop.us + 1.5
