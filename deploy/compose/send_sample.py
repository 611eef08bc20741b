"""Sends the demo's sample to the configured broker, with its times moved up to now."""

import asyncio
from datetime import UTC, datetime, timedelta

from reviewpulse.intake.options import InputOptions
from reviewpulse_stream.cli.reading import ReviewFiles
from reviewpulse_stream.demo import SAMPLE
from reviewpulse_stream.demo.replay import moved_to
from reviewpulse_stream.kafka.feed import open_feed
from reviewpulse_stream.settings import load_settings


async def main() -> None:
    with ReviewFiles([SAMPLE], InputOptions()) as source:
        reviews = moved_to(datetime.now(UTC), list(source), timedelta(minutes=1))
    async with open_feed(load_settings()) as feed:
        await feed.send_reviews(reviews)
    print(f"Sent {feed.confirmed} reviews to {feed.topic}.")


asyncio.run(main())
