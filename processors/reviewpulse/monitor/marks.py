"""A review's time and identity in a few bytes, which sort by time."""

import zlib
from datetime import datetime

from reviewpulse.monitor.ballots import Ballot, moment

TIME = 5
"""The bytes that hold the second."""
NAME = TIME + 4
"""The bytes that tell one review from another."""
SIZE = NAME + 1
"""The last byte is 1 if the review came in time to raise an alert."""

_BEFORE_ALL_TIME = 1 << 36


def mark_of(review_id: str | None, ballot: Ballot, live: bool = False) -> bytes:
    name = ballot.digest if review_id is None else zlib.crc32(review_id.encode())
    name ^= ballot.follow_up is not None
    second = (ballot.time or 0) // 1000 + _BEFORE_ALL_TIME
    return (second << 40 | name << 8 | live).to_bytes(SIZE)


def second_of(time: int) -> bytes:
    """The start of the marks of that time."""
    return (time // 1000 + _BEFORE_ALL_TIME).to_bytes(TIME)


def moment_of(mark: bytes) -> datetime:
    return moment(time_of(mark))


def time_of(mark: bytes) -> int:
    return (int.from_bytes(mark[:TIME]) - _BEFORE_ALL_TIME) * 1000
