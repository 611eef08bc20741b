"""Rule 4 of SWS-LDA: degree and negation words set how strong an opinion is."""

import re
from functools import lru_cache

from reviewpulse.lang import RULES

SLIGHT, PLAIN, STRONG, EXTREME = _SIZES = 0.3, 0.5, 0.7, 0.9

# Reviews mix the languages, so the words of all count in each.
_LANGUAGES = RULES.values()
_LEVELS = {
    word: size
    for rules in _LANGUAGES
    for size, words in zip(_SIZES, rules.degrees, strict=True)
    for word in words.split()
}
_NEGATIONS = " ".join(rules.negations for rules in _LANGUAGES)
MODIFIERS = frozenset([*_LEVELS, *_NEGATIONS.split()])
"""Words that belong to the opinion that follows them."""


def _any_of(words: str) -> str:
    longest_first = sorted(words.split(), key=len, reverse=True)
    # "n't" is the one English word that needs no boundary before it.
    bounded = [word for word in longest_first if word.isalpha() and word.isascii()]
    others = [word for word in longest_first if word not in bounded]
    return "|".join([*others, rf"(?<![a-z])(?:{'|'.join(bounded)})\b"])


_DEGREE = re.compile(_any_of(" ".join(_LEVELS)))
_FALSE_NEGATIONS = "|".join(word for rules in _LANGUAGES for word in rules.false_negations.split())
NEGATION = re.compile(f"(?!{_FALSE_NEGATIONS})(?:{_any_of(_NEGATIONS)})")
_STRONG_IN_ITSELF = re.compile(_any_of(" ".join(rules.extreme_opinions for rules in _LANGUAGES)))
_SOFTENED = re.compile("|".join(rules.softeners for rules in _LANGUAGES if rules.softeners))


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
