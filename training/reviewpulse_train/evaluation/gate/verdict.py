"""All the comparisons of a candidate with the active bundle, and what follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import LANGUAGES, Bundle
from reviewpulse.records.review import Review
from reviewpulse_train.data.baseline import at_fast_effort, baseline
from reviewpulse_train.data.complaints import IdFinder
from reviewpulse_train.data.labels import known_polarity, teaches_reader
from reviewpulse_train.data.record import record_of
from reviewpulse_train.data.splits import SeenTexts, fingerprint, side_of
from reviewpulse_train.evaluation.gate.accuracy import Comparison, Exam, reader_marks
from reviewpulse_train.evaluation.gate.check_set import (
    check_reviews,
    check_sentences,
    lenient_marks,
)
from reviewpulse_train.evaluation.gate.speed import MUCH_SLOWER, Speed, compare_speed

OWN_MARGIN = 0.01
CHECK_MARGIN = 0.03
"""Wider, since a bundle may give up a little on other shops' reviews to suit its own."""
_OWN, _CHECKS = "your reviews", "the check set"


@dataclass(frozen=True)
class Verdict:
    """The gate's comparisons, and its reasons to refuse the candidate, if any."""

    comparisons: list[Comparison]
    speeds: list[Speed]
    baseless_labels: list[str]
    left_out: int
    """Reviews that one of the bundles had trained on."""

    @property
    def passed(self) -> bool:
        return not self.reasons

    @property
    def reasons(self) -> list[str]:
        worse = [
            f"{each.language} {each.measure} falls from {each.active:.3f} to {each.candidate:.3f} "
            f"on {each.reviews:,} of {each.source}"
            for each in self.comparisons
            if each.is_worse
        ]
        drifted = [
            f"{each.language} {each.measure} has come down from the starter's "
            f"{each.starter.active:.3f} to {each.candidate:.3f} on {each.source}"
            for each in self.comparisons
            if each.starter and each.has_drifted and not each.is_worse
        ]
        slower = [
            f"a review in {speed.language} takes {speed.candidate * 1e6:,.0f} µs, over "
            f"{MUCH_SLOWER} times the active bundle's {speed.active * 1e6:,.0f}"
            for speed in self.speeds
            if speed.is_much_slower
        ]
        return worse + drifted + slower + self.baseless_labels

    def lines(self) -> list[str]:
        row = "{:<14} {:<21} {:>7} {:>7} {:>7} {:>9}  {}".format
        starter = "starter" * any(each.starter for each in self.comparisons)
        lines = [row("", "", "reviews", starter, "active", "candidate", "")]
        for each in self.comparisons:
            starter = f"{each.starter.active:.3f}" if each.starter else ""
            figures = f"{each.reviews:,}", starter, f"{each.active:.3f}", f"{each.candidate:.3f}"
            lines.append(
                row(each.source, f"{each.language} {each.measure}", *figures, each.outcome)
            )
        for speed in self.speeds:
            times = (f"{seconds * 1e6:,.0f}" for seconds in (speed.active, speed.candidate))
            outcome = "worse" if speed.is_much_slower else ""
            lines.append(row("speed", f"{speed.language} µs a review", "", "", *times, outcome))
        if self.left_out:
            lines.append(f"Left out {self.left_out:,} reviews that a bundle had trained on.")
        return [line.rstrip() for line in lines]


def compare(candidate: Analyzer, active: Analyzer, reviews: Sequence[Review] = ()) -> Verdict:
    """Compare on the check set, and on those of `reviews` that neither bundle trained on.

    On the check set the candidate also meets the starter, so that small losses cannot add up.
    """
    seen, public = SeenTexts.by(candidate.bundle, active.bundle), SeenTexts.by_the_starter()
    categories = candidate.categories | active.categories
    # Copies of a text would count as independent evidence.
    distinct = {fingerprint(review.text): review for review in reviews if not review.deleted}
    own = [
        review if review.category in categories else replace(review, category=None)
        for review in distinct.values()
        if review.text not in public
        and (side_of(review.text) == "comparison" or review.text not in seen)
    ]
    comparisons = _on_own_reviews(candidate, active, own)
    checks, starter = check_reviews(), _starter_unless(active)
    for exam in (
        Exam(_CHECKS, checks, CHECK_MARGIN, lenient_marks),
        Exam(_CHECKS, _with_ids(check_sentences(), candidate), CHECK_MARGIN, reader_marks),
    ):
        comparisons += exam.compare(candidate, active, starter)

    # Not on the user's reviews: a reader that finds more complaints there reads more of them twice.
    pairs = list(zip(checks, active.languages(checks), strict=True))
    speeds = [
        compare_speed(candidate, active, language, [r for r, its in pairs if its == language])
        for language in LANGUAGES
    ]
    # A change of taxonomy keeps the record of the bundle that is already in service.
    record = record_of(candidate.bundle)
    at_chance = record.baseless_labels if record and record != record_of(active.bundle) else []
    return Verdict(comparisons, speeds, at_chance, len(distinct) - len(own))


def _on_own_reviews(candidate: Analyzer, active: Analyzer, own: list[Review]) -> list[Comparison]:
    """Most have only stars and a category, and those are compared at the `fast` effort."""
    comparisons = []
    if rated := [replace(r, mentions=None, danger=None) for r in own if _is_rated(r)]:
        exam = Exam(_OWN, rated, OWN_MARGIN)
        comparisons += exam.compare(at_fast_effort(candidate), at_fast_effort(active))
    marked = [
        Review(text=r.text, mentions=r.mentions, danger=r.danger) for r in own if teaches_reader(r)
    ]
    exam = Exam(_OWN, _with_ids(marked, candidate), OWN_MARGIN)
    return comparisons + exam.compare(candidate, active)


def _is_rated(review: Review) -> bool:
    return bool(known_polarity(review) or review.category)


def _with_ids(reviews: list[Review], analyzer: Analyzer) -> list[Review]:
    return list(map(IdFinder(analyzer.taxonomy).resolved, reviews))


def _starter_unless(active: Analyzer) -> Analyzer | None:
    """The starter, unless the active bundle has its models."""
    starter = Bundle.load()
    if starter.files.items() <= active.bundle.files.items():
        return None
    return baseline(starter, active.taxonomy, active.effort)
