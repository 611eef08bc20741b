"""What is known of a product's usual rates before its own reviews say much.

It leans on the other products of its category. After the reading has changed, it leans on its own
earlier rates, raised by as much as a better model could explain.
"""

from collections import defaultdict
from math import sqrt

from reviewpulse.alerts.changepoint import FIRST_REVIEWS
from reviewpulse.alerts.history import History, first
from reviewpulse.alerts.pools import CategoryPools, Contribution, Pool, Prior
from reviewpulse.alerts.subjects import Subject
from reviewpulse.alerts.traits import (
    COMPLAINS,
    NEGATIVE,
    RATED,
    READ,
    READING,
    Rate,
    known_rate,
    rate_named,
)
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import ALL_CATEGORIES
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import CachedTable, Table

_LEAST_POOL = 5
"""With fewer products in its category, a product leans on all products."""
_ENOUGH_PRODUCTS = 200
"""For the pool of all products."""
_UNPOOLED = 24
"""The newest reviews may be the start of a rise, so the category does not learn from them yet."""
_POOLED_AT = frozenset([4, 8, 16, 32, 48, 64, 96, 128, 192, 256, 384])
"""A product updates the pools at these counts of reviews, and then at every 256, once a day."""
_SEGMENT_STRENGTH = 100
_CARRIED_STRENGTH = 100
_NEVER = 1e-9

_POOLS = Table(AlertKeys.READING_POOLS, CategoryPools)


class Baselines:
    """Keeps an engine's copy of every category's pools, and gives each test its priors."""

    def __init__(self, state: State, is_shared: bool) -> None:
        self.pools = CachedTable(state, _POOLS)
        self.now = 0
        self._is_shared = is_shared
        self._changes: dict[str, CategoryPools] = defaultdict(CategoryPools)

    def learn(self, subject: Subject, reading: str) -> None:
        """Call it after each scored review of a product."""
        history = subject.history
        if subject.reviews == 1:
            pools = self._open(subject.category, reading)
            subject.newcomer = pools.pool(known_rate(NEGATIVE)).established
        if reading == subject.reading:
            subject.read += 1
        else:
            subject.reading, subject.read = reading, history.bits(READING + reading).bit_count()
        count = subject.read
        if count not in _POOLED_AT and (count % 256 or subject.pooled > self.now - DAY):
            return
        self.forget(subject)
        read = history.bits(READING + reading)
        read &= first(max(0, read.bit_length() - min(_UNPOOLED, count // 2)))
        traits = [trait for trait in history.rows if trait in (READ, RATED) or rate_named(trait)]
        counts = {t: found for t in traits if (found := (history.bits(t) & read).bit_count())}
        expected = {}
        if read and (before := history.read_otherwise(READ, reading)) >= FIRST_REVIEWS:
            known = [*traits, *(trait for old in history.earlier.values() for trait in old)]
            expected = {
                trait: history.read_otherwise(trait, reading) / before * counts[READ]
                for trait in known
                if trait == READ or ((rate := rate_named(trait)) and rate.among == READ)
            }
        categories = {subject.category}
        if self._open(ALL_CATEGORIES, reading).products < _ENOUGH_PRODUCTS:
            categories.add(ALL_CATEGORIES)
        subject.contribution = Contribution(sorted(categories), reading, counts, expected)
        subject.pooled = self.now
        self._count(subject.contribution, 1)

    def forget(self, subject: Subject) -> None:
        """Take back what a product has told the pools."""
        if subject.contribution:
            self._count(subject.contribution, -1)
        subject.contribution = None

    def take_changes(self) -> list[tuple[str, CategoryPools]]:
        """What the other engines have yet to add to their pools."""
        changes = list(self._changes.items())
        self._changes.clear()
        return changes

    def add_change(self, name: str, change: CategoryPools) -> None:
        reading, _, category = name.partition(" ")
        self._open(category, reading).add(change)

    def rough_mean(self, subject: Subject, rate: Rate, reading: str) -> float:
        """For the quick look."""
        if subject.product_id is None:
            return Pool().mean(rate.measure)
        return self._pools_for(subject, rate, reading)[0].pool(rate).mean(rate.measure)

    def priors(self, subject: Subject, rate: Rate, reading: str) -> tuple[Prior, Prior]:
        """For a rise among the first reviews of a reading, and for a later one."""
        pools, own = self._pools_for(subject, rate, reading)
        # Many a product has a problem that no other has, and has had it from its start.
        newcomer = subject.newcomer and rate.measure not in ("problem", "group")
        level = self._carried(subject.history, rate, reading, pools, own)
        early, later = pools.pool(rate, own).priors(rate.measure, newcomer and level is None)
        return early if level is None else Prior(level, _CARRIED_STRENGTH, _NEVER, _NEVER), later

    def _count(self, own: Contribution, times: int) -> None:
        for category in own.categories:
            self._open(category, own.reading).count(own, times)
            if self._is_shared:
                self._changes[f"{own.reading} {category}"].count(own, times)

    def _carried(
        self,
        history: History,
        rate: Rate,
        reading: str,
        pools: CategoryPools,
        own: Contribution | None,
    ) -> float | None:
        """The most that a rate could be under a new reading, if nothing else has changed."""
        reviews = history.read_otherwise(READ, reading)
        if rate.among == RATED or reviews < FIRST_REVIEWS:
            return None

        def share(trait: str) -> float:
            count = history.read_otherwise(trait, reading)
            return (count + sqrt(count) + 1) / (reviews + 2)

        # A better reader finds more of what unhappy customers say. It finds few more of them.
        unhappy = max(share(COMPLAINS), share(NEGATIVE))
        level = 1.5 * unhappy + 0.1
        if rate.counted == NEGATIVE and history.read_otherwise(NEGATIVE, reading):
            level = 1.3 * share(NEGATIVE) + 0.05
        if rate.among != READ:
            return 0.99
        if change := pools.change(rate.counted, own):
            factor, distance = change
            scaled = share(rate.counted) * max(1, factor) * (1.2 + 8 * distance)
            level = min(level, scaled + 0.3 * distance)
        return min(level, 0.99)

    def _pools_for(
        self, subject: Subject, rate: Rate, reading: str
    ) -> tuple[CategoryPools, Contribution | None]:
        if subject.product_id is None:
            return CategoryPools(), None
        category, own = subject.category, subject.contribution
        pools = self._open(category, reading)
        if rate.among not in pools.pools or pools.pools[rate.among].products < _LEAST_POOL:
            pools = self._open(category := ALL_CATEGORIES, reading)
        is_in = own and own.reading == reading and category in own.categories
        return pools, own if is_in else None

    def _open(self, category: str, reading: str) -> CategoryPools:
        pools = self.pools.open(f"{reading} {category}")
        pools.seen = self.now
        return pools


def segment_priors(
    history: History, rate: Rate, reading: str, segment: str
) -> tuple[float, tuple[Prior, Prior]] | None:
    """A segment leans on the product's other reviews. Gives their rate too, if they are enough."""
    bits = history.bits(segment)
    hits, total = history.sample(rate, reading).within(~bits).totals()
    if total < 2 * FIRST_REVIEWS:
        return None
    mean, strength = (hits + 0.5) / (total + 1), min(total, _SEGMENT_STRENGTH)
    # One that was always worse is no news. A new one, such as a release, is judged from its start.
    began = (bits & -bits).bit_length()
    is_new = began * bits.bit_count() >= 8 * (len(history) - began + 1) and began > FIRST_REVIEWS
    early = Prior(mean, strength, 0.1, 1e-5 if is_new else 0.3)
    return mean, (early, Prior(mean, strength, 0.1, 0.03))
