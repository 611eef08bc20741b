"""A review's time and identity in a few bytes, which sort by time."""

import zlib
from datetime import datetime

from reviewpulse.counting.versions import ReviewVersion
from reviewpulse.epoch import moment

ReviewKey = bytes
"""A review's second and a checksum of its id. Thousands are kept in a row."""
Second = bytes
"""The start of a review key."""

TIME = 5
"""The bytes that hold the second."""
SIZE = TIME + 4

_BEFORE_ALL_TIME = 1 << 36


def review_key_of(review_id: str | None, version: ReviewVersion) -> ReviewKey:
    name = version.digest if review_id is None else zlib.crc32(review_id.encode())
    return second_of(version.time or 0) + (name ^ (version.follow_up is not None)).to_bytes(4)


def second_of(time: int) -> Second:
    return (time // 1000 + _BEFORE_ALL_TIME).to_bytes(TIME)


def moment_of(review_key: ReviewKey) -> datetime:
    return moment(time_of(review_key))


def time_of(review_key: ReviewKey) -> int:
    return (int.from_bytes(review_key[:TIME]) - _BEFORE_ALL_TIME) * 1000
