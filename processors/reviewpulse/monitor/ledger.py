"""The ballots that each review has cast, so that an edit withdraws exactly those."""

from collections.abc import Iterable

import msgspec

from reviewpulse.monitor.ballots import Ballot
from reviewpulse.monitor.book import Book, State
from reviewpulse.monitor.windows import Change, Place, Tallies, add_vote

MAX_FOLLOW_UPS = 100

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Ballot]).decode


class Ledger(Book):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.outdated = 0
        """How many ballots lost to a newer version, or were one follow-up too many."""

    def record(self, ballots: Iterable[tuple[str | None, Ballot]]) -> list[Change]:
        """Take ballots with their review ids. One without an id is counted and not kept."""
        changes: dict[Place, Tallies] = {}
        for review_id, ballot in ballots:
            if review_id is not None:
                key = b"r" + review_id.encode()
                stored = self.state.get(key)
                held = _decode(stored) if stored else []
                if held and not self._admits(ballot, held):
                    self.outdated += 1
                    continue
                kept = [ballot]
                for old in held:
                    if not (ballot.covers(old) and ballot.supersedes(old)):
                        kept.append(old)
                    else:
                        self._count(old, -1, changes)
                for old in held:
                    # An undated version must not let older ones back in.
                    if old.follow_up == ballot.follow_up and not ballot.exact:
                        ballot.dated = max(ballot.dated, old.dated)
                self.state[key] = _encode(kept)
            self._count(ballot, 1, changes)
        return [
            Change(*place, moved)
            for place, tallies in changes.items()
            if (moved := {group: tally for group, tally in tallies.items() if any(tally)})
        ]

    @staticmethod
    def _admits(ballot: Ballot, held: list[Ballot]) -> bool:
        if any(old.covers(ballot) and not ballot.supersedes(old) for old in held):
            return False
        return (
            ballot.follow_up is None
            or sum(old.follow_up is not None and not ballot.covers(old) for old in held)
            < MAX_FOLLOW_UPS
        )

    def _count(self, ballot: Ballot, times: int, changes: dict[Place, Tallies]) -> None:
        if not ballot.votes:
            return
        if ballot.window <= self.closed:
            self.too_late += 1
            return
        places: list[Place] = [("category", ballot.category, ballot.window)]
        if ballot.product_id is not None:
            places.append(("product", ballot.product_id, ballot.window))
        for place in places:
            tallies = changes.setdefault(place, {})
            for group, intensity in ballot.votes.items():
                add_vote(tallies, group, intensity, times)

    def _reach(self, key: bytes, value: bytes) -> tuple[int, list[int]]:
        ballots = _decode(value)
        windows = [ballot.window for ballot in ballots if ballot.votes]
        return max(windows + [ballot.arrived for ballot in ballots]), windows
