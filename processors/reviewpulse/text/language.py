"""Find each review's language, or the reason that it cannot be scored."""

import re
from collections.abc import Container

import numpy as np

from reviewpulse.arrays import Bools, Ints
from reviewpulse.text.characters import FOREIGN, HAN, LATIN, SYMBOL
from reviewpulse.text.normalise import Normalised

EMPTY, PLACEHOLDER, UNSUPPORTED = "empty", "placeholder", "unsupported_language"

# What shops put in the place of a review that was never written.
_PLACEHOLDER = re.compile(
    r"\W*(?:(?:"
    r"[此该]?(?:用户|买家|顾客|评价方|您)(?:暂时|暂|还|并)?(?:未|没有?)(?:及时)?(?:填写|做出|作出|进行|发表)?"
    r"(?:任何|文字)?(?:评价|评论|点评)(?:内容)?"
    r"|(?:系统)?(?:默认|自动)(?:给出|给予)?(?:好评|评价|评论)|(?:暂无|无|未填写)(?:文字)?(?:评价|评论)(?:内容)?"
    r"|[此该]用户觉得商品(?:非常好|很好|还不错|不错)(?:\W*给出了?[1-5一二三四五]星好评)?"
    r"|no (?:review|comment|feedback)s?(?: text)?(?: (?:provided|given|left))?|n/a|null|nan"
    r"|(?:this |the )?(?:user|buyer|customer|reviewer) (?:did not|didn't|has not|hasn't) "
    r"(?:leave|left|write|written) (?:a|any) (?:written )?(?:review|comment|feedback)s?"
    r")\W*)+"
)
_LONGEST_PLACEHOLDER = 80

_ENGLISH_WORDS = frozenset(
    "the and is it this was to of for but not very with my i you are they have".split()  # noqa: SIM905
)
# Common in reviews in other languages that use Latin letters, and not English words.
_OTHER_LATIN_WORDS = frozenset(
    "el la los las es muy que de del y una por pero le les est et tres une des je pas du der das "  # noqa: SIM905
    "und ist nicht sehr ein ich il di che molto muito nao uma het een niet bagus sangat dan "
    "yang tidak rat khong cok bardzo nie jest bueno buena buen bon bom schlecht producto "
    "produit produkt prodotto produto calidad".split()
)
_LATIN_WORD = re.compile("[a-z]+")
_CHARACTERS_TO_JUDGE_BY = 400


def find_languages(source: Normalised, english: Container[str]) -> list[str]:
    """For each text: `zh`, `en`, or one of EMPTY, PLACEHOLDER and UNSUPPORTED."""
    kinds = source.kinds
    before = np.roll(kinds, 1)

    def count(marks: Bools) -> Ints:
        return np.add.reduceat(marks, source.bounds[:-1], dtype=np.int64)

    han = count(kinds == HAN)
    latin_words = count((kinds == LATIN) & (before != LATIN))
    # Lone foreign letters are mostly parts of emoticons.
    foreign = count((kinds == FOREIGN) & (before == FOREIGN))
    languages: list[str] = np.select(
        [count(kinds <= SYMBOL) == 0, 2 * foreign > han + 2 * latin_words, 2 * han >= latin_words],
        [EMPTY, UNSUPPORTED, "zh"],
        "en",
    ).tolist()
    for index, text in enumerate(source.texts()):
        if len(text) <= _LONGEST_PLACEHOLDER and _PLACEHOLDER.fullmatch(text):
            languages[index] = PLACEHOLDER
        elif languages[index] == "en" and not _is_english(text, english):
            languages[index] = UNSUPPORTED
    return languages


def _is_english(text: str, english: Container[str]) -> bool:
    words = set(_LATIN_WORD.findall(text, 0, _CHARACTERS_TO_JUDGE_BY))
    lead = len(words & _ENGLISH_WORDS) - len(words & _OTHER_LATIN_WORDS)
    if lead > 0 or (lead == 0 and len(words) < 3):
        return True
    known = sum(word in english for word in words - _OTHER_LATIN_WORDS) / len(words)
    return known > (0.6 if lead < 0 else 0.34)
