"""Signs that the model no longer fits the reviews. None of them needs labels."""

from collections.abc import Iterable

from reviewpulse.records.result import OTHER, Result
from reviewpulse.records.review import Review

SIGNALS = ("scored", "no_mention", "unknown_aspect", "rated", "rating_disagrees")


def drift_signals(analysed: Iterable[tuple[Review, Result]]) -> dict[str, int]:
    scored = silent = unknown = rated = disagree = 0
    for review, result in analysed:
        if result.sentiment is None:
            continue
        scored += 1
        silent += not result.mentions
        for mention in result.mentions:
            if mention.group == OTHER:
                unknown += 1
                break
        if review.rating in (1, 2, 4, 5):
            rated += 1
            disagree += (review.rating > 3) != (result.sentiment.score > 0)
    return dict(zip(SIGNALS, (scored, silent, unknown, rated, disagree), strict=True))
