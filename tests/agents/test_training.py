import csv
import json
import random

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import proactive_gym
from proactive_agents import Learner, load, obtain, train
from proactive_gym import SUITES, evaluate
from proactive_gym.utils.interfaces import with_defaults

ENV, SMALL = "ProactiveSynthetic-v0", {"n_topics": 200}

# It plays Pop(GCR) at the third of its ten validations, and walks away at the others.
LEARNER = """
    import numpy as np

    runs = []

    class Learner:
        training_kwargs = {"reward": {"success": 5}}

        def __init__(self, good_at=3):
            self.good_at, self.sign = good_at, 0

        def predict(self, observation):
            scores = self.sign * observation["candidates"][..., 1] + 9 * observation["action_mask"]
            return scores.argmax(axis=-1), None

        def learn(self, training):
            runs.append(training)
            while not training.finished:
                self.sign = 1 if len(training.curve) + 1 == self.good_at else -1
                training.advance(training.steps // 10, loss=0.5)

        def get_weights(self):
            return {"sign": np.array(self.sign)}

        def set_weights(self, weights):
            self.sign = int(weights["sign"])
"""
SPEC = "my_learner:Learner"


@pytest.fixture
def runs(write_module, tmp_path, monkeypatch):
    """The `Training` of every run of the plug-in learner."""
    write_module("my_learner", LEARNER)
    monkeypatch.syspath_prepend(tmp_path)
    return __import__("my_learner").runs


def quick(spec, out, settings=SMALL, **arguments):
    return train(spec, ENV, settings, out, **({"steps": 100, "progress": False} | arguments))


def test_a_run_keeps_its_best_checkpoint_curve_and_command(runs, tmp_path):
    out = tmp_path / "run"
    assert quick(SPEC, out, options={"good_at": 4}, command="proactive train").sign == 1
    assert (load(out).sign, load(out).good_at) == (1, 4)
    record = json.loads((out / "agent.json").read_text())
    assert record["training"]["best"]["step"] == 40
    assert record["options"] == {"good_at": 4}
    assert record["training"]["command"] == "proactive train"
    assert record["world"]["fingerprint"] == proactive_gym.load_world(ENV, **SMALL).fingerprint
    curve = list(csv.DictReader((out / "curve.csv").read_text().splitlines()))
    assert [int(row["step"]) for row in curve] == list(range(10, 101, 10))
    assert max(curve, key=lambda row: float(row["gcr"]))["step"] == "40"
    events = EventAccumulator(str(out / "tensorboard")).Reload()
    assert len(events.Scalars("valid/gcr")) == len(events.Scalars("train/loss")) == 10


def test_it_trains_on_train_and_chooses_on_valid(runs, tmp_path, monkeypatch):
    splits, evaluate = set(), proactive_gym.evaluate

    def spy(*arguments, **settings):
        splits.add(settings["split"])
        return evaluate(*arguments, **settings)

    monkeypatch.setattr(proactive_gym, "evaluate", spy)
    quick(SPEC, tmp_path / "run")
    batch, _ = runs[0].make_vec(64, topic_ids=True).reset(seed=runs[0].seed)
    assert splits == {"valid"}
    assert np.isin(batch["goal_id"], runs[0].world.tasks["train"][:, 1]).all()
    with pytest.raises(ValueError, match="train split"):
        quick(SPEC, tmp_path / "other", SMALL | {"split": "test"})


def test_an_agent_keeps_its_observation_settings_and_no_others(runs, tmp_path):
    agent = quick(SPEC, tmp_path / "run", SMALL | {"max_candidates": 8, "tolerance": 1.2})
    assert runs[0].env_kwargs["reward"] == {"success": 5}
    assert agent.env_kwargs == {"max_candidates": 8}
    assert json.loads((agent.saved_in / "agent.json").read_text())["options"] == {"good_at": 3}


@pytest.mark.slow
def test_runs_with_adjacent_seeds_share_no_dialogue(runs, tmp_path):
    for seed in (0, 1):
        quick(SPEC, tmp_path / str(seed), seed=seed)
    seen = []
    for training in runs:
        env = training.make_vec(32)
        env.reset(seed=training.seed)
        _, rewards, *_ = env.step(np.zeros(32, np.int64))
        seen.append(set(rewards.tolist()))
    assert len(seen[0]) > 25 and not seen[0] & seen[1]


def test_bad_runs_are_refused_and_nothing_is_overwritten(runs, tmp_path):
    quick(SPEC, tmp_path / "run")
    with pytest.raises(FileExistsError):
        quick(SPEC, tmp_path / "run")
    with pytest.raises(ValueError, match="cannot be trained"):
        quick("pop-gcr", tmp_path / "other")
    with pytest.raises(ValueError, match="steps must be"):
        quick(SPEC, tmp_path / "other", steps=0)
    assert len(runs) == 1 and not (tmp_path / "other").exists()


@pytest.mark.slow
def test_obtain_trains_once_for_each_world_seed_and_option(runs, tmp_path):
    def get(settings=SMALL, **arguments):
        return obtain(SPEC, ENV, settings, steps=100, progress=False, **arguments)

    first = get()
    assert get(SMALL | {"split": "test"}).saved_in == first.saved_in and len(runs) == 1
    (first.saved_in / "weights.safetensors").write_bytes(b"damaged")
    assert get().sign == 1 and len(runs) == 2
    get(seed=1), get(options={"good_at": 2}), get(SMALL | {"world_seed": 1})
    assert len(runs) == 5


def test_a_seed_repeats_and_global_generators_are_left_alone(tmp_path):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    import stable_baselines3  # noqa: F401 (its first import draws from `random`)

    before = states()
    for folder, seed in [("a", 0), ("b", 0), ("c", 1)]:
        quick("ipro-degrade", tmp_path / folder, seed=seed, steps=96)
    a, b, c = ((tmp_path / folder / "weights.safetensors").read_bytes() for folder in "abc")
    assert a == b != c
    assert states() == before


def test_where_the_goal_can_be_refused_the_weights_kept_are_the_most_accepted():
    learner, agent = with_defaults(object(), Learner), lambda seen: 0
    core, persuasion = (
        evaluate(agent, SUITES[suite]["synthetic"], episodes=200)
        for suite in ("core", "persuasion")
    )
    assert learner.validation_score(core) == core.us + 0.3 * core.gcr
    assert learner.validation_score(persuasion) == pytest.approx(persuasion.success_rate)
