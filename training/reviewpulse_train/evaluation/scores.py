"""Score a bundle's answers against labelled reviews. It needs no torch."""

import heapq
import operator
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from reviewpulse.analyzer import Analyzer
from reviewpulse.records.result import OTHER, Result
from reviewpulse.records.review import LabelledMention, Review
from reviewpulse_train.data.complaints import IdFinder
from reviewpulse_train.data.labels import known_polarity, marks_words
from reviewpulse_train.data.matching import (
    F1,
    AnyMention,
    aspect_keys,
    is_right,
    overlap,
    same_aspect,
)
from reviewpulse_train.evaluation.complaints import complaints, flags, problems

_CONFIDENCE_BINS = 10
_UNSCORED = "unscored"


@dataclass(frozen=True)
class Figure:
    """A score, and the number of cases that it rests on."""

    value: float
    count: int
    """How many answers it was measured on."""


@dataclass(frozen=True, order=True)
class Mistake:
    """A review whose answer differs from its label."""

    weight: float
    """How sure the wrong answer was, or how many aspects were wrong."""
    id: str
    text: str
    expected: str
    found: str


def answers(review: Review, result: Result) -> dict[str, tuple[str, str]]:
    """The known and the found sentiment, star and category, for the labels that the review has."""
    sentiment, known = result.sentiment, known_polarity(review)
    pairs: dict[str, tuple[str, str]] = {}
    # Three stars alone say too little to be scored as neutral.
    if known and (review.sentiment or known != "neutral"):
        found = _UNSCORED
        if sentiment and known == "neutral":
            found = sentiment.label
        elif sentiment:
            found = "positive" if sentiment.score > 0 else "negative"
        pairs["sentiment"] = known, found
    if review.rating:
        pairs["star"] = f"{review.rating:g}", str(sentiment.stars) if sentiment else _UNSCORED
    if review.category:
        pairs["category"] = review.category, result.category.label if result.category else _UNSCORED
    return pairs


class Evaluation:
    """Scores results against their reviews' labels, batch by batch.

    Memory does not grow with the number of reviews.
    """

    def __init__(self, analyzer: Analyzer, mistakes_kept: int = 5) -> None:
        self._analyzer, self._mistakes_kept = analyzer, mistakes_kept
        self._shares: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        self._f1s: dict[str, F1] = defaultdict(F1)
        self._overconfidence, self._confidences = [0.0] * _CONFIDENCE_BINS, 0
        self._mistakes: dict[str, list[Mistake]] = defaultdict(list)
        self._by_group: dict[str, F1] = defaultdict(F1)
        self.finder = IdFinder(analyzer.taxonomy)

    def add(self, reviews: list[Review]) -> None:
        reviews = list(map(self.finder.resolved, reviews))
        for review, result in zip(reviews, self._analyzer.analyze(reviews), strict=True):
            self._add_review(review, result)
            self._add_complaints(review, result)
            self._add_danger(review, result)
            if review.mentions is not None and marks_words(review):
                self._add_spans(review, review.mentions, result)
                self._add_mentions(review.mentions, result)

    def figures(self) -> dict[str, Figure]:
        figures = {name: Figure(right / of, of) for name, (right, of) in self._shares.items()}
        figures |= {name: Figure(f1.value, f1.known) for name, f1 in self._f1s.items() if f1.known}
        if self._confidences:
            error = sum(map(abs, self._overconfidence)) / self._confidences
            figures["calibration_error"] = Figure(error, self._confidences)
        return figures

    def by_group(self) -> dict[str, Figure]:
        """Complaint F1 in each group that has labelled complaints, the commonest first."""
        ranked = sorted(self._by_group.items(), key=lambda item: (-item[1].known, item[0]))
        return {group: Figure(f1.value, f1.known) for group, f1 in ranked if f1.known}

    def mistakes(self) -> dict[str, list[Mistake]]:
        """The worst of each kind, worst first."""
        return {kind: sorted(worst, reverse=True) for kind, worst in self._mistakes.items()}

    def _add_review(self, review: Review, result: Result) -> None:
        sureness = {
            "sentiment": abs(result.sentiment.score) if result.sentiment else 0.0,
            "category": result.category.confidence if result.category else 0.0,
        }
        for measure, (known, found) in answers(review, result).items():
            if measure == "category" and known not in self._analyzer.categories:
                continue
            if not self._count(f"{measure}_accuracy", found == known) and measure in sureness:
                self._note(measure, sureness[measure], review, known, found)

    def _add_complaints(self, review: Review, result: Result) -> None:
        if pair := complaints(review, result):
            known, found = pair
            for group in known | found:
                self._by_group[group].add([*found & {group}], [*known & {group}], operator.eq)
            wrong = self._f1s["complaint_f1"].add([*found], [*known], operator.eq)
            if wrong and any(mention.group for mention in review.mentions or []):
                self._note("complaints", wrong, review, _listed(known), _listed(found))
        named = problems(review, result)
        if missed := sum(not self._count("problem_accuracy", each) for each in named.values()):
            found = {mention.problem for mention in result.mentions if mention.problem}
            self._note("problems", missed, review, _listed(named), _listed(found))

    def _add_danger(self, review: Review, result: Result) -> None:
        if pair := flags(review, result):
            is_dangerous, is_flagged = pair
            self._count("danger_recall" if is_dangerous else "false_flags", is_flagged)
            if is_flagged != is_dangerous:
                found = result.danger.severity if result.danger else "none"
                self._note("dangers", is_dangerous, review, review.danger or "", found)

    def _add_spans(self, review: Review, known: list[LabelledMention], result: Result) -> None:
        found_keys, known_keys = aspect_keys(result.mentions), aspect_keys(known)
        self._f1s["exact_span_f1"].add(found_keys, known_keys, operator.eq)
        if wrong := self._f1s["aspect_f1"].add(found_keys, known_keys, same_aspect):
            expected, found = (
                ", ".join(f"{review.text[slice(*span)]} {polarity}" for span, polarity in keys)
                for keys in (known_keys, found_keys)
            )
            self._note("aspects", wrong, review, expected or "none", found or "none")
        if all(mention.opinion_span for mention in known):
            self._f1s["triplet_f1"].add(_triplets(result.mentions), _triplets(known), operator.eq)
        if len({polarity for _, polarity in known_keys}) > 1:
            for span, polarity in known_keys:
                located = [p for other, p in found_keys if same_aspect((other, p), (span, p))]
                if located:
                    self._count("mixed_polarity_accuracy", polarity in located)

    def _add_mentions(self, known: list[LabelledMention], result: Result) -> None:
        for found in result.mentions:
            if found.aspect_span:
                place = min(int(found.confidence * _CONFIDENCE_BINS), _CONFIDENCE_BINS - 1)
                self._overconfidence[place] += found.confidence - is_right(found, known)
                self._confidences += 1
        for mention in known:
            group, opinion = mention.group or OTHER, mention.opinion_span
            groups = {
                found.group
                for found in result.mentions
                if opinion and overlap(opinion, found.opinion_span) > 0
            }
            if groups and group != OTHER:
                self._count("group_accuracy", group in groups)

    def _count(self, name: str, right: bool) -> bool:
        self._shares[name][0] += right
        self._shares[name][1] += 1
        return right

    def _note(self, kind: str, weight: float, review: Review, expected: str, found: str) -> None:
        mistake = Mistake(float(weight), review.id or "", review.text, expected, found)
        self._mistakes[kind] = heapq.nlargest(self._mistakes_kept, [*self._mistakes[kind], mistake])


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names)) or "none"


def _triplets(mentions: Iterable[AnyMention]) -> list[tuple[object, ...]]:
    return list({(m.aspect_span, m.opinion_span, m.polarity) for m in mentions if m.aspect_span})


def score(analyzer: Analyzer, reviews: list[Review]) -> dict[str, Figure]:
    evaluation = Evaluation(analyzer)
    evaluation.add(reviews)
    return evaluation.figures()
