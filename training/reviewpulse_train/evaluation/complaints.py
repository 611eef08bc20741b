"""Score one result's complaints, problems and danger. The review's labels must be ids."""

from collections import defaultdict

from reviewpulse.pipeline import SAFETY
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review
from reviewpulse_train.data.complaints import NO_PROBLEM


def complaints(review: Review, result: Result) -> tuple[set[str], set[str]] | None:
    """The groups with a negative vote: the known ones and the found ones.

    None unless each labelled mention has a group. A group labelled both ways is left out.
    """
    if review.mentions is None or not all(mention.group for mention in review.mentions):
        return None
    blamed, praised = (
        {mention.group or "" for mention in review.mentions if mention.polarity == polarity}
        for polarity in ("negative", "positive")
    )
    sums: dict[str, int] = defaultdict(int)
    for mention in result.mentions:
        sums[mention.group] += round(1000 * mention.intensity)
    found = {group for group, total in sums.items() if total < 0}
    return blamed - praised, found - (blamed & praised)


def problems(review: Review, result: Result) -> dict[str, bool]:
    """For each problem that the review is labelled with, whether the result names it."""
    found = {mention.problem for mention in result.mentions}
    known = (mention.problem for mention in review.mentions or [])
    return {problem: problem in found for problem in known if problem and problem != NO_PROBLEM}


def flags(review: Review, result: Result) -> tuple[bool, bool] | None:
    """Whether the review should have the flag `safety`, and whether it has."""
    if review.danger is None:
        return None
    return review.danger not in ("none", "ailment"), SAFETY in result.flags


def has_its_labels(review: Review, result: Result) -> bool:
    """Whether the result's complaints, problems and flag are all as labelled."""
    pairs = filter(None, (complaints(review, result), flags(review, result)))
    return all(known == found for known, found in pairs) and all(problems(review, result).values())
