"""How much a person likes a topic, estimated from their words."""

import math
import re
from functools import cache

from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

from proactive_gym.text.likings import SCALE, point_of
from proactive_gym.text.templates import HAN

_CLEAR = 0.3  # The least sentiment that is an opinion. "I like it" has 0.36, and "idk" -0.1.

# VADER knows reviews and tweets. These turns of conversation become words that it knows.
_IDIOMS = {
    r"tell me more|go on|keep going|(big|huge) fan|can'?t wait": "great",
    r"can'?t stand|sick of|fed up": "hate",
    r"not (really |at all )?(my (thing|kind|cup)|for me|into|a (\w+ )?fan)|rather not|who cares"
    r"|^\W*(not really|nah|nope|no,? thank(s| you)|no way|meh)|^\W*no\W*$|let'?s not"
    r"|enough (of|about)|something else": "boring",
    r"(would|'d) like to|no idea|\bno\b(?=,)|^\W*well\b|\b(sorry|thanks|please|honestly)\b": "",
}

_CHINESE = {
    word: valence
    for valence, words in {
        3.0: "喜欢 热爱 最爱 爱 棒 赞 精彩 壮观 经典 完美 震撼 迷人 向往",
        2.0: "不错 好看 好玩 好听 有趣 有意思 兴趣 漂亮 美 值得 期待 想去 想看 想听 想聊 厉害 开心",
        1.0: "好 可以 还行 行",
        0.0: "你好 好像 好多 好久 只好 不过 不知道 没去过 没看过 没听过 没听说 美国 美术 爱情 旅行 "
        "银行 不少 别的 特别是",
        -1.0: "一般 算了 贵 挤 累 人太多",
        -2.0: "无聊 没意思 没什么意思 没啥意思 没劲 无趣 失望 不怎么样 难看 难听 差 腻 换个话题",
        -3.0: "讨厌 糟糕 烂 恨 烦 坑",
    }.items()
    for word in words.split()
}
_STRONGER = "很|非常|特别|超|真|太|好(?=[无美棒烦喜])"
_CHINESE_WORD = re.compile(
    "|".join([*sorted(_CHINESE.keys() - {"好"}, key=len, reverse=True), _STRONGER, "好|不|没|别"])
)


@cache
def _vader() -> SentimentIntensityAnalyzer:
    return SentimentIntensityAnalyzer()


def _english(text: str) -> float:
    text = text.replace("’", "'")
    for idiom, word in _IDIOMS.items():
        text = re.sub(idiom, f" {word} ", text, flags=re.IGNORECASE)
    return _vader().polarity_scores(text)["compound"]


def _chinese(text: str) -> float:
    """VADER's scheme in small: valences, scaled by the modifiers before them in their clause."""
    total = 0.0
    for clause in re.split(r"\W", text):
        factor = 1.0
        for word in _CHINESE_WORD.findall(clause):
            if word in _CHINESE:
                total, factor = total + factor * _CHINESE[word], 1.0
            else:
                factor *= -0.75 if word in "不没别" else 1.2
    return total / math.sqrt(total**2 + 15)


def sentiment(text: str) -> float:
    """From -1 to 1. Take the topics' names out first: "Horror" is no opinion."""
    return _chinese(text) if re.search(f"[{HAN}]", text) else _english(text)


def liking(text: str) -> float | None:
    """The nearest point of the five-point scale, or None if no clear opinion is found.

    Word lists know too little to tell finer grades.
    """
    found = sentiment(text)
    return SCALE[point_of(0.5 + 0.5 * found) - 1] if abs(found) >= _CLEAR else None
