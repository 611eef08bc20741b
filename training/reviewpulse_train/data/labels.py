"""Check the labels of a user's reviews, and bring their ratings to five stars."""

import math

from msgspec.structs import replace

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import Polarity, Review


def checked(review: Review, rating_scale: int = 5) -> Review:
    """The review with a whole rating from 1 to 5, or none. Shops write 0 for no rating."""
    for mention in review.mentions or []:
        for span in (mention.aspect_span, mention.opinion_span):
            if span and not 0 <= span[0] < span[1] <= len(review.text):
                raise ReviewPulseError(
                    f"review {review.id}: the span {list(span)} does not fit its text "
                    f"of {len(review.text)} characters"
                )
    if not review.rating:
        return review if review.rating is None else replace(review, rating=None)
    if review.rating > rating_scale:
        raise ReviewPulseError(
            f"review {review.id}: the rating {review.rating:g} is above {rating_scale}; "
            "give the top of the scale with --rating-scale"
        )
    return replace(review, rating=max(1, math.floor(review.rating * 5 / rating_scale + 0.5)))


def has_label(review: Review) -> bool:
    return bool(known_polarity(review) or review.category) or teaches_reader(review)


def teaches_reader(review: Review) -> bool:
    return review.mentions is not None or review.danger is not None


def marks_words(review: Review) -> bool:
    """Whether it has a list of mentions, and each of them says which words it stands for."""
    mentions = review.mentions
    return mentions is not None and all(m.aspect_span or m.opinion_span for m in mentions)


def known_polarity(review: Review) -> Polarity | None:
    """The label of a checked review, or else what its stars say."""
    if review.sentiment or not review.rating:
        return review.sentiment
    return "neutral" if review.rating == 3 else "positive" if review.rating > 3 else "negative"
