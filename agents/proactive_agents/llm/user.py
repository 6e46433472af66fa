"""A language model as the user."""

import re
from typing import Any

import numpy as np

from proactive_agents.llm.models import Model, as_model
from proactive_agents.llm.questions import Answer, diagnostics_of, schema_of
from proactive_gym import Reply, SimulatedUser, Turn, World, parse_choice
from proactive_gym.text.choices import fields_of, without_reasoning
from proactive_gym.text.templates import templates_of
from proactive_gym.utils import calls
from proactive_gym.utils.terminal import printable

SCENE = """\
You are chatting with an assistant. {persona} You tire of a topic that has come up before.
{conversation}
"""

PERSONA = "You love {loved}. You dislike {disliked}."

RATING_PROMPT = """\
Topic: {topic} (related to {related}).
How interesting is this topic to you now, from 0 to 10? \
Answer with one number, then one sentence that you say to the assistant."""

CHOICE_PROMPT = """\
You are tired of {topic}. Options:
{options}
Which option would you rather talk about? Answer with its number only."""

_SCALE = re.compile(r"(from |between )?\b[01] ?(-|to|and) ?10\b|(/|out of) ?10\b")
# A number that opens the answer and stands apart from the sentence, which may hold others.
_OPENING = re.compile(
    r"""[\s*]*(?:rating[\s*:]*)?([0-9]+(?:\.[0-9]+)?)(?: ?(?:/|out of) ?10)?\**"""
    r"""\s*(?:[.,:;\n–—]|-\s|\s(?=(?-i:[A-Z])))\s*(?=["“]?[^\W0-9])(?!(?:or|maybe|no)\W+[0-9])(.*)""",
    re.IGNORECASE | re.DOTALL,
)
# A number is a rating if the words before or after it say so, and not if it counts something.
_RATING = re.compile(
    r"[0-9] ?(?:(?:/|out of) ?10\b|分(?!钟))"
    r"|(?:^|\ban? (?:solid )?|\b(?:rat(?:e|ed|ing)|score|give|say|gets|answer)\b[^0-9.!?]{0,40}?)"
    r"[^\w\n]{0,8}[0-9]++(?:\.[0-9]++)?+"
    r"(?= ?(?:$|\n|- |[^\w\s%-]|(?:i|it|that|this|because|as|since|for|and|but|on)\b))"
)
_MAX_SENTENCE = 300


def parse_rating(answer: str) -> float | None:
    """A rating from 0 to 10 as a preference. None unless the answer gives exactly one."""
    text = answer.lower().strip()
    unscaled = _SCALE.sub(" ", text).strip()
    if not (_RATING.search(text) or _RATING.search(unscaled)):
        return None
    numbers = {float(n) for n in re.findall(r"(?<![a-z0-9])-?[0-9]+(?:\.[0-9]+)?", unscaled)}
    return min(numbers) / 10 if len(numbers) == 1 and 0 <= min(numbers) <= 10 else None


def parse_opinion(answer: str, topic: str = "") -> tuple[float | None, str]:
    """The rating, and the sentence if there is one."""
    # One character for each run of white space, or the patterns would backtrack over it.
    text = re.sub(r"\s+", lambda run: "\n" if "\n" in run[0] else " ", without_reasoning(answer))
    fields = fields_of(answer)
    if "rating" in fields:
        return parse_rating(str(fields["rating"])), str(fields.get("reply") or "")
    if (opening := _OPENING.fullmatch(text)) and not (topic and text.startswith(f"{topic} ")):
        return parse_rating(opening[1]), opening[2]
    rating = parse_rating(text)
    if rating is None and topic:  # Digits in the topic's name are no rating.
        rating = parse_rating(text.replace(topic, " "))
    return rating, ""


class LLMUser:
    """A user whose likes and words are a model's, and whose patience is the paper's (Eq. 10).

    The model reads the conversation, rates the agent's topic and says something. If that leaves
    the user discontent, it picks a neighbour to talk about instead and rates that. An unreadable
    rating is neutral and an unreadable pick is no derailment; either makes the turn `unparsable`.
    `complete` and `options` are as for `LLMAgent`.
    """

    patience = SimulatedUser()
    max_options = 8
    calls_per_turn = 3

    def __init__(self, complete: Model | None = None, persona: str = "", **options: Any) -> None:
        self.model, self.given_persona = as_model(complete, options), persona
        self.concurrency = self.model.concurrency

    def provenance(self) -> dict[str, Any]:
        """What a reader needs to repeat the run: the model, its options and the prompts."""
        prompts = {"rating": SCENE + RATING_PROMPT, "choice": SCENE + CHOICE_PROMPT}
        persona = self.given_persona or PERSONA
        return self.model.provenance() | {"prompt": prompts, "persona": persona}

    def reset(self, world: World, tolerance: float, rng: np.random.Generator) -> None:
        self.world, self.tolerance, self.rng = world, tolerance, rng
        self.names = templates_of(world).names
        # Drawn in proportion to their degree, so that they are likely to come up.
        drawn = world.targets[rng.integers(len(world.targets), size=6)]
        self.tastes = list(dict.fromkeys(drawn.tolist()))
        names = [self.names[topic] for topic in self.tastes]
        self.persona = self.given_persona or PERSONA.format(
            loved=", ".join(names[::2]), disliked=", ".join(names[1::2]) or "nothing"
        )
        # The same person at another tolerance is another episode, with answers of its own.
        self._seeds = rng.spawn(1)[0]
        self._salt = round(tolerance * 1e6) % 2**62
        self.lines: list[str] = []

    def reply(self, turn: Turn) -> Reply:
        templates, names = templates_of(self.world), self.names
        self.unparsable = False
        self._answers: list[Answer] = []
        opening = templates.phrases.opening.format(names[turn.previous]) * (turn.number == 1)
        shift = turn.text or templates.shift(turn.previous, turn.topic, turn.number - 1)
        self.lines[2 * turn.number - 2 :] = [f"Assistant: {templates.join(opening, shift)}"]

        liking, text = self._rate(turn.topic)
        said = [(turn.topic, liking)]
        bored = self.patience.is_restless(turn.satisfaction_with(liking), self.tolerance)
        if bored and (topic := self._choose(turn.topic)) is not None:
            liking, more = self._rate(topic)
            said.append((topic, liking))
            text = more and templates.join(
                text, templates.phrases.derailments[0].format(names[topic]), more
            )
        text = text or templates.reply(said, turn.topic in turn.mentions, (turn.topic, turn.number))
        self.lines.append(f"You: {text}")
        satisfaction = turn.satisfaction_with(*(liking for _, liking in said))
        return Reply(
            said[0][1],
            tuple(said[1:]),
            self.patience.is_fed_up(satisfaction, self.tolerance),
            {"unparsable": float(self.unparsable), **diagnostics_of(self._answers)},
            text,
            [each.text for each in self._answers],
        )

    def _ask(self, question: str, **fields: range | type) -> str:
        scene = SCENE.format(
            persona=self.persona, conversation="\n".join(map(printable, self.lines))
        )
        seed = int(self._seeds.integers(2**62)) ^ self._salt
        self._answers.append(self.model.ask(scene + question, schema_of(**fields), seed))
        return self._answers[-1].text

    def _count(self, parsed: bool) -> None:
        self.unparsable |= not parsed
        calls.count_answer("user", self._answers[-1].text, parsed)

    def _related(self, topic: int, count: int) -> list[int]:
        """Some of a topic's neighbours, those that the persona names first."""
        neighbours = self.rng.permutation(self.world.neighbours(topic)).tolist()
        return sorted(neighbours, key=lambda other: other not in self.tastes)[:count]

    def _rate(self, topic: int) -> tuple[float, str]:
        names = self.names
        related = ", ".join(names[other] for other in self._related(topic, 4))
        question = RATING_PROMPT.format(topic=names[topic], related=related)
        rating, text = parse_opinion(self._ask(question, rating=range(11), reply=str), names[topic])
        self._count(rating is not None)
        return 0.5 if rating is None else rating, " ".join(text.split()).strip('"“”')[
            :_MAX_SENTENCE
        ]

    def _choose(self, topic: int) -> int | None:
        # Shuffled, so that a model which always takes the first option shows no taste.
        options = self.rng.permutation(self._related(topic, self.max_options)).tolist()
        names = [self.names[option] for option in options]
        question = CHOICE_PROMPT.format(
            topic=self.names[topic],
            options="\n".join(f"{index}. {name}" for index, name in enumerate(names)),
        )
        index = parse_choice(self._ask(question, choice=range(len(names))), names)
        self._count(index is not None)
        return None if index is None else options[index]
