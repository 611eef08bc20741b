"""One version of one review: its votes, their window, and its rank among the other versions."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter

import msgspec

from reviewpulse.counting.excerpts import Excerpt, excerpt_of
from reviewpulse.epoch import DAY, milliseconds, moment
from reviewpulse.records.result import FOLLOW_UP, Result
from reviewpulse.records.review import Review, Severity

CLOCK_ERROR = DAY
"""How far ahead a time may be. Local time that is read as UTC is up to 14 hours ahead."""

UNIT = 1_000_000
"""Intensities are summed as integers, so that a withdrawal leaves no rounding error behind."""

TOO_OLD = "too_old"
FUTURE = "future_timestamp"

_findings = attrgetter("votes", "rating", "problems", "attributes", "sentiment", "danger")

_UNDATED = 0
# A producer that gives microseconds sets a Kafka time that no calendar can show.
_LAST_TIME = int(datetime(9999, 1, 1, tzinfo=UTC).timestamp()) * 1000


class ReviewVersion(msgspec.Struct, array_like=True, kw_only=True, gc=False):
    """A review as it was written, edited or deleted at one time, with the votes that it casts."""

    window: int
    """The start of the window."""
    product_id: str | None
    category: str
    votes: dict[str, int]
    """Each group's intensity, in units."""
    follow_up: int | None
    """The time of a follow-up, which tells it from the others. None for the review itself."""
    deleted: bool
    dated: int
    """When this version was written: the review's `updated_at`, or else its `timestamp`."""
    exact: bool
    """False if it may have been written at any time after `dated`."""
    source: int | None
    """The input partition, whose versions come in order. None for a record that was replayed."""
    arrived: int
    """When it reached Kafka."""
    time: int | None = None
    """The review's time. None if this version is not passed on to the alerts."""
    digest: int = 0
    """A checksum of the text, to tell a repeat from an edit."""
    excerpt: Excerpt | None = None
    """The ledger passes it on, and does not store it."""
    stored: bytes | None = None
    """The review as reports keep it. The ledger passes this on too, and does not store it."""
    counted: bool = False
    """Whether it is one of its window's reviews. Release 0.2.0 counted only votes."""
    rating: float | None = None
    problems: dict[str, str] = {}
    """The problems that it complains of, and their groups."""
    attributes: dict[str, str] = {}
    sentiment: int | None = None
    """-1 if the review is negative on the whole, 0 if it is not, and None if it was not scored."""
    danger: Severity | None = None
    danger_kind: str | None = None

    def covers(self, other: "ReviewVersion") -> bool:
        """Whether this would take the other's place. Deleting a review deletes its follow-ups."""
        if self.follow_up == other.follow_up:
            return True
        all_follow_ups = self.follow_up in (None, _UNDATED) and other.follow_up is not None
        return self.deleted and all_follow_ups

    def reads_like(self, held: "ReviewVersion") -> bool:
        """Whether the alerts would make the same of both."""
        return _findings(self) == _findings(held)

    def repeats(self, held: "ReviewVersion") -> bool:
        """Whether this is the same review sent again, though another model may have read it."""
        return (
            (self.digest, self.product_id) == (held.digest, held.product_id)
            and self.time is not None
            and held.time is not None
            and (self.time == held.time or not self.exact)
        )

    def supersedes(self, held: "ReviewVersion") -> bool:
        """Whether this is newer than a version that reached the ledger before it."""
        if self.exact and self.dated < held.dated:
            return False
        in_order = self.source is not None and self.source == held.source
        if in_order or (held.exact and held.dated < self.dated):
            return True
        # Within one millisecond on two partitions, a deletion most likely came last.
        return (self.arrived, self.deleted) >= (held.arrived, held.deleted)


def votes_of(result: Result) -> dict[str, int]:
    """The summed intensity of each group that a review mentions, in units."""
    votes: dict[str, int] = {}
    for mention in result.mentions:
        votes[mention.group] = votes.get(mention.group, 0) + round(mention.intensity * UNIT)
    for group, total in votes.items():
        if not -UNIT <= total <= UNIT:
            votes[group] = UNIT if total > 0 else -UNIT
    return votes


def replace_versions(
    held: Iterable[ReviewVersion], version: ReviewVersion
) -> tuple[list[ReviewVersion], list[ReviewVersion]] | None:
    """Splits a review's versions into those that stay beside a new one and those it replaces.

    None if the new one is itself out of date. Otherwise its `dated` is raised to that of the
    version before it, so that an undated edit does not let older versions back in.
    """
    kept: list[ReviewVersion] = []
    replaced: list[ReviewVersion] = []
    dated = version.dated
    for old in held:
        newer = version.supersedes(old)
        if old.covers(version) and not newer:
            return None
        (replaced if newer and version.covers(old) else kept).append(old)
        if old.follow_up == version.follow_up:
            dated = max(dated, old.dated)
    version.dated = dated
    return kept, replaced


class ReviewChange(msgspec.Struct, array_like=True, gc=False):
    """A new review, an edit or a deletion, as the ledger passes it on to the alerts."""

    id: str | None
    added: ReviewVersion | None
    withdrawn: list[ReviewVersion]
    arrived: int
    changed: int | None = None
    """When the edit or deletion was made, if that is known."""


@dataclass(frozen=True)
class TimePolicy:
    """Decides which window a review counts in, and whether it is too old or too far ahead."""

    now: int
    window: int
    retention: int | None = None
    excerpts: bool = True
    """Counting alone needs none, and without them the ledger reports no review changes."""

    def version_of(
        self,
        review: Review,
        result: Result,
        source: int | None,
        arrived: int,
        words: Sequence[str] = (),
        reading: str = "",
    ) -> ReviewVersion:
        """The version that this review and its result make.

        It also gives the result its time if it has none, and flags a time that cannot count.
        `words` come from `complaint_words`, and `reading` from `reading_of`.
        """
        latest = self.now + CLOCK_ERROR
        if review.timestamp is None:
            time = min(arrived, _LAST_TIME)
            result.timestamp = moment(time)
        else:
            time = milliseconds(review.timestamp.replace(microsecond=0))

        votes: dict[str, int] = {}
        counted = False
        if time > latest:
            result.flags.append(FUTURE)
        elif self.retention is not None and time < self.now - self.retention:
            result.flags.append(TOO_OLD)
        else:
            counted, votes = not review.deleted, votes_of(result)
        scored = bool(result.sentiment or result.mentions or result.danger)
        seen = counted and self.excerpts and (scored or review.rating is not None)
        is_negative = result.sentiment is not None and result.sentiment.label == "negative"

        follow_up = None
        if review.follow_up:
            follow_up = time if review.timestamp else _UNDATED
            if FOLLOW_UP not in result.flags:
                result.flags.append(FOLLOW_UP)

        written = review.updated_at or review.timestamp
        dated = milliseconds(written) if written else _UNDATED
        if dated > latest:
            dated = _UNDATED
        # A deletion often repeats the review's own timestamp, and is later than that.
        exact = dated != _UNDATED and (review.updated_at is not None or not review.deleted)
        return ReviewVersion(
            window=time - time % self.window,
            product_id=result.product_id,
            category=result.grouping_category,
            votes=votes,
            follow_up=follow_up,
            deleted=review.deleted,
            dated=dated,
            exact=exact,
            source=source,
            arrived=min(arrived, latest),
            time=time if seen else None,
            digest=zlib.crc32(review.text.encode(errors="replace")),
            excerpt=excerpt_of(review, result, words, reading) if seen else None,
            counted=counted,
            rating=review.rating,
            problems={m.problem: m.group for m in result.mentions if m.problem and m.intensity < 0},
            attributes=review.attributes if seen else {},
            sentiment=-is_negative if scored else None,
            danger=result.danger.severity if result.danger else None,
            danger_kind=result.danger.kind if result.danger else None,
        )
