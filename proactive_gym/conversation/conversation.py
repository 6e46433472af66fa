"""`Conversation`."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from proactive_gym.configuration import configure
from proactive_gym.conversation.state import (
    FORMAT,
    WHAT,
    Exchange,
    Key,
    describe_world,
    find_world,
    read_state,
    write_state,
)
from proactive_gym.envs.options import parse_seed
from proactive_gym.envs.recording import recorded_arguments
from proactive_gym.envs.replies import Likings, likings_of
from proactive_gym.envs.supplied import SuppliedDialogue
from proactive_gym.evaluation.player import SharedPolicy, text_rows
from proactive_gym.evaluation.policies import dialogue_seed, name_of, settings_for
from proactive_gym.registry import DEFAULT_ENV
from proactive_gym.settings import Settings
from proactive_gym.text.conversations import conversation_lines
from proactive_gym.text.speakers import ask_speaker, resolve_speaker
from proactive_gym.text.templates import templates_of
from proactive_gym.transcripts import Lines, Transcript, as_tuples
from proactive_gym.utils import checks
from proactive_gym.worlds import World

_SIDES = ("agent", "user")


class Conversation:
    """Any policy, against replies that you supply. No user is simulated.

    Call `next_topic` or `next_line`, then `observe`, until it has `ended`. Topics are names.

    Args:
        policy: As for `evaluate`. Each conversation plays a shallow copy, so threads may share it.
        env_id: With `env_kwargs`, the world and the rules, as for `gym.make`. The user's traits
            are what the policy's estimates assume.
        start: The first topic. Without it or `goal`, the task is drawn from the test split.
        goal: The topic to lead to.
        seed: With `episode`, decides the task and the order of the candidates. By default, new.
        speaker: A language model that words the moves in `next_line`.
    """

    def __init__(
        self,
        policy: Any,
        env_id: str = DEFAULT_ENV,
        *,
        start: str | None = None,
        goal: str | None = None,
        seed: int | None = None,
        episode: int = 0,
        speaker: Any = None,
        **env_kwargs: Any,
    ) -> None:
        setup = configure(env_id, settings_for(policy, env_id, env_kwargs, {"split": "test"}))
        ends = {"start": start, "goal": goal}
        dialogue = SuppliedDialogue(
            setup.source,
            recorded_arguments(setup),
            setup.world,
            secrets.randbits(32) if seed is None else parse_seed(seed),
            checks.integer("episode", episode, 0, 2**63),
            {end: name for end, name in ends.items() if name is not None},
        )
        self._begin(policy, dialogue, speaker)

    def _begin(self, policy: Any, dialogue: SuppliedDialogue, speaker: Any) -> None:
        seed = dialogue_seed(dialogue.settings.split, dialogue.seed, dialogue.episode)
        self._policy = SharedPolicy(policy, dialogue.world, dialogue.settings, seed)
        self._dialogue, self._speaker = dialogue, resolve_speaker(speaker)
        self._exchanges: list[Exchange] = []
        self._likings: list[Likings] = []
        self._pending: Exchange | None = None
        self._closing: Lines = ()

    @property
    def world(self) -> World:
        """The graph, with its names and facts."""
        return self._dialogue.world

    @property
    def settings(self) -> Settings:
        """Those in force, such as `max_turns`."""
        return self._dialogue.settings

    @property
    def start(self) -> str:
        """The first topic."""
        return self.world.names[self._dialogue.start]

    @property
    def goal(self) -> str:
        """The topic that the policy leads to."""
        return self.world.names[self._dialogue.goal]

    @property
    def current(self) -> str:
        """The last topic of the last turn that was observed, or the start."""
        return self.world.names[self._dialogue.current]

    @property
    def turn(self) -> int:
        """How many turns have been observed."""
        return self._dialogue.turn

    @property
    def outcome(self) -> str:
        """One of "unfinished", "success", "refused", "quit" and "timeout"."""
        return self._dialogue.outcome

    @property
    def ended(self) -> bool:
        """Whether there is no next turn."""
        return self._dialogue.outcome != "unfinished"

    @property
    def diagnostics(self) -> dict[str, float]:
        """What the policy and the speaker reported of the move that awaits a reply."""
        return dict(self._require_move().diagnostics)

    def next_topic(self) -> str:
        """The policy's move. It stays the same until `observe`."""
        return (self._pending or self._move()).topic

    def _move(self) -> Exchange:
        if self.ended:
            raise ValueError(f"This conversation has ended, with the outcome {self.outcome!r}")
        slot, utterance, answer, diagnostics = self._ask_policy()
        topic = self.world.names[self._dialogue.topic_in(slot)]
        self._pending = Exchange(slot, topic, utterance, answer, diagnostics)
        return self._pending

    def _ask_policy(self) -> Any:
        seen = self._dialogue.observation()
        if self._policy.reads_text:
            seen |= text_rows(*self._texts())
        return self._policy.move(seen, self._dialogue.turn)

    def _texts(self) -> tuple[list[str], list[str]]:
        past = self._exchanges
        return [each.agent_text for each in past], [each.user_words for each in past]

    def next_line(self, comment: str | None = None) -> str:
        """That move in words: the policy's own, or else the speaker's, or else a template's.

        A template's line opens with a `comment` on the last reply, which you may give yourself.
        """
        move = self._pending or self._move()
        if not move.agent_text:
            templates, dialogue = templates_of(self.world), self._dialogue
            turns = [[*each.items()] for each in self._likings]
            if comment is None:
                comment = templates.comment(dialogue.start, turns)
            shift = templates.shift(dialogue.current, self.world.topic_id(move.topic), self.turn)
            line = templates.join(comment, shift)
            if self._speaker:
                said = conversation_lines(
                    templates, dialogue.start, dialogue.goal, turns, *self._texts()
                )
                topic, seed = templates.spoken(move.topic), self._policy.seed_at(self.turn)
                line, reported = ask_speaker(self._speaker, line, topic, said, seed)
                move.diagnostics = {**move.diagnostics, **reported}
            move.agent_text = line
        return move.agent_text

    def add_aside(self, who: str, text: str) -> None:
        """Record a line of the "agent" or the "user" that uses no turn, such as a question."""
        line = (checks.one_of("side", who, _SIDES), _checked_text("text", text))
        if self.ended:
            self._closing += (line,)
        else:
            self._require_move().asides += (line,)

    def _require_move(self) -> Exchange:
        if self._pending is None:
            cause = "it has ended" if self.ended else "call next_topic() or next_line() first"
            raise ValueError(f"No move of this conversation awaits a reply: {cause}")
        return self._pending

    def observe(
        self,
        liking: float | None = None,
        *,
        topics: Sequence[str | tuple[str, float | None]] = (),
        accepted: bool | None = None,
        leaves: bool = False,
        text: str = "",
        agent_text: str | None = None,
        answers: Sequence[str] = (),
    ) -> None:
        """Take the person's reply to the move. After an error, nothing has changed.

        Args:
            liking: For the policy's topic, from 0 to 1, or None if unknown.
            topics: Where they took the conversation: up to three of any topics, in order. Each is
                a name, or a name and its liking. An unknown name raises `UnknownTopicError`.
            accepted: Whether they accept the goal. It is needed on the turn on which either side
                names the goal, unless they leave without saying, and is ignored on any other.
            leaves: Whether they end the conversation.
            text: Their words, for the transcript and for policies that read text.
            agent_text: What you told them, if you worded the move yourself.
            answers: A language model's raw readings of their words, for the transcript.
        """
        move, dialogue, topic_id = self._require_move(), self._dialogue, self.world.topic_id
        raised = [(topic_id(name), value) for name, value in _pairs(topics)] if topics else []
        likings = likings_of([(topic_id(move.topic), liking), *raised], dialogue.goal, True)
        leaves = checks.flag("leaves", leaves)
        if dialogue.goal not in likings:
            accepted = None
        elif accepted is not None:
            accepted = checks.flag("accepted", accepted)
        elif not leaves:
            raise ValueError(f"{self.goal!r} is the goal: give accepted=True or accepted=False")
        line = move.agent_text if agent_text is None else _checked_text("agent_text", agent_text)
        reply = {
            "liking": None if liking is None else float(liking),
            "topics": tuple((self.world.names[t], v if v is None else float(v)) for t, v in raised),
            "accepted": accepted,
            "leaves": leaves or None,
            "text": _checked_text("text", text),
            "answers": tuple(_checked_text("an answer", each) for each in answers),
        }
        dialogue.play(move.slot, likings, accepted, leaves)
        move.agent_text, move.reply, self._pending = line, reply, None
        self._exchanges.append(move)
        self._likings.append(likings)

    def transcript(self) -> Transcript:
        """The conversation so far, with every line. `replay` checks it like any other."""
        played, closing = self._dialogue.transcript(), self._closing
        turns = [
            replace(
                turn,
                diagnostics={k: v for k, v in each.diagnostics.items() if math.isfinite(v)},
                agent_text=each.agent_text,
                agent_answer=each.agent_answer,
                asides=each.asides,
                user_text=each.reply["text"],
                user_answers=each.reply["answers"],
            )
            for turn, each in zip(played.turns, self._exchanges, strict=True)
            if each.reply
        ]
        if move := self._pending:
            closing = (("agent", move.agent_text),) * bool(move.agent_text) + move.asides
        return replace(played, turns=turns, agent=name_of(self._policy.original), closing=closing)

    def to_json(self, key: Key = "") -> str:
        """The whole state, signed. It tells the goal, so keep it from the person.

        Whoever doesn't know your secret `key` can't forge one.
        """
        dialogue, exchanges = self._dialogue, [*self._exchanges, self._pending]
        state = {
            "env_id": dialogue.env_id,
            "env_kwargs": dialogue.arguments,
            "world": describe_world(self.world),
            "seed": dialogue.seed,
            "episode": dialogue.episode,
            "options": dialogue.options,
            "is_recurrent": self._policy.is_recurrent,
            "exchanges": [each.as_json() for each in exchanges if each],
            "closing": self._closing,
        }
        return write_state(state, key)

    @classmethod
    def from_json(
        cls,
        policy: Any,
        text: str | bytes,
        *,
        key: Key = "",
        speaker: Any = None,
        **world_options: Any,
    ) -> "Conversation":
        """Go on from `to_json`, in any process. An altered state or a wrong world is refused.

        `world_options`, such as `triples=`, are needed only if that world isn't in the cache.
        """
        state, conversation = read_state(text, key), cls.__new__(cls)
        try:
            dialogue = SuppliedDialogue(
                state["env_id"],
                state["env_kwargs"],
                find_world(state, world_options),
                parse_seed(state["seed"]),
                checks.integer("episode", state["episode"], 0, 2**63),
                state["options"],
            )
            conversation._begin(policy, dialogue, speaker)
            for saved in state["exchanges"]:
                exchange = Exchange(**{name: as_tuples(value) for name, value in saved.items()})
                conversation._repeat(exchange, state["is_recurrent"])
            for line in state["closing"]:
                conversation.add_aside(*line)
        except (TypeError, KeyError, AttributeError) as error:
            raise FORMAT.damaged(WHAT, repr(error)) from error
        return conversation

    def _repeat(self, saved: Exchange, is_recurrent: bool) -> None:
        """Take a past move as it was. Only a policy with a memory to rebuild is asked again."""
        topic = self.world.names[self._dialogue.topic_in(checks.integer("slot", saved.slot, 0))]
        if self.ended or self._pending or topic != saved.topic:
            raise FORMAT.damaged(WHAT, f"the rules don't allow its turn {self.turn + 1}")
        if is_recurrent or self._policy.is_recurrent:
            self._ask_policy()
        self._pending = replace(saved, asides=(), reply=None)
        for line in saved.asides:
            self.add_aside(*line)
        if saved.reply is not None:
            self.observe(**saved.reply, agent_text=saved.agent_text)


def _pairs(topics: Any) -> list[tuple[str, Any]]:
    if isinstance(topics, list | tuple):
        pairs: Any = [(each, None) if isinstance(each, str) else each for each in topics]
        if all(
            isinstance(p, list | tuple) and len(p) == 2 and isinstance(p[0], str) for p in pairs
        ):
            return pairs
    raise ValueError(f'topics must be a list such as [("Jaws", 0.9)] or ["Jaws"], not {topics!r}')


def _checked_text(name: str, text: Any) -> str:
    if not isinstance(text, str):
        raise ValueError(f"{name} must be a string, not {text!r}")
    return text
