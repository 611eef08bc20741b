"""Documents with their words numbered, so that all further work is on arrays."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np

from reviewpulse.arrays import Bools, Bytes, Floats, Ints
from reviewpulse.records.result import OTHER
from reviewpulse.topics.documents import Documents
from reviewpulse.word_filter import is_public_word

MAX_CATEGORY_LENGTH = 100
MAX_REVIEW_WORDS = 1000
MAX_REPEATS = 3


@dataclass(frozen=True)
class Corpus:
    """The fields of `Documents`, with `words` as positions in `vocabulary`."""

    language: str
    vocabulary: list[str]
    categories: list[str]
    bounds: Ints
    words: Ints
    roles: Bytes
    partners: Ints
    intensities: Floats
    sentences: Ints
    clauses: Ints

    @classmethod
    def of(cls, documents: Documents) -> "Corpus":
        """Every word enters the topic models here, so this is where private ones are dropped."""
        vocabulary, words = number_words(documents.topic_words())
        labels = {name: name if _is_label(name) else OTHER for name in set(documents.categories)}
        corpus = cls(
            documents.language,
            vocabulary,
            [labels[name] for name in documents.categories],
            documents.bounds,
            words,
            documents.roles,
            documents.partners,
            documents.intensities,
            documents.sentences,
            documents.clauses,
        )
        public = np.fromiter(map(_is_topic_word, vocabulary), np.bool_, len(vocabulary))
        return corpus.keep_words(public[words])

    @classmethod
    def join(cls, parts: Sequence["Corpus"]) -> "Corpus":
        """One corpus from one or more in the same language."""
        vocabulary, ids = number_words([word for part in parts for word in part.vocabulary])
        first_ids = np.cumsum([0, *(len(part.vocabulary) for part in parts)])
        lengths = [len(part.words) for part in parts]
        starts = np.cumsum([0, *lengths])

        def column(name: str) -> np.ndarray:
            return np.concatenate([getattr(part, name) for part in parts])

        partners = column("partners")
        ends = [part.bounds[1:] + start for part, start in zip(parts, starts, strict=False)]
        return cls(
            parts[0].language,
            vocabulary,
            [category for part in parts for category in part.categories],
            np.concatenate([[0], *ends]),
            ids[column("words") + np.repeat(first_ids[:-1], lengths)],
            column("roles"),
            np.where(partners < 0, -1, partners + np.repeat(starts[:-1], lengths)),
            column("intensities"),
            column("sentences"),
            column("clauses"),
        )

    def __len__(self) -> int:
        return len(self.categories)

    @cached_property
    def reviews(self) -> Ints:
        """The review that each word is in."""
        return np.repeat(np.arange(len(self)), np.diff(self.bounds))

    def opens(self, spans: Ints) -> Bools:
        """Which words open a sentence or a clause, given `sentences` or `clauses`."""
        return np.asarray(np.diff(spans, prepend=-1) | np.diff(self.reviews, prepend=-1), np.bool_)

    def keep_words(self, kept: Bools) -> "Corpus":
        if kept.all():
            return self
        before = np.concatenate([[0], np.cumsum(kept)])
        partners = np.where((self.partners >= 0) & kept[self.partners], before[self.partners], -1)
        return self._take(
            np.flatnonzero(kept), self.categories, before[self.bounds], partners[kept]
        )

    def select(self, reviews: Ints) -> "Corpus":
        """The given reviews, in the given order. Each may be given once."""
        lengths = self.bounds[reviews + 1] - self.bounds[reviews]
        bounds = np.concatenate([[0], np.cumsum(lengths)])
        shifts = np.repeat(self.bounds[reviews] - bounds[:-1], lengths)
        positions = np.arange(bounds[-1]) + shifts
        partners = np.where(self.partners[positions] < 0, -1, self.partners[positions] - shifts)
        return self._take(
            positions, [self.categories[i] for i in reviews.tolist()], bounds, partners
        )

    def common_categories(self, least: float) -> list[str]:
        """Those with at least this many reviews, the largest first."""
        return [name for name, count in Counter(self.categories).most_common() if count >= least]

    def by_category(self, own: Iterable[str]) -> dict[str, "Corpus"]:
        """A corpus for each category in `own`, and `other` for the rest."""
        own = set(own)
        names, ids = number_words([name if name in own else OTHER for name in self.categories])
        members = np.split(np.argsort(ids, kind="stable"), np.cumsum(np.bincount(ids)))
        return {name: self.select(reviews) for name, reviews in zip(names, members, strict=False)}

    def trimmed(self) -> "Corpus":
        """Without empty reviews, and with none so long or repetitive that it could own a topic."""
        keys = self.reviews * len(self.vocabulary) + self.words
        order = np.argsort(keys, kind="stable")
        kept = np.ones(len(keys), np.bool_)
        kept[order[MAX_REPEATS:]] = keys[order[MAX_REPEATS:]] != keys[order[:-MAX_REPEATS]]
        corpus = self.keep_words(kept)
        places = np.arange(len(corpus.words)) - corpus.bounds[corpus.reviews]
        corpus = corpus.keep_words(places < MAX_REVIEW_WORDS)
        return corpus.select(np.flatnonzero(np.diff(corpus.bounds)))

    def _take(
        self, positions: Ints, categories: list[str], bounds: Ints, partners: Ints
    ) -> "Corpus":
        words, is_used = self.words[positions], np.zeros(len(self.vocabulary), np.bool_)
        is_used[words] = True
        return replace(
            self,
            vocabulary=list(compress(self.vocabulary, is_used.tolist())),
            categories=categories,
            bounds=bounds,
            words=np.cumsum(is_used)[words] - 1,
            roles=self.roles[positions],
            partners=partners,
            intensities=self.intensities[positions],
            sentences=self.sentences[positions],
            clauses=self.clauses[positions],
        )


def by_language(documents: Iterable[Documents]) -> dict[str, Corpus]:
    parts: dict[str, list[Corpus]] = {}
    for batch in documents:
        parts.setdefault(batch.language, []).append(Corpus.of(batch))
    return {language: Corpus.join(parts[language]) for language in sorted(parts)}


def number_words(words: list[str]) -> tuple[list[str], Ints]:
    """The distinct words in order of first use, and each word's position among them."""
    ids = {word: i for i, word in enumerate(dict.fromkeys(words))}
    return list(ids), np.fromiter(map(ids.__getitem__, words), np.int64, len(words))


@lru_cache(maxsize=1 << 16)
def _is_topic_word(word: str) -> bool:
    return is_public_word(word) and not word.isdecimal()


def _is_label(category: str) -> bool:
    return 0 < len(category) <= MAX_CATEGORY_LENGTH and category.isprintable()
