"""Copies of a dialogue for planners, with users drawn from what has been revealed.

The copies are rebuilt from an observation, so nothing hidden can reach them.
"""

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.history import FOREIGN, History
from proactive_gym.features.forks import sample_users
from proactive_gym.rules.commands import BEGIN_AS_GIVEN, DESCRIBE, REPLAYED, SKIP
from proactive_gym.rules.constants import CANDIDATE, NOTHING
from proactive_gym.rules.state import KEEP_TASTE


def fork(like: Dialogues, history: History, count: int, rng: np.random.Generator) -> Dialogues:
    """`count` dialogues under `like`'s settings, each at the end of `history`."""
    rules, n_turns = like.rules._replace(python_user=False), len(history.topics)
    batch = Dialogues(like.setup.for_forks, count, rules=rules)
    state, part, out = batch.state, batch.parts[0], batch.new_output()
    past, state.dialogues["start"] = state.turns[:, :n_turns], history.start
    past["topics"], past["n_topics"] = history.topics, (history.topics != NOTHING).sum(axis=1)
    past["revealed"] = history.revealed
    users = sample_users(batch.shards[0], part.world, part.arrays, rules, n_turns, count, rng)
    state.taste[:], past["preferences"] = users.tastes, users.preferences

    batch.seed(slice(None), rng.bit_generator.random_raw(count) >> np.uint64(1))
    task = np.array([[history.start, history.goal]])
    batch.give(np.arange(count), task.repeat(count, axis=0), users.tolerances, KEEP_TASTE)
    commands = np.full(count, BEGIN_AS_GIVEN, np.int64)
    batch.run_rules(commands, out)
    commands.fill(REPLAYED)
    for _ in range(n_turns):
        batch.run_rules(commands, out)
    # The same slots, so that an action means the same topic in the original and in a fork.
    state.slots[:, : len(history.slots)] = history.slots
    state.dialogues["n_slots"] = len(history.slots)
    if history.candidates is not None:
        commands[:] = SKIP
        commands[0] = DESCRIBE
        batch.run_rules(commands, out)
        _compare(out.candidates[0], history.candidates, rules.true_preferences)
    return batch


def _compare(rebuilt: np.ndarray, seen: np.ndarray, tastes_differ: bool) -> None:
    """A world with the same edges but other embeddings shows in the estimates."""
    same = np.shape(seen) == rebuilt.shape
    if same:
        slack = np.full(rebuilt.shape[1], 1e-3)
        slack[CANDIDATE.preference] = 1 if tastes_differ else 0.02
        same = bool((np.abs(rebuilt - seen) <= slack).all())
    if not same:
        raise ValueError(f"{FOREIGN}: its candidates don't follow from its history")
