"""Copies of a dialogue for planners, with users drawn from what has been revealed.

The copies are rebuilt from an observation, so nothing hidden can reach them.
"""

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.history import FOREIGN, History
from proactive_gym.rules.commands import BEGIN_AS_GIVEN, DESCRIBE, RECALLED, SKIP
from proactive_gym.rules.constants import CANDIDATE, NOTHING
from proactive_gym.rules.guesses import weigh

_GUESSES = 64  # Users drawn beyond those needed, so that some fit the replies.
_KEPT, _FLIPPED = np.array([[1, 1, -1, -1], [1, -1, -1, 1]], np.float32)[..., None, None]


def _normals(like: Dialogues, count: int, rng: np.random.Generator) -> np.ndarray:
    """Tastes from the prior, before scaling. Flipping signs is cheaper than drawing more.

    The second quarter is the first with some axes flipped, and the rest mirror those two.
    """
    graph, prior = like.stages[0].graph, like.setup.world.prior
    drawn = rng.standard_normal((1 + count // 4, len(graph.crowd)), np.float32)
    signs = np.where(drawn[0] < 0, _FLIPPED, _KEPT)
    tastes = (signs * drawn[1:]).reshape(count, -1)
    size = prior.factors.shape[1] if prior else graph.dimensions
    tastes[:, size:] = graph.crowd[size:]
    return tastes


def imagine(like: Dialogues, history: History, count: int, rng: np.random.Generator) -> Dialogues:
    """`count` dialogues under `like`'s settings, each at the end of `history`."""
    rules, guesses = like.rules._replace(python_user=False), 4 * count + _GUESSES
    batch, ends = Dialogues(like.setup.imagination, count, rules=rules), rules.tolerances
    tastes, draws = _normals(like, guesses, rng), rng.random(guesses + count)
    if rules.tolerance_is_range:
        tolerances = ends[0] + draws[:guesses] * (ends[1] - ends[0])
    else:
        tolerances = ends[(draws[:guesses] * len(ends)).astype(np.int64)]
    preferences, sums = np.zeros((guesses, *history.topics.shape)), np.zeros((2, guesses))
    is_blurred = rules.noise or rules.drift
    errors = rng.standard_normal(preferences.shape) if is_blurred else preferences
    said = history.start, history.topics, history.revealed
    batch.read([(weigh, (*said, tastes, errors, tolerances, preferences, sums))])
    weights = np.exp(sums[0] - sums[0, sums[0].argmax()]).cumsum()
    chosen = weights.searchsorted(draws[guesses:] * weights[-1])

    state, out = batch.state, batch.new_output()
    batch.seed(slice(None), rng.bit_generator.random_raw(count) >> np.uint64(1))
    batch.give_everyone(history.start, history.goal)
    commands = np.full(count, BEGIN_AS_GIVEN, np.int64)
    batch.run_rules(commands, out)
    state.taste[:], state.dialogues["tolerance"] = tastes[chosen], tolerances[chosen]
    past = state.turns[:, : len(history.topics)]
    past["topics"], past["n_topics"] = history.topics, (history.topics != NOTHING).sum(axis=1)
    past["revealed"], past["preferences"] = history.revealed, preferences[chosen]
    commands.fill(RECALLED)
    for _ in range(len(history.topics)):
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
