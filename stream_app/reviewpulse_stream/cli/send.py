"""`send`: files to the input topic."""

from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import counted, say
from reviewpulse_stream.kafka.blocking import run_on_kafka

if TYPE_CHECKING:
    from reviewpulse_stream.cli.reading import ReviewFiles
    from reviewpulse_stream.settings import Settings


@options.with_settings(broker=options.Broker, **options.FILE_INPUT)
def send(settings: "Settings", files: options.Files) -> None:
    """Write reviews to the input topic. Sending a file again counts nothing twice."""
    from reviewpulse_stream.cli.reading import ReviewFiles

    with ReviewFiles(files, settings, lasting_ids=True) as reviews:
        run_on_kafka(_send(reviews, settings))


async def _send(reviews: "ReviewFiles", settings: "Settings") -> None:
    from reviewpulse_stream.kafka.feed import open_feed

    oldest = datetime.now(UTC) - timedelta(days=settings.retention_days)
    too_old = 0
    async with open_feed(settings) as feed:
        for batch in reviews.batches():
            await feed.send_reviews(batch)
            too_old += sum(bool(review.timestamp and review.timestamp < oldest) for review in batch)
    say(f"Sent {counted(feed.confirmed, 'review')} to {feed.topic}.")
    if too_old:
        say(
            f"note: {too_old:,} of them are older than retention_days ({settings.retention_days}), "
            "so they are analysed but not counted; raise it on the workers, or use `aggregate`"
        )
