"""Seats a person in the real environment, as its Python user."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from proactive_agents.chat import wording
from proactive_agents.chat.interpreter import Interpreter
from proactive_agents.chat.listening import Heard, Listener, ShiftDetector
from proactive_agents.llm import ChatModel
from proactive_gym import DEFAULT_ENV, Reply, Transcript, Turn, World, format_ending
from proactive_gym.configuration import configure
from proactive_gym.envs.dialogues import Dialogues
from proactive_gym.evaluation.policies import PolicyRunner, settings_for
from proactive_gym.evaluation.rollout import Rollout, moves_by
from proactive_gym.text.templates import templates_of
from proactive_gym.utils.terminal import printable

MAX_LINE = 1000
REFUSAL = 0.45  # A liking under this turns a topic down.


class Person:
    """The user protocol over two functions: `write` a line, and `read` one or raise EOFError."""

    def __init__(
        self,
        read: Callable[[], str],
        write: Callable[[str], None],
        detector: ShiftDetector | None,
        model: ChatModel | None,
    ) -> None:
        self.read, self.write, self.detector, self.model = read, write, detector, model
        self.lines: list[str] = []  # the agent's and the person's, in turn
        self.world: World | None = None

    def reset(self, world: World, tolerance: float, rng: Any) -> None:
        if world is not self.world:
            self.world, self.templates = world, templates_of(world)
            self.listener = Listener(world, None if self.templates.chinese else self.detector)
        self.interpreter = self.model and Interpreter(self.model, self.listener)
        self.lines, self.comment = [], ""

    def reply(self, turn: Turn) -> Reply:
        templates, number, interpreter = self.templates, len(self.lines) // 2, self.interpreter
        opening = templates.phrases.opening.format(templates.world.names[turn.previous])
        line = templates.join(
            self.comment or opening, templates.shift(turn.previous, turn.topic, number)
        )
        if interpreter:
            interpreter.answers = []
            line = interpreter.word(line, turn.topic, self.lines)
        self.say(line)
        text, heard = self._listen(turn, [*self.lines, line])
        self.lines += [line, text]
        self.comment, self.heard = wording.comment(templates, heard, turn.topic, number), heard
        answers = interpreter.answers if interpreter else ()
        return Reply(heard.liking, heard.topics, heard.leaves, text=text, answers=answers)

    def say(self, line: str) -> None:
        self.write(printable(f"agent> {line}"))

    def _listen(self, turn: Turn, context: list[str]) -> tuple[str, Heard]:
        """Ask until there is an answer to act on. Asking again costs the agent no turn."""
        templates, hear = self.templates, (self.interpreter or self.listener).hear
        while True:
            try:
                text = self.read().strip()
            except EOFError:
                return "", Heard(0.5, leaves=True)
            if not text:
                self.say(templates.phrases.silence)
            elif len(text) > MAX_LINE:
                self.say(templates.phrases.too_long.format(MAX_LINE))
            elif (heard := hear(text, turn.topic, turn.previous, context)).unknown:
                suggestions = self.listener.finder.suggest(heard.unknown)
                self.say(wording.puzzled(templates, heard.unknown, suggestions))
            elif heard.asks is not None:
                self.say(wording.explain(templates, heard.asks, text))
            else:
                return text, heard


class Chat:
    """An agent steering a person toward its goal. `env_kwargs` go to `gym.make`.

    A `model` words the agent's lines and reads the person's.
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
        settings = settings_for(agent, env_id, env_kwargs)
        if "user" in settings:
            raise ValueError("in a chat you are the user, so user= cannot be set")
        if settings.get("true_preferences"):
            raise ValueError(
                "this agent reads a simulated user's true preferences, and nobody knows yours: "
                "choose another agent"
            )
        self.agent, self.write, self.explain = agent, write, explain
        self.person = Person(read, write, detector, model)
        self._batch = Dialogues(configure(env_id, {**settings, "user": self.person}))
        self._rollout: Rollout | None = None

    def run(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> Transcript:
        """Hold one conversation. `options` are `reset`'s, such as a start and a goal."""
        self._rollout, setup = Rollout.of_one(self._batch, seed, options), self._batch.setup
        runner = PolicyRunner(self.agent, setup.world, seed or 0, setup.settings)
        if self.explain:
            task = self.transcript()
            self.write(printable(f"  [goal {task.goal}, distance {task.distance}]"))
        for _ in self._rollout.play(moves_by(runner)):
            if self.explain:
                self.write(self._reasoning())
        phrases = self.person.templates.phrases
        self.person.say(phrases.declined if self.refused else phrases.farewell)
        return self.transcript()

    @property
    def has_begun(self) -> bool:
        return self._rollout is not None

    @property
    def refused(self) -> bool:
        """Whether the agent has named its goal, which the rules count, and the person said no."""
        transcript = self.transcript()
        if not transcript.turns or transcript.turns[-1].topic != transcript.goal:
            return False
        return self.person.heard.liking < REFUSAL or bool(self.person.heard.topics)

    def ending(self) -> str:
        """How it ended, and what the goal was."""
        transcript = self.transcript()
        if self.refused:
            return f"You turned down the goal, {transcript.goal}, on turn {len(transcript.turns)}."
        return f"{format_ending(transcript)} The goal was {transcript.goal}."

    def transcript(self) -> Transcript:
        """The conversation so far, with its words."""
        if self._rollout is None:
            raise ValueError("There is no conversation yet: call run() first")
        transcript = self._rollout.transcript(0)
        turns = [
            replace(turn, agent_text=said)
            for turn, said in zip(transcript.turns, self.person.lines[::2], strict=False)
        ]
        return replace(transcript, turns=turns)

    def _reasoning(self) -> str:
        turn = self.transcript().turns[-1]
        named = zip(turn.user_topics, turn.user_preferences, strict=True)
        parts = [
            f"liking {turn.preference:.2f}",
            *(f"derailed to {topic} {preference:.2f}" for topic, preference in named),
            f"satisfaction {turn.satisfaction:.2f}",
            f"distance {turn.distance}",
        ]
        if "goal_weight" in turn.diagnostics:
            parts.append(f"goal weight {turn.diagnostics['goal_weight']:.2f}")
        return printable(f"  [{', '.join(parts)}]")
