"""Mines Sdo, Sao, Saa, Sga and Sgo from the pairs that rules 1 to 3 found.

The paper's formulas are lost; docs/topics.md gives these reconstructions.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

from reviewpulse.aspects.associations import Associations, Strengths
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
        for part in corpus.trimmed().by_category().values():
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


def mine(evidence: Evidence, base: Associations | None = None) -> Associations:
    """The associations in `evidence`, and those of `base` for the words that it says little of."""
    base = base or Associations()
    uses = evidence.uses
    rare = max(RARE * uses.total(), 10 * MIN_SUPPORT)
    aspects, opinions = _global_words(evidence.opinions)

    def own_opinion(aspect: str, word: str, together: float) -> float:
        apart = max(uses[word] - together, 0)
        return together * math.log1p(uses[aspect] / uses[word]) / (1 + apart)

    def sub_aspect(aspect: str, word: str, together: float) -> float:
        return together / (1 + max(uses[word] - together, 0))

    def rare_pairs(table: Counts, strength: Callable[[str, str, float], float]) -> Strengths:
        scores = [
            (strength(aspect, word, together), aspect, word)
            for word, partners in table.items()
            if 0 < uses[word] < rare
            for aspect, together in partners.items()
            if together >= MIN_SUPPORT and aspect not in aspects
        ]
        return _scaled(score for score in scores if score[0] >= 0.1)

    def known(table: Counts, word: str) -> bool:
        return word in table and table[word].total() >= 3 * IMPLIED_SUPPORT

    def over(mined: Strengths, old: Strengths, table: Counts) -> Strengths:
        settled = {word for words in mined.values() for word in words}
        for aspect, words in old.items():
            for word, strength in words.items():
                if word not in settled and not known(table, word):
                    mined.setdefault(aspect, {})[word] = strength
        return mined

    opinions |= set(base.global_opinions)
    implied = _scaled(_implied_aspects(evidence, aspects, opinions))
    return Associations(
        implied_aspects=over(implied, base.implied_aspects, evidence.opinions),
        own_opinions=over(
            rare_pairs(evidence.opinions, own_opinion), base.own_opinions, evidence.opinions
        ),
        sub_aspects=over(rare_pairs(evidence.parts, sub_aspect), base.sub_aspects, evidence.parts),
        global_aspects=sorted(aspects | set(base.global_aspects)),
        global_opinions=sorted(opinions),
    )


def _global_words(pairs: Counts) -> tuple[set[str], set[str]]:
    """Grow Sga and Sgo from the seeds, through frequent pairs, until nothing is added.

    A frequent pair alone would soon make every common word global (不错, 价格, 便宜). So an
    aspect must also take mostly global opinions, and an opinion must favour no aspect.
    """
    by_aspect: Counts = defaultdict(Counter)
    for opinion, partners in pairs.items():
        for aspect, together in partners.items():
            by_aspect[aspect][opinion] = together
    frequent = max(FREQUENT * sum(partners.total() for partners in pairs.values()), 2 * MIN_SUPPORT)

    def joins(partners: Counter[str], members: set[str], least_share: float) -> bool:
        counts = [together for word, together in partners.items() if word in members]
        return max(counts, default=0) >= frequent and sum(counts) >= least_share * partners.total()

    spread = [
        word
        for word, partners in pairs.items()
        if max(partners.values()) <= 0.25 * partners.total() >= frequent
    ]
    common = [word for word, partners in by_aspect.items() if partners.total() >= 5 * frequent]
    opinions = set(SEED_OPINIONS & pairs.keys())
    while True:
        aspects = {word for word in common if joins(by_aspect[word], opinions, 0.7)}
        added = {word for word in spread if joins(pairs[word], aspects, 0.2)} - opinions
        if not added:
            return aspects, opinions
        opinions |= added


def _implied_aspects(
    evidence: Evidence, global_aspects: set[str], global_opinions: set[str]
) -> Iterable[tuple[float, str, str]]:
    """Each bare opinion's best aspect, if it has one that clearly leads."""
    words = evidence.uses.total()
    for opinion, bare in evidence.bare.items():
        partners = evidence.opinions.get(opinion)
        if not partners or bare < MIN_SUPPORT or opinion in global_opinions:
            continue
        # S-PMI alone prefers the rarest synonym (售价 to 价格), so it is weighted by the count.
        scores = [
            (count * math.log(words * count / max(expected, 1)), aspect)
            for aspect, count in partners.items()
            if count >= IMPLIED_SUPPORT and aspect not in global_aspects
            for expected in [evidence.uses[aspect] * evidence.uses[opinion]]
        ]
        score, aspect = max(scores, default=(0.0, ""))
        share = partners[aspect] / partners.total()
        # 干净 means the room in a hotel, but not in a shampoo's reviews.
        if score > 0 and share >= 0.3 and evidence.bare_beside[opinion][aspect] >= 0.7 * bare:
            yield score / partners[aspect] * share, aspect, opinion


def _scaled(scores: Iterable[tuple[float, str, str]]) -> Strengths:
    """The strongest pairs, with `s / (1 + s)` as the strength so that one outlier sets no scale."""
    table: Strengths = {}
    for score, aspect, word in sorted(scores, reverse=True)[:MAX_PAIRS]:
        table.setdefault(aspect, {})[word] = round(score / (1 + score), 3)
    return table
