"""Turn words and characters into the ids that the networks read."""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from reviewpulse.arrays import Bytes, Ints, lengths_of, rows_of
from reviewpulse.jit import kernel
from reviewpulse.text.characters import HAN
from reviewpulse.text.lexicon import Lexicon, digest_spans, digest_words
from reviewpulse.text.segment import Segmented

PAD, UNKNOWN, FIRST_WORD = 0, 1, 2

# The piece table holds PAD, UNKNOWN, four places in a word, hashed affixes, then characters.
_ALONE, _BEGINS, _INSIDE, _ENDS, _FIRST_AFFIX = range(2, 7)
_AFFIXES = 3001
FIRST_CHARACTER = _FIRST_AFFIX + _AFFIXES


@dataclass(frozen=True)
class Units:
    """What the tagger labels: each Chinese character, and each other word whole.

    Words are too coarse: jieba may join an aspect and its opinion (价格便宜).
    """

    features: Ints
    """A word id and two piece ids for each unit."""
    starts: Ints
    ends: Ints
    word_bounds: Ints
    """Word `i` holds units `word_bounds[i]` to `word_bounds[i + 1]`."""
    sentence_bounds: Ints
    clauses: Ints

    @cached_property
    def words(self) -> Ints:
        """The word that each unit is in."""
        return rows_of(self.word_bounds)

    def positions(self, spans: Ints) -> Ints:
        """Rows of alternating starts and ends in units, as places in the normalised text."""
        positions = np.empty_like(spans)
        positions[:, ::2] = self.starts[spans[:, ::2]]
        positions[:, 1::2] = self.ends.take(spans[:, 1::2] - 1, mode="clip")
        return positions


@dataclass(frozen=True)
class Encoded:
    """Reviews of one language, ready for every network."""

    text: Segmented
    word_ids: Ints
    units: Units


class Vocabulary(msgspec.Struct, dict=True):
    """The words and characters that one language's networks know, commonest first."""

    words: list[str]
    characters: str

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words, FIRST_WORD)}

    @cached_property
    def _lexicon(self) -> Lexicon:
        return Lexicon(self.words)

    @cached_property
    def _character_ids(self) -> Ints:
        # Zeros cost no memory until they are written, so unknown is filled in on use.
        table = np.zeros(0x110000, np.int64)
        table[[ord(character) for character in self.characters]] = np.arange(
            FIRST_CHARACTER, self.piece_count
        )
        return table

    @property
    def word_count(self) -> int:
        return FIRST_WORD + len(self.words)

    @property
    def piece_count(self) -> int:
        return FIRST_CHARACTER + len(self.characters)

    def ids_of(self, words: list[str]) -> Ints:
        return self._find(digest_words(words))

    def _find(self, digests: Ints) -> Ints:
        # A missing word is -1, which makes it UNKNOWN.
        return self._lexicon.find(digests) + FIRST_WORD

    def encode(self, text: Segmented) -> Encoded:
        source = text.source
        word_ids = self._find(digest_spans(source.codes, text.starts, text.ends))
        features, starts, ends, bounds = _cut_units(
            source.codes, source.kinds, text.starts, text.ends, word_ids, self._character_ids
        )
        clauses = text.clauses.repeat(lengths_of(bounds))
        units = Units(features, starts, ends, bounds, bounds[text.sentence_bounds], clauses)
        return Encoded(text, word_ids, units)


@kernel
def _cut_units(
    codes: Ints, kinds: Bytes, starts: Ints, ends: Ints, word_ids: Ints, character_ids: Ints
) -> tuple[Ints, Ints, Ints, Ints]:
    bounds = np.zeros(len(starts) + 1, np.int64)
    for word in range(len(starts)):
        count = ends[word] - starts[word] if kinds[starts[word]] == HAN else 1
        bounds[word + 1] = bounds[word] + count
    features = np.empty((bounds[-1], 3), np.int64)
    unit_starts, unit_ends = np.empty(bounds[-1], np.int64), np.empty(bounds[-1], np.int64)
    for word in range(len(starts)):
        start, end, first, last = starts[word], ends[word], bounds[word], bounds[word + 1] - 1
        for unit in range(first, last + 1):
            unit_starts[unit] = start + unit - first
            unit_ends[unit] = end if unit == last else unit_starts[unit] + 1
            features[unit, 0] = word_ids[word]
            if unit_ends[unit] - unit_starts[unit] > 1:
                features[unit, 1] = _affix_id(codes, max(start, end - 3), end, 1)
                features[unit, 2] = _affix_id(codes, start, min(end, start + 4), 2)
                continue
            features[unit, 1] = max(UNKNOWN, character_ids[codes[unit_starts[unit]]])
            if unit == first:
                features[unit, 2] = _ALONE if unit == last else _BEGINS
            else:
                features[unit, 2] = _ENDS if unit == last else _INSIDE
    return features, unit_starts, unit_ends, bounds


@kernel
def _affix_id(codes: Ints, start: int, end: int, seed: int) -> int:
    digest = seed
    for position in range(start, end):
        digest = (digest * 131 + codes[position]) % _AFFIXES
    return _FIRST_AFFIX + digest
