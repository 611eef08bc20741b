"""What the stages after the analysis share: reading packed records, and expiring state."""

import itertools
import logging
import math
from collections.abc import Callable, Iterator
from typing import TypeVar

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.epoch import DAY
from reviewpulse.state.base import Entries
from reviewpulse.state.keys import CommonKeys
from reviewpulse_stream.runtime.context import StageContext
from reviewpulse_stream.runtime.store import TaskState

Item = TypeVar("Item")

_SWEEP_SECONDS = 60
_SWEEPS_A_DAY = 1440
_LEAST_SWEEP = 2000

log = logging.getLogger(__name__)


def unpack(
    records: list[ConsumerRecord], decoder: "msgspec.msgpack.Decoder[list[Item]]"
) -> Iterator[Item]:
    for record in records:
        try:
            items = decoder.decode(record.value or b"")
        except msgspec.MsgspecError:
            log.warning("Offset %d of %s is not from a worker", record.offset, record.topic)
        else:
            yield from items


class Sweeper:
    """Walks through the state about once a day, a slice at a time, and forgets what has expired."""

    def __init__(
        self, context: StageContext, expire: Callable[[Entries, int], None], state: TaskState
    ) -> None:
        self._context = context
        self._expire = expire
        self._state = state
        self._last_sweep = -math.inf

    def sweep_if_due(self) -> None:
        """Call it before a batch's own writes, since it reads only what is committed."""
        now = self._context.clock()
        if abs(now - self._last_sweep) < _SWEEP_SECONDS:  # The clock may have been set back.
            return
        self._last_sweep = now
        size = max(_LEAST_SWEEP, self._state.worker_key_count() // _SWEEPS_A_DAY)
        cursor = self._state.get(CommonKeys.SWEEP_CURSOR)
        entries = list(itertools.islice(self._state.scan(cursor or b""), size))
        time_policy = self._context.time_policy()
        # The extra day is for versions that were accepted in time and are still on their way.
        kept = (self._context.settings.retention_days + 1) * DAY + time_policy.window
        self._expire(entries, time_policy.now - kept)
        if len(entries) == size:
            last_key, _ = entries[-1]
            self._state[CommonKeys.SWEEP_CURSOR] = last_key
        elif cursor:
            del self._state[CommonKeys.SWEEP_CURSOR]
