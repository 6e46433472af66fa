"""The evaluation protocol: which episodes are played, and what makes a score comparable."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from proactive_gym import metrics
from proactive_gym.configuration import Setup
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.options import parse_seed
from proactive_gym.evaluation.rollout import Rollout
from proactive_gym.registry import IDS
from proactive_gym.rewards import Reward
from proactive_gym.utils import checks
from proactive_gym.worlds.world import hidden

ALL = "all"
SAMPLED_EPISODES = 3000  # The default on the paper's ids, at each tolerance.
_LOOKED_AT_ONCE = 1024


class Schedule(NamedTuple):
    """Episodes to play, a row each. With the seed, an episode's number decides its user."""

    seed: int
    numbers: np.ndarray
    tolerances: np.ndarray | None = None  # None leaves them to be drawn,
    tasks: np.ndarray | None = None  # and these too.

    def take(self, rows: Any) -> "Schedule":
        numbers, *given = (None if each is None else each[rows] for each in self[1:])  # type: ignore[index]
        return Schedule(self.seed, np.asarray(numbers), *given)

    def begin(self, batch: Dialogues) -> Rollout:
        """Start an episode in each member of `batch`."""
        options: Mapping[str, Any] = {}
        if self.tolerances is not None:
            options = {"tolerance": self.tolerances.tolist()}
        if self.tasks is not None:
            names = batch.setup.world.names
            starts, goals = ([names[topic] for topic in end] for end in self.tasks.T.tolist())
            options = {**options, "start": starts, "goal": goals}
        batch.seed(slice(None), self.seed, self.numbers)
        return Rollout(batch, options)


def check_episodes(episodes: Any) -> int | str:
    if isinstance(episodes, str) and episodes.lower() == ALL:
        return ALL
    return checks.integer('episodes, if not "all",', episodes, 1)


def usual_episodes(setup: Setup) -> int | str:
    """The suite plays every task. The paper's ids draw theirs, as far as their people last."""
    if IDS[setup.source].track:
        return ALL
    draws = _draws_of_people(setup)
    return min(SAMPLED_EPISODES, draws // _rounds(setup)) if draws else SAMPLED_EPISODES


def drawn_schedule(setup: Setup, episodes: int | str, seed: int) -> Schedule:
    """Episodes as training meets them: each at the tolerance that is drawn for it."""
    episodes, tasks = check_episodes(episodes), setup.world.tasks[setup.settings.split]
    if isinstance(episodes, int):
        return Schedule(parse_seed(seed), np.arange(episodes))
    return Schedule(parse_seed(seed), np.arange(len(tasks)), tasks=tasks)


def evaluation_schedule(setup: Setup, episodes: int | str, seed: int) -> Schedule:
    """`episodes` at each tolerance in turn, with a new user in every one.

    Users are dealt to the tolerances in rotation, so that a longer evaluation extends a shorter.
    """
    drawn, rounds = drawn_schedule(setup, episodes, seed), _rounds(setup)
    count = len(drawn.numbers)
    numbers = _with_new_users(setup, drawn.seed, count, rounds).reshape(count, rounds).T.ravel()
    tolerances = setup.settings.tolerances
    return Schedule(
        drawn.seed,
        numbers,
        None if setup.settings.tolerance_is_range else np.repeat(tolerances, count),
        None if drawn.tasks is None else np.tile(drawn.tasks, (rounds, 1)),
    )


def kept_rows(setup: Setup, schedule: Schedule, count: int) -> np.ndarray:
    """Which rows get a transcript: `count` at each tolerance, and the same for every policy.

    Listed tasks come goal by goal, so those are taken at even intervals. Others are the first.
    """
    rounds = _rounds(setup)
    kept = np.zeros((rounds, size := len(schedule.numbers) // rounds), np.bool_)
    count = min(count, size)
    if schedule.tasks is None:
        kept[:, :count] = True
    elif count:
        places = np.arange(count * rounds) * size // (count * rounds)
        kept[np.arange(rounds), places.reshape(count, rounds)] = True
    return kept.ravel()


def playing_order(schedule: Schedule) -> np.ndarray:
    """Tolerances are shuffled together, or a policy could tell one from the dialogues before it."""
    rows = np.arange(len(schedule.numbers))
    if schedule.tolerances is None or not np.ptp(schedule.tolerances):
        return rows
    return np.random.RandomState(divmod(schedule.seed, 2**32)).permutation(rows)


def _rounds(setup: Setup) -> int:
    return 1 if setup.settings.tolerance_is_range else len(setup.settings.tolerances)


def _draws_of_people(setup: Setup) -> int:
    """How many users the split has, if they are drawn from real people. Otherwise 0."""
    if not setup.world.prior or setup.settings.has_python_user:
        return 0
    return len(hidden(setup.world).users[setup.settings.split])


def _with_new_users(setup: Setup, seed: int, count: int, rounds: int) -> np.ndarray:
    """The first episode numbers, less those that would repeat a draw of a person."""
    wanted, draws = count * rounds, _draws_of_people(setup)
    if not draws:
        return np.arange(wanted)
    if wanted > draws:
        raise ValueError(
            f"No user is met twice, and the {setup.settings.split} split of {setup.world.label} "
            f"has {draws:,}, which is too few for {count:,} episodes at {rounds} tolerance(s): "
            f"ask for episodes={draws // rounds} or fewer"
        )
    batch = Dialogues(setup.unobserved(max_candidates=1), _LOOKED_AT_ONCE)
    numbers = np.arange(_LOOKED_AT_ONCE)
    first_meetings: dict[int, int] = {}
    while len(first_meetings) < wanted:
        Schedule(seed, numbers).begin(batch)
        for user, number in zip(
            batch.state.dialogues["user"].tolist(), numbers.tolist(), strict=True
        ):
            first_meetings.setdefault(user, number)
        numbers += _LOOKED_AT_ONCE
    return np.array([*first_meetings.values()][:wanted])


def scoring_of(setup: Setup) -> metrics.Scoring:
    return metrics.ACCEPTED if setup.settings.traits.acceptance else metrics.AREA


def departures(setup: Setup, episodes: int | str, seed: int) -> tuple[str, ...]:
    """What keeps a score from being compared with the published ones."""
    if not IDS[setup.source].track:
        return (f"{setup.source} is not a track",)
    settings = setup.settings
    found = {
        f"another {', '.join(setup.changes)}": setup.changes,
        f"the {settings.split} split": settings.split != "test",
        f"{episodes} sampled episodes": episodes != ALL,
        f"seed {seed}": seed != 0,
        "true preferences": settings.true_preferences,
        "a reward function, which is told the true satisfaction": type(settings.reward)
        is not Reward,
    }
    return tuple(reason for reason, holds in found.items() if holds)
