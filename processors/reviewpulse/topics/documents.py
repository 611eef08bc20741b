"""A batch of reviews as the topic model reads them."""

from dataclasses import dataclass, field
from enum import IntEnum

from reviewpulse.arrays import Bytes, Floats, Ints


class Role(IntEnum):
    """What a word does in its sentence, such as naming an aspect or giving an opinion."""

    PLAIN = 0
    ASPECT = 1
    OPINION = 2
    BARE_OPINION = 3
    """An opinion with no subject (rule 2)."""
    SUB_ASPECT = 4
    """The second noun of rule 3."""


@dataclass(frozen=True)
class Documents:
    """The content words of reviews in one language, end to end and in reading order."""

    language: str
    categories: list[str]
    """Each review's grouping category."""
    bounds: Ints
    """Review `i` holds words `bounds[i]` to `bounds[i + 1]`. It may hold none."""
    words: list[str]
    roles: Bytes
    partners: Ints
    """For an opinion or a sub-aspect, the index of its aspect in `words`. Otherwise -1."""
    intensities: Floats
    """The signed intensity of an opinion's phrase. Otherwise 0."""
    sentences: Ints
    """A number that is equal for the words of one sentence, and never falls."""
    clauses: Ints
    """The same for clauses."""
    negated: dict[int, str] = field(default_factory=dict)
    """By its index, each negated opinion with its negation: 不耐用, or "not durable"."""

    def topic_words(self) -> list[str]:
        """The words, where an opinion and its opposite are not the same one."""
        words = self.words.copy()
        for index, word in self.negated.items():
            words[index] = word
        return words
