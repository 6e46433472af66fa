import copy
import multiprocessing
import pickle
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode

from playing import FairUser


def listed(value):
    """Gymnasium keeps NumPy's booleans in object arrays, with None for a member that has none."""
    if isinstance(value, dict):
        return {key: listed(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return [listed(item) for item in value]
    if value.dtype == object:
        return [listed(item) if isinstance(item, dict) else bool(item) for item in value]
    return [False] * len(value) if not value.any() and value.ndim == 1 else value.tolist()


def roll(env, steps=30):
    rng = np.random.default_rng(0)
    return [env.reset(seed=7)] + [
        env.step(rng.integers(16, size=env.num_envs)) for _ in range(steps)
    ]


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    "settings",
    [{}, {"topic_ids": True, "lookahead": True, "drift": 0.2}, {"user": FairUser}],
    ids=["plain", "all", "python"],
)
def test_the_batch_equals_single_environments(make, make_vec, mode, settings):
    ours = make_vec(5, autoreset_mode=mode, **settings)
    singles = gym.vector.SyncVectorEnv([lambda: make(**settings)] * 5, autoreset_mode=mode)
    assert ours.observation_space == singles.observation_space
    assert ours.action_space == singles.action_space
    assert listed(ours.reset(seed=3)) == listed(singles.reset(seed=3))
    rng, endings = np.random.default_rng(0), 0
    for _ in range(60):
        actions = rng.integers(16, size=5)
        result = ours.step(actions)
        assert listed(result) == listed(singles.step(actions))
        endings += result[2].sum()
        if mode is AutoresetMode.DISABLED and result[2].any():
            mine, theirs = (env.reset(options={"reset_mask": result[2]}) for env in (ours, singles))
            assert listed(mine) == listed(theirs)
    assert endings > 10


def test_results_do_not_depend_on_the_thread_count(make_vec):
    one, many = (roll(make_vec(101, threads=n, lookahead=True, user="roaming")) for n in (1, 4))
    np.testing.assert_equal(one, many)


@pytest.mark.parametrize("size", [4, 200])
def test_no_array_is_shared_between_steps(make_vec, size):
    """A small batch's arrays are cut from blocks, so this goes on for several of those."""
    env, twin, kept, copies = make_vec(size), make_vec(size), [], []
    env.reset(seed=0), twin.reset(seed=0)
    for turn in range(150):
        seen, *arrays, info = spoiled = twin.step([turn % 16] * size)
        kept.append(env.step([turn % 16] * size))
        copies.append(copy.deepcopy(spoiled))
        for array in (*seen.values(), *arrays, *info.values()):
            array[...] = array == 0
    np.testing.assert_equal(kept, copies)


def test_a_pickle_continues_identically(make_vec):
    env = make_vec(8, threads=2)
    roll(env, 5)
    twin = pickle.loads(pickle.dumps(env))
    for _ in range(25):
        np.testing.assert_equal(twin.step([0] * 8), env.step([0] * 8))


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_forking_after_threads_have_run_does_not_hang(make, make_vec):
    env = make_vec(64, threads=2)
    expected = roll(env, 3)[-1][1].tolist()
    context = multiprocessing.get_context("fork")
    ours, theirs = context.Pipe()
    child = context.Process(target=lambda: theirs.send(roll(env, 3)[-1][1].tolist()), daemon=True)
    child.start()
    assert ours.poll(120) and ours.recv() == expected
    workers = gym.vector.AsyncVectorEnv([make] * 2, context="fork")
    assert roll(workers, 3)[-1][1].tolist() == roll(make_vec(2), 3)[-1][1].tolist()
    workers.close()


def test_members_can_have_goals_of_their_own(make_vec):
    edges = [(str(t), str(t + 1)) for t in range(30)]
    pairs = [("0", "5"), ("1", "6"), ("2", "7")]
    vectors = {str(t): [t % 3, t % 5] for t in range(31)}
    env = gym.make_vec("ProactiveGraph-v0", 3, triples=edges, pairs=pairs, embeddings=vectors)
    env.reset(seed=0, options={"start": "20", "goal": "22"})
    for member, goal in ((1, "25"), (2, "17")):
        options = {"start": "20", "goal": goal, "reset_mask": np.arange(3) == member}
        observation, _ = env.reset(options=options)
    assert np.rint(observation["dialogue"][:, 1] * 7).tolist() == [2, 5, 3]
    twin = copy.deepcopy(env)
    np.testing.assert_equal(twin.step([0, 0, 0]), env.step([0, 0, 0]))


@pytest.mark.parametrize("actions", [[0, 16], [-1, 0], [0], [0.0, 1.0], [[0], [1]]], ids=str)
def test_bad_actions_raise_and_change_nothing(make_vec, actions):
    env, untouched = make_vec(2), make_vec(2)
    env.reset(seed=0), untouched.reset(seed=0)
    with pytest.raises(ValueError, match="action"):
        env.step(actions)
    np.testing.assert_equal(env.step([0, 0]), untouched.step([0, 0]))


def test_without_autoreset_an_ended_member_must_be_reset(make_vec):
    env = make_vec(2, autoreset_mode="Disabled", max_turns=1)
    roll(env, 1)
    with pytest.raises(gym.error.ResetNeeded, match=r"\[0, 1\]"):
        env.step([0, 0])


def test_gymnasiums_statistics_wrapper_counts_episodes(make_vec):
    env = gym.wrappers.vector.RecordEpisodeStatistics(make_vec(3, max_turns=2, quitting=False))
    assert roll(env, 2)[-1][4]["episode"]["l"].tolist() == [2, 2, 2]
