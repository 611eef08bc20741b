"""Times as whole milliseconds since 1970, which is how Kafka and the state hold them."""

from datetime import UTC, datetime, timedelta

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MINUTE = 60_000
DAY = 24 * 60 * MINUTE


def milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1000)


def moment(time: int) -> datetime:
    return EPOCH + timedelta(milliseconds=time)
