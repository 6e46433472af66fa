"""The agent's lines: a comment and then a shift, the pattern that TIAGE found in people.

They are templates, so the only claim in a line is the graph's own triple.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from proactive_agents.chat.listening import Heard
from proactive_agents.chat.names import is_chinese
from proactive_gym import World

# English relations that read as a sentence. Any other, such as "director", is given as a label.
_PASSIVE = re.compile(r"[a-z]+e[dn] by|(located|born|set) in|(part|member) of")
_VERB = re.compile(r"(is|was|has|stars|[a-z]{3,}ed)\b|[a-z]+s [a-z]")


class Phrases(NamedTuple):
    opening: str
    liked: tuple[str, ...]
    neutral: tuple[str, ...]
    disliked: tuple[str, ...]
    followed: tuple[str, ...]
    jumped: str
    strayed: str
    fact: str
    link: str
    invitations: tuple[str, ...]
    silence: str
    unknown: str
    suggestion: str
    too_long: str
    farewell: str
    space: str
    comma: str


ENGLISH = Phrases(
    opening="Let's start with {}.",
    liked=("Glad you like it!", "That's good to hear.", "Great!"),
    neutral=("I see.", "All right.", "Fair enough."),
    disliked=("Sorry, let's move on.", "That's too bad.", "Not your thing, then."),
    followed=("Sure, {}.", "Ah, {}.", "{}, good idea."),
    jumped="{} is quite a jump, but why not.",
    strayed="I can't add much to that, I'm afraid.",
    fact="{head}, {relation}: {tail}.",
    link="{head} is linked to {tail}.",
    invitations=("What do you think of {}?", "Does {} interest you?", "Shall we talk about {}?"),
    silence="Say what you think, name another topic, or say bye.",
    unknown='I don\'t know "{}".',
    suggestion="Did you mean {}?",
    too_long="Please keep it under {} characters.",
    farewell="Thanks for the chat!",
    space=" ",
    comma=" or ",
)

CHINESE = Phrases(
    opening="我们从{}聊起吧。",
    liked=("很高兴你喜欢！", "那太好了。", "真好！"),
    neutral=("明白了。", "好的。", "这样啊。"),
    disliked=("抱歉，那换一个吧。", "真遗憾。", "看来不合你的口味。"),
    followed=("好啊，就聊{}。", "说到{}，", "{}，好主意。"),
    jumped="{}跳得有点远，不过没问题。",
    strayed="这个我不太了解。",
    fact="{head}的{relation}有{tail}。",
    link="{head}和{tail}有关。",
    invitations=("你觉得{}怎么样？", "你对{}感兴趣吗？", "要不要聊聊{}？"),
    silence="说说你的想法，换个话题，或者说“再见”。",
    unknown="我不知道“{}”。",
    suggestion="你是说{}吗？",
    too_long="请不要超过{}个字。",
    farewell="谢谢，聊得很开心！",
    space="",
    comma="或",
)


def is_chinese_world(world: World) -> bool:
    sample = world.names[:: max(1, world.n_topics // 200)]
    return 2 * sum(map(is_chinese, sample)) > len(sample)


class Speaker:
    """Words the agent's moves, in Chinese if most of the world's names are."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.chinese = is_chinese_world(world)
        self.phrases = CHINESE if self.chinese else ENGLISH

    def comment(self, heard: Heard, topic: int, turn: int) -> str:
        """Approval or sympathy for how the person took `topic`."""
        phrases = self.phrases
        if heard.topics:
            new = heard.topics[-1][0]
            near = new in self.world.neighbours(topic)
            phrase = _vary(phrases.followed, turn) if near else phrases.jumped
            return phrase.format(self.world.names[new])
        if heard.strayed:
            return phrases.strayed
        if abs(heard.liking - 0.5) < 0.1:
            return _vary(phrases.neutral, turn)
        return _vary(phrases.liked if heard.liking > 0.5 else phrases.disliked, turn)

    def shift(self, previous: int, topic: int, turn: int) -> str:
        """The triple that joins two topics, and an invitation to the second."""
        head, relation, tail = self.world.fact(previous, topic)
        relation = relation.replace("_", " ")
        fact = self.phrases.fact if relation else self.phrases.link
        if _PASSIVE.fullmatch(relation):
            fact = "{head} is {relation} {tail}."
        elif _VERB.match(relation):
            fact = "{head} {relation} {tail}."
        return self.join(
            fact.format(head=head, relation=relation, tail=tail),
            _vary(self.phrases.invitations, turn).format(self.world.names[topic]),
        )

    def puzzled(self, wanted: str, suggestions: Sequence[str]) -> str:
        phrases = self.phrases
        hint = phrases.suggestion.format(phrases.comma.join(suggestions))
        return self.join(phrases.unknown.format(wanted), hint if suggestions else phrases.silence)

    def join(self, *sentences: str) -> str:
        return self.phrases.space.join(sentences)


def _vary(phrases: Sequence[str], turn: int) -> str:
    return phrases[turn % len(phrases)]
