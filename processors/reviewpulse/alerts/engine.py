"""From the review changes of some products to their alerts."""

from collections.abc import Callable, Hashable, Iterable
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from reviewpulse.alerts.baselines import Baselines
from reviewpulse.alerts.categories import CategoryWatch
from reviewpulse.alerts.complaints import CATEGORY_COMPLAINTS, COMPLAINTS, Complaint
from reviewpulse.alerts.dangers import DangerDetector, adds_to, reports_danger
from reviewpulse.alerts.emerging import EmergingDetector
from reviewpulse.alerts.events import Events
from reviewpulse.alerts.history import History
from reviewpulse.alerts.lifecycle import Lifecycle
from reviewpulse.alerts.messages import (
    CategoryReview,
    Handled,
    Mail,
    Message,
    PoolsChange,
    ProductWord,
    TotalsChange,
)
from reviewpulse.alerts.open_alerts import OPEN_ALERTS, PRODUCT, AlertUpdate, OpenAlerts
from reviewpulse.alerts.pools import CategoryPools
from reviewpulse.alerts.review_keys import TIME, review_key_of, time_of
from reviewpulse.alerts.subjects import CategoryTotals, Subject, Subjects
from reviewpulse.alerts.tracking import Tracker
from reviewpulse.alerts.traits import COMPLAINS, LATE, LOW_STARS, READ, SeenReview, traits_of
from reviewpulse.counting.versions import ReviewChange, ReviewVersion
from reviewpulse.epoch import DAY, MINUTE
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION
from reviewpulse.state.base import Entries, State
from reviewpulse.state.tables import encode

if TYPE_CHECKING:
    from reviewpulse.aspects.taxonomy import Taxonomy

Item = TypeVar("Item")

LATEST_FEED = 3 * DAY
"""A review that took longer to reach Kafka is a backfill."""
LONGEST_OUTAGE = 7 * DAY
"""A review that is older when a worker reads it is history."""
LEAST_MEMORY = 60 * DAY
"""Longer than any alert stays open, so what an open alert rests on never expires."""
_DANGER_MEMORY = 3650 * DAY
_CROWD = 50
"""With fewer products in a category, a few of them could pass for all."""
_DAY_BYTES = 3
"""So much of a review key changes every 18 hours."""


class EngineOutput(NamedTuple):
    """What a batch has for the publisher, for certain engines, and for all the other engines."""

    updates: list[AlertUpdate]
    mail: Mail
    changes: list[Message]


class AlertEngine:
    """Passes review changes to the detectors, and what they find to the events."""

    def __init__(
        self,
        state: State,
        stored: Entries = (),
        false_alerts_per_million: float = FALSE_ALERTS_PER_MILLION,
        taxonomy: Callable[[], "Taxonomy | None"] = lambda: None,
        revise_every: int = MINUTE,
        engines: int = 1,
    ) -> None:
        """`stored` must include all entries of OPEN_ALERTS and CATEGORIES.

        `taxonomy` gives the names of problems. New counts are published every `revise_every`.
        The only one of its `engines` takes its own messages at once.
        """
        stored, is_shared = list(stored), engines > 1
        self.open_alerts = open_alerts = OpenAlerts(state, OPEN_ALERTS.values(stored), revise_every)
        self.late = 0
        """How many reviews came too late to raise an alert."""
        self._state = state
        self._is_shared = is_shared
        self._mail: Mail = []
        self._subjects = subjects = Subjects(state, stored, is_shared)
        self._baselines = baselines = Baselines(state, is_shared)
        self._events = events = Events(open_alerts, subjects)
        self._dangers = DangerDetector(open_alerts, subjects)
        self._lifecycle = Lifecycle(open_alerts, subjects, events, self._dangers, engines)
        copies = open_alerts.category_complaints
        self._tracker = Tracker(
            subjects, baselines, events, copies, false_alerts_per_million, taxonomy
        )
        emerging = EmergingDetector(state, copies, false_alerts_per_million)
        self._categories = CategoryWatch(
            open_alerts, subjects, events, self._tracker, emerging, self._send
        )
        self._tables = (
            *(subjects.products, subjects.categories, subjects.totals),
            *(baselines.pools, emerging.scopes, emerging.pages),
        )

    def take(
        self, review_changes: Iterable[ReviewChange], messages: Iterable[Message], now: int
    ) -> EngineOutput:
        """A worker's batch. Its news comes before the clock, which runs on through an outage."""
        self._set_clock(now)
        reviews, others = [], []
        for message in messages:
            if isinstance(message, CategoryReview):
                reviews.append(message)
            else:
                others.append(message)
        reviews = _in_order(reviews, lambda one: (one.review.key, one.withdrawn, one.review.key))
        for message in self._sparing_memory([*others, *reviews]):
            self._receive(message)
        self._events.weigh_withdrawals()
        self.see(self._sparing_memory(_in_order(review_changes, _place_of)))
        self.advance(now)
        return self.flush()

    def advance(self, now: int) -> None:
        """Move the clock on, and resolve the alerts whose time is up."""
        self._set_clock(now)
        self.open_alerts.revise()
        self._lifecycle.advance()

    def see(self, review_changes: Iterable[ReviewChange]) -> None:
        for change in review_changes:
            added = change.added
            if not change.withdrawn and added:
                self._add(change, added, None)
                continue
            told = {old.product_id: self._withdraw(change.id, old) for old in change.withdrawn}
            if added:
                self._add(change, added, told.get(added.product_id))
            self._events.weigh_withdrawals()
            self._dangers.weigh_withdrawals()

    def flush(self) -> EngineOutput:
        """Write the state, and hand over all that there is to send."""
        for table in self._tables:
            table.flush()
        mail, self._mail = self._mail, []
        changes: list[Message] = [
            *starmap(TotalsChange, self._subjects.take_changes()),
            *starmap(PoolsChange, self._baselines.take_changes()),
        ]
        return EngineOutput(self.open_alerts.flush(), mail, changes)

    def expire(self, entries: Entries, cutoff: int, now: int) -> None:
        """Forget those of these entries that nothing has touched since the cutoff."""
        stale = min(cutoff, now - LEAST_MEMORY)
        self._set_clock(now)
        for key, value in entries:
            if review_key := COMPLAINTS.name_in(key) or CATEGORY_COMPLAINTS.name_in(key):
                if time_of(review_key) < cutoff:
                    self.open_alerts.unquote(review_key)
                    del self._state[key]
                continue
            for cached in self._tables:
                if (name := cached.table.name_in(key)) is not None:
                    entry = cached.table.decode(value)
                    if entry.seen < stale and not self._remembers(entry, now):
                        cached.delete(name.decode())

    def _remembers(self, entry: object, now: int) -> bool:
        """Of an idle product, only a mute and the record of its dangers stay."""
        if isinstance(entry, CategoryPools | CategoryTotals):
            return entry.products > 0
        if not isinstance(entry, Subject):
            return False
        is_kept = entry.muted_until > now or (entry.dangers and now - entry.seen < _DANGER_MEMORY)
        if is_kept and not entry.key:  # It has had no review since release 0.2.0.
            return True
        if not (is_kept and entry.key.startswith(PRODUCT)):
            self._baselines.forget(entry)
            self._subjects.forget(entry)
            return False
        if len(entry.history):
            kept = self._subjects.products.open(entry.key[1:])
            self._baselines.forget(kept)
            kept.history, kept.reading = History(), None
        return True

    def _sparing_memory(self, items: list[Item]) -> Iterable[Item]:
        for start in range(0, len(items), 100):
            for table in self._tables:
                table.flush_if_full()
            yield from items[start : start + 100]

    def _set_clock(self, now: int) -> None:
        self.open_alerts.now = self._subjects.now = self._baselines.now = now

    def _is_live(self, time: int, arrived: int) -> bool:
        return arrived - time <= LATEST_FEED and self.open_alerts.now - time <= LONGEST_OUTAGE

    def _send(self, name: str, message: Message) -> None:
        if self._is_shared:
            self._mail.append((name, message))
        else:
            self._receive(message)

    def _receive(self, message: Message) -> None:
        match message:
            case CategoryReview():
                (self._categories.withdraw if message.withdrawn else self._categories.add)(message)
            case TotalsChange():
                self._subjects.add_change(message.category, message.change)
            case PoolsChange():
                self._baselines.add_change(message.name, message.change)
            case Handled():
                self._lifecycle.handle(message.handling)
            case ProductWord():
                self._tracker.add_word(self._subjects.of(message.product_id, ""), message)

    def _add(
        self, change: ReviewChange, version: ReviewVersion, told: ReviewVersion | None
    ) -> None:
        """`told` is the version before it, if that reported a danger of the same product."""
        excerpt, time, product_id = version.excerpt, version.time, version.product_id
        if excerpt is None or time is None:
            return
        live, key = self._is_live(time, change.arrived), review_key_of(change.id, version)
        traits, reading = traits_of(version, excerpt.reading), excerpt.reading
        if not live:
            self.late += 1
            traits.append(LATE)
        is_edit = bool(change.withdrawn)
        review = SeenReview(key, traits, reading, excerpt.words, live, len(version.votes), is_edit)
        subject = self._subjects.of(product_id, version.category)
        subject.admit(version.category)
        subject.name = (product_id and excerpt.product_name) or subject.name
        products, category = self._subjects.count(subject, 1, 0).products, subject.category

        stored = None
        unhappy = bool(version.sentiment) + (LOW_STARS in traits)
        if unhappy or excerpt.words or excerpt.danger or COMPLAINS in traits:
            in_event = bool(self.open_alerts.about(subject.key))
            complaint = Complaint(change.id, product_id, category, excerpt, in_event, unhappy)
            self.open_alerts.complaints.put(key, stored := encode(complaint))
            if reports_danger(version, complaint):
                reported = self._when_reported(change, version, told, time if live else None)
                self._dangers.add(subject, complaint, version, key, reported)

        sampled = product_id is None
        if not sampled:
            self._tracker.add(subject, review)
            if READ not in traits:
                return
            self._baselines.learn(subject, reading)
            # A product gives its category a review a day, so no few products can move it. This
            # finds a trouble that many products share long before any of them has the reviews.
            if products >= _CROWD and key[:_DAY_BYTES] > subject.sampled:
                subject.sampled, sampled = key[:_DAY_BYTES], True
        facts = excerpt.language, stored if live else None, sampled, product_id is not None
        self._send(category, CategoryReview(category, review, *facts))

    def _when_reported(
        self,
        change: ReviewChange,
        version: ReviewVersion,
        told: ReviewVersion | None,
        time: int | None,
    ) -> int | None:
        """When a report of a danger became news. None if it is none."""
        if told and not adds_to(version, told):
            return None
        # An old review that is edited to report a fire is news, as of the edit.
        rewritten = any(old.digest != version.digest for old in change.withdrawn)
        if rewritten and change.changed and self._is_live(change.changed, change.arrived):
            return change.changed
        return time

    def _withdraw(self, review_id: str | None, version: ReviewVersion) -> ReviewVersion | None:
        """Returns it if it reported a danger."""
        key, complaints = review_key_of(review_id, version), self.open_alerts.complaints
        complaint = complaints.get(key)
        if complaint and (complaint.id, complaint.product_id) != (review_id, version.product_id):
            complaint = None
        subject = self._subjects.of(version.product_id, version.category)
        self._subjects.count(subject, -1, 0)
        review, category, language = SeenReview(key, traits_of(version, "")), subject.category, None
        if complaint:
            review.words, language = complaint.excerpt.words, complaint.excerpt.language
            category = complaint.category
        has_product = version.product_id is not None
        if has_product:
            subject.history.remove(key)
            self._events.count(subject.key, review, -1)
        # Release 0.2.0's sample is not kept, so its alerts take any of its reviews for theirs.
        facts = language, None, not (has_product and version.counted), has_product
        self._send(category, CategoryReview(category, review, *facts, withdrawn=True))
        if complaint:
            complaints.delete(key)
            self.open_alerts.unquote(key)
        if not reports_danger(version, complaint):
            return None
        self._dangers.withdraw(subject, complaint, version, key)
        return version


def _in_order(
    items: Iterable[Item], place_of: Callable[[Item], tuple[Hashable, bool, bytes]]
) -> list[Item]:
    """New reviews by their time, which partitions do not keep, and then the changes to reviews.

    `place_of` gives an item's review, whether it withdraws a version, and what it is sorted by.
    """
    new: list[tuple[bytes, int, Item]] = []
    changes, changed = [], set()
    for item in items:
        name, withdraws, rank = place_of(item)
        if withdraws:
            changed.add(name)
        if name in changed:
            changes.append(item)
        else:
            new.append((rank, len(new), item))
    return [item for _, _, item in sorted(new)] + changes


def _place_of(review_change: ReviewChange) -> tuple[Hashable, bool, bytes]:
    return review_change.id, bool(review_change.withdrawn), rank_of(review_change)


def rank_of(review_change: ReviewChange) -> bytes:
    """Sorts by time. It shuffles the reviews of one date, which an export may sort by rating."""
    if (version := review_change.added) is None:
        return b""
    key = review_key_of(review_change.id, version)
    return key if version.exact else key[:TIME]
