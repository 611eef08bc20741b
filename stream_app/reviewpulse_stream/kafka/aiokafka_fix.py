"""Lets aiokafka read a compacted topic that was written in transactions.

Compaction can leave the batch of a transaction marker with no record in it. Kafka's own consumer
passes over such a batch. aiokafka 0.14 raises an error there, and could never restore the state.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer.fetcher import PartitionRecords
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord


def _contains_abort_marker(_: PartitionRecords, batch: Iterator[Any]) -> bool:
    marker = next(batch, None)
    return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


def accept_empty_markers() -> None:
    PartitionRecords._contains_abort_marker = _contains_abort_marker
