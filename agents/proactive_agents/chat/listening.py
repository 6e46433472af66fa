"""From a person's line to what the environment needs: liking, topics, and whether they leave."""

import re
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from proactive_agents.chat.liking import liking, sentiment
from proactive_agents.chat.names import NameFinder
from proactive_gym import World
from proactive_gym.text.templates import is_chinese

MAX_TOPICS = 3
# With no opinion given, changing the subject is a mild vote against the old topic and for the new.
DROPPED, RAISED = 0.4, 0.65
REPEATED = 0.3  # The most for a topic that they say has come up before.

_NAME = "\ufffc"  # Stands where a topic was named.
_CLAUSE = re.compile(r"[.,;!?。，；！？]|\b(?:but|though|however)\b|但是?|不过|可是", re.IGNORECASE)
_REQUEST = re.compile(
    r"(?:\b(?:(?:talk|chat|hear|tell me|what|how)(?: more)? about|(?:switch|move on|go back) to"
    r"|discuss|prefer)\b|聊聊|聊一?下|说说|讲讲|谈谈|想聊|介绍一下|换成)(.*)",
    re.IGNORECASE,
)
_NO_TOPIC = re.compile(
    r"\W*(?:(?:it|that|this|them|him|her|you|some\w+|any\w+|other|another|not|to)\b"
    r"|[这那它他她别其你]|[吧呗]?\W*$)",
    re.IGNORECASE,
)
# Opens with an answer, or soon points back at the agent's topic.
_REACTION = re.compile(
    r"\W*(?:(?:yes|yeah|no|not|nope|never|sure|sounds?|sorry|hm+|oh|wow)\b"
    r"|(?:\w+\W+){0,7}(?:it|that|this|one|he|she|him|her|his|they|them|those)\b)",
    re.IGNORECASE,
)
# Asks, or has a subject of its own.
_ELSEWHERE = re.compile(r"\?|\b(?:my|our)\b|\b(?:love|like|enjoy|hate|adore)s?\s+\w", re.IGNORECASE)
_FAREWELL = re.compile(
    r"(?:^|[,.!，。！])\W*(?:ok(?:ay)?\W+|thanks\W+)?"
    r"(?:(?:good ?)?bye(?:\W?bye)?|quit|exit|see you|i (?:have|need) to go"
    r"|再见|拜拜|退出|不聊了)\W*$",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"(?:^|[,.!?])\W*(?:(?:and|but|so|sorry|wait)\W+)?"
    r"(?:who|what|where|which)(?!\s+(?:about|an?|cares|else|do you)\b)"
    r"(?:['’]?s)?\b[^.!?\ufffc]{0,40}?"
    r"(?:\b(?:it|that|this|he|she|him|her|they|them|those)\b|\ufffc)"
    r"|是谁|是什么|是啥|讲(?:的是?)?(?:什么|啥)|在哪",
    re.IGNORECASE,
)
_REPEAT = re.compile(
    r"\b(?:you|we)(?:\W+\w+){0,3}?\W+"
    r"(?:said|told|mentioned|asked|covered|discussed|talked|brought)"
    r"\b[^.!?]{0,40}?\b(?:already|before|earlier|twice)\b"
    r"|\b(?:you|we)(?:['’]ve| have| had)? (?:already|just) "
    r"(?:said|told|mentioned|asked|covered|discussed|talked|did|brought)"
    r"|\balready (?:said|mentioned|covered)|(?:^\W*|\bnot\s+)(?:that|this|\ufffc)\W+again\b"
    r"|\brepeating yourself|\bkeep (?:saying|repeating)|\bcame up before"
    r"|(?:说|聊|讲|提)过了|刚(?:才|刚)?(?:说|聊)过|又是这个",
    re.IGNORECASE,
)


class ShiftDetector(Protocol):
    def is_shift(self, context: list[str], reply: str) -> bool: ...


class Heard(NamedTuple):
    liking: float  # of the agent's topic
    topics: tuple[tuple[int, float], ...] = ()  # where the person took the conversation
    strayed: bool = False  # they changed the subject, to nothing in the graph
    unknown: str = ""  # they asked for this, which is not in the graph
    leaves: bool = False
    asks: int | None = None  # they want to be told about this topic
    repeated: bool = False  # they say that it has come up before


class Listener:
    """Reads a person's lines. Without a detector, any other topic they name is a derailment."""

    def __init__(self, world: World, detector: ShiftDetector | None = None) -> None:
        self.world, self.detector = world, detector
        self.finder = NameFinder(world.names)

    def hear(self, text: str, topic: int, previous: int, context: Sequence[str] = ()) -> Heard:
        """Read `text` as the answer to the agent's move from `previous` to `topic`."""
        mentions = self.finder.find(text, [topic, *self.world.neighbours(topic).tolist()])
        masked = text.replace(_NAME, " ")
        for mention in reversed(mentions):
            masked = f"{masked[: mention.start]} {_NAME} {masked[mention.end :]}"
        if _FAREWELL.search(masked):
            return Heard(liking(masked), leaves=True)
        if _QUESTION.search(masked) and not _REQUEST.search(masked):
            return Heard(liking(masked), asks=mentions[-1].topic if mentions else topic)
        heard = self._weigh(
            text, masked, [each.topic for each in mentions], topic, previous, context
        )
        if _REPEAT.search(masked):
            return heard._replace(liking=min(heard.liking, REPEATED), strayed=False, repeated=True)
        return heard

    def _weigh(
        self,
        text: str,
        masked: str,
        mentions: list[int],
        topic: int,
        previous: int,
        context: Sequence[str],
    ) -> Heard:
        """The opinion of `topic`, and the others that are asked for."""
        neighbours = self.world.neighbours(topic).tolist()
        # The detectors know English only.
        shift = None
        if self.detector and not is_chinese(text):
            shift = self.detector.is_shift(list(context), text)

        raised: dict[int, float] = {}
        opinion, unknown = [], ""
        named = iter(mentions)
        for clause in _CLAUSE.split(masked):
            here = [next(named) for _ in range(clause.count(_NAME))]
            others = [other for other in here if other != topic]
            request = _REQUEST.search(clause)
            if not others:
                opinion.append(clause)
                if request and not here and not _NO_TOPIC.match(request[1]):
                    unknown = re.sub(r"(instead|please|吧|呗|吗)?\W*$", "", request[1]).strip()
            elif sentiment(clause) >= 0:  # to pan a topic is not to ask for it
                asked = request or not re.search(r"\w", masked)
                # The agent itself just named the previous topic, so naming it is a comment.
                wanted = [
                    other
                    for other in others
                    if asked
                    or (other != previous and (shift is not False or other not in neighbours))
                ]
                raised |= dict.fromkeys(wanted, liking(clause, RAISED))
                if not wanted or topic in here:
                    opinion.append(clause)
            elif topic in here or set(others) <= {*neighbours}:
                opinion.append(clause)

        said = ", ".join(opinion)
        if raised:
            return Heard(liking(said, DROPPED), tuple(raised.items())[-MAX_TOPICS:])
        # A reaction shares no words with the agent's line, which detectors take for a shift.
        reacts = len(text.split()) < 5 or bool(_REACTION.match(text))
        if getattr(self.detector, "name", "") == "cosine":  # Untrained, it is weaker than a word.
            reacts = reacts or (sentiment(text) != 0 and not _ELSEWHERE.search(text))
        if shift and not (mentions or unknown or reacts):
            return Heard(min(liking(said), DROPPED), strayed=True)
        return Heard(liking(said), unknown=unknown)
