"""Choose the sentences that the models are least sure of, for a person to correct."""

import heapq
from collections.abc import Iterable, Iterator

import numpy as np

from reviewpulse.analyzer import Analyzer
from reviewpulse.arrays import Floats
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.privacy import mask
from reviewpulse.reading.labels import AILMENT, COMPLAINT
from reviewpulse.records.review import Review
from reviewpulse.text.replies import customer_words
from reviewpulse_train.data.baseline import at_fast_effort
from reviewpulse_train.data.corpus import segment_reviews
from reviewpulse_train.data.sheet import Sentence, inert
from reviewpulse_train.data.splits import fingerprint, side_of

_LONGEST_SENTENCE = 300
_SHORTLIST = 5
"""The `fast` effort picks this many times the sentences wanted, and the one in use picks again."""
_TAGGER_WEIGHT = 0.5


def least_certain(
    analyzer: Analyzer, batches: Iterable[list[Review]], count: int
) -> list[Sentence]:
    """The sentences with the most doubt, the most first. They need not have a mention."""
    fast, shortlist = at_fast_effort(analyzer), list[Sentence]()
    for batch in batches:
        found = _read(fast, list(_sentences(fast, batch)))
        shortlist = _most_doubtful(shortlist + found, _SHORTLIST * count)
    return _most_doubtful(_read(analyzer, [each.text for each in shortlist]), count)


def _most_doubtful(sentences: list[Sentence], count: int) -> list[Sentence]:
    """Of texts that differ only in case or punctuation, one is kept."""
    ranked = sorted(sentences, key=lambda each: (each.doubt, each.text))
    distinct = {fingerprint(each.text): each for each in ranked}
    return heapq.nlargest(count, distinct.values(), key=lambda each: (each.doubt, each.text))


def _read(analyzer: Analyzer, texts: list[str]) -> list[Sentence]:
    """Doubt adds up from a sentence's least sure complaint, its danger and its least sure words."""
    sentences, results = [], analyzer.analyze(texts)
    for language in LANGUAGES:
        pairs = [pair for pair in zip(texts, results, strict=True) if pair[1].language == language]
        if not pairs:
            continue
        text = segment_reviews([Review(text=words) for words, _ in pairs], language)
        reading, firsts = analyzer.reader.read(text), text.review_clause_bounds[:-1]
        complaints = np.add.reduceat(reading.verdicts[:, COMPLAINT], firsts)
        dangers = np.add.reduceat(reading.dangers[:, :AILMENT].sum((1, 2)), firsts)
        doubts = _doubt(complaints).max(1) + _doubt(dangers)
        for (words, result), doubt in zip(pairs, doubts.tolist(), strict=True):
            lowest = min((mention.confidence for mention in result.mentions), default=1)
            sentences.append(Sentence(words, result, doubt + _TAGGER_WEIGHT * min(0.5, 1 - lowest)))
    return sentences


def _doubt(odds: Floats) -> Floats:
    """The chance of the less likely answer."""
    doubt: Floats = odds.clip(max=1) / (odds + np.float32(1))
    return doubt


def _sentences(analyzer: Analyzer, batch: list[Review]) -> Iterator[str]:
    """Those that `train` would learn: none is kept for comparisons, and nor is its review."""
    reviews = [
        Review(text=customer_words(mask(review.text)))
        for review in batch
        if not review.deleted and side_of(review.text) != "comparison"
    ]
    pairs = list(zip(reviews, analyzer.languages(reviews), strict=True)) if reviews else []
    for language in LANGUAGES:
        if its_reviews := [review for review, its in pairs if its == language]:
            text = segment_reviews(its_reviews, language)
            spans = text.source.origins[text.spans(text.sentence_bounds)].tolist()
            for review, first, end in zip(
                its_reviews, text.review_bounds, text.review_bounds[1:], strict=False
            ):
                for start, stop in spans[first:end]:
                    sentence = inert(review.text[start:stop])
                    if len(sentence) <= _LONGEST_SENTENCE and side_of(sentence) != "comparison":
                        yield sentence
