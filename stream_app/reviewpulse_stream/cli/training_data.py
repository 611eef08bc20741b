"""Gathers labelled reviews for training and for the gate, from files and from the input topic."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.times import TimeReader
from reviewpulse.records.review import Review
from reviewpulse_stream.cli.output import Progress, counted, say, tally
from reviewpulse_stream.cli.reading import ReviewFiles
from reviewpulse_stream.kafka.blocking import run_on_kafka
from reviewpulse_stream.kafka.input_sampler import InputSampler
from reviewpulse_stream.kafka.tail import MissingTopic
from reviewpulse_stream.settings import Settings
from reviewpulse_train.data.corrections import is_corrections, read_corrections
from reviewpulse_train.data.labels import checked, has_label, teaches_reader
from reviewpulse_train.data.sampling import ReviewSample

_GATE_REVIEWS, _NEWEST_REVIEWS = 20_000, 5_000
_STRAY_LABELS = 0.02
"""More impossible labels than this share are no slips: the scale or a field is wrong."""


def from_files(
    files: Sequence[Path],
    settings: Settings,
    rating_scale: int,
    limit: int,
    taxonomy: Taxonomy | None = None,
) -> tuple[list[Review], bool]:
    """The reviews, and whether any record was refused. A sheet's ids must be in `taxonomy`."""
    sheets = [path for path in files if is_corrections(path, settings.encoding)]
    corrected = [r for path in sheets for r in read_corrections(path, settings.encoding, taxonomy)]
    others = [path for path in files if path not in sheets]
    reader = ReviewFiles(others, settings, need_times=False)
    # Mentions and dangers are few and dear, so a flood of other reviews must not crowd them out.
    sample, marked = ReviewSample(limit), ReviewSample(limit)
    for review in (checked(review, rating_scale) for review in reader):
        sample.add(review)
        (marked.add if teaches_reader(review) or review.deleted else marked.amend)(review)
    if reader.refused:
        say(f"note: skipped {counted(reader.refused.total(), 'record')} ({tally(reader.refused)})")
    corrected += filter(teaches_reader, marked.reviews())
    rest = [review for review in _taken(sample, "the files") if not teaches_reader(review)]
    return corrected + rest, bool(reader.refused)


def from_topic(
    settings: Settings, since: datetime, until: datetime | None, rating_scale: int, limit: int
) -> list[Review]:
    """The reviews that reached Kafka in this range, as they stand now."""
    reader = InputSampler(settings, limit)
    with Progress("records") as progress:
        run_on_kafka(reader.read_range(since, until, progress.advance))
    return _sound_reviews(reader, rating_scale)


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
                "nothing to compare on: no review has a rating, a sentiment, a category, mentions "
                "or a danger"
            )
        return reviews
    reader = InputSampler(settings, _NEWEST_REVIEWS)
    with suppress(MissingTopic), Progress("records") as progress:
        run_on_kafka(reader.read_newest(_NEWEST_REVIEWS, progress.advance))
    return _sound_reviews(reader, rating_scale)


def _sound_reviews(reader: InputSampler, rating_scale: int) -> list[Review]:
    """The sample without its impossible labels. More than a few of those are an error."""
    sampled, sound, faults = _taken(reader.sample, reader.topic), [], []
    for review in sampled:
        try:
            sound.append(checked(review, rating_scale))
        except ReviewPulseError as error:
            faults.append(error)
    labelled = sum(bool(review.rating or review.mentions) for review in sampled)
    if len(faults) > max(5, _STRAY_LABELS * labelled):
        raise ReviewPulseError(f"{len(faults):,} labels are impossible, such as {faults[0]}")
    if refused := reader.refused + Counter({"impossible_label": len(faults)}):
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
