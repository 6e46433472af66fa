"""A `Conversation` whose replies a person types."""

from collections.abc import Callable, Mapping
from typing import Any

from proactive_agents.chat import answers
from proactive_agents.chat.interpreter import Interpreter
from proactive_agents.chat.listening import (
    Heard,
    Listener,
    ShiftDetector,
    chosen_place,
    typed_liking,
    yes_or_no,
)
from proactive_agents.llm import ChatModel
from proactive_gym import DEFAULT_ENV, Conversation, Transcript, format_ending
from proactive_gym.configuration import configure
from proactive_gym.evaluation.policies import settings_for
from proactive_gym.rendering.text import format_preference
from proactive_gym.text.likings import point_of
from proactive_gym.text.speakers import Line
from proactive_gym.text.templates import templates_of
from proactive_gym.utils.terminal import printable

MAX_LINE = 1000
_QUESTIONS_ON_GOAL = 3  # After so many without a yes or a no, the person counts as having left.


class Chat:
    """An agent steering a person toward its goal. `env_kwargs` are as for `Conversation`.

    `read` returns a line or raises EOFError. A `model` words the agent's lines and reads the
    person's.
    """

    def __init__(
        self,
        agent: Any,
        env_id: str = DEFAULT_ENV,
        *,
        read: Callable[[], str] = lambda: input("you> "),
        write: Callable[[str], None] = print,
        detector: ShiftDetector | None = None,
        model: ChatModel | None = None,
        explain: bool = False,
        **env_kwargs: Any,
    ) -> None:
        if "user" in env_kwargs:
            raise ValueError("in a chat you are the user, so user= cannot be set")
        world = configure(env_id, settings_for(agent, env_id, env_kwargs)).world
        self.agent, self.read, self.write, self.explain = agent, read, write, explain
        self._env_id, self._env_kwargs, self._model = env_id, env_kwargs, model
        self._templates = templates_of(world)
        self._phrases = self._templates.phrases
        self._listener = Listener(world, None if self._templates.chinese else detector)
        self._interpreter = model and Interpreter(model, self._listener)
        self.has_begun = False

    def run(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Transcript:
        """Hold one conversation. `options` may have a start and a goal."""
        arguments = {**self._env_kwargs, **(options or {}), "seed": seed, "speaker": self._model}
        self._talk = Conversation(self.agent, self._env_id, **arguments)
        self.has_begun = True
        self._lines: list[Line] = []
        self._unrecorded = ""  # The person's last line, until it is an aside or ends a turn.
        # While a number may correct the last turn: the state before it, and what was heard.
        self._correctable: tuple[str, Heard, str] | None = None
        if self.explain:
            task = self.transcript()
            self._note(f"goal {task.goal}, distance {task.distance}")
        comment = None
        try:
            while not self._talk.ended:
                self._show(self._talk.next_line(comment))
                comment = self._take_turn()
        finally:
            self._record_as_aside()
        self._say(self._phrases.declined if self.refused else self._phrases.farewell)
        return self.transcript()

    @property
    def refused(self) -> bool:
        """Whether the person turned the goal down."""
        return self._talk.outcome == "refused"

    def ending(self) -> str:
        """How it ended, and what the goal was."""
        goal = self._templates.spoken(self._talk.goal)
        if self.refused:
            return f"You turned down the goal, {goal}, on turn {self._talk.turn}."
        return f"{format_ending(self.transcript())} The goal was {goal}."

    def transcript(self) -> Transcript:
        """The conversation so far, with its words."""
        if not self.has_begun:
            raise ValueError("There is no conversation yet: call run() first")
        return self._talk.transcript()

    def _take_turn(self) -> str | None:
        """Observe a reply, or a correction of the last. Returns any comment of our own on it."""
        correctable, self._correctable = self._correctable, None
        text = self._read()
        if correctable and text and (liking := typed_liking(text)) is not None:
            heard = self._undo(*correctable)._replace(liking=liking, is_guess=False)
            self._show_reading(heard)
        else:
            heard = self._listen(text)

        talk, accepted = self._talk, None
        if talk.next_topic() == talk.goal and not heard.leaves:
            heard, accepted = self._confirm_verdict(heard)
        elif talk.world.topic_id(talk.goal) in heard.topics:
            accepted = True
        elif heard.is_guess and talk.turn + 1 == talk.settings.max_turns:
            self._show_reading(heard, self._phrases.correction, self._phrases.confirmation)
            if (liking := typed_liking(self._read() or "")) is not None:
                heard = heard._replace(liking=liking)
        elif heard.is_guess:
            self._show_reading(heard, self._phrases.correction)
            self._correctable = talk.to_json(), heard, self._unrecorded
        self._observe(heard, accepted)
        if heard.repeated and not heard.topics:
            return self._phrases.apology
        return self._phrases.strayed if heard.strayed else None

    def _listen(self, text: str | None) -> Heard:
        """Read on until there is a reply to act on. That costs the agent no turn."""
        talk, phrases = self._talk, self._phrases
        topic, previous = map(talk.world.topic_id, (talk.next_topic(), talk.current))
        is_goal = talk.next_topic() == talk.goal
        if self._interpreter:
            self._interpreter.answers = []
        earlier, offered, has_asked = Heard(), [], False  # type: ignore[var-annotated]
        while text is not None:
            if (place := chosen_place(text, len(offered))) is not None:
                return earlier._replace(topics=(offered[place],) * (offered[place] != topic))
            if (liking := typed_liking(text)) is not None:
                return Heard(liking)
            heard, offered = self._hear(text, topic, previous), []
            if heard.unknown:
                earlier, offered = heard, self._listener.finder.suggest(heard.unknown)
                self._say(answers.offer(self._templates, heard.unknown, offered))
            elif heard.asks is not None:
                self._say(answers.facts(self._templates, heard.asks, heard.relations))
            elif len(text) > MAX_LINE:
                self._say(phrases.too_long.format(MAX_LINE))
            elif heard != Heard() or has_asked or (yes_or_no(text) is not None and is_goal):
                return heard
            else:
                self._say(phrases.unsure.format(self._templates.names[topic]))
                has_asked = True
            text = self._read()
        return Heard(leaves=True)

    def _hear(self, text: str, topic: int, previous: int) -> Heard:
        if not 0 < len(text) <= MAX_LINE:
            return Heard()
        if self._interpreter:
            return self._interpreter.hear(text, topic, previous, self._lines)
        return self._listener.hear(text, topic, previous, [said for _, said in self._lines[:-1]])

    def _confirm_verdict(self, heard: Heard) -> tuple[Heard, bool | None]:
        """Whether they accept the goal. Short of a plain yes or no, they are shown our guess."""
        phrases, text = self._phrases, self._unrecorded
        name = self._templates.spoken(self._talk.goal)
        for _ in range(_QUESTIONS_ON_GOAL):
            if (accepted := yes_or_no(text)) is not None:
                return heard._replace(topics=()), accepted
            point = point_of(heard.liking) if heard.liking is not None else 3
            guess = False if heard.topics else None if point == 3 else point > 3
            self._say(phrases.on_goal[guess].format(name))
            if heard.is_guess:
                self._show_reading(heard, phrases.correction)
            if not (answer := self._read()) and guess is not None:
                return heard._replace(topics=()), guess
            if answer is None or self._listener.says_farewell(answer):
                break
            if (liking := typed_liking(answer)) is not None:
                heard = Heard(liking)
            text = answer
        accepted = yes_or_no(text)
        return heard._replace(topics=(), leaves=accepted is None), accepted

    def _undo(self, state: str, heard: Heard, words: str) -> Heard:
        """Go back to before the last reply. What has been said since stays on record."""
        withdrawn, world = self._talk.next_line(), self._talk.world
        self._talk = Conversation.from_json(self.agent, state, speaker=self._model, world=world)
        self._talk.add_aside("user", words)
        self._talk.add_aside("agent", withdrawn)
        return heard

    def _observe(self, heard: Heard, accepted: bool | None) -> None:
        talk = self._talk
        talk.observe(
            heard.liking,
            topics=[talk.world.names[topic] for topic in heard.topics],
            accepted=accepted,
            leaves=heard.leaves,
            text=self._unrecorded,
            answers=self._interpreter.answers if self._interpreter else (),
        )
        self._unrecorded = ""
        if self.explain:
            self._note(_reasoning(self.transcript()))

    def _read(self) -> str | None:
        """The person's next line, or None at the end of their input."""
        self._record_as_aside()
        try:
            self._unrecorded = self.read().strip()
        except EOFError:
            return None
        self._lines.append(("user", self._unrecorded))
        return self._unrecorded

    def _record_as_aside(self) -> None:
        if self._unrecorded:
            self._talk.add_aside("user", self._unrecorded)
        self._unrecorded = ""

    def _say(self, line: str) -> None:
        """A line that uses no turn."""
        self._record_as_aside()
        self._talk.add_aside("agent", line)
        self._show(line)

    def _show(self, line: str) -> None:
        self._lines.append(("agent", line))
        self.write(printable(f"agent> {line}"))

    def _show_reading(self, heard: Heard, *hints: str) -> None:
        name = self._templates.spoken(self._talk.next_topic())
        reading = self._phrases.reading.format(name, point_of(heard.liking or 0))
        self._note(self._templates.join(reading, *hints))

    def _note(self, text: str) -> None:
        self.write(printable(f"  [{text}]"))


def _reasoning(transcript: Transcript) -> str:
    turn = transcript.turns[-1]
    parts = [
        f"liking {format_preference(turn.preference)}",
        *(f"derailed to {topic}" for topic in turn.user_topics),
        f"satisfaction {turn.satisfaction:.2f}",
        f"distance {turn.distance}",
    ]
    if "goal_weight" in turn.diagnostics:
        parts.append(f"goal weight {turn.diagnostics['goal_weight']:.2f}")
    return ", ".join(parts)
