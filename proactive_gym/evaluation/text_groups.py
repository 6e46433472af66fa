"""A batch of dialogues in words, in groups that share a task and a user, as GRPO needs."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from proactive_gym.configuration import configure
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.envs.options import parse_seed
from proactive_gym.evaluation.policies import Moves
from proactive_gym.evaluation.rollout import Rollout
from proactive_gym.registry import DEFAULT_ENV
from proactive_gym.rules.constants import GOAL_COMPLETION, REWARD, SATISFACTION
from proactive_gym.text.choices import parse_answer
from proactive_gym.text.views import Narrator
from proactive_gym.transcripts import Transcript
from proactive_gym.utils import checks
from proactive_gym.wrappers.text_view import OVER

Info = dict[str, np.ndarray]


class TextGroups:
    """`groups` runs of `group_size` rollouts. Those of a group differ only by their answers.

    A rollout that has ended waits for the next `reset`, and its answers are ignored. `level` and
    `history` are `TextView`'s, and the other arguments are `gym.make`'s.
    """

    def __init__(
        self,
        env_id: str = DEFAULT_ENV,
        groups: int = 1,
        group_size: int = 8,
        *,
        level: str = "numbers",
        history: int | None = None,
        **env_kwargs: Any,
    ) -> None:
        self.groups = checks.integer("groups", groups, 1)
        self.group_size = checks.integer("group_size", group_size, 1)
        self.size = self.groups * self.group_size
        setup = configure(env_id, {**env_kwargs, "topic_ids": True})
        if setup.settings.vector_reward:
            raise ValueError(
                "TextGroups pays one number: for the two parts, read info's gcr and us"
            )
        self.world = setup.world
        self._narrators = [Narrator(setup.settings, history, level) for _ in range(self.size)]
        self._batch = Dialogues(setup, self.size)
        #: For each rollout, the names of its options, and every answer that it has given.
        self.options: list[list[str]] = []
        self.answers: list[list[str]] = []

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[list[str], Info]:
        """Group `g` gets the task and user of `seed + g`, or of the `g`th of a list of seeds."""
        if seed is None and not self._batch.has_begun:
            seed = int(np.random.default_rng().integers(2**62))
        if seed is not None:
            given: Any = seed
            seeds = given if np.ndim(given) else range(parse_seed(given), given + self.groups)
            if len(seeds) != self.groups:
                raise ValueError(f"Got {len(seeds)} seeds for {self.groups} groups")
            each = np.array([*map(parse_seed, seeds)], np.uint64)
            self._batch.seed(slice(None), each.repeat(self.group_size))
        if any(np.ndim(value) for value in (options or {}).values()):
            raise ValueError("The options of reset are for every group, so none can be a list")
        self._current = Rollout(self._batch, options)
        self.answers = self._current.answers
        return self._describe(), self._info(np.zeros(self.size, np.bool_))

    @property
    def _rollout(self) -> Rollout:
        self._batch.require_begun()
        return self._current

    def step(
        self, answers: Sequence[str]
    ) -> tuple[list[str], np.ndarray, np.ndarray, np.ndarray, Info]:
        """Texts, rewards, terminated, truncated and info, each with an entry a rollout."""
        rollout = self._rollout
        if isinstance(answers, str) or len(answers) != self.size:
            raise ValueError(f"Expected a list of {self.size} answers, one a rollout")
        playing, unparsable = ~rollout.ended, np.zeros(self.size, np.bool_)
        members, slots = np.flatnonzero(playing), np.zeros(self.size, np.int64)
        utterances = []
        for i in members.tolist():
            if not isinstance(answers[i], str):
                raise ValueError(f"An answer is a string, not {type(answers[i]).__name__}")
            slot, utterance = parse_answer(answers[i], self.options[i])
            utterances.append(utterance)
            slots[i], unparsable[i] = slot or 0, slot is None
        given = [answers[i] for i in members.tolist()]
        rollout.step(members, Moves(slots[members], answers=given, utterances=utterances))
        rewards, ended = rollout.out.values[REWARD] * playing, rollout.ended
        return self._describe(), rewards, ended, np.zeros_like(ended), self._info(unparsable)

    def transcript(self, rollout: int) -> Transcript:
        """One rollout's dialogue so far, with its raw answers."""
        return self._rollout.transcript(rollout)

    def _info(self, unparsable: np.ndarray) -> Info:
        gcr, us = 100 * self._rollout.out.values[[GOAL_COMPLETION, SATISFACTION]]
        return {"gcr": gcr, "us": us, "unparsable": unparsable}

    def _describe(self) -> list[str]:
        members = np.flatnonzero(~self._rollout.ended)
        seen = self._rollout.observe(members)
        texts, self.options = [OVER] * self.size, [[] for _ in range(self.size)]
        for row, i in enumerate(members.tolist()):
            own = {key: rows[row] for key, rows in seen.items()}
            texts[i] = self._narrators[i](
                self.world, own, self._batch.user_texts(i), self._batch.agent_texts(i)
            )
            self.options[i] = self._narrators[i].names(self.world, own)
        return texts
