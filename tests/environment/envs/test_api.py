import copy
import pickle
import random
import subprocess
import sys
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import proactive_gym
from playing import ScriptedUser, closest, play

EVERYTHING = {"topic_ids": True, "lookahead": True}


def run_python(program):
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"max_candidates": None, **EVERYTHING}], ids=str)
def test_gymnasiums_checker_passes_without_a_warning(make, settings):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(make(**settings).unwrapped)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{}, {"topic_ids": True}], ids=str)
def test_sb3s_checker_warns_only_of_the_table_of_candidates(make, settings):
    from stable_baselines3.common import env_checker

    with pytest.warns(UserWarning) as caught:
        env_checker.check_env(make(**settings))
    assert ["candidates has an unconventional shape" in str(w.message) for w in caught] == [True]


@pytest.mark.slow
def test_importing_is_light_and_make_needs_no_import(world):
    heavy = "{'torch', 'gensim', 'matplotlib', 'numba', 'scipy', 'PIL', 'pygame'}"
    assert run_python(f"import sys, proactive_gym; print({heavy} & set(sys.modules))") == "set()"
    program = (
        "import sys, gymnasium as gym\n"
        "env = gym.make('proactive_gym:ProactiveSynthetic-v0', n_topics=200, community_size=15,"
        " hub_reach=0.3)\n"
        "env.reset(seed=3)\n"
        "print(env.step(0)[1], {'torch', 'gensim', 'matplotlib'} & set(sys.modules))"
    )
    env = gym.make("ProactiveSynthetic-v0", world=world)
    env.reset(seed=3)
    assert run_python(program) == f"{env.step(0)[1]} set()"


def test_reset_and_step_give_the_same_kind_of_info(make):
    infos = [result[-1] for result in play(make(), 100)]
    layouts = {
        tuple((k, type(v), np.result_type(v), np.shape(v)) for k, v in info.items())
        for info in infos
    }
    assert len(layouts) == 1
    assert infos[0]["satisfaction"] == 0.5


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_continues_identically_and_shares_the_world(make, world, clone):
    env = make(quitting=False, **EVERYTHING)
    other_goal = next(t for t in range(world.n_topics) if t not in world.goals or t == 199)
    env.reset(seed=1, options={"goal": world.names[other_goal]})
    env.step(0)
    twin = clone(env)
    assert twin.unwrapped.world is clone(env).unwrapped.world
    assert twin.unwrapped.world.path == world.path
    assert world.targets.tobytes() not in pickle.dumps(env)
    for _ in range(60):
        result = env.step(1)
        np.testing.assert_equal(twin.step(1), result)
        if result[2]:
            np.testing.assert_equal(twin.reset(), env.reset())


def test_global_random_state_is_neither_read_nor_changed(make):
    results = []
    for seed in (1, 2):
        random.seed(seed)
        np.random.seed(seed)
        before = random.getstate(), np.random.get_state()
        results.append(play(make(), 50))
        make().reset()
        np.testing.assert_equal((random.getstate(), np.random.get_state()), before)
    np.testing.assert_equal(*results)


def test_unseeded_environments_differ(make):
    assert len({(make().reset()[0]["candidates"].tobytes()) for _ in range(5)}) > 1


def test_a_goal_on_the_last_turn_and_the_turn_limit_both_terminate(make, world):
    start, goal = world.names[0], world.names[world.neighbours(0)[0]]
    env = make(max_turns=1, user=ScriptedUser((0.1, {}, True)))
    observation, _ = env.reset(seed=0, options={"start": start, "goal": goal})
    _, _, terminated, truncated, info = env.step(closest(observation))
    assert (terminated, truncated, info["is_success"], info["user_quit"]) == (True, False, 1, 0)
    env = make(max_turns=1, user=ScriptedUser((0.9, {})))
    env.reset(seed=0)
    _, _, terminated, truncated, info = env.step(0)
    assert (terminated, truncated, info["reward_ending"]) == (True, False, -10)


@pytest.mark.slow
def test_sb3s_make_vec_env_can_pass_its_render_mode(world):
    from stable_baselines3.common.env_util import make_vec_env

    env = make_vec_env("ProactiveSynthetic-v0", 2, env_kwargs={"world": world})
    env.reset()
    assert env.render_mode == "rgb_array" and env.get_images()[0].ndim == 3


def test_the_mask_is_int8_never_empty_and_the_same_everywhere(make):
    env = make()
    for observation, *_, info in play(env, 200):
        mask = observation["action_mask"]
        assert mask.dtype == np.int8 and mask[env.action_space.sample(mask)] == 1
        np.testing.assert_equal(mask, info["action_mask"])
    np.testing.assert_equal(env.unwrapped.action_masks(), mask == 1)


@pytest.mark.slow
def test_padding_and_the_top_id_survive_a_forward_pass(make, world):
    from stable_baselines3.common.policies import MultiInputActorCriticPolicy
    from stable_baselines3.common.preprocessing import preprocess_obs

    env = make(topic_ids=True)
    observation, _ = env.reset(seed=0, options={"goal": world.names[-1]})
    policy = MultiInputActorCriticPolicy(env.observation_space, env.action_space, lambda _: 0.0)
    tensors = policy.obs_to_tensor(observation)[0]
    seen = preprocess_obs(tensors, env.observation_space)
    assert seen["goal_id"].item() == world.n_topics - 1 and seen["history_ids"].max() == -1
    assert policy(tensors)[1].isfinite().all()


def test_an_empty_slot_wraps_around_and_is_flagged(make, world):
    env = make(topic_ids=True)
    start = world.names[int(np.flatnonzero(np.diff(world.offsets) == 3)[0])]
    observation, _ = env.reset(seed=0, options={"start": start})
    after, *_, info = env.step(7)
    assert info["invalid_action"] and after["history_ids"][0] == observation["candidate_ids"][1]
    env.reset(seed=0, options={"start": start})
    assert not env.step(np.array(2))[4]["invalid_action"]


@pytest.mark.parametrize("action", [-1, 16, 1.0, None, "0", np.array([0, 1]), 2**70], ids=str)
def test_an_action_outside_the_space_raises(make, action):
    env = make()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="outside Discrete"):
        env.step(action)


def test_stepping_needs_a_dialogue_in_progress(make):
    env = make(max_turns=1)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    env.step(0)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tolerence": 1}, "Did you mean 'tolerance'"),
        ({"domain": "film"}, "option 'domain'"),
        ({"tolerance": 0}, "above 0"),
        ({"tolerance": (1, float("nan"))}, "finite"),
        ({"tolerance": ()}, "one or more"),
        ({"tolerance": "mixed"}, "finite number"),
        ({"tolerance": 1, "user": "varied"}, "not both"),
        ({"split": "dev"}, "split 'dev'"),
        ({"max_candidates": 0}, "max_candidates"),
        ({"max_turns": 10**6}, "max_turns"),
        ({"topic_ids": "no"}, "True or False"),
        ({"user": "borred"}, "'bored'"),
        ({"user": "no_such_module:User"}, "Cannot import"),
        ({"user": object()}, "reply"),
        ({"user": ScriptedUser(), "fatigue": 0.1}, "only the built-in"),
        ({"fatigue": 2}, "between 0 and 1"),
        ({"derail": "neighborhood"}, "'neighbourhood'"),
        ({"reward": {"sucess": 1}}, "'success'"),
        ({"n_topics": 50}, "no effect"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_settings_name_the_cause(make, settings, message):
    with pytest.raises(ValueError, match=message):
        make(**settings)


def test_a_graph_needs_its_triples():
    with pytest.raises(ValueError, match="needs the option triples="):
        proactive_gym.check_settings("ProactiveGraph-v0")


def test_bad_reset_options_name_the_cause(make, world):
    name = world.names[5]
    for options, message in [
        ({"gaol": name}, "Did you mean 'goal'"),
        ({"tolerance": 0}, "above 0"),
        ({"start": name, "goal": name}, "same topic"),
        ({"start": name[:-1]}, f"Did you mean.*{name}"),
        ({"goal": 5}, "name"),
    ]:
        with pytest.raises(ValueError, match=message):
            make().reset(options=options)


@pytest.mark.slow
def test_reset_options_on_travel(real_data):
    env = gym.make("ProactiveKdConv-v0", domain="travel")
    env.reset(seed=0, options={"start": "故宫", "goal": "颐和园", "tolerance": 0.8})
    told = env.unwrapped.transcript()
    assert (told.start, told.goal, told.tolerance) == ("故宫", "颐和园", 0.8)
    with pytest.raises(ValueError, match=r"outside .* largest component"):
        env.reset(options={"goal": "八达岭长城"})


@pytest.mark.parametrize("role", ["start", "goal"])
def test_one_end_of_a_task_is_enough_and_lasts_one_episode(make, world, role):
    env = make()
    name = world.names[int(np.diff(world.offsets).argmin())]
    for seed in range(10):
        env.reset(seed=seed, options={role: name})
        told = env.unwrapped.transcript()
        assert getattr(told, role) == name and 3 <= told.distance <= 6
    later = [(env.reset(), getattr(env.unwrapped.transcript(), role))[1] for _ in range(5)]
    assert set(later) != {name}
