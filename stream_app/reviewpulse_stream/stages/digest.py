"""Builds the weekly digest's reports from the pipeline's topic of reviews."""

import asyncio
from pathlib import Path
from zoneinfo import ZoneInfo

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.epoch import DAY
from reviewpulse.reporting.filling import BATCH_BYTES, BATCH_CHANGES
from reviewpulse.reporting.report import build_report
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.kafka.cluster import Cluster
from reviewpulse_stream.kafka.tail import open_tail
from reviewpulse_stream.notify.digest import Reports, Week

_READ_BEFORE = 9 * DAY
"""The week to compare with, and two days for reviews that are dated ahead of their arrival."""


def weekly_reports(
    cluster: Cluster,
    taxonomy: Taxonomy,
    zone: ZoneInfo,
    folder: Path,
    week: Week,
    categories: set[str],
) -> Reports:
    """It may take minutes. The folder holds the reviews meanwhile."""
    folder.mkdir(exist_ok=True)
    with ReviewStore.temporary(folder) as store:
        asyncio.run(fill(store, cluster, week.since - _READ_BEFORE))
        with store.reading() as ask:
            period = Selection(since=week.since, until=week.until)
            # The most used spelling of each, since a receiver's may differ in case.
            found = [count.keys[0] for count in ask.count(period, "category")]
            spelling = {name.casefold(): name for name in reversed(found)}
            reports: Reports = dict.fromkeys(categories)
            for category in categories if found else ():
                if (name := spelling.get(category.casefold())) or not category:
                    selection = period.narrowed(category=name)
                    reports[category] = build_report(ask, selection, taxonomy, zone=zone)
            return reports


async def fill(store: ReviewStore, cluster: Cluster, since: int) -> None:
    """With the reviews that have come or changed since this time."""
    changes, size = [], 0
    async with open_tail(cluster.options, cluster.topics.reviews.name) as tail:
        await tail.skip_to_time(since)
        async for records in tail.batches():
            changes += [(record.key, record.value) for record in records]
            size += sum(record.serialized_value_size for record in records)
            if len(changes) >= BATCH_CHANGES or size >= BATCH_BYTES:
                store.apply(changes, since)
                changes, size = [], 0
    store.apply(changes, since)
