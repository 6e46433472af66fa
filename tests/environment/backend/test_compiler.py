import json
import os
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

from proactive_gym import SUITES, TRACKS
from proactive_gym.backend import Economies, Kernel
from stored.pins import exact_world

pytestmark = pytest.mark.slow

PLAY = """
import json, sys
import gymnasium as gym
import numpy as np
from crowd import invent_ratings
from playing import FairUser, play
from proactive_gym.settings import OPTIONAL_OBSERVATIONS
from stored.pins import exact_world

world, called, numbers = exact_world(), set(), []
every = {"world": world, "inference": True, **dict.fromkeys(OPTIONAL_OBSERVATIONS, True)}
cases = [
    {"repeats": "stale", "max_candidates": 4, "reward": lambda outcome: outcome.distance},
    {"noise": 0.1, "drift": 0.2, "fatigue": 0.1, "initiative": 0.3, "derail": "neighbourhood"},
    {"ratings": invent_ratings(world), "drift": 0.2},
    {"user": FairUser},
]
for settings in cases:
    env = gym.make("ProactiveGraph-v0", **every, **settings).unwrapped
    results = play(env, 40)
    sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_name))
    env.reset(seed=1, options={"tolerance": 9})
    env.step(0)
    sys.setprofile(None)
    for seen, *rest in [*results, env.fork(seed=0).step(0)]:
        numbers += [*np.concatenate([*map(np.ravel, seen.values())]).tolist(), *rest[:-1]]
print(json.dumps([sorted(called), numbers]))
"""


def python(*arguments, **variables):
    variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | variables
    done = subprocess.run([sys.executable, *arguments], env=variables, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()[-3000:]
    return done.stdout.decode()


def test_without_the_compiler_python_runs_the_same_rules():
    (hidden, compiled), (called, plain) = (
        json.loads(python("-c", PLAY, NUMBA_DISABLE_JIT=off)) for off in "01"
    )
    rules = {"preference", "learn", "infer", "offer"}
    assert rules <= set(called) and not rules & set(hidden)
    np.testing.assert_allclose(plain, compiled, rtol=0, atol=1e-5)


def test_a_kernel_is_compiled_again_when_what_it_calls_has_changed(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "tiny.py").write_text(
        "from parts.scaling import scale\nfrom proactive_gym.backend import Kernel\n"
        "@Kernel\ndef scaled(x):\n    return scale(x)\nprint(scaled.run(21))\n"
    )
    for factor in (2, 10):
        (tmp_path / "parts" / "scaling.py").write_text(f"def scale(x):\n    return {factor} * x\n")
        printed = python(tmp_path / "tiny.py", NUMBA_CACHE_DIR=str(tmp_path / "numba"))
        assert int(printed) == 21 * factor


def doubled(x):
    return 2 * x


def doubled_if_large(x):
    return doubled(x) if x > 9 else x


def plus_one(x):
    return doubled_if_large(x) + 1


def test_a_kernel_fails_where_it_reaches_what_was_left_out_of_it_alone():
    whole, part = (Kernel(plus_one, Economies(True, left_out)) for left_out in [(), (doubled,)])
    assert (part.run(3), whole.run(3), whole.run(10)) == (4, 4, 21)
    with pytest.raises(RuntimeError, match="left out"):
        part.run(10)


def test_no_track_compiles_the_optional_rules_by_default(make):
    basic = make().unwrapped._batch._kernel
    for env_id in (*TRACKS.values(), *SUITES["persuasion"].values()):
        env = gym.make(env_id, world=exact_world())
        assert env.unwrapped._batch._kernel is basic
    assert make(inference=True).unwrapped._batch._kernel is not basic
