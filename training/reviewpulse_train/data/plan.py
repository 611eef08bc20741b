"""Decide what each part of each language will learn from, before any work starts."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from reviewpulse.analyzer import Analyzer
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import Review
from reviewpulse_train.data.labels import known_polarity
from reviewpulse_train.data.splits import SeenTexts, fingerprint, side_of
from reviewpulse_train.progress import say

Part = Literal["mentions", "sentiment", "category"]

LEAST_REVIEWS = 50
LEAST_OF_A_CLASS = 10
_MOST_COPIES = 5
"""Of one text: 好评 may be a tenth of a shop's reviews, and it teaches little."""

# In this order, because the sentiment blend reads the mentions. None is no label.
LABELS: dict[Part, Callable[[Review], object]] = {
    "mentions": lambda review: review.mentions is not None or None,
    "sentiment": known_polarity,
    "category": lambda review: review.category,
}


class TooLittleData(ReviewPulseError):
    """There are too few usable reviews to train on."""


@dataclass(frozen=True)
class TrainingPlan:
    """The reviews that each part of each language's model will learn from."""

    reviews: dict[str, list[Review]]
    """By language, all that can be read."""
    labelled_by_part: dict[str, dict[Part, list[Review]]] = field(default_factory=dict)
    """By language, the labelled reviews of each part that has enough of them."""
    notes: list[str] = field(default_factory=list)
    """A line on each choice."""

    @property
    def all_reviews(self) -> list[Review]:
        return [review for reviews in self.reviews.values() for review in reviews]


def make_plan(reviews: list[Review], base: Analyzer, least_new: int = 0) -> TrainingPlan:
    """`least_new` of the reviews must be new to the base."""
    # In an order that is random, and does not depend on the names or the order of the files.
    reviews = sorted(reviews, key=lambda review: fingerprint(review.text))
    plan = TrainingPlan({language: [] for language in LANGUAGES})
    copies: Counter[int] = Counter()
    for review, language in zip(reviews, base.languages(reviews) if reviews else (), strict=True):
        copies[key := fingerprint(review.text)] += 1
        if language in LANGUAGES and not review.deleted and copies[key] <= _MOST_COPIES:
            plan.reviews[language].append(review)
    if (usable := len(plan.all_reviews)) < LEAST_REVIEWS:
        rest = f"; {len(reviews) - usable:,} more are copies, empty or in other languages"
        raise TooLittleData(
            f"training needs at least {LEAST_REVIEWS} reviews in Chinese or English, "
            f"and there are {usable}{rest if usable < len(reviews) else ''}"
        )
    if least_new:
        seen = SeenTexts.by(base.bundle)
        new = sum(review.text not in seen for review in learned_from(plan.all_reviews))
        if new < least_new:
            raise TooLittleData(
                f"{new} reviews are new to {base.bundle.version}, and {least_new} are needed"
            )
    for language, its_reviews in plan.reviews.items():
        for part, label_of in LABELS.items() if its_reviews else ():
            labelled = [review for review in its_reviews if label_of(review) is not None]
            if lack := _lack(part, labelled):
                plan.notes.append(f"{language} {part}: carried over; {lack}")
            else:
                plan.labelled_by_part.setdefault(language, {})[part] = labelled
                plan.notes.append(f"{language} {part}: learning from {len(labelled):,} reviews")
    for note in plan.notes:
        say(note)
    return plan


def learned_from(reviews: list[Review]) -> list[Review]:
    return [review for review in reviews if side_of(review.text) != "comparison"]


def has_two_classes(labels: Iterable[object]) -> bool:
    return sum(count >= LEAST_OF_A_CLASS for count in Counter(labels).values()) >= 2


def _lack(part: Part, labelled: list[Review]) -> str | None:
    if len(labelled) < LEAST_REVIEWS:
        return f"{len(labelled)} labelled reviews of {LEAST_REVIEWS} needed"
    if part == "mentions" and sum(bool(r.mentions) for r in labelled) < LEAST_OF_A_CLASS:
        return f"fewer than {LEAST_OF_A_CLASS} of the reviews' lists of mentions hold any"
    if part != "mentions" and not has_two_classes(map(LABELS[part], labelled)):
        count = max(Counter(map(LABELS[part], labelled)).values())
        return (
            f"it needs two classes of {LEAST_OF_A_CLASS} reviews each, "
            f"and the largest class has {count:,} of all {len(labelled):,}"
        )
    if not {"training", "tuning"} <= {side_of(review.text) for review in labelled}:
        return "too few different texts"
    return None
