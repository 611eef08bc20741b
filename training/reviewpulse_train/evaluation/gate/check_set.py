"""The model-written and model-labelled reviews in `checks/`, which nothing trains or tunes on.

A line is the stars, a tab, a category of the starter or none, a tab, and the text, marked as in
`starter.written`.
"""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from reviewpulse.bundle.folder import LANGUAGES
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_train.data.written import parse_marked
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
def _categories() -> set[str | None]:
    return {review.category for review in check_reviews()}


def lenient_marks(review: Review, result: Result) -> Marks:
    """Allows for a shop's own habits: in giving four stars or five, and in naming categories."""
    earned = marks(review, result)
    del earned["star accuracy"]
    if result.category and result.category.label not in _categories():
        earned.pop("category accuracy", None)
    is_near = result.sentiment and abs(result.sentiment.stars - (review.rating or 0)) <= 1
    return earned | {"stars within one": (int(bool(is_near)), 1)}
