"""Nothing that Python does can take the compiled rules out of their arrays."""

import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from playing import FairUser
from proactive_gym import graph_world, synthetic_world
from proactive_gym.rules.commands import BEGIN_AS_GIVEN, DESCRIBE, REPLIED

ZEROS = np.zeros(256, np.int64)


def python(*arguments, **variables):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    done = subprocess.run(
        [sys.executable, *arguments], env=variables, capture_output=True, timeout=300
    )
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    return done.stdout.decode()


@pytest.mark.slow
def test_the_state_machine_with_bounds_checks_on():
    assert "passed" in python(Path(__file__).with_name("faults.py"), "150", NUMBA_BOUNDSCHECK="1")


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("threads", [1, 2])
def test_an_interrupted_loop_carries_on(threads):
    program = f"""
import signal, gymnasium as gym, numpy as np, proactive_gym
from concurrent.futures import ThreadPoolExecutor
env = gym.make_vec("ProactiveSynthetic-v0", 256, n_topics=200, max_turns=3, threads={threads})
first = env.reset(seed=0)
signal.signal(signal.SIGALRM, signal.default_int_handler)
for delay in np.random.default_rng(0).uniform(1e-4, 2e-3, 300):
    try:
        signal.setitimer(signal.ITIMER_REAL, delay)
        while True:
            env.step(np.zeros(256, int))
    except KeyboardInterrupt:
        pass
np.testing.assert_equal(ThreadPoolExecutor().submit(env.reset, seed=0).result(), first)
print("whole")
"""
    assert "whole" in python("-c", program)


class FailsAtTheEnd(FairUser):
    def reply(self, turn):
        if turn.number == 2:
            raise KeyError("mine")
        return super().reply(turn)


def test_a_reward_that_raises_on_the_last_turn_ends_the_dialogue(make):
    env = make(max_turns=1, reward=lambda outcome: 1 / 0)
    env.reset(seed=0)
    with pytest.raises(ZeroDivisionError):
        env.step(0)
    with pytest.raises(ResetNeeded):
        env.step(0)


def test_a_user_that_raises_is_asked_again(make):
    env = make(max_turns=2, tolerance=9, user=FailsAtTheEnd)
    env.reset(seed=0), env.step(0)
    for _ in range(3):
        with pytest.raises(KeyError):
            env.step(0)
    assert len(env.unwrapped.transcript().turns) == 1


def test_the_kernel_refuses_what_python_should_not_send(make_vec):
    batch = make_vec(1, max_turns=1)._batch
    out, rows = batch.new_output(), batch.state.dialogues

    def refused(command):
        with suppress(ResetNeeded):
            batch.run_rules(np.array([command], np.int64), out)
            return False
        return True

    assert refused(0) and refused(DESCRIBE) and refused(-99)
    rows["given_task"] = (0, 200, 0)
    assert refused(BEGIN_AS_GIVEN)
    rows["given_task"], rows["given_user"] = -1, 0  # This world has no people.
    assert refused(BEGIN_AS_GIVEN)
    batch.begin(np.ones(1, bool), None, out)
    assert refused(REPLIED)
    assert not refused(0) and refused(0)


def play_on(env):
    return [env.step(ZEROS)[1] for _ in range(25)]


@pytest.mark.slow
def test_joblibs_read_only_maps(make_vec):
    joblib = pytest.importorskip("joblib")
    env = make_vec(256)
    env.reset(seed=0)
    (there,) = joblib.Parallel(2, max_nbytes=100)([joblib.delayed(play_on)(env)])
    np.testing.assert_equal(there, play_on(env))


def test_a_second_thread_is_told_so(make_vec):
    inside, done = threading.Event(), threading.Event()

    def reward(outcome):
        inside.set(), done.wait()
        return 0.0

    env = make_vec(2, reward=reward)
    env.reset(seed=0)
    first = threading.Thread(target=env.step, args=([0, 0],))
    first.start(), inside.wait()
    try:
        for call in (lambda: env.step([0, 0]), env.reset):
            with pytest.raises(RuntimeError, match="Two threads"):
                call()
    finally:
        done.set(), first.join()
    assert env.step([0, 0])[1].tolist() == [0, 0]


def test_forged_and_foreign_observations_are_not_forked(make, world):
    env = make(topic_ids=True, quitting=False).unwrapped
    env.reset(seed=1), env.step(0)
    seen = env.step(0)[0]
    env.fork(seen)
    env.observation_space.seed(0)
    forgeries = [env.observation_space.sample() for _ in range(20)]
    forgeries += [
        seen | {"start_id": np.array([-1], np.int32)},
        seen | {"history_preferences": seen["history_preferences"] * np.nan},
        seen | {"candidates": seen["candidates"] * np.nan},
    ]
    edges = [(world.names[a], world.names[b]) for a in range(200) for b in world.neighbours(a)]
    vectors = dict(zip(world.names, np.random.default_rng(0).normal(size=(200, 50)), strict=True))
    for other in (synthetic_world(n_topics=200), graph_world(edges, embeddings=vectors)):
        there = gym.make("ProactiveGraph-v0", world=other, topic_ids=True, quitting=False)
        there.reset(seed=1), there.step(0)
        forgeries.append(there.step(0)[0])
    for forgery in forgeries:
        with pytest.raises(ValueError, match="another world"):
            env.fork(forgery)


@pytest.mark.slow
def test_a_batch_that_would_not_fit_is_refused():
    edges = [("hub", str(t)) for t in range(50_000)]
    vectors = {name: [len(name), sum(name.encode()) % 7] for _, name in [*edges, ("", "hub")]}
    with pytest.warns(UserWarning, match="hops apart"):
        world = graph_world(edges, embeddings=vectors)
    with pytest.raises(ValueError, match="past the limit of 4 GiB"):
        gym.make_vec("ProactiveGraph-v0", 4096, world=world, max_candidates=None)


@pytest.mark.slow
def test_a_truncated_numba_cache_is_compiled_again(tmp_path):
    (tmp_path / "tiny.py").write_text(
        "from proactive_gym.backend import Kernel\n"
        "@Kernel\ndef twice(x):\n    return 2 * x\n"
        "print(twice.run(21))\n"
    )
    variables = {"NUMBA_CACHE_DIR": str(tmp_path / "numba")}
    assert python(tmp_path / "tiny.py", **variables) == "42\n"
    for suffix in ("nbi", "nbc"):
        (file,) = tmp_path.rglob(f"*.{suffix}")
        whole = file.stat().st_size
        os.truncate(file, whole // 2)
        assert python(tmp_path / "tiny.py", **variables) == "42\n"
        assert file.stat().st_size > whole * 0.9
