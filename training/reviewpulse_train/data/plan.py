"""Decide what each part of each language will learn from, before any work starts."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal

from reviewpulse.analyzer import Analyzer
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.errors import excerpt
from reviewpulse.reading.labels import ReaderLabels
from reviewpulse.records.review import Review
from reviewpulse_train.data.complaints import LEAST_OF_AN_ID, IdFinder, check_learned, with_own_ids
from reviewpulse_train.data.labels import known_polarity, marks_words, teaches_reader
from reviewpulse_train.data.splits import SeenTexts, fingerprint, side_of
from reviewpulse_train.progress import say

Part = Literal["mentions", "sentiment", "category"]

LEAST_REVIEWS = 50
LEAST_OF_A_CLASS = 10
_MOST_COPIES = 5
"""Of one text: 好评 may be a tenth of a shop's reviews, and it teaches little."""

# In this order, because the sentiment blend reads the mentions. None is no label.
LABELS: dict[Part, Callable[[Review], object]] = {
    "mentions": lambda review: marks_words(review) or None,
    "sentiment": known_polarity,
    "category": lambda review: review.category,
}


class TooLittleData(ReviewPulseError):
    """There are too few usable reviews to train on."""


@dataclass(frozen=True)
class ReaderData:
    """What the reader, which serves both languages, will learn."""

    reviews: dict[str, list[Review]]
    """By language."""
    labels: ReaderLabels
    """The base's groups and problems, and then the new ones."""


@dataclass
class TrainingPlan:
    """The reviews that each part of each language's model will learn from."""

    taxonomy: Taxonomy
    """The one whose ids the labels use."""
    reviews: dict[str, list[Review]]
    """By language, all that can be read."""
    labelled_by_part: dict[str, dict[Part, list[Review]]] = field(default_factory=dict)
    """By language, the labelled reviews of each part that has enough of them."""
    reader: ReaderData | None = None
    notes: list[str] = field(default_factory=list)
    """A line on each choice."""

    @property
    def all_reviews(self) -> list[Review]:
        return [review for reviews in self.reviews.values() for review in reviews]


def make_plan(
    reviews: list[Review], base: Analyzer, least_new: int = 0, taxonomy: Taxonomy | None = None
) -> TrainingPlan:
    """`least_new` of the reviews must be new to the base. `taxonomy` may have problems to learn."""
    finder = IdFinder(taxonomy or base.taxonomy)
    # In an order that is random, and does not depend on the names or the order of the files.
    reviews = sorted(map(finder.resolved, reviews), key=lambda review: fingerprint(review.text))
    plan = TrainingPlan(finder.taxonomy, {language: [] for language in LANGUAGES})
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
    _plan_reader(plan, base)
    for note in plan.notes:
        say(note)
    if unknown := finder.unknown:
        say(
            f"warning: {unknown.total():,} labels are no group or problem of the taxonomy, and are "
            f"ignored; the commonest is {excerpt(unknown.most_common(1)[0][0])}"
        )
    return plan


def _plan_reader(plan: TrainingPlan, base: Analyzer) -> None:
    by_language = {
        language: labelled
        for language, reviews in plan.reviews.items()
        if (labelled := learned_from(list(filter(teaches_reader, reviews))))
    }
    labelled = [review for reviews in by_language.values() for review in reviews]
    known = labels = base.reader.labels
    if len(labelled) < LEAST_OF_A_CLASS:
        lack = f"{len(labelled)} reviews with mentions or a danger of {LEAST_OF_A_CLASS} needed"
        plan.notes.append(f"reader: carried over; {lack}")
    else:
        labels, rare = with_own_ids(known, labelled, plan.taxonomy)
        plan.reader = ReaderData(by_language, labels)
        plan.notes.append(f"reader: learning from {len(labelled):,} reviews")
        new = labels.groups[len(known.groups) :] + list(labels.problems)[len(known.problems) :]
        for note, names in (
            ("learning the new ids", new),
            (f"fewer than {LEAST_OF_AN_ID} mentions are too few to learn", rare),
        ):
            plan.notes += [f"reader: {note} {', '.join(names)}"] if names else []
    check_learned(plan.taxonomy.problems.keys() - base.taxonomy.problems.keys(), labels)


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
