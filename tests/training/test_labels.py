import pytest

from reviewpulse import Review, ReviewPulseError
from reviewpulse.aspects.intensity import NEGATION
from reviewpulse.records.review import LabelledMention
from reviewpulse_train.data.labels import checked
from reviewpulse_train.data.matching import F1, same_aspect
from reviewpulse_train.data.written import parse_line, read_written
from reviewpulse_train.starter.augment import augment


def words(review):
    return [
        (m.aspect_span and review.text[slice(*m.aspect_span)], review.text[slice(*m.opinion_span)])
        for m in review.mentions
    ]


def test_marks_become_spans():
    review = parse_line("-\t[盖子|1]和[把手|1]都{松|1-}，{还漏水|-}")
    assert (review.text, review.sentiment) == ("盖子和把手都松，还漏水", "negative")
    assert words(review) == [("盖子", "松"), ("把手", "松"), (None, "还漏水")]


@pytest.mark.parametrize("language", ["zh", "en"])
def test_every_written_line_parses_and_augmenting_keeps_its_labels(language):
    reviews = read_written(language, "train")
    assert not [review.text for review in reviews if set(review.text) & set("[]{}|")]
    aspects, opinions = map(set, zip(*(pair for r in reviews for pair in words(r)), strict=True))
    made = augment(reviews, language, seed=0)
    assert len(made) > 0.9 * len(reviews)
    for review in made:
        for aspect, opinion in words(review):
            assert aspect in aspects
            assert opinion in opinions or NEGATION.search(opinion)


@pytest.mark.parametrize(
    ("rating", "scale", "stars"), [(4.5, 5, 5), (0, 5, None), (1, 10, 1), (7, 10, 4), (60, 100, 3)]
)
def test_ratings_become_whole_stars(rating, scale, stars):
    assert checked(Review(text="x", rating=rating), scale).rating == stars


def test_impossible_labels_name_their_review():
    with pytest.raises(ReviewPulseError, match=r"review r1: .*--rating-scale"):
        checked(Review(text="x", id="r1", rating=8))
    mention = LabelledMention(polarity="negative", aspect_span=(0, 2))
    with pytest.raises(ReviewPulseError, match="review r2: the span"):
        checked(Review(text="x", id="r2", mentions=[mention]))


def test_aspect_f1_matches_one_to_one_by_half_overlap_and_polarity():
    known = [((0, 4), "positive"), ((6, 9), "negative"), ((10, 12), "negative")]
    found = [
        ((0, 2), "positive"),
        ((2, 4), "positive"),
        ((6, 7), "negative"),
        ((10, 12), "positive"),
    ]
    f1 = F1()
    assert f1.add(found, known, same_aspect) == 5
    assert f1.value == pytest.approx(2 / 7)
