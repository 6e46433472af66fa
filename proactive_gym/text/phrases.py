"""The templates of both sides' lines, in English and in Chinese."""

from collections.abc import Mapping
from typing import NamedTuple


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
    no_fact: str
    unsure: str
    reading: str
    correction: str
    confirmation: str
    on_goal: Mapping[bool | None, str]  # By our guess of whether they accept it.
    farewell: str
    declined: str
    apology: str
    # The simulated user's. Opinions run from the least liked to the most.
    opinions: tuple[tuple[str, ...], ...]
    no_opinion: str
    again: tuple[str, ...]
    derailments: tuple[str, ...]
    onward: tuple[str, ...]
    space: str
    comma: str


ENGLISH = Phrases(
    opening="Let's start with {}.",
    liked=("Glad you like it!", "That's good to hear.", "Great!"),
    neutral=("I see.", "All right.", "Fair enough."),
    disliked=("Sorry, let's move on.", "That's too bad.", "Not your thing, then."),
    followed=("Sure, {}.", "Ah, {}.", "Good idea, {}."),
    jumped="It's quite a jump to {}, but why not.",
    strayed="I can't add much to that, I'm afraid.",
    fact="{head}, {relation}: {tail}.",
    link="{head} is linked to {tail}.",
    invitations=(
        "What do you think of {}?",
        "Are you interested in {}?",
        "Shall we talk about {}?",
    ),
    silence="Say what you think, name another topic, or say bye.",
    unknown='I don\'t know "{}".',
    suggestion="Did you mean {}?",
    too_long="Please keep it under {} characters.",
    no_fact="I don't know that, but here is what I do know.",
    unsure="How much do you like {}, from 1 (not at all) to 5 (a lot)? Enter skips it.",
    reading="Read as {1} of 5 for {0}.",
    correction="Type a number from 1 to 5 to correct that.",
    confirmation="Enter keeps it.",
    on_goal={
        None: "{} is where I was heading. Would you like to talk about it, yes or no?",
        True: "{} is where I was heading. Would you like to talk about it? Enter means yes.",
        False: "{} is where I was heading. Would you like to talk about it? Enter means no.",
    },
    farewell="Thanks for the chat!",
    declined="I was heading there, so I'm sorry that it isn't for you. Thanks for the chat!",
    apology="Sorry, I'm repeating myself.",
    opinions=(
        ("I can't stand {}.", "I really hate {}.", "Ugh, {} is awful."),
        ("{} bores me.", "I don't like {}.", "{} is rather dull."),
        ("{} doesn't do much for me.", "I could do without {}.", "I'm lukewarm about {}."),
        ("{} is all right.", "{} is okay, I suppose.", "I don't mind {}."),
        ("I like {}.", "{} is interesting.", "Yes, I enjoy {}."),
        ("I love {}!", "{} is wonderful!", "Oh, I adore {}!"),
    ),
    no_opinion="I can't say much about {}.",
    again=("We've covered that already.", "That came up before.", "You're repeating yourself."),
    derailments=("I'd rather talk about {}.", "Let's talk about {} instead.", "What about {}?"),
    onward=("That reminds me of {}.", "And then there's {}.", "Which brings me to {}."),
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
    no_fact="这个我不清楚，我知道的是：",
    unsure="你有多喜欢{}？请输入1（很不喜欢）到5（很喜欢），按回车跳过。",
    reading="对{0}的喜欢程度记为{1}分（满分5分）。",
    correction="输入1到5可以更正。",
    confirmation="按回车保留。",
    on_goal={
        None: "我本来就想聊到{}。你愿意聊吗？请回答“是”或“不”。",
        True: "我本来就想聊到{}。你愿意聊吗？按回车表示愿意。",
        False: "我本来就想聊到{}。你愿意聊吗？按回车表示不愿意。",
    },
    farewell="谢谢，聊得很开心！",
    declined="我本来就想聊到这里，可惜你不喜欢。谢谢你陪我聊天！",
    apology="抱歉，我又说了一遍。",
    opinions=(
        ("我很讨厌{}。", "{}太糟糕了。"),
        ("{}挺无聊的。", "我不喜欢{}。"),
        ("{}一般吧。", "{}也就一般。"),
        ("{}还行。", "{}还可以。"),
        ("{}不错。", "我对{}有兴趣。"),
        ("我特别喜欢{}！", "{}太棒了！"),
    ),
    no_opinion="{}我说不上来。",
    again=("这个已经说过了。", "刚才聊过了。"),
    derailments=("我更想聊{}。", "还是聊聊{}吧。"),
    onward=("这让我想起{}。", "还有{}。"),
    space="",
    comma="或",
)
