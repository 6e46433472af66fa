import json

import gymnasium as gym
import numpy as np
import pytest

from proactive_agents import Training, load, train
from proactive_agents.lifecycle import checkpoints
from proactive_gym import CANDIDATE_COLUMNS, DEFAULT_ENV, evaluate

SMALL = {"n_topics": 200}
NETWORKS = """
    import torch
    from torch import nn
    from proactive_agents import TradeoffAgent

    class Network(nn.Module):
        def __init__(self):
            super().__init__()
            self.layers = nn.Sequential(nn.Linear(11, 64), nn.ReLU(), nn.Linear(64, 1))

        def forward(self, seen):
            slots = seen["candidates"]
            context = torch.cat([seen["dialogue"], seen["tradeoff"]], dim=1)
            context = context[:, None].expand(-1, slots.shape[1], -1)
            return self.layers(4 * torch.cat([slots, context], dim=2) - 2)[..., 0]

    class Counting(Network):
        memory_size = 1

        def forward(self, seen, memory):
            turns = (20 * seen["dialogue"][:, :1]).round()
            if torch.is_grad_enabled():  # Evaluation also passes the rows of ended dialogues.
                Counting.right += (memory == turns).flatten().tolist()
            return super().forward(seen), memory + 1

        right = []

    class Misshapen(Network):
        def forward(self, seen):
            return super().forward(seen)[..., None]

    class Plain(TradeoffAgent):
        network_class = Network

    class Recurrent(TradeoffAgent):
        network_class = Counting

    class Wrong(TradeoffAgent):
        network_class = Misshapen
"""


@pytest.fixture
def networks(write_module, tmp_path, monkeypatch):
    write_module("my_networks", NETWORKS)
    monkeypatch.syspath_prepend(tmp_path)
    return __import__("my_networks")


def quick(spec, out, steps=2000, **arguments):
    return train(spec, DEFAULT_ENV, SMALL, out, steps=steps, progress=False, **arguments)


@pytest.mark.slow
def test_a_bare_network_learns_a_frontier(networks, tmp_path):
    quick("my_networks:Plain", tmp_path / "run", 200_000)
    hasty, kind = (
        evaluate(load(tmp_path / "run", tradeoff=t), episodes=300, **SMALL) for t in (0, 1)
    )
    assert hasty.gcr > 60 and hasty.gcr > kind.gcr + 10 and kind.us > hasty.us + 2
    assert hasty.invalid_action_rate == 0


@pytest.mark.slow
def test_memory_is_kept_within_a_dialogue_and_cleared_between_them(networks, tmp_path):
    agent = quick("my_networks:Recurrent", tmp_path / "run")
    env, state = gym.make(DEFAULT_ENV, **SMALL), None
    observation, _ = env.reset(seed=0)
    for _ in range(60):
        action, state = agent.predict(observation, state)
        observation, _, ended, _, _ = env.step(action)
        assert state.item() == round(20 * observation["dialogue"][0])
        if ended:
            observation, _ = env.reset()
    assert len(networks.Counting.right) > 2000 and all(networks.Counting.right)
    env.reset(seed=0, options={"tolerance": 5})
    with pytest.raises(ValueError, match="pass on the state"):
        agent.predict(env.step(0)[0])


def test_a_network_of_the_wrong_shape_is_told_so(networks, tmp_path):
    with pytest.raises(ValueError, match="a score for each slot"):
        quick("my_networks:Wrong", tmp_path / "run")


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(ValueError, match="can't be used"):
        load("navigator", device="cuda:99")


@pytest.mark.slow
def test_two_threads_repeat_for_a_seed(tmp_path):
    first, again, other = (
        quick("navigator", tmp_path / str(i), seed=seed).get_weights()
        for i, seed in enumerate((0, 0, 1))
    )
    np.testing.assert_equal(first, again)
    assert not np.array_equal(first["first.weight"], other["first.weight"])


def interrupt(spec, out, monkeypatch, **arguments):
    advance = Training.advance

    def stopping(self, *rest, **scalars):
        advance(self, *rest, **scalars)
        if len(self.curve) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Training, "advance", stopping)
        quick(spec, out, **arguments)
    return (out / "curve.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["navigator", "ipro-tuned", "ipro", "ppo", "deeppath", "nicf"])
def test_an_interrupted_training_goes_on(name, tmp_path, monkeypatch, capsys):
    steps = 3000 if name in ("navigator", "ipro-tuned") else 640
    curve = interrupt(name, tmp_path, monkeypatch, steps=steps)
    quick(name, tmp_path, steps)
    assert "Resuming" in capsys.readouterr().err
    assert (tmp_path / "curve.csv").read_text().startswith(curve)
    training = json.loads((tmp_path / "agent.json").read_text())["training"]
    assert training["resumed_at"] == [int(curve.split()[-1].split(",")[0])]
    assert not (tmp_path / checkpoints.FILE).exists()


@pytest.mark.slow
def test_another_trainings_checkpoint_is_not_used(tmp_path, monkeypatch, capsys):
    interrupt("navigator", tmp_path, monkeypatch, steps=3000)
    quick("navigator", tmp_path, 3000, seed=1)
    assert "other code, options" in capsys.readouterr().err


def test_ipro_tuned_chooses_by_equation_4():
    agent = load("ipro-tuned")
    observation, _ = gym.make_vec(DEFAULT_ENV, 200, **SMALL, **agent.env_kwargs).reset(seed=0)
    actions, _ = agent.predict(observation)
    columns = [CANDIDATE_COLUMNS.index(name) for name in ("distance", "preference")]
    for row, weight in enumerate(agent.diagnostics["goal_weight"]):
        hops, liking = observation["candidates"][row][observation["action_mask"][row] > 0].T[
            columns
        ]
        scores = weight * (hops[:, None] < hops).sum(1) + (1 - weight) * (
            liking[:, None] > liking
        ).sum(1)
        assert scores[actions[row]] == pytest.approx(scores.max(), abs=1e-4)
