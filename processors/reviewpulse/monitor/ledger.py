"""The ballots that each review has cast, so that an edit withdraws exactly those."""

from collections.abc import Iterable

import msgspec

from reviewpulse.monitor.ballots import MINUTE, Ballot, Sighting
from reviewpulse.monitor.book import Book, State
from reviewpulse.monitor.windows import Change, Place, Tallies, add_vote

MAX_FOLLOW_UPS = 100
_ONE_DELIVERY = 60 * MINUTE
"""An undated edit that comes so long after the version before it was made about when it came."""

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Ballot]).decode


class Ledger(Book):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self.outdated = 0
        """How many ballots lost to a newer version, or were one follow-up too many."""
        self._sightings: list[Sighting] = []

    def take_sightings(self) -> list[Sighting]:
        """What the ballots since the last call have changed, review by review."""
        sightings, self._sightings = self._sightings, []
        return sightings

    def record(self, ballots: Iterable[tuple[str | None, Ballot]]) -> list[Change]:
        """Take ballots with their review ids. One without an id is counted and not kept."""
        changes: dict[Place, Tallies] = {}
        withdrew = False
        for review_id, ballot in ballots:
            excerpt, ballot.excerpt = ballot.excerpt, None
            replaced = [] if review_id is None else self._file(review_id, ballot)
            ballot.excerpt = excerpt
            if replaced is None:
                self.outdated += 1
                continue
            for old in replaced:
                self._count(old, -1, changes)
                withdrew = True
            self._count(ballot, 1, changes)
            self._report(review_id, ballot, replaced)
        if not withdrew:
            return [Change(*place, tallies) for place, tallies in changes.items()]
        return [
            Change(*place, moved)
            for place, tallies in changes.items()
            if (moved := {group: tally for group, tally in tallies.items() if any(tally)})
        ]

    def _file(self, review_id: str, ballot: Ballot) -> list[Ballot] | None:
        """Store the ballot, and return those that it replaces. None if it is not admitted."""
        key = b"r" + review_id.encode()
        stored = self.state.get(key)
        kept, dated = [ballot], ballot.dated
        replaced: list[Ballot] = []
        for old in _decode(stored) if stored else ():
            newer = ballot.supersedes(old)
            if old.covers(ballot) and not newer:
                return None
            (replaced if newer and ballot.covers(old) else kept).append(old)
            if old.follow_up == ballot.follow_up:
                dated = max(dated, old.dated)
        if stored and sum(one.follow_up is not None for one in kept) > MAX_FOLLOW_UPS:
            return None
        # An undated version must not let older ones back in.
        ballot.dated = dated
        if len(replaced) == 1 and ballot.repeats(replaced[0]):
            # Complaints that are sent again without a date must not look like a wave of new ones.
            ballot.time = replaced[0].time
        self.state[key] = _encode(kept)
        return replaced

    def _report(self, review_id: str | None, ballot: Ballot, replaced: list[Ballot]) -> None:
        added = ballot if ballot.excerpt else None
        if not replaced:
            if added:
                self._sightings.append(Sighting(review_id, added, [], ballot.arrived))
            return
        withdrawn = [old for old in replaced if old.time is not None]
        if not (added or withdrawn) or (len(replaced) == 1 and ballot.repeats(replaced[0])):
            return
        changed = None
        if ballot.dated > max(old.dated for old in replaced):
            changed = ballot.dated
        elif ballot.arrived - replaced[0].arrived > _ONE_DELIVERY:
            changed = ballot.arrived
        self._sightings.append(Sighting(review_id, added, withdrawn, ballot.arrived, changed))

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
