"""A bounded, even sample of the last versions of reviews, however many there are."""

import hashlib
import heapq
import time

from reviewpulse.counting.versions import ReviewVersion, TimePolicy, replace_versions
from reviewpulse.epoch import DAY
from reviewpulse.records.result import Result
from reviewpulse.records.review import Review

_CHARACTERS_A_REVIEW = 200
_LEAST_CHARACTERS = 1_000_000
_HASHES = 1 << 64


class ReviewSample:
    """A random sample of reviews, each in its last version.

    Keeps the ids with the lowest hashes, so that all versions of an id are seen, or none.

    Versions are ranked as the counting ranks them, and a deletion is kept as a version.
    """

    def __init__(self, limit: int) -> None:
        self.superseded = 0
        """Records of the sampled ids that an edit, a copy or a deletion has replaced."""
        self._limit, self._room = limit, max(limit * _CHARACTERS_A_REVIEW, _LEAST_CHARACTERS)
        self._versions: dict[str, list[tuple[ReviewVersion, Review]]] = {}
        self._highest: list[tuple[int, str]] = []
        self._ceiling = _HASHES
        self._time_policy = TimePolicy(int(time.time() * 1000), DAY)

    @property
    def is_whole(self) -> bool:
        return self._ceiling == _HASHES

    def add(self, review: Review, partition: int | None = 0, arrived: int = 0) -> None:
        """The review needs an id. Those of one partition must come in their order."""
        name = review.id or ""
        if name not in self._versions:
            rank = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest())
            if rank >= self._ceiling:
                return
            self._versions[name] = []
            heapq.heappush(self._highest, (-rank, name))
        self.amend(review, partition, arrived)

    def amend(self, review: Review, partition: int | None = 0, arrived: int = 0) -> None:
        """Take this only as another version of a review that is already here."""
        held = self._versions.get(review.id or "")
        if held is None:
            return
        version = self._time_policy.version_of(review, Result(model=""), partition, arrived)
        if (outcome := replace_versions((old for old, _ in held), version)) is None:
            self.superseded += 1
            return
        staying, _ = outcome
        kept = [(old, its_review) for old, its_review in held if old in staying]
        self.superseded += len(held) - len(kept)
        self._room += _characters(held)
        held[:] = [*kept, (version, review)]
        self._room -= _characters(held)
        while len(self._versions) > self._limit or self._room < 0:
            rank, name = heapq.heappop(self._highest)
            self._ceiling = -rank
            self._room += _characters(self._versions.pop(name))

    def reviews(self) -> list[Review]:
        """In the order of their hashes, which is random and the same on every run."""
        return [
            review
            for _, name in sorted(self._highest, reverse=True)
            for _, review in self._versions[name]
            if not review.deleted
        ]


def _characters(versions: list[tuple[ReviewVersion, Review]]) -> int:
    return sum(len(review.text) + 1 for _, review in versions)
