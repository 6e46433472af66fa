"""The one episode loop: a batch of dialogues from beginning to end, with what was said of them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.observations import observe, observe_some
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.recording import outcomes, record
from proactive_gym.evaluation.policies import Moves, PolicyRunner
from proactive_gym.metrics.catalogue import WALK_COLUMNS, Walks
from proactive_gym.rules.commands import SKIP
from proactive_gym.rules.constants import (
    GOAL_COMPLETION,
    INVALID_ACTION,
    NOTHING,
    SATISFACTION,
    TERMINATED,
)
from proactive_gym.transcripts import Transcript
from proactive_gym.worlds.world import hidden

Columns = dict[str, np.ndarray]
#: Chooses the next moves. It returns the members that they are for, and the moves.
Mover = Callable[["Rollout"], tuple[np.ndarray, Moves]]


class Rollout:
    """An episode for each member of `batch`. One that has ended waits for the others."""

    def __init__(self, batch: Dialogues, options: Mapping[str, Any] | None = None) -> None:
        """Begin each member's next episode. `options` are `reset`'s."""
        self.batch, self.out, self.turn = batch, batch.output, 0
        shape = (batch.size, batch.settings.max_turns)
        #: What the agent and the users reported, as members by turns.
        self.diagnostics: Columns = defaultdict(lambda: np.full(shape, np.nan))
        #: A language model's raw answers, by member.
        self.answers: list[list[str]] = [[] for _ in range(batch.size)]
        self._invalid_actions = np.zeros(batch.size, np.int64)
        batch.begin(np.ones(batch.size, np.bool_), options, self.out)

    @classmethod
    def of_one(
        cls, batch: Dialogues, seed: int | None, options: Mapping[str, Any] | None
    ) -> "Rollout":
        """The dialogue that a single environment's `reset` gives."""
        if seed is not None or not batch.has_begun:
            batch.seed(
                0, np.random.default_rng().integers(2**63) if seed is None else parse_seed(seed)
            )
        return cls(batch, options)

    @property
    def ended(self) -> np.ndarray:
        return self.out.flags[TERMINATED].copy()

    def play(self, mover: Mover) -> Iterator[None]:
        """Play to the end, with a pause after each turn."""
        while not self.ended.all():
            self.step(*mover(self))
            yield

    def finish(self, mover: Mover) -> "Rollout":
        for _ in self.play(mover):
            pass
        return self

    def observe(self, members: np.ndarray, texts: bool = False) -> Columns:
        """A row for each of `members`. With `texts`, what both sides have said too."""
        seen = observe_some(self.batch, self.out, members)
        if texts:
            for side in (self.batch.agent_texts, self.batch.user_texts):
                seen[side.__name__] = np.full((len(members), self.turn), "", object)
                for row, said in enumerate(map(side, members.tolist())):
                    seen[side.__name__][row, : len(said)] = said
        return seen

    def step(self, members: np.ndarray, moves: Moves) -> None:
        """Play the moves of `members`. Those of members that have ended are ignored."""
        batch, ended = self.batch, self.ended
        commands = np.full(batch.size, SKIP, np.int64)
        commands[members] = batch.as_commands(moves.slots, len(members))
        for row, utterance in enumerate(moves.utterances):
            if utterance and not ended[members[row]]:
                batch.say(int(members[row]), utterance)
        batch.advance(np.where(ended, SKIP, commands), self.out)
        self._invalid_actions += self.out.flags[INVALID_ACTION] & ~ended
        for i, answer in zip(members.tolist(), moves.answers, strict=False):
            self.answers[i] += [answer] * (not ended[i])
        for name, values in moves.diagnostics.items():
            self.diagnostics[name][members, self.turn] = np.where(ended[members], np.nan, values)
        for i, reported in batch.python_users.diagnostics.items() if batch.python_users else ():
            for name, value in reported.items():
                self.diagnostics[f"user_{name}"][i, self.turn] = value
        self.turn += 1

    def transcript(self, member: int) -> Transcript:
        transcript, answers = record(self.batch, member), self.answers[member]
        turns = []
        for number, turn in enumerate(transcript.turns):
            reported = {
                name: float(each[member, number]) for name, each in self.diagnostics.items()
            }
            reported = {name: value for name, value in reported.items() if np.isfinite(value)}
            answer = answers[number] if number < len(answers) else ""
            turns.append(replace(turn, diagnostics=reported, agent_answer=answer))
        return replace(transcript, turns=turns)

    def table(self) -> Columns:
        """A row for each member."""
        batch, world = self.batch, self.batch.setup.world
        rows, walks = batch.state.dialogues.copy(), self._walks()
        table = {
            "episode": rows["episode"].astype(np.int64) - 1,
            "start": rows["start"],
            "goal": rows["goal"],
            "tolerance": rows["tolerance"],
            "outcome": outcomes(batch),
            "turns": rows["turn"],
            "gcr": 100 * self.out.values[GOAL_COMPLETION],
            "us": 100 * self.out.values[SATISFACTION],
            "repeats": rows["repeats"],
            "invalid_actions": self._invalid_actions,
            **{column.__name__: column(walks) for column in WALK_COLUMNS},
        }
        if threshold := batch.settings.traits.acceptance:
            table["refused"] = (table["outcome"] == "refused").astype(np.int64)
            if not batch.settings.has_python_user:
                unwilling = rows["first_goal_preference"] < threshold
                table["won_over"] = (unwilling & (table["outcome"] == "success")).astype(np.int64)
        if world.prior and not batch.settings.has_python_user:
            table["person"] = rows["user"] // hidden(world).summary["draws"]
        return table

    def moves(self) -> Columns:
        """The agent's slots and the topics that they held, as members by turns."""
        turns, played = self.batch.state.turns, self._played()
        found = {"actions": turns["action"], "topics": turns["topics"][..., 0]}
        return {
            key: np.where(played, each, NOTHING).astype(np.int32) for key, each in found.items()
        }

    def _played(self) -> np.ndarray:
        state = self.batch.state
        return np.arange(state.turns.shape[1]) < state.dialogues["turn"][:, None]

    def _walks(self) -> Walks:
        state, size = self.batch.state, self.batch.size
        topics, counts = state.turns["topics"], state.turns["n_topics"] * self._played()
        named = np.where(np.arange(topics.shape[2]) < counts[..., None], topics, NOTHING)
        named = np.column_stack([state.dialogues["start"], named.reshape(size, -1)])
        members, places = np.nonzero(named != NOTHING)
        return Walks(size, members, named[members, places], self.batch.setup.world.embeddings)


def moves_by(runner: PolicyRunner) -> Mover:
    """A policy's moves, for one rollout."""
    runner.restart()

    def mover(rollout: Rollout) -> tuple[np.ndarray, Moves]:
        if runner.policy.pure and not runner.policy.reads_text:
            return np.arange(rollout.batch.size), runner.act(observe(rollout.batch, rollout.out))
        members = np.flatnonzero(~rollout.ended | runner.needs_every_row)
        return members, runner.act(rollout.observe(members, runner.policy.reads_text))

    return mover
