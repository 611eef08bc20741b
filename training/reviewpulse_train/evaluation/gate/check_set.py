"""The gate's model-written and model-labelled reviews and sentences, which nothing trains on.

A line in `checks/` is the stars, a tab, a category of the starter or none, a tab, and the text,
marked as in `data.written`. The sentences are the held-out tenth of `data.clauses`.
"""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from reviewpulse.aspects.taxonomy_file import default_file
from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.reading.labels import SEVERITIES
from reviewpulse.records.result import Result
from reviewpulse.records.review import LabelledMention, Review
from reviewpulse_train.data.clauses import LabelledText, read_written_clauses
from reviewpulse_train.data.splits import fingerprint
from reviewpulse_train.data.written import parse_marked, read_written
from reviewpulse_train.evaluation.gate.accuracy import Marks, marks


@cache
def check_reviews() -> list[Review]:
    reviews = []
    for language in LANGUAGES:
        path = Path(__file__).parent / "checks" / f"{language}.txt"
        for line in path.read_text("utf-8").splitlines():
            stars, category, marked = line.split("\t")
            review = parse_marked(marked)
            reviews.append(replace(review, rating=int(stars), category=category or None))
    return reviews


@cache
def check_sentences() -> list[Review]:
    """With groups, problems and dangers. Those like a text that is trained on are left out."""
    train, held_out = (
        [each for language in LANGUAGES for each in read_written_clauses(language, split)]
        for split in ("train", "dev")
    )
    trained = {fingerprint(each.text) for each in train}
    trained |= {fingerprint(r.text) for name in LANGUAGES for r in read_written(name, "train")}
    return [as_review(each) for each in held_out if fingerprint(each.text) not in trained]


def as_review(sentence: LabelledText) -> Review:
    """The same labels, as a user's file would give them."""
    mentions, severities = [], set()
    for span, label in sentence.labels:
        if label.startswith("!"):
            severities.add(label[1:].partition(".")[0])
        elif label.endswith("+"):
            mentions.append(
                LabelledMention(polarity="positive", opinion_span=span, group=label[:-1])
            )
        else:
            problem = default_file().problems.get(label)
            group, name = (problem.group, label) if problem else (label[:-1], None)
            mentions.append(
                LabelledMention(polarity="negative", opinion_span=span, group=group, problem=name)
            )
    gravest = [severity for severity in SEVERITIES if severity in severities]
    return Review(text=sentence.text, mentions=mentions, danger=gravest[0] if gravest else "none")


@cache
def _categories() -> set[str | None]:
    return {review.category for review in check_reviews()}


def lenient_marks(review: Review, result: Result) -> Marks:
    """Allows for a shop's own habits: in giving four stars or five, and in naming categories."""
    earned = marks(review, result)
    del earned["star accuracy"]
    earned.pop("complaint F1", None)  # These reviews' mentions have no groups.
    if result.category and result.category.label not in _categories():
        earned.pop("category accuracy", None)
    is_near = result.sentiment and abs(result.sentiment.stars - (review.rating or 0)) <= 1
    return earned | {"stars within one": (int(bool(is_near)), 1)}
