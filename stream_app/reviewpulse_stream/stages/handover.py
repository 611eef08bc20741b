"""Moves what release 0.2.0's single alerts task held to the tasks of the detect stage.

The alerts task sends each its share of the state and of the unread queue, and then says that it is
done. Until then a detect task holds its records back, so that no review overtakes its history.
"""

from collections import defaultdict
from collections.abc import Callable
from itertools import islice

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.alerts.messages import by_shard
from reviewpulse.alerts.published import PublishedAlerts
from reviewpulse.alerts.upgrade import moved_entries
from reviewpulse.counting.versions import ReviewChange
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import StoredInteger, Table
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.outbox import Outbox
from reviewpulse_stream.runtime.stage import Process
from reviewpulse_stream.runtime.store import TaskState
from reviewpulse_stream.runtime.task import POSITION
from reviewpulse_stream.stages.upkeep import unpack

_STATE_KEY, _QUEUE_KEY, _DONE_KEY = b"old state", b"old queue", b"done"
_ENTRIES = msgspec.msgpack.Decoder(list[tuple[bytes, bytes]])
_REVIEW_CHANGES = msgspec.msgpack.Decoder(list[ReviewChange])
_ENTRIES_AT_ONCE = 10_000
_BYTES_AT_ONCE = 6 << 20

_IS_DONE = StoredInteger(AlertKeys.HANDED_OVER)
_HELD = Table(AlertKeys.HELD_RECORD, tuple[bytes | None, bytes | None])
"""The key and value of each record that waits, the old queue's first and then by offset."""


class Handover:
    """The alerts task's side."""

    def __init__(self, context: StageContext, state: TaskState, published: PublishedAlerts) -> None:
        self._context = context
        self._state = state
        self._published = published
        self._cursor = b""

    def step(self, unread: list[ConsumerRecord], outbox: Outbox) -> None:
        """Call it first in each batch, with the batch's records of review changes."""
        context, state = self._context, self._state
        topic = context.cluster.topics.review_changes
        end = context.cluster.upgrade.review_changes_end
        for shard, changes in by_shard(unpack(unread, _REVIEW_CHANGES), context.shard).items():
            outbox.send_packed(topic, shard, changes, _QUEUE_KEY)
        if not end or _IS_DONE.get(state):
            return
        entries = list(islice(state.scan(self._cursor), _ENTRIES_AT_ONCE))
        shards = defaultdict(list)
        for name, key, value in moved_entries(state, entries, self._published):
            shards[context.shard(name)].append((key, value))
        for shard, moved in shards.items():
            outbox.send_packed(topic, shard, moved, _STATE_KEY)
        if entries:
            self._cursor = entries[-1][0] + b"\0"
        if len(entries) < _ENTRIES_AT_ONCE and POSITION.get(state) >= end:
            _IS_DONE.set(state, 1)
            for shard in range(context.cluster.layout.shards):
                outbox.send(topic, shard, _DONE_KEY, b"")


class Reception:
    """A detect task's side. It starts the engine once all the old state is committed."""

    def __init__(self, state: TaskState, start_engine: Callable[[], Process]) -> None:
        self._state = state
        self._start_engine = start_engine
        self._engine: Process | None = None
        self._is_holding = True

    def process(self, records: list[ConsumerRecord], outbox: Outbox) -> None:
        state = self._state
        if self._engine is None and _IS_DONE.get(state):
            self._engine = self._start_engine()
        if self._engine and self._is_holding:
            released, self._is_holding = self._release()
            if not self._is_holding:
                records = released + records
            else:
                self._engine(released, outbox)
        if self._engine and not self._is_holding:
            return self._engine(records, outbox)
        for record in records:
            if record.key == _DONE_KEY:
                _IS_DONE.set(state, 1)
            elif record.key == _STATE_KEY:
                for key, value in unpack([record], _ENTRIES):
                    state[key] = value
            else:
                name = bytes([record.key != _QUEUE_KEY]) + record.offset.to_bytes(8)
                _HELD.set(state, name, (record.key, record.value))

    def _release(self) -> tuple[list[ConsumerRecord], bool]:
        """The first records that wait, and whether there are more."""
        records: list[ConsumerRecord] = []
        size = 0
        for name, held in _HELD.scan(self._state):
            if size >= _BYTES_AT_ONCE:
                return records, True
            key, value = _HELD.decode(held)
            offset, size = int.from_bytes(name[-8:]), size + len(held)
            records.append(ConsumerRecord("", 0, offset, 0, 0, key, value, None, 0, 0, ()))
            del self._state[name]
        return records, False
