"""Find each review's language, or the reason that it cannot be scored."""

import re
from collections.abc import Container

import numpy as np

from reviewpulse.arrays import Bytes, Ints
from reviewpulse.jit import kernel
from reviewpulse.lang import RULES
from reviewpulse.lang.en import COMMON_WORDS, OTHER_LATIN_WORDS
from reviewpulse.text.characters import FOREIGN, HAN, LATIN, SYMBOL
from reviewpulse.text.normalise import Normalised

EMPTY, PLACEHOLDER, UNSUPPORTED = "empty", "placeholder", "unsupported_language"

_PLACEHOLDER = re.compile(
    rf"\W*(?:(?:{'|'.join(rules.placeholders for rules in RULES.values())})\W*)+"
)
_LONGEST_PLACEHOLDER = 80

_BY_SCRIPT = EMPTY, UNSUPPORTED, "zh", "en"
_LATIN_WORD = re.compile("[a-z]+")
_CHARACTERS_TO_JUDGE_BY = 400


def find_languages(source: Normalised, english: Container[str]) -> list[str]:
    """For each text: `zh`, `en`, or one of EMPTY, PLACEHOLDER and UNSUPPORTED."""
    languages = [_BY_SCRIPT[index] for index in _scripts(source.kinds, source.bounds).tolist()]
    for index, text in enumerate(source.texts()):
        if len(text) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(text):
            languages[index] = PLACEHOLDER
        elif languages[index] == "en" and not _is_english(text, english):
            languages[index] = UNSUPPORTED
    return languages


@kernel
def _scripts(kinds: Bytes, bounds: Ints) -> Ints:
    """What each text's letters alone suggest, as an index into `_BY_SCRIPT`."""
    scripts = np.zeros(len(bounds) - 1, np.int64)
    for text in range(len(scripts)):
        content = han = latin_words = foreign = before = 0
        for kind in kinds[bounds[text] : bounds[text + 1]]:
            content += kind <= SYMBOL
            han += kind == HAN
            latin_words += kind == LATIN and before != LATIN
            # Lone foreign letters are mostly parts of emoticons.
            foreign += kind == FOREIGN and before == FOREIGN
            before = kind
        if 2 * foreign > han + 2 * latin_words:
            scripts[text] = 1
        elif content:
            scripts[text] = 2 if 2 * han >= latin_words else 3
    return scripts


def _is_english(text: str, english: Container[str]) -> bool:
    words = set(_LATIN_WORD.findall(text, 0, _CHARACTERS_TO_JUDGE_BY))
    lead = len(words & COMMON_WORDS) - len(words & OTHER_LATIN_WORDS)
    if lead > 0 or (lead == 0 and len(words) < 3):
        return True
    known = sum(word in english for word in words - OTHER_LATIN_WORDS) / len(words)
    return known > (0.6 if lead < 0 else 0.34)
