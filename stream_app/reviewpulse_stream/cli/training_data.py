"""Gathers labelled reviews for training and for the gate, from files and from the input topic."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from aiokafka import ConsumerRecord
from msgspec.structs import replace

from reviewpulse.epoch import milliseconds
from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.times import TimeReader
from reviewpulse.records.review import Review
from reviewpulse_stream.cli.output import Progress, counted, say, tally
from reviewpulse_stream.cli.reading import ReviewFiles
from reviewpulse_stream.kafka.avro import decoder_for
from reviewpulse_stream.kafka.blocking import run_on_kafka
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.dead_letters import position, replayed_from
from reviewpulse_stream.kafka.tail import MissingTopic, Tail, open_tail
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings
from reviewpulse_train.data.corrections import is_corrections, read_corrections
from reviewpulse_train.data.labels import checked, has_label
from reviewpulse_train.data.sampling import ReviewSample

_GATE_REVIEWS, _NEWEST_REVIEWS = 20_000, 5_000
_STRAY_LABELS = 0.02
"""More impossible labels than this share are no slips: the scale or a field is wrong."""


def from_files(
    files: Sequence[Path], settings: Settings, rating_scale: int, limit: int
) -> tuple[list[Review], bool]:
    """The reviews, and whether any record was refused."""
    sheets = [path for path in files if is_corrections(path, settings.encoding)]
    corrected = [review for path in sheets for review in read_corrections(path, settings.encoding)]
    others = [path for path in files if path not in sheets]
    reader = ReviewFiles(others, settings, need_times=False)
    # Mentions are few and dear, so a flood of other reviews must not crowd them out.
    sample, marked = ReviewSample(limit), ReviewSample(limit)
    for review in (checked(review, rating_scale) for review in reader):
        sample.add(review)
        (marked.amend if review.mentions is None and not review.deleted else marked.add)(review)
    if reader.refused:
        say(f"note: skipped {counted(reader.refused.total(), 'record')} ({tally(reader.refused)})")
    corrected += [review for review in marked.reviews() if review.mentions is not None]
    rest = [review for review in _taken(sample, "the files") if review.mentions is None]
    return corrected + rest, bool(reader.refused)


def from_topic(
    settings: Settings, since: datetime, until: datetime | None, rating_scale: int, limit: int
) -> list[Review]:
    """The reviews that reached Kafka in this range, as they stand now."""
    reader = _TopicReader(settings, limit)

    async def read() -> None:
        async with open_tail(client_options(settings), reader.topic) as tail:
            await tail.skip_to_time(milliseconds(since))
            await reader.read(tail, milliseconds(since), milliseconds(until) if until else None)
            if until:
                # Later edits and deletions count too, whichever partition they are on.
                await tail.skip_to_time(milliseconds(until))
                await reader.amend(tail)

    run_on_kafka(read())
    return reader.reviews(rating_scale)


def time_range(
    settings: Settings, since: str, until: str | None
) -> tuple[datetime, datetime | None]:
    read = TimeReader(settings).read
    start, end = read(since), read(until)
    if start is None or (until and not (end and start < end)):
        raise ReviewPulseError("--since must be a time such as 2027-01-31, and before --until")
    return start, end


def gate_reviews(settings: Settings, files: Sequence[Path], rating_scale: int = 5) -> list[Review]:
    """The reviews in `files`, or without any, the newest on the input topic."""
    if files:
        reviews, _ = from_files(files, settings, rating_scale, _GATE_REVIEWS)
        if not any(map(has_label, reviews)):
            raise ReviewPulseError(
                "nothing to compare on: no review has a rating, a sentiment, a category or mentions"
            )
        return reviews
    reader, options = _TopicReader(settings, _NEWEST_REVIEWS), client_options(settings)

    async def read() -> None:
        async with open_tail(options, reader.topic) as tail:
            await tail.skip_to_last(_NEWEST_REVIEWS)
            await reader.read(tail, -1, None)

    with suppress(MissingTopic):
        run_on_kafka(read())
    return reader.reviews(rating_scale)


class _TopicReader:
    def __init__(self, settings: Settings, limit: int) -> None:
        self.topic = PipelineTopics(settings).input.name
        self._decoder, self._sample = decoder_for(settings), ReviewSample(limit)
        self._refused: Counter[str] = Counter()

    async def read(self, tail: Tail, since: int, until: int | None) -> None:
        with Progress("records") as progress:
            async for records in tail.batches():
                for record in records:
                    if until is None or record.timestamp < until:
                        self._take(record, inside=record.timestamp >= since)
                progress.advance(len(records))

    async def amend(self, tail: Tail) -> None:
        async for records in tail.batches():
            for record in records:
                self._take(record, inside=False)

    def _take(self, record: ConsumerRecord, inside: bool) -> None:
        try:
            review = self._decoder.decode(record.value, record.key)
        except BadRecord as error:
            self._refused[error.cause] += inside
            return
        review = review if review.id else replace(review, id=position(record))
        partition = None if replayed_from(record) else record.partition
        (self._sample.add if inside else self._sample.amend)(review, partition, record.timestamp)

    def reviews(self, rating_scale: int) -> list[Review]:
        sampled, sound, faults = _taken(self._sample, self.topic), [], []
        for review in sampled:
            try:
                sound.append(checked(review, rating_scale))
            except ReviewPulseError as error:
                faults.append(error)
        labelled = sum(bool(review.rating or review.mentions) for review in sampled)
        if len(faults) > max(5, _STRAY_LABELS * labelled):
            raise ReviewPulseError(f"{len(faults):,} labels are impossible, such as {faults[0]}")
        if refused := self._refused + Counter({"impossible_label": len(faults)}):
            say(f"note: skipped {counted(refused.total(), 'record')} ({tally(refused)})")
        return sound


def _taken(sample: ReviewSample, source: str) -> list[Review]:
    reviews = sample.reviews()
    if not sample.is_whole:
        say(f"note: took an even sample of {counted(len(reviews), 'review')} from {source}")
    if sample.superseded:
        replaced = counted(sample.superseded, "record")
        say(f"note: left out {replaced} that a later one with the same id replaces or deletes")
    return reviews
