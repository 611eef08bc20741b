"""Keeps a series for each product and group, and raises and resolves their shifts."""

from itertools import islice

import msgspec

from reviewpulse.alerts import changepoint
from reviewpulse.alerts.incidents import Incidents
from reviewpulse.alerts.leads import take_lead
from reviewpulse.alerts.open_alerts import (
    About,
    OpenAlert,
    OpenAlerts,
    expect,
    observe,
    shift_subject,
)
from reviewpulse.alerts.pools import Pool
from reviewpulse.alerts.review_keys import SIZE, ReviewKey, is_live, second_of, time_of
from reviewpulse.alerts.series import BLOCK, PooledCounts, Series
from reviewpulse.alerts.subjects import Subject
from reviewpulse.aspects.taxonomy import OVERALL
from reviewpulse.counting.versions import ReviewVersion
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import ALL_CATEGORIES, Reason
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import CachedTable, Table

_CATEGORY_CAUTION = 10
"""A whole category needs so many times the evidence of a product."""
_LEAST_POOL = 5
"""With fewer products in its category, a product leans on all products."""
_CROWD = 50
"""With fewer products in a category, a few of them could pass for all."""
_UNPOOLED = 24
"""The newest votes may be the start of a shift, so the category does not learn from them yet."""
_POOLED_AT = frozenset([4, 8, 16, 48])
"""A series updates the pools at these counts of votes, and at each block."""
_LEAST_VOTES = 8
_LEAST_NEGATIVE = 3
_DAY_BYTES = 3
"""So much of a review key changes every 18 hours."""


class CategoryPools(msgspec.Struct, array_like=True, gc=False):
    """A category's usual complaint rates: one pool for each aspect group."""

    seen: int = 0
    products: int = 0
    """How many have been new in this category."""
    groups: dict[str, Pool] = {}


PRODUCTS = Table(AlertKeys.PRODUCT, Subject)
_CATEGORIES = Table(AlertKeys.CATEGORY, Subject)
_POOLS = Table(AlertKeys.POOLS, CategoryPools)


class ShiftDetector:
    """Opens an alert when the share of negative votes in a series rises."""

    def __init__(
        self, state: State, open_alerts: OpenAlerts, false_alerts_per_million: float
    ) -> None:
        self.products = CachedTable(state, PRODUCTS)
        self.categories = CachedTable(state, _CATEGORIES)
        self.pools = CachedTable(state, _POOLS)
        self.incidents = Incidents(state, open_alerts)
        self._open_alerts = open_alerts
        self._false_alerts = false_alerts_per_million
        self._weakened: list[Series] = []

    def subject(self, product_id: str | None, category: str, group: str = "") -> Subject:
        """A category has an entry for each group, since its series are all long."""
        if product_id is None:
            subject = self.categories.open(f"{group} {category}")
            subject.category = category
        else:
            subject = self.products.open(product_id)
        subject.seen = self._open_alerts.now
        return subject

    def add(self, subject: Subject, version: ReviewVersion, review_key: ReviewKey) -> None:
        product_id, votes = version.product_id, version.votes
        if OVERALL in votes:
            # Last, so that it can follow a shift that this same review sets off.
            votes[OVERALL] = votes.pop(OVERALL)
        if product_id is not None and review_key[:_DAY_BYTES] > subject.sampled:
            self._sample(subject, version, review_key)
        for group, intensity in votes.items():
            if product_id is None:
                subject = self.subject(None, version.category, group)
            self._vote(product_id, subject, group, review_key, intensity < 0)

    def withdraw(self, subject: Subject, version: ReviewVersion, review_key: ReviewKey) -> None:
        for group, intensity in version.votes.items():
            whole = self.subject(None, subject.category, group)
            owners = [whole] if version.product_id is None else [subject, whole]
            for owner in owners:
                if series := owner.series(group):
                    series.remove(review_key, intensity < 0, certain=owner is owners[0])
                    self._weakened.append(series)

    def weigh_withdrawals(self) -> None:
        """Call it after an edit's new votes, which may well be the same as the old."""
        while self._weakened:
            series = self._weakened.pop()
            if open_alert := self._open_alerts.open.get(series.alert or ""):
                observe(open_alert.alert, series.negative, series.total)
                self._open_alerts.note(open_alert, _complaints(series), news=False)
                if changepoint.is_weak(series, open_alert.alert.usual_rate):
                    self.end(open_alert, "withdrawn", self._open_alerts.now)

    def end(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        alert = open_alert.alert
        if series := self.subject(alert.product_id, alert.category, alert.group).series(
            alert.group
        ):
            series.alert = None
            if reason != "withdrawn":
                series.end_episode(second_of(self._open_alerts.now), as_usual=reason == "lasted")
        open_alert.tested = False
        self.incidents.close(open_alert, reason, time)

    def forget(self, entry: object) -> bool:
        """Take back what an idle entry has told others. False if others still rest on it."""
        if isinstance(entry, Subject):
            for group, series in entry.all_series().items():
                self._pool(series, group, None)
        return not (
            isinstance(entry, CategoryPools) and any(p.products for p in entry.groups.values())
        )

    def _sample(self, subject: Subject, version: ReviewVersion, review_key: ReviewKey) -> None:
        """A product gives its category's series a review a day, so no few products can move it.

        This finds a trouble that many products share long before any of them has the votes.
        """
        pools = self.pools.open(subject.category)
        pools.seen, pools.products = self._open_alerts.now, pools.products + (not subject.sampled)
        subject.sampled = review_key[:_DAY_BYTES]
        if pools.products < _CROWD:
            return
        for group, intensity in version.votes.items():
            # The comings and goings of products that were always bad would move it too.
            if (series := subject.series(group)) and (pool := pools.groups.get(group)):
                expected = pool.mean * (series.base_total + series.total)
                if series.base_negative + series.negative > 2 + 1.2 * expected:
                    continue
            whole = self.subject(None, subject.category, group)
            if not whole.packed:
                # On the first day, products turn up in no random order.
                whole.keep(group, Series(floor=second_of(time_of(review_key) + DAY)))
            self._vote(None, whole, group, review_key, intensity < 0)

    def _vote(
        self,
        product_id: str | None,
        subject: Subject,
        group: str,
        review_key: ReviewKey,
        negative: bool,
    ) -> None:
        series = subject.series(group)
        if series is None:
            pool = self.pools.open(subject.category).groups.get(group)
            known = product_id is not None and pool is not None and pool.established
            series = subject.keep(group, Series(newcomer=known))
        end = series.add(review_key, negative)
        if series.alert is not None and (open_alert := self._open_alerts.open.get(series.alert)):
            self._track(open_alert, series, review_key, negative)
            return
        count = series.base_total + series.total
        if product_id is not None and (count in _POOLED_AT or count % BLOCK == 0):
            self._pool(series, group, subject.category)
        if count < _LEAST_VOTES or series.negative < _LEAST_NEGATIVE or not is_live(review_key):
            return
        # Each test is of the votes up to some point, and looks at single votes first or at blocks.
        ends = [(end, True)] if end and negative else []
        if end and (last := series.signs.rfind(1, end) + 1):
            # A vote that came out of order also changes what the later ones mean.
            ends.append((last, True))
        if count % BLOCK == 0 and series.blocks:
            ends.append((len(series.signs), False))
        if ends:
            self._test(About(product_id, subject.category, group), series, ends)

    def _test(self, about: About, series: Series, ends: list[tuple[int, bool]]) -> None:
        product_id, category, group = about
        pool = Pool() if product_id is None else self._pool_of(category, group)
        if is_wide := product_id is not None and pool.products < _LEAST_POOL:
            pool = self._pool_of(ALL_CATEGORIES, group)
        votes = series.base_total + series.total
        rough = (
            pool.mean if pool.products else (series.base_negative + series.negative) / (votes + 1)
        )
        for end, by_vote in ends:
            tails = changepoint.likely_starts(series, end, rough, by_vote=by_vote)
            if not tails:
                continue
            others = msgspec.structs.replace(pool)
            if series.pooled and (is_wide or series.pooled.category == category):
                others.count(series.pooled.negative, series.pooled.total, -1)
            rise = changepoint.find_rise(series, end, tails, others.priors(series.newcomer))
            bar = changepoint.bar(self._false_alerts, votes)
            if rise.evidence >= bar * (_CATEGORY_CAUTION if product_id is None else 1):
                self._raise(about, series, rise, end)
                return

    def _raise(self, about: About, series: Series, rise: changepoint.Rise, end: int) -> None:
        open_alerts, subject = self._open_alerts, shift_subject(*about)
        last = series.key_at(max(0, series.signs.rfind(1, 0, end))) or rise.tail.first
        series.begin_at(rise.tail, end)
        known = open_alerts.find("shift", subject)
        open_alert = known or open_alerts.create("shift", subject, about, rise.tail.first, last)
        series.alert, open_alert.tested = open_alert.alert.id, True
        observe(open_alert.alert, rise.tail.negative, rise.tail.total)
        usual = min(max(rise.usual_rate, 1e-5), 1 - 1e-5)
        expect(open_alert.alert, series.base_negative, series.base_total, usual)
        open_alerts.note(open_alert, _complaints(series))
        if known is None:
            self.incidents.publish(open_alert, last)

    def _track(
        self, open_alert: OpenAlert, series: Series, review_key: ReviewKey, negative: bool
    ) -> None:
        """Count a vote toward an open shift, and end the shift if the rate has come back."""
        usual = open_alert.alert.usual_rate
        observe(open_alert.alert, series.negative, series.total)
        self._open_alerts.note(open_alert, [review_key] * negative, news=is_live(review_key))
        if negative and is_live(review_key) and changepoint.goes_on(series, usual):
            take_lead(self._open_alerts, open_alert)
        if negative or series.total % 4 or any(series is other for other in self._weakened):
            return
        if changepoint.is_weak(series, usual) or changepoint.has_recovered(series, usual):
            self.end(open_alert, "recovered", time_of(max(review_key, series.review_keys[-SIZE:])))

    def _pool_of(self, category: str, group: str) -> Pool:
        pools = self.pools.open(category)
        pools.seen = self._open_alerts.now
        return pools.groups.get(group) or pools.groups.setdefault(group, Pool())

    def _pool(self, series: Series, group: str, category: str | None) -> None:
        """Replace what the series has told the pools, or with no category take it back."""
        if series.pooled:
            for name in {series.pooled.category, ALL_CATEGORIES}:
                if (pool := self._pool_of(name, group)).products > 1:
                    pool.count(series.pooled.negative, series.pooled.total, -1)
                else:
                    del self.pools.open(name).groups[group]
        series.pooled = None
        held_back = min(_UNPOOLED, (series.base_total + series.total) // 2, len(series.signs))
        negative, total = series.counts(len(series.signs) - held_back)
        if category is not None and total:
            series.pooled = PooledCounts(category, negative, total)
            for name in {category, ALL_CATEGORIES}:
                self._pool_of(name, group).count(negative, total, 1)


def _complaints(series: Series) -> list[bytes]:
    return [review_key for _, _, review_key in islice(series.negative_tails(len(series.signs)), 30)]
