"""The time by the brokers' clock, so that a worker's own may be wrong.

Brokers refuse records that are dated over an hour ahead, and retention depends on the time.
"""

import logging
import time

from aiokafka import AIOKafkaProducer

from reviewpulse_stream.kafka.connection import ClientOptions, closing
from reviewpulse_stream.kafka.topics import KafkaTopic

_LOG_APPEND_TIME = 1
_TOLERANCE_SECONDS = 1
_WORTH_A_WARNING_SECONDS = 60

log = logging.getLogger(__name__)


class BrokerClock:
    """Gives seconds since 1970. Until it is set, it follows this machine's clock."""

    def __init__(self) -> None:
        self._offset: float | None = None
        """From the monotonic clock, which nobody can move."""

    def __call__(self) -> float:
        return time.time() if self._offset is None else time.monotonic() + self._offset

    async def set(self, options: ClientOptions, topic: KafkaTopic) -> None:
        """Writes a record to a topic whose records the broker dates, and reads the receipt."""
        async with closing(AIOKafkaProducer(acks="all", **options)) as producer:
            await producer.start()
            sent = self()
            receipt = await producer.send_and_wait(
                topic.name, b"", b"clock", partition=0, timestamp_ms=int(sent * 1000)
            )
            now = self()
        if receipt.timestamp_type != _LOG_APPEND_TIME:
            return
        stamp = receipt.timestamp / 1000
        if not sent - _TOLERANCE_SECONDS <= stamp <= now + _TOLERANCE_SECONDS:
            if abs(now - stamp) > _WORTH_A_WARNING_SECONDS:
                log.warning(
                    "This machine's clock is %+.0f s from the brokers', so theirs is used",
                    time.time() - stamp,
                )
            now = stamp
        self._offset = now - time.monotonic()
