"""SB3 as people set it up: a model is scored as it was trained, or the cause is named."""

import functools
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize

from proactive_agents import IProPolicy, MaskedDQN, SB3VecEnv, load
from proactive_bench.cli import main
from proactive_gym import FlatAdapter, evaluate

ENV, SMALL = "ProactiveSynthetic-v0", {"n_topics": 200, "tolerance": 1.0}
FLOATS = {"norm_obs_keys": ["candidates", "dialogue"]}


def plain(adapter=lambda env: env, **settings):
    return DummyVecEnv([lambda: adapter(gym.make(ENV, split="test", **SMALL | settings))])


SETUPS = {
    "normalised": lambda: VecNormalize(plain()),
    "rewards normalised": lambda: VecNormalize(plain(), norm_obs=False),
    "flat": lambda: plain(FlatAdapter),
    "flat, with lookahead": lambda: VecNormalize(
        plain(FlatAdapter, lookahead=True, max_candidates=8)
    ),
    "8 candidates": lambda: plain(max_candidates=8),
    "all candidates": lambda: plain(max_candidates=None),
    "lookahead and inference": lambda: plain(lookahead=True, inference=True),
    "stacked": lambda: VecFrameStack(plain(), 3),
    "flat and stacked": lambda: VecFrameStack(plain(FlatAdapter), 2),
    "normalised, then stacked": lambda: VecFrameStack(VecNormalize(plain()), 2),
    "stacked, then normalised": lambda: VecNormalize(VecFrameStack(plain(), 2)),
}


def ppo(env):
    policy = (
        "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    )
    return PPO(policy, env, n_steps=64, n_epochs=1, seed=0).learn(64)


@pytest.mark.parametrize("setup", SETUPS)
def test_evaluate_plays_the_moves_that_the_models_own_wrappers_give(setup):
    model = ppo(env := SETUPS[setup]())
    if normaliser := model.get_vec_normalize_env():
        normaliser.training = False
    played = evaluate(model, ENV, episodes=6, transcripts=6, **SMALL).transcripts
    env.seed(0)
    observation = env.reset()
    for turn in (turn for transcript in played for turn in transcript.turns):
        action, _ = model.predict(observation, deterministic=True)
        assert action[0] == turn.action
        observation, *_ = env.step(action)


@pytest.mark.parametrize("algorithm", [PPO, DQN])
def test_a_model_that_has_lost_its_statistics_is_refused(algorithm, tmp_path):
    env = VecNormalize(plain())
    model = ppo(env) if algorithm is PPO else DQN("MultiInputPolicy", env, buffer_size=50).learn(20)
    model.save(tmp_path / "model")
    with pytest.raises(ValueError, match=r"VecNormalize\.load"):
        evaluate(algorithm.load(tmp_path / "model"), ENV, episodes=5, **SMALL)
    again = evaluate(algorithm.load(tmp_path / "model", env=env), ENV, episodes=5, **SMALL)
    assert again.us == evaluate(model, ENV, episodes=5, **SMALL).us


def test_a_shape_that_no_setting_explains_is_named():
    with pytest.raises(ValueError, match="max_turns"):
        evaluate(ppo(plain(max_turns=7)), ENV, episodes=2, **SMALL)


def dqn(policy=IProPolicy, wrap=lambda env: env, **settings):
    env = wrap(SB3VecEnv(ENV, 8, **SMALL))
    return MaskedDQN(policy, env, buffer_size=500, learning_starts=50, seed=0, **settings)


@pytest.mark.parametrize("wrap", [lambda env: env, functools.partial(VecNormalize, **FLOATS)])
def test_masked_dqn_masks_sb3s_own_policy(wrap, tmp_path):
    invalid = []
    model = dqn("MultiInputPolicy", wrap).learn(
        400, lambda names, _: invalid.extend(i["invalid_action"] for i in names["infos"]) or True
    )
    model.save(tmp_path / "model")
    report = evaluate(MaskedDQN.load(tmp_path / "model", env=model.env), ENV, episodes=20, **SMALL)
    assert len(invalid) >= 400 and not any(invalid) and report.invalid_action_rate == 0


def test_masked_dqn_learns_from_normalised_rewards_and_refuses_normalised_masks(monkeypatch):
    model, seen = dqn(wrap=functools.partial(VecNormalize, norm_obs=False, clip_reward=0.5)), []
    targets = model.targets
    monkeypatch.setattr(
        model, "targets", lambda sample: seen.append(sample.rewards) or targets(sample)
    )
    model.learn(200)
    assert torch.cat(seen).abs().max() == 0.5 < np.abs(model.replay_buffer.rewards).max()
    for policy in (IProPolicy, "MultiInputPolicy"):
        with pytest.raises(ValueError, match=r"VecNormalize.*norm_obs=False"):
            dqn(policy, VecNormalize)


def test_masked_dqn_saves_and_loads_as_dqn_does(tmp_path):
    model = dqn(policy_kwargs={"optimizer_class": torch.optim.RMSprop, "factors": ["turn"]}).learn(
        200
    )
    assert isinstance(model.policy.optimizer, torch.optim.RMSprop)
    model.save(tmp_path / "model")
    model.save_replay_buffer(tmp_path / "memory")
    model.policy.save(tmp_path / "policy")
    again, batch = MaskedDQN.load(tmp_path / "model", env=model.env), model.env.reset()
    again.load_replay_buffer(tmp_path / "memory")
    for policy in (again.policy, IProPolicy.load(tmp_path / "policy")):
        np.testing.assert_equal(policy.goal_weight(batch), model.policy.goal_weight(batch))
    assert again.learn(64).replay_buffer.size() > model.replay_buffer.size() > 0


@pytest.mark.slow
@pytest.mark.parametrize("name", ["model.zip", "runs/model.zip"])
def test_a_zip_is_not_opened_and_the_message_wraps_it(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["bench", "--agents", name]) == 2
    (tmp_path / "runs").mkdir(exist_ok=True)
    ppo(plain(max_candidates=8)).save(name)
    lines = [line.strip() for line in capsys.readouterr().err.splitlines() if line.startswith(" ")]
    module = f"wrapped_{len(name)}"
    (tmp_path / f"{module}.py").write_text("\n".join(lines))
    command = ["bench", "--agents", f"{module}:agent", "--set", "n_topics=200", "--episodes", "5"]
    assert main([*command, "--workers", "0"]) == 0


def test_a_time_limit_on_a_batch_says_what_to_use():
    with pytest.raises(ValueError, match="use max_turns"):
        gym.make_vec(ENV, 2, max_episode_steps=5)


@pytest.mark.slow
def test_a_class_from_a_notebooks_cell(tmp_path):
    cell = """
import proactive_agents as agents
from proactive_agents.ipro import IProDegrade
from proactive_bench.results import load_results
from proactive_bench.sweeps import parse_sweep, run_sweep

class Learner(IProDegrade):
    pass

small = {"n_topics": 200}
assert type(agents.train(Learner, "ProactiveSynthetic-v0", small, "run", steps=100)) is Learner
scores = []
for sign in (1, -1):
    class Mine(agents.Agent):
        def score(self, batch):
            return sign * batch["candidates"][..., 1]
    sweep = parse_sweep({"agents": [Mine, Learner], "steps": 100, "episodes": 9, "settings": small})
    assert run_sweep(sweep, "out", workers=0).ran == 2
    scores.append(load_results("out").section().scores("__main__:Mine").gcr.mean())
assert scores[0] > 50 > scores[1], scores
"""
    subprocess.run([sys.executable, "-c", cell], cwd=tmp_path, check=True)
    assert load(type(load("ipro"))).saved_in.name == "ipro"
