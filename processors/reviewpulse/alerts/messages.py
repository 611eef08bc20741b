"""What the engines and the publisher send each other.

A product or a category has one engine, which is found by its name. Queues hold these structs by
position, so a new field goes at the end and has a default.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable

import msgspec
from msgspec.structs import replace

from reviewpulse.alerts.open_alerts import OpenSignal
from reviewpulse.alerts.pools import CategoryPools
from reviewpulse.alerts.review_keys import ReviewKey
from reviewpulse.alerts.subjects import CategoryTotals
from reviewpulse.alerts.traits import SeenReview
from reviewpulse.counting.versions import ReviewChange, ReviewVersion
from reviewpulse.records.alert import Handling


class CategoryReview(msgspec.Struct, array_like=True, gc=False, tag=0):
    """A review, as its product's engine passes it on to its category's."""

    category: str
    review: SeenReview
    language: str | None
    complaint: bytes | None
    """Its encoded `Complaint`, if it is live and has one."""
    sampled: bool
    """It goes into the test of the category as a whole."""
    has_product: bool
    withdrawn: bool = False


class ProductWord(msgspec.Struct, array_like=True, gc=False, tag=1):
    """A word that has emerged in a category, and is mostly used of one product."""

    product_id: str
    signal: OpenSignal
    review_keys: list[ReviewKey]
    """The product's reviews that use it, the most typical first."""
    last_key: ReviewKey


class TotalsChange(msgspec.Struct, array_like=True, gc=False, tag=2):
    """What an engine's batch has added to a category's totals, of which all engines have a copy."""

    category: str
    change: CategoryTotals


class PoolsChange(msgspec.Struct, array_like=True, gc=False, tag=3):
    """The same for a category's pools."""

    name: str
    change: CategoryPools


class Handled(msgspec.Struct, array_like=True, gc=False, tag=4):
    """What a person has done, as the publisher passes it on to the alert's engine."""

    handling: Handling


Message = CategoryReview | ProductWord | TotalsChange | PoolsChange | Handled
Mail = list[tuple[str, Message]]
"""Messages, each with the name of the product or category whose engine it is for."""


def by_shard(
    review_changes: Iterable[ReviewChange], shard_of: Callable[[str], int]
) -> dict[int, list[ReviewChange]]:
    """An edit that moves a review to another engine's product is split in two."""

    def shard(version: ReviewVersion) -> int:
        return shard_of(version.category if version.product_id is None else version.product_id)

    shards: dict[int, list[ReviewChange]] = defaultdict(list)
    for change in review_changes:
        if not change.withdrawn and change.added:
            shards[shard(change.added)].append(change)
            continue
        for each in {shard(one) for one in (*change.withdrawn, change.added) if one}:
            added = change.added if change.added and shard(change.added) == each else None
            withdrawn = [old for old in change.withdrawn if shard(old) == each]
            shards[each].append(replace(change, added=added, withdrawn=withdrawn))
    return shards
