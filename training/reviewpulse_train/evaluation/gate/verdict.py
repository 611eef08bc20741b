"""All the comparisons of a candidate with the active bundle, and what follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.records.review import Review
from reviewpulse_train.data.labels import has_label
from reviewpulse_train.data.record import record_of
from reviewpulse_train.data.splits import SeenTexts, fingerprint, side_of
from reviewpulse_train.evaluation.gate.accuracy import Comparison, compare_answers
from reviewpulse_train.evaluation.gate.check_set import check_reviews, lenient_marks
from reviewpulse_train.evaluation.gate.speed import MUCH_SLOWER, Speed, compare_speed

OWN_MARGIN = 0.01
CHECK_MARGIN = 0.03
"""Wider, since a bundle may give up a little on other shops' reviews to suit its own."""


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
        slower = [
            f"a review in {speed.language} takes {speed.candidate * 1e6:,.0f} µs, over "
            f"{MUCH_SLOWER} times the active bundle's {speed.active * 1e6:,.0f}"
            for speed in self.speeds
            if speed.is_much_slower
        ]
        return worse + slower + self.baseless_labels

    def lines(self) -> list[str]:
        row = "{:<14} {:<21} {:>7} {:>7} {:>9}  {}".format
        lines = [row("", "", "reviews", "active", "candidate", "")]
        for each in self.comparisons:
            figures = f"{each.reviews:,}", f"{each.active:.3f}", f"{each.candidate:.3f}"
            lines.append(
                row(each.source, f"{each.language} {each.measure}", *figures, each.outcome)
            )
        for speed in self.speeds:
            times = (f"{seconds * 1e6:,.0f}" for seconds in (speed.active, speed.candidate))
            outcome = "worse" if speed.is_much_slower else ""
            lines.append(row("speed", f"{speed.language} µs a review", "", *times, outcome))
        if self.left_out:
            lines.append(f"Left out {self.left_out:,} reviews that a bundle had trained on.")
        return [line.rstrip() for line in lines]


def compare(candidate: Analyzer, active: Analyzer, reviews: Sequence[Review] = ()) -> Verdict:
    """Compare on the check set, and on those of `reviews` that neither bundle trained on."""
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
    checks = check_reviews()
    labelled = list(filter(has_label, own))
    comparisons = compare_answers(candidate, active, labelled, "your reviews", OWN_MARGIN)
    comparisons += compare_answers(
        candidate, active, checks, "the check set", CHECK_MARGIN, lenient_marks
    )

    timed = own[:1_000] + checks
    pairs = list(zip(timed, active.languages(timed), strict=True))
    speeds = [
        compare_speed(candidate, active, language, [r for r, its in pairs if its == language])
        for language in LANGUAGES
    ]
    # A change of taxonomy keeps the record of the bundle that is already in service.
    record = record_of(candidate.bundle)
    at_chance = record.baseless_labels if record and record != record_of(active.bundle) else []
    return Verdict(comparisons, speeds, at_chance, len(distinct) - len(own))
