"""Rule 4 of SWS-LDA: degree and negation words set how strong an opinion is."""

import re
from functools import lru_cache

SLIGHT, PLAIN, STRONG, EXTREME = 0.3, 0.5, 0.7, 0.9

_DEGREES = {
    SLIGHT: "有点 有点儿 有些 有一点 稍 稍微 稍稍 稍显 略 略微 略显 偏 还算 算 "
    "slightly somewhat bit little tad kinda fairly mildly",
    PLAIN: "比较 较 pretty rather",
    STRONG: "很 挺 蛮 真 真的 真是 真心 确实 的确 相当 这么 那么 更 更加 怎么 "
    "very really so quite truly",
    EXTREME: "太 非常 特别 特 超 超级 十分 极 极其 极度 极为 巨 贼 最 实在 实在是 简直 完全 根本 "
    "严重 无比 绝对 一点也 一点都 extremely incredibly absolutely totally completely super too way "
    "terribly insanely highly",
}
_LEVELS = {word: level for level, words in _DEGREES.items() for word in words.split()}
_NEGATIONS = (
    "不 不是 不会 不够 不太 不怎么 并不 没 没有 未 无 not n't never no hardly barely without"
)
MODIFIERS = frozenset([*_LEVELS, *_NEGATIONS.split()])
"""Words that belong to the opinion that follows them."""


def _any_of(words: str) -> str:
    longest_first = sorted(words.split(), key=len, reverse=True)
    # "n't" is the one English word that needs no boundary before it.
    bounded = [word for word in longest_first if word.isalpha() and word.isascii()]
    others = [word for word in longest_first if word not in bounded]
    return "|".join([*others, rf"(?<![a-z])(?:{'|'.join(bounded)})\b"])


_DEGREE = re.compile(_any_of(" ".join(_LEVELS)))
# 不错 and 没话说 are praise in themselves, and negate nothing.
NEGATION = re.compile(f"(?!不错|没话说|没得说|无比|无敌)(?:{_any_of(_NEGATIONS)})")
_STRONG_IN_ITSELF = re.compile(
    "极了|死了|[得的]要[死命]|到家|透了|至极|爆了|垃圾|完美|惊艳|绝了|恶心|"
    + _any_of(
        "awful terrible horrible worst useless garbage junk disgusting amazing excellent perfect "
        "fantastic outstanding superb best incredible"
    )
)
_SOFTENED = re.compile("了[一]?[点些]|一点儿?$")


@lru_cache(maxsize=1 << 15)
def strength(phrase: str) -> float:
    """The size of a normalised opinion phrase's intensity. Order matters: 不很贵, 很不便宜."""
    degrees = list(_DEGREE.finditer(phrase))
    negation = NEGATION.search(phrase)
    if negation and degrees and negation.start() < degrees[0].start():
        return SLIGHT
    if _STRONG_IN_ITSELF.search(phrase):
        return EXTREME
    if degrees:
        return max(_LEVELS[degree[0]] for degree in degrees)
    return SLIGHT if _SOFTENED.search(phrase) else PLAIN


def is_negated(before: str) -> bool:
    """Whether the word that follows this stretch of its clause is negated."""
    return len(NEGATION.findall(before)) % 2 == 1
