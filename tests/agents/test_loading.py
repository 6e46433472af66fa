import json
import pickle
import shutil

import pytest
import torch

import proactive_agents
from proactive_agents import ZOO, check, find, load, needs_training, trainable
from proactive_gym import evaluate

ENV = "ProactiveSynthetic-v0"
PLUGINS = """
    import numpy as np

    class Plain:
        def __init__(self, slot=0):
            self.slot = slot

        def predict(self, observation):
            return np.full(len(observation["action_mask"]), self.slot), None

    def function(observation, slot=0):
        return slot

    ready = Plain()

    class NoPolicy:
        pass
"""


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(find("ipro", {}).folder, tmp_path / "run")


def edit(run, **changes):
    record = json.loads((run / "agent.json").read_text())
    (run / "agent.json").write_text(json.dumps(record | changes))


@pytest.mark.parametrize("name", ZOO)
def test_every_zoo_name_resolves(name):
    check(name)
    assert hasattr(find(name, {}).target, "predict")


def test_plugins_load_from_the_current_folder_and_play_alike(write_module):
    write_module("my_agents", PLUGINS)
    policies = [load(f"my_agents:{name}") for name in ("Plain", "function", "ready")]
    assert len({evaluate(p, ENV, n_topics=200, episodes=10).us for p in policies}) == 1
    assert load("my_agents:Plain", slot=1).slot == 1
    assert load("my_agents:function", slot=1)({}) == 1
    assert not trainable("my_agents:Plain")


def test_an_entry_point_of_another_package(write_module, tmp_path, monkeypatch):
    write_module("their_agents", PLUGINS)
    info = tmp_path / "theirs-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: theirs\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[proactive_gym.agents]\ntheirs = their_agents:Plain\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert load("theirs", slot=2).slot == 2


@pytest.mark.parametrize(
    ("spec", "options", "message"),
    [
        ("pop_gcr", {}, "did you mean pop-gcr"),
        ("absent_module:Agent", {}, "no module named 'absent_module'"),
        ("my_agents.py:Plain", {}, "write my_module:MyAgent"),
        ("my_agents:Absent", {}, "has no 'Absent'"),
        ("my_agents:NoPolicy", {}, "has no predict"),
        ("my_agents:Plain", {"slots": 1}, "its options are slot"),
        ("my_agents:ready", {"slot": 1}, "takes no options"),
        ("runs/absent", {}, "not a finished training run"),
        ("ipro", {"turns": False}, "its options are turn,"),
        ("ipro", {"turn": "no"}, "true or false"),
        ("nkd", {"learning_rate": -1}, "learning_rate"),
        ("stall-then-dash", {"radius": 0}, "radius"),
    ],
)
def test_mistakes_name_their_cause(write_module, spec, options, message):
    write_module("my_agents", PLUGINS)
    with pytest.raises(ValueError, match=message):
        check(spec, **options)


def test_shipped_weights_never_stand_in_for_an_ablation():
    assert not needs_training("ipro") and not needs_training("ipro", turn=True)
    assert needs_training("ipro", turn=False)
    with pytest.raises(ValueError, match="trained with another turn"):
        load("ipro", turn=False)


def test_a_learner_without_weights_does_not_play_untrained():
    with pytest.raises(ValueError, match="no shipped weights"):
        load("deeppath")


@pytest.mark.parametrize("name", ["ipro", "ipro-paper", "ipro-degrade"])
def test_shipped_weights_come_from_the_synthetic_world(name):
    training = find(name, {}).record["training"]
    assert training["env_id"] == ENV and training["steps"] >= proactive_agents.DEFAULT_STEPS


def test_a_run_loads_without_unpickling(run, observations, monkeypatch):
    batch = observations()
    expected, _ = load("ipro").predict(batch)
    for module, name in [(pickle, "load"), (pickle, "loads"), (torch, "load")]:
        monkeypatch.delattr(module, name)
    for spec in (run, str(run), run / "agent.json"):
        assert (load(spec).predict(batch)[0] == expected).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 99}, "upgrade proactive-gym"),
        ({"options": None}, "damaged"),
        ({"weights_sha256": "0"}, "damaged"),
        ({"agent": "ipro-degrade", "options": {}}, "don't fit"),
        ({"agent": "builtins:print"}, "not a trainable agent"),
    ],
)
def test_a_newer_or_damaged_run_is_refused(run, changes, message):
    edit(run, **changes)
    with pytest.raises(ValueError, match=message):
        load(run)
