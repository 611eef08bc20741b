"""Compare a clause's words with the usual wordings of each problem and danger.

The networks follow meaning but saw few examples of most problems. Plain words make up for that.
This is Rocchio's classifier: the cosine with the TF-IDF vector of all of a label's wordings.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from reviewpulse.arrays import Bytes, Floats, Ints, bounds_of, rows_of
from reviewpulse.aspects.taxonomy_file import default_file
from reviewpulse.jit import kernel
from reviewpulse.text.characters import HAN, LATIN
from reviewpulse.text.lexicon import EMPTY_DIGEST, MISSING, Lexicon, extend_digest
from reviewpulse.text.normalise import Normalised, normalise

_STEM_LETTERS = 5
_APOSTROPHE = ord("'")
_EXTRA_SQUARE = 25.0
"""Added to a clause's squared length, so that one common word alone is like nothing."""


class Wordings:
    """An index from each word and pair of words to the labels whose wordings have it."""

    def __init__(self, wordings: Mapping[str, list[str]]) -> None:
        self.labels = {label: index for index, label in enumerate(wordings)}
        self.harms = np.flatnonzero([label.startswith("harm.") for label in wordings])
        source = normalise([text for texts in wordings.values() for text in texts])
        terms, bounds = _terms(source.codes, source.kinds, source.spans())
        owners = rows_of(bounds[bounds_of(list(map(len, wordings.values())))])
        known, places = np.unique(terms, return_inverse=True)
        self._terms = Lexicon(known)
        cells, counts = np.unique(places * len(wordings) + owners, return_counts=True)
        places, owners = np.divmod(cells, len(wordings))
        self._bounds = bounds_of(np.bincount(places))
        self._rarities = np.log(len(wordings) / np.diff(self._bounds)).astype(np.float32)
        weights = np.log1p(counts) * self._rarities[places]
        lengths = np.sqrt(np.bincount(owners, weights**2))
        self._weights = (weights / lengths[owners]).astype(np.float32)
        self._owners = owners.astype(np.uint32)  # Unsigned indexes need no test for a sign.

    def likeness(self, source: Normalised, spans: Ints) -> Floats:
        """From 0 to 1, by span and label."""
        terms, bounds = _terms(source.codes, source.kinds, np.ascontiguousarray(spans))
        index = self._rarities, self._bounds, self._owners, self._weights
        return _cosines(self._terms.find(terms), bounds, *index, len(self.labels))


@cache
def default_wordings() -> Wordings:
    return Wordings(read_wordings())


def read_wordings() -> dict[str, list[str]]:
    """Those of `wordings.tsv`, and the names in the default taxonomy."""
    wordings: dict[str, list[str]] = defaultdict(list)
    for name, problem in default_file().problems.items():
        wordings[name] += [problem.en, *problem.zh.split("、")]
    for line in Path(__file__).with_suffix(".tsv").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            label, texts = line.split("\t")
            wordings[label] += texts.split("|")
    return wordings


@kernel
def _terms(codes: Ints, kinds: Bytes, spans: Ints) -> tuple[Ints, Ints]:
    """The digests of each span's words and pairs of words, each once.

    A word is one Chinese character, or the first letters of an English word.
    """
    terms = np.empty(2 * (spans[:, 1] - spans[:, 0]).sum(), np.int64)
    bounds, count = np.zeros(len(spans) + 1, np.int64), 0
    for row in range(len(spans)):
        position, end, previous = spans[row, 0], spans[row, 1], EMPTY_DIGEST
        while position < end:
            kind, word, letters = kinds[position], extend_digest(EMPTY_DIGEST, codes[position]), 1
            position += 1
            if kind > LATIN:
                continue
            while kind != HAN and position < end:
                if kinds[position] != LATIN and codes[position] != _APOSTROPHE:
                    break
                if kinds[position] == LATIN and letters < _STEM_LETTERS:
                    word, letters = extend_digest(word, codes[position]), letters + 1
                position += 1
            for term in (word, word if previous == EMPTY_DIGEST else extend_digest(previous, word)):
                place, terms[count] = bounds[row], term
                while terms[place] != term:
                    place += 1
                count += place == count
            previous = word
        bounds[row + 1] = count
    return terms[:count], bounds


@kernel
def _cosines(
    terms: Ints,
    term_bounds: Ints,
    rarities: Floats,
    bounds: Ints,
    owners: NDArray[np.uint32],
    weights: Floats,
    labels: int,
) -> Floats:
    cosines = np.zeros((len(term_bounds) - 1, labels), np.float32)
    for row in range(len(cosines)):
        sums, square = cosines[row], _EXTRA_SQUARE
        for term in terms[term_bounds[row] : term_bounds[row + 1]]:
            if term != MISSING:
                rarity = rarities[term]
                square += rarity**2
                for entry in range(np.uint64(bounds[term]), np.uint64(bounds[term + 1])):
                    sums[owners[entry]] += rarity * weights[entry]
        scale = np.float32(1 / np.sqrt(square))
        for label in range(labels):
            sums[label] *= scale
    return cosines
