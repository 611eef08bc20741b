"""Mines Sdo, Sao, Saa, Sga and Sgo from the pairs that rules 1 to 3 found.

The paper's formulas are lost; docs/topics.md gives these reconstructions.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from reviewpulse.topics.associations import Associations, Strengths
from reviewpulse.topics.corpus import Corpus, by_language
from reviewpulse.topics.documents import Documents, Role
from reviewpulse.topics.pairs import count_pairs

SEED_OPINIONS = frozenset({"好", "不错", "差", "一般", "满意", "good", "great", "bad", "nice"})
MIN_SUPPORT = 3
"""Fewer uses of a pair may be a parser's slip."""
IMPLIED_SUPPORT = 8
RARE = 1 / 2000
"""ζ1 and ζ2, as a share of all words."""
FREQUENT = 1 / 2000
"""ζ3, as a share of all rule-1 pairs."""
MAX_PAIRS = 1500
"""In each of Sdo, Sao and Saa."""

Scored = tuple[float, str, str]
"""A strength, an aspect and the word associated with it."""
Counts = defaultdict[str, Counter[str]]
"""An opinion or a sub-aspect, then the aspects that it was paired with."""


@dataclass
class Evidence:
    """What mining needs to know of a language, added one category at a time."""

    uses: Counter[str] = field(default_factory=Counter)
    opinions: Counts = field(default_factory=lambda: defaultdict(Counter))
    parts: Counts = field(default_factory=lambda: defaultdict(Counter))
    bare: Counter[str] = field(default_factory=Counter)
    bare_beside: Counts = field(default_factory=lambda: defaultdict(Counter))
    """An opinion's uses without a subject, in the categories where it describes each aspect."""

    def add_category(self, words: list[str], uses: np.ndarray, pairs: np.ndarray) -> None:
        """`uses` counts each of `words`, and `pairs` is a table of `topics.pairs`."""
        self.uses.update(dict(zip(words, uses.tolist(), strict=True)))
        bare: Counter[str] = Counter()
        described: set[tuple[str, str]] = set()
        for aspect, word, role, count in pairs[["aspect", "word", "role", "count"]].tolist():
            if role == Role.BARE_OPINION:
                bare[words[word]] += count
            elif aspect >= 0 and aspect != word:
                table = self.parts if role == Role.SUB_ASPECT else self.opinions
                table[words[word]][words[aspect]] += count
                if role == Role.OPINION:
                    described.add((words[word], words[aspect]))
        self.bare.update(bare)
        for opinion, aspect in described:
            self.bare_beside[opinion][aspect] += bare[opinion]

    def add_corpus(self, corpus: Corpus) -> None:
        for part in (
            corpus.trimmed().by_category(corpus.common_categories(3 * IMPLIED_SUPPORT)).values()
        ):
            pairs = count_pairs(part, part.words, np.zeros_like(part.words))
            self.add_category(part.vocabulary, np.bincount(part.words), pairs)


def mine_associations(
    documents: Iterable[Documents], base: Associations | None = None
) -> Associations:
    """The associations of documents in one language, over those of `base`."""
    evidence = Evidence()
    for corpus in by_language(documents).values():
        evidence.add_corpus(corpus)
    return mine(evidence, base)


def mine(
    evidence: Evidence, base: Associations | None = None, earlier: Associations | None = None
) -> Associations:
    """The associations in `evidence`, and those of `base` that it does not contradict.

    Implied aspects decide what a review is counted under, so they must not come and go at a
    threshold: those of an `earlier` mining also stand until they are contradicted or unused.
    """
    base, uses = base or Associations(), evidence.uses
    rare = max(RARE * uses.total(), 10 * MIN_SUPPORT)
    aspects, opinions = _global_words(evidence.opinions)
    opinions |= set(base.global_opinions)

    def own_opinion(aspect: str, word: str, together: float) -> float:
        return sub_aspect(aspect, word, together) * math.log1p(uses[aspect] / uses[word])

    def sub_aspect(aspect: str, word: str, together: float) -> float:
        return together / (1 + max(uses[word] - together, 0))

    def rare_pairs(
        table: Counts, strength: Callable[[str, str, float], float], old: Strengths
    ) -> Strengths:
        scores = (
            (strength(aspect, word, together), aspect, word)
            for word, partners in table.items()
            if 0 < uses[word] < rare
            for aspect, together in partners.items()
            if together >= MIN_SUPPORT and aspect not in aspects
        )
        return _nested([*_standing(old, table), *_scaled(s for s in scores if s[0] >= 0.1)])

    in_use = _standing((earlier or base).implied_aspects, evidence.opinions)
    implied = [
        *_scaled(_implied_aspects(evidence, aspects, opinions)),
        *(pair for pair in in_use if pair[2] in uses),
        *_standing(base.implied_aspects, evidence.opinions),
    ]
    return Associations(
        implied_aspects=_nested({pair[2]: pair for pair in implied}.values()),
        own_opinions=rare_pairs(evidence.opinions, own_opinion, base.own_opinions),
        sub_aspects=rare_pairs(evidence.parts, sub_aspect, base.sub_aspects),
        global_aspects=sorted(aspects | set(base.global_aspects)),
        global_opinions=sorted(opinions),
    )


def _standing(old: Strengths, table: Counts) -> Iterable[Scored]:
    """Leaves out a pair whose word is now well known, and hardly ever goes with that aspect."""
    for aspect, words in old.items():
        for word, strength in words.items():
            partners = table.get(word, Counter())
            if partners.total() < 3 * IMPLIED_SUPPORT or partners[aspect] >= partners.total() / 10:
                yield strength, aspect, word


def _by_aspect(pairs: Counts) -> Counts:
    turned: Counts = defaultdict(Counter)
    for opinion, partners in pairs.items():
        for aspect, together in partners.items():
            turned[aspect][opinion] = together
    return turned


def _global_words(pairs: Counts) -> tuple[set[str], set[str]]:
    """Grow Sga and Sgo from the seeds, through frequent pairs, until nothing is added.

    Frequent pairs alone would soon make every common word global (不错, 价格, 便宜). So an opinion
    must also favour no aspect, and an aspect must take mostly such opinions.
    """
    by_aspect = _by_aspect(pairs)
    frequent = max(FREQUENT * sum(partners.total() for partners in pairs.values()), 2 * MIN_SUPPORT)
    opinions = set(SEED_OPINIONS & pairs.keys())
    vague = opinions | {
        word
        for word, partners in pairs.items()
        if partners.total() >= frequent and max(partners.values()) <= 0.22 * partners.total()
    }
    featureless = [
        word
        for word, partners in by_aspect.items()
        if partners.total() >= 5 * frequent
        and sum(partners[opinion] for opinion in partners.keys() & vague) >= 0.75 * partners.total()
    ]

    def joined(words: Iterable[str], table: Counts, members: set[str]) -> set[str]:
        return {word for word in words if any(table[word][m] >= frequent for m in members)}

    while True:
        aspects = joined(featureless, by_aspect, opinions)
        added = joined(vague - opinions, pairs, aspects)
        if not added:
            return aspects, opinions
        opinions |= added


def _implied_aspects(
    evidence: Evidence, global_aspects: set[str], global_opinions: set[str]
) -> Iterable[Scored]:
    """Each bare opinion's best aspect, if it has one that clearly leads."""
    uses, words = evidence.uses, evidence.uses.total()
    # An attribute (价格) is judged in much of its use. A product's name (苹果) is not, and must
    # not be implied for other products.
    attributes = {
        aspect
        for aspect, partners in _by_aspect(evidence.opinions).items()
        if partners.total() >= 0.42 * uses[aspect] and aspect not in global_aspects
    }
    for opinion, bare in evidence.bare.items():
        partners = evidence.opinions.get(opinion)
        if not partners or bare < MIN_SUPPORT or opinion in global_opinions:
            continue
        # S-PMI alone prefers the rarest synonym (售价 to 价格), so it is weighted by the count.
        score, aspect = max(
            (count * math.log(words * count / max(uses[aspect] * uses[opinion], 1)), aspect)
            for aspect, count in partners.items()
        )
        together = partners[aspect]
        if (
            score > 0
            and aspect in attributes
            and together >= max(IMPLIED_SUPPORT, 0.3 * partners.total())
            and bare + partners.total() >= 0.4 * uses[opinion]
            # 轻 means weight in a tablet's reviews, but not in a book's.
            and evidence.bare_beside[opinion][aspect] >= 0.7 * bare
        ):
            yield score / partners.total(), aspect, opinion


def _scaled(scores: Iterable[Scored]) -> list[Scored]:
    """The strongest pairs, with `s / (1 + s)` as the strength so that one outlier sets no scale."""
    strongest = sorted(scores, reverse=True)[:MAX_PAIRS]
    return [(round(score / (1 + score), 3), aspect, word) for score, aspect, word in strongest]


def _nested(pairs: Iterable[Scored]) -> Strengths:
    table: Strengths = {}
    for strength, aspect, word in pairs:
        table.setdefault(aspect, {})[word] = strength
    return table
