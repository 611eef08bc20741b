"""A review's time and identity in a few bytes, which sort by time."""

import zlib
from datetime import datetime

from reviewpulse.counting.versions import ReviewVersion
from reviewpulse.epoch import moment

TIME = 5
"""The bytes that hold the second."""
NAME = TIME + 4
"""The bytes that tell one review from another."""
SIZE = NAME + 1
"""The last byte is 1 if the review came in time to raise an alert."""

_BEFORE_ALL_TIME = 1 << 36


def review_key_of(review_id: str | None, version: ReviewVersion, live: bool = False) -> bytes:
    name = version.digest if review_id is None else zlib.crc32(review_id.encode())
    name ^= version.follow_up is not None
    second = (version.time or 0) // 1000 + _BEFORE_ALL_TIME
    return (second << 40 | name << 8 | live).to_bytes(SIZE)


def second_of(time: int) -> bytes:
    """The start of the marks of that time."""
    return (time // 1000 + _BEFORE_ALL_TIME).to_bytes(TIME)


def moment_of(review_key: bytes) -> datetime:
    return moment(time_of(review_key))


def time_of(review_key: bytes) -> int:
    return (int.from_bytes(review_key[:TIME]) - _BEFORE_ALL_TIME) * 1000
