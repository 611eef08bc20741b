"""From review changes to alerts. One engine sees every product, so it can compare them."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from reviewpulse.alerts.baselines import Baselines
from reviewpulse.alerts.changepoint import LEAST_RISE
from reviewpulse.alerts.complaints import COMPLAINTS, Complaint
from reviewpulse.alerts.dangers import DangerDetector, reports_danger
from reviewpulse.alerts.diagnosis import Finding, Shift, explain
from reviewpulse.alerts.emerging import EmergingDetector, NewWord
from reviewpulse.alerts.events import Events
from reviewpulse.alerts.headlines import names_of
from reviewpulse.alerts.history import History
from reviewpulse.alerts.incidents import Incidents
from reviewpulse.alerts.lifecycle import Lifecycle
from reviewpulse.alerts.open_alerts import OPEN_ALERTS, PRODUCT, WORDS, OpenAlerts
from reviewpulse.alerts.review_keys import TIME, review_key_of, second_of, time_of
from reviewpulse.alerts.shifts import ShiftDetector
from reviewpulse.alerts.subjects import Subject, Subjects
from reviewpulse.alerts.traits import LATE, LOW_STARS, READ, SeenReview, traits_of
from reviewpulse.alerts.upgrade import upgraded
from reviewpulse.counting.versions import ReviewChange, ReviewVersion
from reviewpulse.epoch import DAY, MINUTE
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION, Alert, Handling
from reviewpulse.state.base import Entries, State
from reviewpulse.state.keys import AlertKeys

if TYPE_CHECKING:
    from reviewpulse.aspects.taxonomy import Taxonomy

LATEST_FEED = 3 * DAY
"""A review that took longer to reach Kafka is a backfill."""
LONGEST_OUTAGE = 7 * DAY
"""A review that is older when a worker reads it is history."""
_LEAST_MEMORY = 60 * DAY
"""Longer than any alert stays open, so what an open alert rests on never expires."""
_DANGER_MEMORY = 3650 * DAY
_CROWD = 50
"""With fewer products in a category, a few of them could pass for all."""
_LEAST_PRODUCTS = 5
_DAY_BYTES = 3
"""So much of a review key changes every 18 hours."""


class AlertEngine:
    """Passes review changes to the detectors, and what they find to the events."""

    def __init__(
        self,
        state: State,
        stored: Entries = (),
        false_alerts_per_million: float = FALSE_ALERTS_PER_MILLION,
        taxonomy: Callable[[], "Taxonomy | None"] = lambda: None,
        revise_every: int = MINUTE,
    ) -> None:
        """`stored` must include all entries of OPEN_ALERTS and CATEGORIES.

        `taxonomy` gives the names of problems. New counts are published every `revise_every`.
        """
        stored = list(stored)
        alerts = map(upgraded, OPEN_ALERTS.values(stored))
        self.open_alerts = open_alerts = OpenAlerts(state, alerts, revise_every)
        self.late = 0
        """How many reviews came too late to raise an alert."""
        self._state = state
        self._taxonomy = taxonomy
        self._subjects = subjects = Subjects(state, stored)
        self._baselines = Baselines(state)
        self._shifts = ShiftDetector(self._baselines, false_alerts_per_million)
        self._dangers = DangerDetector(open_alerts, subjects)
        self._emerging = EmergingDetector(state, open_alerts.complaints, false_alerts_per_million)
        incidents = Incidents(state, open_alerts)
        self._events = Events(open_alerts, subjects, incidents)
        self._lifecycle = Lifecycle(open_alerts, subjects, self._events, self._dangers)
        self._tables = (
            *(subjects.products, subjects.categories, subjects.totals),
            *(self._baselines.pools, incidents.bursts, self._emerging.scopes, self._emerging.pages),
        )

    def take(
        self, review_changes: Iterable[ReviewChange], now: int, handlings: Iterable[Handling] = ()
    ) -> list[Alert]:
        """A worker's batch. Its news comes before the clock, which runs on through an outage."""
        self._set_clock(now)
        for handling in handlings:
            self._lifecycle.handle(handling)
        self.see(_in_order(review_changes))
        self.advance(now)
        return self.flush()

    def advance(self, now: int) -> None:
        """Move the clock on, and resolve the alerts whose time is up."""
        self._set_clock(now)
        self.open_alerts.revise()
        self._lifecycle.advance()

    def see(self, review_changes: Iterable[ReviewChange]) -> None:
        for number, review_change in enumerate(review_changes, 1):
            if number % 100 == 0:
                for table in self._tables:
                    table.flush_if_full()
            told = {
                old.product_id: self._withdraw(review_change.id, old)
                for old in review_change.withdrawn
            }
            if added := review_change.added:
                self._add(review_change, added, told.get(added.product_id))
            if review_change.withdrawn:
                self._events.weigh_withdrawals()
                self._dangers.weigh_withdrawals()

    def flush(self) -> list[Alert]:
        """Write the state, and hand over the records since the last call."""
        for table in self._tables:
            table.flush()
        return self.open_alerts.flush()

    def expire(self, entries: Entries, cutoff: int, now: int) -> None:
        """Forget those of these entries that nothing has touched since the cutoff."""
        stale = min(cutoff, now - _LEAST_MEMORY)
        self._set_clock(now)
        for key, value in entries:
            if review_key := COMPLAINTS.name_in(key):
                if time_of(review_key) < cutoff:
                    self.open_alerts.unquote(review_key)
                    COMPLAINTS.delete(self._state, review_key)
            elif key.startswith(AlertKeys.POOLS):
                del self._state[key]
            for cached in self._tables:
                if (name := cached.table.name_in(key)) is not None:
                    entry = cached.table.decode(value)
                    if entry.seen < stale and not self._remembers(entry, now):
                        cached.delete(name.decode())

    def _remembers(self, entry: object, now: int) -> bool:
        """Of an idle product, only a mute and the record of its dangers stay."""
        if not isinstance(entry, Subject):
            return False
        is_kept = entry.muted_until > now or (entry.dangers and now - entry.seen < _DANGER_MEMORY)
        if not (is_kept and entry.key.startswith(PRODUCT)):
            self._baselines.forget(entry)
            return bool(is_kept and not entry.key)
        if len(entry.history):
            kept = self._subjects.products.open(entry.key[1:])
            self._baselines.forget(kept)
            kept.history = History()
        return True

    def _set_clock(self, now: int) -> None:
        self.open_alerts.now = self._subjects.now = now

    def _is_live(self, time: int, arrived: int) -> bool:
        return arrived - time <= LATEST_FEED and self.open_alerts.now - time <= LONGEST_OUTAGE

    def _add(self, change: ReviewChange, version: ReviewVersion, told: str | None) -> None:
        """`told` is the danger that the version before it reported of the same product."""
        excerpt, time = version.excerpt, version.time
        if excerpt is None or time is None:
            return
        live, key = self._is_live(time, change.arrived), review_key_of(change.id, version)
        self.late += not live
        traits = traits_of(version, excerpt.reading) + [LATE] * (not live)
        review = SeenReview(key, traits, excerpt.reading, excerpt.words, live)
        subject = self._subjects.of(version.product_id, version.category)
        subject.admit(version.category)
        subject.name = (version.product_id and excerpt.product_name) or subject.name
        products = self._subjects.count(subject, 1, 0).products
        complaint = Complaint(change.id, version.product_id, subject.category, excerpt)
        is_bad = version.sentiment or LOW_STARS in traits or version.problems
        if is_bad or excerpt.words or excerpt.danger or min(version.votes.values(), default=0) < 0:
            self.open_alerts.complaints.put(key, complaint)

        if reports_danger(version, complaint):
            reported = time if live else None
            # An old review that is edited to report a fire is news, as of the edit.
            rewritten = any(old.digest != version.digest for old in change.withdrawn)
            if rewritten and change.changed and self._is_live(change.changed, change.arrived):
                reported = change.changed
            if told in ("harm", version.danger or "hazard"):
                reported = None
            self._dangers.add(subject, complaint, version, key, reported)

        is_edit = bool(change.withdrawn)
        self._watch(subject, review, complaint, len(version.votes), is_edit)
        if version.product_id is not None and READ in traits:
            self._baselines.learn(subject, review.reading)
            # A product gives its category a review a day, so no few products can move it. This
            # finds a trouble that many products share long before any of them has the reviews.
            if key[:_DAY_BYTES] > subject.sampled and products >= _CROWD:
                subject.sampled = key[:_DAY_BYTES]
                whole = self._subjects.of(None, subject.category)
                # On the first day, products turn up in no random order.
                whole.history.floor = whole.history.floor or second_of(time + DAY)
                self._watch(whole, review, complaint, len(version.votes), is_edit)
        if READ in traits:
            self._events.count(WORDS + subject.category, review, complaint, 1)
            if new_word := self._emerging.add(complaint, review, self.open_alerts.now):
                self._report_word(new_word, subject.category, review)

    def _watch(
        self, subject: Subject, review: SeenReview, complaint: Complaint, votes: int, is_edit: bool
    ) -> None:
        events, history = self._events, subject.history
        place = history.add(review, is_edit=is_edit)
        subject.votes_a_review += (max(1, votes) - subject.votes_a_review) / min(len(history), 50)
        events.count(subject.key, review, complaint, 1)
        if place is None or not review.live:
            return
        if worse := events.end_or_escalate(subject, review):
            events.escalate(subject, worse[0], self._explain(subject, worse[1]), review.key)
        watched = events.watched(subject.key)
        for shift in self._shifts.find(subject, review, place, watched):
            finding = self._explain(subject, shift)
            if subject.product_id is None and not self._is_widespread(finding):
                history.floor = review.key[:TIME]
                return
            events.report(subject.key, subject, finding, review.key)
            watched |= events.watched(subject.key)

    def _explain(self, subject: Subject, shift: Shift) -> Finding:
        taxonomy = self._taxonomy()
        return explain(subject, shift, self._baselines, lambda rate: names_of(taxonomy, rate))

    def _is_widespread(self, finding: Finding) -> bool:
        """Whether a category's shift is more than a few products' own."""
        complaints = filter(None, map(self.open_alerts.complaints.get, finding.review_keys))
        products = Counter(complaint.product_id for complaint in complaints)
        if products.pop(None, 0) >= products.total():
            return True
        return len(products) >= _LEAST_PRODUCTS and 3 * max(products.values()) <= products.total()

    def _report_word(self, new_word: NewWord, category: str, review: SeenReview) -> None:
        subject = self._subjects.of(new_word.product_id, category)
        if new_word.product_id is not None:
            finding = new_word.finding(subject.history)
            if finding.signals[0].caught_rate >= LEAST_RISE:
                self._events.report(subject.key, subject, finding, review.key)
            return
        # It adds nothing if it is how customers put what has woken someone already.
        owners = [
            self._subjects.of(one.product_id, category) for one in new_word.complaints.values()
        ]
        alerted = [owner for owner in owners if self.open_alerts.about(owner.key)]
        if 2 * len(alerted) < len(owners):
            self._events.report(WORDS + category, subject, new_word.finding(None), review.key)

    def _withdraw(self, review_id: str | None, version: ReviewVersion) -> str | None:
        """Returns the severity of the danger that it reported."""
        key = review_key_of(review_id, version)
        complaint = self.open_alerts.complaints.take(key, review_id)
        words = complaint.excerpt.words if complaint else ()
        review = SeenReview(key, traits_of(version, ""), words=words)
        subject = self._subjects.of(version.product_id, version.category)
        self._subjects.count(subject, -1, 0)
        subject.history.remove(key)
        keys = [subject.key, WORDS + subject.category]
        if version.product_id is not None:
            whole = self._subjects.of(None, subject.category)
            # Release 0.2.0's sample is not kept, so its alerts take any of its reviews for theirs.
            keys += [whole.key] * (whole.history.remove(key) or not version.counted)
        for subject_key in keys:
            self._events.count(subject_key, review, complaint, -1)
        if complaint:
            self.open_alerts.unquote(key)
            self._emerging.withdraw(complaint, key)
        if not reports_danger(version, complaint):
            return None
        self._dangers.withdraw(subject, complaint, version, key)
        return version.danger or "hazard"


def _in_order(review_changes: Iterable[ReviewChange]) -> list[ReviewChange]:
    """New reviews by their time, which partitions do not keep, and then the changes to reviews."""
    new: list[ReviewChange] = []
    changes: list[ReviewChange] = []
    changed = set()
    for review_change in review_changes:
        if review_change.withdrawn:
            changed.add(review_change.id)
        (changes if review_change.id in changed else new).append(review_change)
    new.sort(key=lambda one: ((one.added and one.added.time) or 0, rank_among_ties(one)))
    return new + changes


def rank_among_ties(review_change: ReviewChange) -> bytes:
    """Shuffles the reviews of one date, since an export may have sorted them by their rating."""
    version = review_change.added
    return review_key_of(review_change.id, version) if version and version.exact else b""
