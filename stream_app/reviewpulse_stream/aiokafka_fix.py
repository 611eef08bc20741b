"""Mends three faults of aiokafka 0.14, for every client in this process."""

import struct
from collections.abc import Iterator
from typing import Any

from aiokafka import ConsumerRecord
from aiokafka.conn import OAuthAuthenticator
from aiokafka.consumer import fetcher
from aiokafka.errors import SaslAuthenticationFailed
from aiokafka.record.control_record import ABORT_MARKER, ControlRecord
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import MemoryRecords

_BATCH_HEAD = struct.Struct(">qi")
"""A record batch starts with its first offset, and the length of the rest."""

_next_record = fetcher.PartitionRecords.__next__
_send_token = OAuthAuthenticator.step


def mend_aiokafka() -> None:
    accept_empty_markers()
    fetcher.MemoryRecords = _FetchedBatches
    fetcher.PartitionRecords.__next__ = _next_record_with_any_header
    OAuthAuthenticator.step = _send_token_or_fail


def accept_empty_markers() -> None:
    """Lets aiokafka read a compacted topic that was written in transactions.

    Compaction can leave the batch of a transaction marker with no record in it. Kafka's own
    consumer passes over such a batch, where aiokafka raises an error.
    """
    fetcher.PartitionRecords._contains_abort_marker = _contains_abort_marker


def _contains_abort_marker(_: fetcher.PartitionRecords, batch: Iterator[Any]) -> bool:
    marker = next(batch, None)
    return marker is not None and ControlRecord.parse(marker.key) == ABORT_MARKER


def _next_record_with_any_header(records: fetcher.PartitionRecords) -> ConsumerRecord:
    """aiokafka cannot get past a header whose name is not UTF-8. The broker takes such names."""
    try:
        return _next_record(records)
    except UnicodeDecodeError:
        if not isinstance(records._records, _FetchedBatches):
            raise
    records._records = _LenientBatches(records._records.data, records.next_fetch_offset)
    records._records_iterator = records._unpack_records()
    return _next_record(records)


class _FetchedBatches:
    """aiokafka's compiled reader of a fetch, with the bytes kept for a second reading."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        reader = MemoryRecords(data)
        self.has_next, self.next_batch = reader.has_next, reader.next_batch
        self.size_in_bytes = reader.size_in_bytes


class _LenientBatches:
    """The batches of a fetch from an offset on, through aiokafka's slower reader in Python."""

    def __init__(self, data: bytes, offset: int) -> None:
        self._batches: list[_LenientBatch] = []
        start = 0
        while start + _BATCH_HEAD.size <= len(data):
            end = start + _BATCH_HEAD.size + _BATCH_HEAD.unpack_from(data, start)[1]
            if end <= len(data) and (batch := _LenientBatch(data[start:end])).next_offset > offset:
                self._batches.append(batch)
            start = end
        self._batches.reverse()

    def has_next(self) -> bool:
        return bool(self._batches)

    def next_batch(self) -> "_LenientBatch":
        return self._batches.pop()


class _LenientBatch(_DefaultRecordBatchPy):  # type: ignore[misc]
    """A record batch whose header names are decoded with replacement characters."""

    _buffer: bytearray

    def __iter__(self) -> "_LenientBatch":
        super().__iter__()
        self._buffer = _LenientBytes(self._buffer)
        return self


class _LenientBytes(bytearray):
    """Bytes whose slices always decode."""

    def __getitem__(self, index: Any) -> Any:
        part = super().__getitem__(index)
        return _LenientBytes(part) if isinstance(index, slice) else part

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)


async def _send_token_or_fail(authenticator: OAuthAuthenticator, reply: bytes | None) -> Any:
    """A broker answers a good token with nothing. aiokafka takes its refusal for success."""
    if reply:
        raise SaslAuthenticationFailed(f"the token was refused: {reply.decode(errors='replace')}")
    return await _send_token(authenticator, reply)
