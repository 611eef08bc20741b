"""What the alert engine knows of one product, or of one category."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from reviewpulse.alerts.history import OLDER_READINGS, History
from reviewpulse.alerts.open_alerts import CATEGORY, PRODUCT, OpenAlert
from reviewpulse.alerts.pools import Contribution
from reviewpulse.alerts.review_keys import ReviewKey
from reviewpulse.alerts.upgrade import released_counts
from reviewpulse.epoch import DAY
from reviewpulse.records.result import OTHER
from reviewpulse.state.base import Entries, State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import CachedTable, Table

_MOST_MARGIN = 20
_MOST_SHIFTS = 20
_MONTH = 30 * DAY
SPREAD = 14 * DAY
"""For so long, a product's shift makes the same one likelier in its category."""


class DangerRecord(msgspec.Struct, array_like=True, gc=False):
    """One product's reports of danger over its whole history."""

    since: int | None = None
    harms: int = 0
    graves: int = 0
    """Those of flames, an explosion or a shock."""
    kinds: dict[str, int] = {}
    texts: list[int] = []
    """Checksums of the last reports."""
    review_keys: list[ReviewKey] = []
    """The last hazards."""
    harm_keys: list[ReviewKey] = []
    woken_at: int = 0
    """The reports that it had when it last woke someone."""
    woken_at_harms: int = 0
    woken_for_grave: bool = False
    resolved: OpenAlert | None = None
    """Its last alert, while that is not open."""
    settled: bool = False
    """A person has closed its last alert, so the next report is news."""


class Subject(msgspec.Struct, array_like=True, gc=False):
    """The stored history of one product or category."""

    seen: int = 0
    category: str = OTHER
    margin: int = 0
    """By how many reviews that category leads."""
    reviews: int = 0
    dangers: int = 0
    danger_alerts: dict[str, str] = {}
    """For a category: by kind of danger, the last alert without a product that woke someone."""
    sampled: bytes = b""
    """The last day on which it gave its category a review."""
    packed: dict[str, msgspec.Raw] = {}
    """Each group's votes as release 0.2.0 kept them. Opening moves them into `history`."""
    key: str = ""
    """The subject of its alerts."""
    name: str | None = None
    history: History = msgspec.field(default_factory=History)
    votes_a_review: float = 1
    newcomer: bool = False
    """Its category was well known before its first review."""
    reading: str | None = None
    read: int = 0
    """Its last reading, and the reviews that have had it."""
    contribution: Contribution | None = None
    pooled: int = 0
    """When it made that."""
    counted_in: str | None = None
    """The category whose totals hold its reviews and dangers."""
    record: DangerRecord | None = None
    wakings: list[int] = []
    """When its last few shifts woke someone."""
    muted_until: int = 0
    muted_by: str | None = None
    """The alert on which the mute was set."""
    alerts: int = 0
    """How many it has had. This makes their ids differ."""

    @property
    def product_id(self) -> str | None:
        return self.key[1:] if self.key[0] == PRODUCT else None

    def next_serial(self) -> int:
        self.alerts += 1
        return self.alerts

    def admit(self, category: str) -> None:
        """Predicted categories vary, so the one that most reviews have holds."""
        if category == self.category:
            self.margin += self.margin < _MOST_MARGIN
        elif category != OTHER:
            self.margin -= 1
            if self.margin < 0 or self.category == OTHER:
                self.category, self.margin = category, 1


class CategoryTotals(msgspec.Struct, array_like=True, gc=False):
    """The sums over all products of a category, or a change to them."""

    seen: int = 0
    products: int = 0
    reviews: int = 0
    dangers: int = 0
    last_danger: str | None = None
    """The id of its last safety alert that woke someone."""
    old_dangers: int = 0
    """Those that are at least a month old."""
    counted: tuple[int, int] = (0, 0)
    """A time, and its dangers then."""
    shifts: dict[str, list[int]] = {}
    """By rate, when it has lately risen in some product."""

    def add(self, change: "CategoryTotals") -> None:
        self.products += change.products
        self.reviews += change.reviews
        self.dangers += change.dangers
        self.last_danger = change.last_danger or self.last_danger
        for name, times in change.shifts.items():
            recent = (time for time in self.shifts.get(name, ()) if time > times[-1] - SPREAD)
            self.shifts[name] = [*recent, *times][-_MOST_SHIFTS:]

    def age(self, now: int) -> None:
        if now - self.counted[0] > _MONTH:
            self.old_dangers = self.dangers if now - self.seen > _MONTH else self.counted[1]
            self.counted = now, self.dangers
        self.seen = now


_NO_CHANGE = CategoryTotals()

PRODUCTS = Table(AlertKeys.PRODUCT, Subject)
CATEGORIES = Table(AlertKeys.CATEGORY, Subject)
"""A name is a space and the category. Release 0.2.0 also had one with each group in front."""
_TOTALS = Table(AlertKeys.TOTALS, CategoryTotals)


class Subjects:
    """An engine's products and categories, and its copy of every category's totals."""

    def __init__(self, state: State, entries: Entries, is_shared: bool) -> None:
        """`entries` must include all those of CATEGORIES. `is_shared` if it has other engines."""
        self.products = CachedTable(state, PRODUCTS)
        self.categories = CachedTable(state, CATEGORIES)
        self.totals = CachedTable(state, _TOTALS)
        self.now = 0
        self._is_shared = is_shared
        self._changes: dict[str, CategoryTotals] = defaultdict(CategoryTotals)
        for key, value in entries:
            group, _, category = (CATEGORIES.name_in(key) or b"").decode().partition(" ")
            if group:
                released, whole = CATEGORIES.decode(value), self.categories.open(f" {category}")
                whole.packed |= released.packed
                whole.seen = max(whole.seen, released.seen)
                del state[key]

    def of(self, product_id: str | None, category: str) -> Subject:
        if product_id is None:
            subject, key = self.categories.open(" " + category), CATEGORY + category
            subject.category = category
        else:
            subject, key = self.products.open(product_id), PRODUCT + product_id
        subject.key, subject.seen = key, self.now
        if subject.packed:
            counts = released_counts(subject.packed, subject.reviews)
            subject.history.earlier[OLDER_READINGS], subject.packed = counts, {}
        return subject

    def open(self, key: str) -> Subject:
        return self.of(key[1:] if key[0] == PRODUCT else None, key[1:])

    def count(self, subject: Subject, reviews: int, dangers: int) -> CategoryTotals:
        """Add to a subject's counts, and to its category's, which it returns."""
        if subject.counted_in != subject.category:
            if subject.counted_in is not None:
                left = CategoryTotals(0, -1, -subject.reviews, -subject.dangers)
                self._change(subject.counted_in, left)
            self._change(subject.category, CategoryTotals(0, 1, subject.reviews, subject.dangers))
            subject.counted_in = subject.category
        subject.reviews += reviews
        subject.dangers += dangers
        if reviews < 0 or dangers < 0:
            subject.reviews, subject.dangers = max(0, subject.reviews), max(0, subject.dangers)
        return self._change(subject.category, CategoryTotals(0, 0, reviews, dangers))

    def note_waking(self, subject: Subject, alert_id: str) -> None:
        self._change(subject.category, CategoryTotals(last_danger=alert_id))

    def note_shift(self, subject: Subject, rates: Iterable[str]) -> None:
        self._change(subject.category, CategoryTotals(shifts={name: [self.now] for name in rates}))

    def share_shifted(self, subject: Subject, rate: str) -> float:
        """The share of its category's products in which this rate has lately risen."""
        totals = self.totals.open(subject.category)
        recent = sum(time > self.now - SPREAD for time in totals.shifts.get(rate, ()))
        return recent / max(1, totals.products)

    def forget(self, subject: Subject) -> None:
        """Its reviews and dangers stay in its category's rate."""
        if subject.counted_in is not None:
            self._change(subject.counted_in, CategoryTotals(products=-1))

    def take_changes(self) -> list[tuple[str, CategoryTotals]]:
        """What the other engines have yet to add to their totals."""
        changes = list(self._changes.items())
        self._changes.clear()
        return changes

    def _change(self, category: str, change: CategoryTotals) -> CategoryTotals:
        if self._is_shared and change != _NO_CHANGE:
            self._changes[category].add(change)
        return self.add_change(category, change)

    def add_change(self, category: str, change: CategoryTotals) -> CategoryTotals:
        totals = self.totals.open(category)
        if totals.seen != self.now:
            totals.age(self.now)
        totals.add(change)
        return totals
