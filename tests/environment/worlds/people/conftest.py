import pytest

import proactive_gym
from crowd import invent_ratings
from stored.pins import exact_world


@pytest.fixture(scope="session")
def base(isolated_folders):
    return exact_world()


@pytest.fixture(scope="session")
def ratings(base):
    return invent_ratings(base)


@pytest.fixture(scope="session")
def world(base, ratings):
    return proactive_gym.load_world("ProactiveGraph-v0", world=base, ratings=ratings)
