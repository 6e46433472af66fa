"""Lets a user written in Python take their step of the turn."""

import copy
from collections.abc import Mapping

import numpy as np

from proactive_gym.envs.options import episode_generator
from proactive_gym.envs.replies import as_record, likings_of, replies_in
from proactive_gym.rules.constants import NOTHING, PLAYING, UNFINISHED
from proactive_gym.rules.persuasion import verdict_on_goal
from proactive_gym.rules.satisfaction import satisfaction
from proactive_gym.rules.state import State
from proactive_gym.settings import Settings
from proactive_gym.users import Reply, Turn, User
from proactive_gym.utils import calls, checks
from proactive_gym.worlds import World

Members = list[tuple[int, World]]


class PythonUsers:
    """Each member's own. A batch of one has the caller's, unless it is to be `copied`."""

    def __init__(self, settings: Settings, size: int, copied: bool) -> None:
        user, self.traits = settings.python_user, settings.traits
        self.users: list[User] = [
            copy.deepcopy(user) if copied or size > 1 else user for _ in range(size)
        ]
        self.diagnostics: dict[int, Mapping[str, float]] = {}  # Of the last replies, by member.
        self.replies: list[dict[int, Reply]] = [{} for _ in range(size)]  # By turn, from 0.

    def reset(self, state: State, members: Members) -> None:
        """Reset the users of dialogues that have just begun, which may then be played."""
        for i, world in members:
            row = state.dialogues[i]
            self.replies[i] = {}
            self.users[i].reset(world, float(row["tolerance"]), episode_generator(row, 1))
            state.phases[i] = PLAYING

    def ask(
        self,
        state: State,
        members: Members,
        actions: np.ndarray,
        utterances: Mapping[int, Mapping[int, str]],
    ) -> None:
        """Write the users' replies into the members' next turns."""

        def ask(member: tuple[int, World]) -> tuple[int, Mapping[str, float]]:
            i, world = member
            text = utterances.get(i, {}).get(int(state.dialogues["turn"][i]), "")
            return i, self._ask(state, world, i, int(actions[i]), text)

        threads = min(getattr(self.users[0], "concurrency", 1), len(members))
        self.diagnostics = dict(calls.side_by_side(ask, members, threads))

    def _ask(
        self, state: State, world: World, i: int, action: int, text: str
    ) -> Mapping[str, float]:
        row = state.dialogues[i]
        topic = int(state.slots[i, action % row["n_slots"]])
        mentions = {
            each[0]: each[1] for each in state.mentions[i, 1 : row["n_mentioned"] + 1].tolist()
        }
        number, previous = int(row["turn"]) + 1, int(row["current"])
        so_far = float(satisfaction(row["satisfaction_sum"], row["turn"]))
        turn = Turn(number, topic, previous, so_far, mentions, self.traits.repeats, text)
        reply = self.users[i].reply(turn)
        if not isinstance(reply, Reply):
            raise ValueError(f"A user's reply() must return a Reply, not {reply!r}")
        raised = [(_topic_id(each, world), liking) for each, liking in reply.topics]
        said = likings_of([(topic, reply.preference), *raised], int(row["goal"]))
        last, liking = [*said.items()][-1]
        verdict = verdict_on_goal(self.traits, liking) if last == row["goal"] else UNFINISHED
        replies_in(state.turns)[i, number - 1] = as_record(action, said, verdict, reply.quits)
        if len(said) > 1:  # As the simulated user does.
            state.turns["revealed"][i, number - 1, 0] = NOTHING
        self.replies[i][number - 1] = reply
        return reply.diagnostics


def _topic_id(topic: int, world: World) -> int:
    return checks.integer("A reply's topic id", topic, 0, world.n_topics - 1)
