import runpy
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from proactive_gym import (
    FlatAdapter,
    RLlibAdapter,
    TianshouAdapter,
    TorchRLAdapter,
    flatten_observation,
)

ADAPTERS = [FlatAdapter, RLlibAdapter, TianshouAdapter, TorchRLAdapter]
MASKS = {
    FlatAdapter: (lambda observation, info: info["action_mask"], np.bool_),
    RLlibAdapter: (lambda observation, info: observation["action_mask"], np.float32),
    TianshouAdapter: (lambda observation, info: observation["mask"], np.bool_),
    TorchRLAdapter: (lambda observation, info: observation["action_mask"], np.bool_),
}


def make(**kwargs):
    return gym.make("ProactiveSynthetic-v0", n_topics=200, **kwargs)


@pytest.mark.parametrize("topic_ids", [False, True])
@pytest.mark.parametrize("adapter", ADAPTERS)
def test_an_adapter_changes_only_the_layout(adapter, topic_ids):
    plain, adapted = make(topic_ids=topic_ids), adapter(make(topic_ids=topic_ids))
    read_mask, dtype = MASKS[adapter]
    (raw, _), (observation, info) = plain.reset(seed=1), adapted.reset(seed=1)
    ended = False
    while not ended:
        assert observation in adapted.observation_space
        assert read_mask(observation, info).dtype == dtype
        assert np.array_equal(read_mask(observation, info), raw["action_mask"])
        raw, reward, ended, *_ = plain.step(0)
        observation, *outcome, info = adapted.step(0)
        assert outcome == [reward, ended, False]


@pytest.mark.parametrize("adapter", ADAPTERS)
def test_an_adapted_environment_is_rebuilt_from_its_spec(adapter):
    env = adapter(make())
    assert gym.make(env.spec).observation_space == env.observation_space


def test_two_adapters_are_refused():
    with pytest.raises(ValueError, match="no other adapter"):
        TianshouAdapter(FlatAdapter(make()))


def test_flat_rows_start_with_the_candidates_and_keep_ids_exact():
    observation, _ = make(topic_ids=True).reset(seed=0)
    observation["start_id"][:] = 2**24 - 1
    flat = flatten_observation(observation)
    assert flat.dtype == np.float32
    assert len(flat) == sum(part.size for part in observation.values())
    assert np.array_equal(flat[:96].reshape(16, 6), observation["candidates"])
    assert int(flat[-1]) == 2**24 - 1


def test_flattening_the_native_batch_equals_adapted_members():
    native = gym.make_vec("ProactiveSynthetic-v0", 3, n_topics=200)
    members = gym.vector.SyncVectorEnv([lambda: FlatAdapter(make())] * 3)
    flat, info = members.reset(seed=5)
    assert np.array_equal(flatten_observation(native.reset(seed=5)[0]), flat)
    assert info["action_mask"].dtype == np.bool_


def test_rllib_gets_the_mask_beside_one_flat_box():
    space = RLlibAdapter(make(topic_ids=True)).observation_space
    assert set(space.spaces) == {"action_mask", "observations"}
    assert all(isinstance(box, gym.spaces.Box) for box in space.values())
    assert all(len(box.shape) == 1 and box.dtype == np.float32 for box in space.values())


def test_torchrl_gets_numpy_scalars_under_keys_of_their_own():
    env = TorchRLAdapter(make())
    observation, at_reset = env.reset(seed=0)
    for info in (at_reset, env.step(0)[4]):
        assert not info.keys() & observation.keys()
        assert all(isinstance(value, np.generic) for value in info.values())


@pytest.mark.slow
def test_the_cleanrl_example_learns_within_the_mask():
    example = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "cleanrl_style.py"))
    before, after, masked = example["main"](steps=10_240, seed=0)
    assert masked == 0
    assert after.gcr > max(before.gcr + 20, 40)
