import gymnasium as gym
import pytest

import proactive_gym


@pytest.fixture(scope="session")
def world(isolated_folders):
    """Small, with hubs that overflow the shortlist."""
    return proactive_gym.synthetic_world(n_topics=200, community_size=15, hub_reach=0.3)


@pytest.fixture
def make(world):
    return lambda **settings: gym.make("ProactiveSynthetic-v0", world=world, **settings)


@pytest.fixture
def make_vec(world):
    return lambda size, **settings: gym.make_vec(
        "ProactiveSynthetic-v0", size, world=world, **settings
    )
