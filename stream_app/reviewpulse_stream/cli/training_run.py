"""What `train` and `retrain` share: a run's reviews, and the folder that lets it go on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

import msgspec

from reviewpulse.bundle.folder import Bundle
from reviewpulse.intake.options import InputOptions
from reviewpulse.records.review import Review
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.settings import Settings
from reviewpulse_train.data.plan import TooLittleData
from reviewpulse_train.fitting.work import WorkFolder
from reviewpulse_train.progress import say

_TOPIC_SECONDS = 12 * 3600
"""A run that was stopped longer ago reads the topic again, since reviews get deleted."""


@contextmanager
def resumable(
    folder: Path,
    settings: Settings,
    base: Bundle,
    choices: object,
    from_files: list[Review],
    read_topic: Callable[[], list[Review]] | None,
) -> Iterator[tuple[WorkFolder, list[Review]]]:
    """A stopped run goes on if its base, its files' reviews and its `choices` are the same."""
    reading = [getattr(settings, name) for name in InputOptions.__struct_fields__]
    source = settings.broker, PipelineTopics(settings).input.name, reading
    inputs = version("reviewpulse"), base.digest, choices, from_files, source
    work = WorkFolder.of_run(folder, inputs, _TOPIC_SECONDS if read_topic else float("inf"))
    try:
        from_topic = []
        if read_topic:
            kept = work.stage("reviews", lambda: {"all.json": msgspec.json.encode(read_topic())})
            from_topic = msgspec.json.decode(kept["all.json"], type=list[Review])
        yield work, from_files + from_topic
    except BaseException as error:
        if isinstance(error, TooLittleData) or not any(work.folder.iterdir()):
            work.remove()
        else:
            say(f"the finished stages are in {folder}; the same command goes on from there")
        raise
    work.remove()
