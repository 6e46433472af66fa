"""A state machine over both environments' public calls, with faults thrown in.

`test_crashes.py` runs it in a process of its own, with bounds checks on.
"""

import copy
import pickle
import sys
import threading
from contextlib import contextmanager, suppress

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

import proactive_gym
from playing import FairUser
from stored.pins import exact_world

ENV, SIZE = "ProactiveGraph-v0", 6
NUMBERS = st.integers(0, 2**16)
FUSE = [-1]  # Calls of the user or the reward that are left before one fails.


class PluginError(Exception):
    pass


def burn():
    FUSE[0] -= 1
    if FUSE[0] == 0:
        raise PluginError


class Flaky(FairUser):
    def reset(self, world, tolerance, rng):
        vars(self).clear()
        burn()
        super().reset(world, tolerance, rng)

    def reply(self, turn):
        burn()
        return super().reply(turn)


def flaky_reward(outcome):
    burn()
    return outcome.default_reward


@contextmanager
def interrupted_after(lines):
    """Ctrl-C, just before the given line of our code from now. Python has no such check at the
    start of a `finally`, so the guard's own lines are left to the test with real signals."""

    def trace(frame, event, _):
        nonlocal lines
        if "proactive_gym" not in frame.f_code.co_filename or frame.f_code.co_name == "guarded":
            return None
        lines -= event == "line"
        if lines < 0:
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        sys.settrace(None)


def read_only_copy(env):
    """As joblib hands arrays over."""
    buffers = []
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer) for buffer in buffers])


class Faults(RuleBasedStateMachine):
    @initialize(
        mode=st.sampled_from([None, None, *gym.vector.AutoresetMode]),
        user=st.sampled_from(["default", "roaming", "fickle", {"repeats": "stale"}, Flaky]),
        reward=st.sampled_from([None, flaky_reward]),
        max_turns=st.sampled_from([1, 2, 4]),
        slots=st.sampled_from([1, 4, None]),
        threads=st.sampled_from([1, 3]),
    )
    def make(self, mode, user, reward, max_turns, slots, threads):
        FUSE[0], self.world, self.single = -1, WORLD, mode is None
        self.settings = {"world": WORLD, "user": user, "reward": reward, "max_turns": max_turns}
        self.settings |= {"max_candidates": slots, "topic_ids": True, "lookahead": True}
        self.settings["inference"] = max_turns > 1
        self.settings |= {"relation_ids": True, "taste_estimate": True}
        if not self.single:
            self.settings |= {"num_envs": SIZE, "autoreset_mode": mode, "threads": threads}
        self.env, self.seen = self.fresh(), None

    def fresh(self):
        return (gym.make if self.single else gym.make_vec)(ENV, **self.settings).unwrapped

    def actions(self, number):
        slots = self.settings["max_candidates"] or WORLD.max_degree
        drawn = np.random.default_rng(number).integers(slots, size=SIZE)
        return drawn[0] if self.single else drawn

    def check(self, result):
        assert result[0] in self.env.observation_space
        self.seen = result[0] if self.single else {k: v[0] for k, v in result[0].items()}

    @rule(number=NUMBERS, count=st.integers(1, 5))
    def step(self, number, count=1):
        for turn in range(count):
            with suppress(ResetNeeded, PluginError):
                self.check(result := self.env.step(self.actions(number + turn)))
                assert np.isfinite(result[1]).all()

    @rule(number=NUMBERS)
    def reset(self, number):
        rng, options = np.random.default_rng(number), {}
        for role, topic in zip(("start", "goal"), rng.choice(150, 2, replace=False), strict=True):
            if rng.random() < 0.5:
                options[role] = WORLD.names[topic]
        if not self.single and rng.random() < 0.5:
            options["reset_mask"] = np.arange(SIZE) % 3 == number % 3
        with suppress(ResetNeeded, PluginError):
            self.check(self.env.reset(seed=number if number % 2 else None, options=options))

    @rule(number=NUMBERS, lines=st.integers(0, 150), call=st.sampled_from(["step", "reset"]))
    def interrupt(self, number, lines, call):
        with interrupted_after(lines):
            getattr(self, call)(number)

    @rule(calls=st.integers(1, 14))
    def light_the_fuse(self, calls):
        FUSE[0] = calls

    @rule(clone=st.sampled_from([copy.copy, copy.deepcopy, read_only_copy]))
    def swap_for_a_copy(self, clone):
        self.env = clone(self.env)

    @rule(number=NUMBERS)
    def step_from_two_threads(self, number):
        errors = []

        def play():
            for turn in range(10):
                try:
                    self.env.step(self.actions(number + turn))
                except (ResetNeeded, PluginError):
                    pass
                except Exception as error:
                    errors.append(str(error))

        threads = [threading.Thread(target=play) for _ in range(2)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        assert all("Two threads" in error for error in errors), errors

    @rule(number=NUMBERS, value=st.sampled_from([None, -1, -7, 0, 3, 149, 150, 2**31 - 1, np.nan]))
    def fork_a_forgery(self, number, value):
        if self.seen is None:
            return
        rng, seen = np.random.default_rng(number), copy.deepcopy(self.seen)
        if value is not None:
            key = rng.choice([key for key in seen if key.endswith(("id", "ids", "preferences"))])
            seen[key] = seen[key].astype(float) if value != value else seen[key]
            seen[key][rng.integers(min(len(seen[key]), 8))] = value
        plain = {k: v for k, v in self.settings.items() if k in vars(proactive_gym.Settings())}
        try:
            forks = gym.make(ENV, **plain).unwrapped.fork_many(3, seen, seed=number)
        except ValueError as error:
            assert value is not None or "ended" in str(error)
            return
        with suppress(PluginError):
            for _ in range(5):
                assert np.isfinite(forks.step([0] * 3)[1]).all()

    @rule()
    def read(self):
        with suppress(ResetNeeded):
            assert self.env.action_masks().any(axis=-1).all()
            assert (self.env.transcript() if self.single else self.env.transcript(0)).start

    def teardown(self):
        """Whatever has happened, a seeded reset gives what a new environment's does."""
        FUSE[0] = -1
        if hasattr(self, "env"):
            both = [
                [e.reset(seed=5), e.step(self.actions(0))[:4]] for e in (self.env, self.fresh())
            ]
            np.testing.assert_equal(*both)


if __name__ == "__main__":
    WORLD = exact_world()
    warm = gym.make(ENV, world=WORLD, lookahead=True, relation_ids=True)
    warm.reset()  # compiles
    sys.setswitchinterval(1e-5)
    examples = int(sys.argv[1])
    chosen = settings(derandomize=True, deadline=None, database=None, max_examples=examples)
    run_state_machine_as_test(Faults, settings=settings(chosen, stateful_step_count=30))
    print("passed")
