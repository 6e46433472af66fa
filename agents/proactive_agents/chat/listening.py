"""From a person's line to what a `Conversation` needs: liking, topics, and whether they leave."""

import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from proactive_agents.chat.answers import relations_named
from proactive_agents.chat.liking import liking, sentiment
from proactive_agents.chat.names import Mention, NameFinder
from proactive_gym import World
from proactive_gym.text.likings import SCALE
from proactive_gym.text.templates import is_chinese, templates_of

MAX_TOPICS = 3
REPEATED = SCALE[1]  # The most for a topic that they say has come up before.

_NAME = "\ufffc"  # Stands where a topic was named.
_CLAUSE = re.compile(r"[.,;!?。，；！？]|\b(?:but|though|however)\b|但是?|不过|可是", re.IGNORECASE)
_REQUEST = re.compile(
    r"(?:\b(?:(?:talk|chat|hear|tell me|what|how)(?: more)? about|(?:switch|move on|go back) to"
    r"|discuss|prefer)\b|聊聊|聊一?下|说说|讲讲|谈谈|想聊|想去|介绍一下|换成)(.*)",
    re.IGNORECASE,
)
_NO_TOPIC = re.compile(
    r"\W*(?:(?:it|that|this|them|him|her|you|some\w+|any\w+|other|another|not|to)\b"
    r"|[这那它他她别其你看玩]|[吧呗啊了]?\W*$)",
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
# A whole clause, or a whole line.
_FAREWELL = re.compile(
    r"\W*(?:(?:ok(?:ay)?|thanks|sorry)\W+)?(?:(?:good ?)?bye(?:\W?bye)?|quit|exit|see you"
    r"|(?:i(?:\W?ve)? )?(?:(?:have|need|got) to|gotta|must) (?:go|run|leave)"
    r"|再见|拜拜|退出|不聊了|我?(?:得|要|先)走了)(?: now| later)?\W*",
    re.IGNORECASE,
)
_YES = re.compile(
    r"\W*(?:y|yes|yeah|yep|sure|ok(?:ay)?|[是好]的?|好啊|要|愿意)(?:\W+please)?\W*", re.IGNORECASE
)
_NO = re.compile(
    r"\W*(?:n|no|nope|nah|不[是要用了]?|不愿意)(?:\W+thank(?:s| you))?\W*", re.IGNORECASE
)
_PLACES = ("first|1st|第一|前", "second|2nd|第二", "third|3rd|第三", "last|最后一|后")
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
    liking: float | None = None  # of the agent's topic
    topics: tuple[int, ...] = ()  # where the person took the conversation
    strayed: bool = False  # they changed the subject, to nothing in the graph
    unknown: str = ""  # they asked for this, which is not in the graph
    leaves: bool = False
    asks: int | None = None  # they want to be told about this topic,
    relations: frozenset[str] = frozenset()  # and about these of its relations
    repeated: bool = False  # they say that it has come up before
    is_guess: bool = False  # the liking was read from words


def typed_liking(text: str) -> float | None:
    """The liking for a line that is just a number from 1 to 5."""
    number = re.fullmatch(
        r"([1-5])\s*(?:/\s*5|(?:out )?of 5|分)?[.!。]?", unicodedata.normalize("NFKC", text)
    )
    return SCALE[int(number[1]) - 1] if number else None


def yes_or_no(text: str) -> bool | None:
    """None unless the line is just that."""
    return True if _YES.fullmatch(text) else False if _NO.fullmatch(text) else None


def chosen_place(text: str, count: int) -> int | None:
    """Which of `count` names that were just offered the line picks, as "the first one" does."""
    for place, words in zip((0, 1, 2, count - 1), _PLACES, strict=True):
        line = rf"\W*(?:yes\W+)?(?:the )?(?:{words})(?: one|个|者)?(?:\W+please|吧)?\W*"
        if 0 <= place < count and re.fullmatch(line, text, re.IGNORECASE):
            return place
    return 0 if count == 1 and yes_or_no(text) else None


class Listener:
    """Reads a person's lines. Without a detector, any other topic they name is a derailment."""

    def __init__(self, world: World, detector: ShiftDetector | None = None) -> None:
        self.world, self.detector = world, detector
        best_known_first = np.argsort(-np.diff(world.offsets), kind="stable")
        self.finder = NameFinder(templates_of(world).names, best_known_first.tolist())

    def says_farewell(self, text: str) -> bool:
        return any(map(_FAREWELL.fullmatch, _CLAUSE.split(text)))

    def hear(self, text: str, topic: int, previous: int, context: Sequence[str] = ()) -> Heard:
        """Read `text` as the answer to the agent's move from `previous` to `topic`."""
        if self.says_farewell(text):
            return Heard(leaves=True)
        found = self.finder.find(text, [topic, *self.world.neighbours(topic).tolist()])
        mentions = [each for each in found if each.topic == topic or self._is_meant(each, text)]
        masked = text.replace(_NAME, " ")
        for mention in reversed(mentions):
            masked = f"{masked[: mention.start]} {_NAME} {masked[mention.end :]}"
        relations = frozenset(relations_named(self.world, masked))
        is_question = _QUESTION.search(masked) or (relations and text.endswith(("?", "？", "吗")))
        if is_question and not _REQUEST.search(masked):
            return Heard(asks=mentions[-1].topic if mentions else topic, relations=relations)
        heard = self._weigh(
            text, masked, [each.topic for each in mentions], topic, previous, context
        )
        if _REPEAT.search(masked):
            least = min(heard.liking or REPEATED, REPEATED)
            heard = heard._replace(liking=least, strayed=False, repeated=True)
        return heard._replace(is_guess=heard.liking is not None)

    def _is_meant(self, mention: Mention, text: str) -> bool:
        """A name in lower case is an ordinary word, unless it is asked for or stands alone."""
        before, after = text[: mention.start], text[mention.end :]
        is_alone = not re.search(r"\w", before + after)
        return (
            not self.finder.names[mention.topic].islower()
            or is_alone
            or bool(_REQUEST.search(before))
        )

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

        raised: dict[int, None] = {}
        opinion, unknown = [], ""
        named = iter(mentions)
        for clause in _CLAUSE.split(masked):
            here = [next(named) for _ in range(clause.count(_NAME))]
            others = [other for other in here if other != topic]
            request = _REQUEST.search(clause)
            if not others:
                if not request or here or _NO_TOPIC.match(request[1]):
                    opinion.append(clause)
                else:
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
                raised |= dict.fromkeys(wanted)
                if not wanted or topic in here:
                    opinion.append(clause)
            elif topic in here or set(others) <= {*neighbours}:
                opinion.append(clause)

        said = ", ".join(opinion)
        if raised:
            return Heard(liking(said), tuple(raised)[-MAX_TOPICS:])
        # A reaction shares no words with the agent's line, which detectors take for a shift.
        reacts = len(text.split()) < 5 or bool(_REACTION.match(text))
        if getattr(self.detector, "name", "") == "cosine":  # Untrained, it is weaker than a word.
            reacts = reacts or (sentiment(text) != 0 and not _ELSEWHERE.search(text))
        if shift and not (mentions or unknown or reacts):
            return Heard(strayed=True)
        return Heard(liking(said), unknown=unknown)
