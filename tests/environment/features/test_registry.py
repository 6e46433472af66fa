"""What every optional observation owes, however many there are."""

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from playing import play
from proactive_gym.settings import OPTIONAL_KEYS, OPTIONAL_OBSERVATIONS

pytestmark = pytest.mark.parametrize("setting", OPTIONAL_OBSERVATIONS)


def test_it_adds_its_keys_inside_their_spaces_and_changes_nothing_else(make, setting):
    env = make(**{setting: True})
    for (seen, *rest), (plain, *same) in zip(play(env, 40), play(make(), 40), strict=True):
        assert seen in env.observation_space
        assert seen.keys() - plain.keys() == OPTIONAL_KEYS[setting].keys()
        np.testing.assert_equal([{key: seen[key] for key in plain}, rest], [plain, same])


def test_a_batch_writes_what_single_environments_do(make, make_vec, setting):
    """A number that is left unwritten shows here, as a batch gets new arrays on every step."""
    envs = make_vec(3, threads=2, autoreset_mode=AutoresetMode.SAME_STEP, **{setting: True})
    env = make(**{setting: True})
    envs.reset(seed=0), env.reset(seed=2)
    for turn in range(30):
        together, (alone, _, ended, *_) = envs.step([turn % 5] * 3)[0], env.step(turn % 5)
        alone = env.reset()[0] if ended else alone
        np.testing.assert_equal({key: rows[2] for key, rows in together.items()}, alone)
