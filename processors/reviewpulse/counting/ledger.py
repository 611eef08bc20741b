"""Keeps each review's current version, so that an edit withdraws exactly its old votes."""

from collections.abc import Iterable

import msgspec

from reviewpulse.counting.versions import ReviewChange, ReviewVersion, replace_versions
from reviewpulse.counting.windows import Place, WindowChange
from reviewpulse.epoch import MINUTE
from reviewpulse.state.base import State
from reviewpulse.state.expiring import ExpiringState
from reviewpulse.state.keys import LedgerKeys
from reviewpulse.state.tables import Table

MAX_FOLLOW_UPS = 100
_ONE_DELIVERY = 60 * MINUTE
"""An undated edit that comes so long after the version before it was made about when it came."""

_stored_key = msgspec.json.Encoder().encode

_VERSIONS = Table(LedgerKeys.VERSIONS, list[ReviewVersion])
"""By review id: its current version, and that of each of its follow-ups."""


class Ledger(ExpiringState):
    """Turns versions of reviews into votes to add and votes to withdraw."""

    def __init__(self, state: State, history: int = 0) -> None:
        """`history` is how long reports keep a review."""
        super().__init__(state)
        self._history = history
        self._for_reports: list[tuple[bytes, bytes | None]] = []
        self.outdated = 0
        """How many versions lost to a newer version, or were one follow-up too many."""
        self._review_changes: list[ReviewChange] = []

    def take_review_changes(self) -> list[ReviewChange]:
        """What the versions since the last call have changed, review by review."""
        review_changes, self._review_changes = self._review_changes, []
        return review_changes

    def take_stored(self) -> list[tuple[bytes, bytes | None]]:
        """The keys of the reviews that changed since the last call, and their `stored` forms.

        None in place of one means that it was deleted.
        """
        stored, self._for_reports = self._for_reports, []
        return stored

    def pass_on_if_current(self, review_id: str, old: ReviewVersion, before: int) -> None:
        """Pass on the stored form of a version that was counted earlier, if it still stands.

        A repeat of it that arrived after `before` has passed on its own.
        """
        held = _VERSIONS.get(self.state, review_id) or ()
        if any(
            (one.follow_up, one.digest, one.deleted) == (old.follow_up, old.digest, False)
            and one.arrived <= before
            for one in held
        ):
            self._for_reports.append((_stored_key((review_id, old.follow_up)), old.stored))

    def record(self, versions: Iterable[tuple[str | None, ReviewVersion]]) -> list[WindowChange]:
        """Count each version, and withdraw the votes of those that it replaces.

        A review without an id is counted and not kept, so it can never be edited.
        """
        changes: dict[Place, WindowChange] = {}
        withdrew = False
        for review_id, version in versions:
            excerpt, version.excerpt = version.excerpt, None
            stored, version.stored = version.stored, None
            replaced = [] if review_id is None else self._store(review_id, version)
            version.excerpt = excerpt
            if replaced is None:
                self.outdated += 1
                continue
            for old in replaced:
                self._count(old, -1, changes)
                withdrew = True
            self._count(version, 1, changes)
            self._pass_to_alerts(review_id, version, replaced)
            if stored or version.deleted or replaced:
                gone = {old.follow_up for old in replaced} - {version.follow_up}
                self._for_reports += [(_stored_key((review_id, time)), None) for time in gone]
                self._for_reports.append((_stored_key((review_id, version.follow_up)), stored))
        if not withdrew:
            return list(changes.values())
        return [moved for change in changes.values() if (moved := change.without_zeros())]

    def _store(self, review_id: str, version: ReviewVersion) -> list[ReviewVersion] | None:
        """Store the version, and return those that it replaces. None if it is not admitted."""
        held = _VERSIONS.get(self.state, review_id)
        if not held:
            _VERSIONS.set(self.state, review_id, [version])
            return []
        if (outcome := replace_versions(held, version)) is None:
            return None
        others, replaced = outcome
        kept = [version, *others]
        if sum(one.follow_up is not None for one in kept) > MAX_FOLLOW_UPS:
            return None
        if len(replaced) == 1 and version.repeats(replaced[0]):
            # Complaints that are sent again without a date must not look like a wave of new ones.
            version.time = replaced[0].time
        _VERSIONS.set(self.state, review_id, kept)
        return replaced

    def _pass_to_alerts(
        self, review_id: str | None, version: ReviewVersion, replaced: list[ReviewVersion]
    ) -> None:
        added = version if version.excerpt else None
        if not replaced:
            if added:
                self._review_changes.append(ReviewChange(review_id, added, [], version.arrived))
            return
        withdrawn = [old for old in replaced if old.time is not None]
        is_repeat = len(replaced) == 1 and version.repeats(replaced[0])
        if not (added or withdrawn) or (is_repeat and version.reads_like(replaced[0])):
            return
        changed = None
        if version.dated > max(old.dated for old in replaced):
            changed = version.dated
        elif version.arrived - replaced[0].arrived > _ONE_DELIVERY:
            changed = version.arrived
        self._review_changes.append(
            ReviewChange(review_id, added, withdrawn, version.arrived, changed)
        )

    def _count(
        self, version: ReviewVersion, times: int, changes: dict[Place, WindowChange]
    ) -> None:
        if not (version.counted or version.votes):
            return
        if version.window <= self.closed:
            self.too_late += 1
            return
        places: list[Place] = [("category", version.category, version.window)]
        if version.product_id is not None:
            places.append(("product", version.product_id, version.window))
        for place in places:
            change = changes.get(place) or changes.setdefault(place, WindowChange(*place, {}))
            change.count(version, times)

    def _reach(self, key: bytes, value: bytes) -> tuple[int, list[int]]:
        versions = _VERSIONS.decode(value)
        windows = [version.window for version in versions if version.counted or version.votes]
        # Deleting a review deletes its follow-ups from the reports, and only this entry lists them.
        longer = self._history * any(version.follow_up is not None for version in versions)
        return max(windows + [version.arrived + longer for version in versions]), windows
