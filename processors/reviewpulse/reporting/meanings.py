"""What a complaint's words mean, and how plainly they say what is wrong."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from reviewpulse.arrays import Floats
from reviewpulse.reading.labels import VECTOR_WIDTH

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer

VECTOR_SCALE = 127
"""Vectors are kept as whole numbers, so their products are the same in any batch."""

_VAGUE = {
    "a plea": "please fix it|please change it back|5 stars once fixed|希望改进|赶紧修复",
    "a verdict": "it is terrible|not good|there is a problem|太差了|很一般|不行|垃圾|有问题",
    "a feeling": "very disappointed|so annoying|很失望|无语",
    "a warning": "do not buy it|waste of money|大家不要买|差评",
    "what they did": "I returned it|I will use another brand|已经退货了|再也不来了",
}
"""Remarks that name no fault. A bare verdict on something general is one too."""
_GENERAL = {
    ("poor {}", "terrible {}"): "quality service experience product",
    ("{}很差", "{}一般"): "质量 服务 体验 售后 环境 设施",
}


class Complaint(NamedTuple):
    """The words of a complaint, those of them that give its opinion, and its problem."""

    words: str
    opinion: str
    problem: str | None


class _References(NamedTuple):
    """The vectors that complaints are compared with."""

    vague: Floats
    names: Floats
    """Of each problem in both languages. The first is empty."""
    places: dict[str | None, int]


_REFERENCES: "WeakKeyDictionary[Analyzer, _References]" = WeakKeyDictionary()


def measure(analyzer: "Analyzer", complaints: Sequence[Complaint]) -> Iterator[tuple[bytes, float]]:
    """Each one's vector and clarity.

    Clarity is the cosine with its problem's name. With no problem, it is one less the cosine of
    its words, or of its opinion, with the nearest vague remark.
    """
    if (known := _REFERENCES.get(analyzer)) is None:
        known = _REFERENCES[analyzer] = _references(analyzer)
    vectors = _vectors(analyzer, [each.words for each in complaints])
    names = known.names[[known.places.get(each.problem, 0) for each in complaints]]
    clarities = np.einsum("nd,nld->nl", vectors, names).max(1) / VECTOR_SCALE**2
    if unlisted := [at for at, each in enumerate(complaints) if each.problem is None]:
        opinions = _vectors(analyzer, [complaints[at].opinion for at in unlisted])
        likeness = np.stack([vectors[unlisted], opinions]) @ known.vague.T
        clarities[unlisted] = 1 - likeness.max((0, 2)) / VECTOR_SCALE**2
    return zip(map(bytes, vectors.astype(np.int8)), clarities.tolist(), strict=True)


def vectors_in(data: bytes | memoryview) -> Floats:
    """From what `measure` gave, end to end."""
    return np.frombuffer(data, np.int8).reshape(-1, VECTOR_WIDTH).astype(np.float32)


def _vectors(analyzer: "Analyzer", texts: Sequence[str]) -> Floats:
    whole: Floats = np.rint(analyzer.word_vectors(texts) * VECTOR_SCALE)
    return whole


def _references(analyzer: "Analyzer") -> _References:
    vague = [remark for remarks in _VAGUE.values() for remark in remarks.split("|")]
    for forms, nouns in _GENERAL.items():
        vague += [form.format(noun) for form in forms for noun in nouns.split()]
    problems = analyzer.taxonomy.problems
    names = ["", "", *(name for problem in problems.values() for name in (problem.en, problem.zh))]
    return _References(
        _vectors(analyzer, vague),
        _vectors(analyzer, names).reshape(-1, 2, VECTOR_WIDTH),
        {problem: place for place, problem in enumerate(problems, 1)},
    )
