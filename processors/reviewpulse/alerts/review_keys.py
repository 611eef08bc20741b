"""A review's time and identity in a few bytes, which sort by time."""

import zlib
from datetime import datetime

from reviewpulse.counting.versions import ReviewVersion
from reviewpulse.epoch import moment

ReviewKey = bytes
"""A review's second, a checksum of its id, and whether it is live. Thousands are kept in a row."""

TIME = 5
"""The bytes that hold the second."""
NAME = TIME + 4
"""The bytes that tell one review from another."""
SIZE = NAME + 1
"""All of its bytes."""

_BEFORE_ALL_TIME = 1 << 36


def review_key_of(review_id: str | None, version: ReviewVersion, live: bool = False) -> ReviewKey:
    name = version.digest if review_id is None else zlib.crc32(review_id.encode())
    name ^= version.follow_up is not None
    second = (version.time or 0) // 1000 + _BEFORE_ALL_TIME
    return (second << 40 | name << 8 | live).to_bytes(SIZE)


def is_live(review_key: ReviewKey) -> bool:
    """Whether the review came in time to raise an alert, and so is not part of a backfill."""
    return review_key[NAME] == 1


def second_of(time: int) -> bytes:
    """The first bytes of every review key of that time."""
    return (time // 1000 + _BEFORE_ALL_TIME).to_bytes(TIME)


def moment_of(review_key: ReviewKey) -> datetime:
    return moment(time_of(review_key))


def time_of(review_key: ReviewKey) -> int:
    return (int.from_bytes(review_key[:TIME]) - _BEFORE_ALL_TIME) * 1000
