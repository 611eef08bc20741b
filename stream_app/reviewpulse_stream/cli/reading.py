"""Reads a command's files in batches, and reports what it refuses on the way."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, Self, TypeVar

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.files import SAMPLE_ROWS, STDIN, ReviewReader
from reviewpulse.intake.options import InputOptions
from reviewpulse.records.review import Review
from reviewpulse_stream.cli.output import Progress, counted, say, tally
from reviewpulse_stream.outlook import fast_gain

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer

Outcome = TypeVar("Outcome")

BATCH_SIZE = 1_000
BATCH_CHARACTERS = 44_000
"""Long reviews make short batches, so that memory does not depend on the input."""
_CAREFUL_CHARACTERS = 16_000
"""A few seconds of work, so that the cores end at about the same time."""
_SHOWN_OF_A_CAUSE = 100


def batched(
    reviews: Iterable[Review], size: int = BATCH_SIZE, most_characters: int = BATCH_CHARACTERS
) -> Iterator[list[Review]]:
    batch: list[Review] = []
    characters = 0
    for review in reviews:
        batch.append(review)
        characters += len(review.text)
        if len(batch) >= size or characters >= most_characters:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


class ReviewFiles:
    """The reviews in a command's files. `ReviewReader` explains the options.

    Use as a context manager: leaving it exits with status 1 if any record was refused.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        options: InputOptions,
        *,
        progress: bool = True,
        lasting_ids: bool = False,
        need_times: bool = True,
    ) -> None:
        for path in paths:
            if path != STDIN and (path.is_dir() or not path.exists()):
                reason = "is a folder; name the files in it" if path.is_dir() else "no such file"
                raise ReviewPulseError(f"{path}: {reason}")
        self.accepted = 0
        self.refused: Counter[str] = Counter()
        self._paths = paths
        self._reader = ReviewReader(options, lasting_ids=lasting_ids, need_times=need_times)
        self._progress = progress
        self._files_read = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None and self.refused:
            self._fail()

    def __iter__(self) -> Iterator[Review]:
        for batch in self.batches():
            yield from batch

    def batches(self, size: int = BATCH_SIZE) -> Iterator[list[Review]]:
        with Progress("reviews", shown=self._progress) as progress:
            for batch in batched(self._reviews(), size):
                yield batch
                progress.advance(len(batch), self._expected())

    def analysed(
        self, analyzer: "Analyzer", work: Callable[[list[Review]], Outcome]
    ) -> Iterator[tuple[list[Review], Outcome]]:
        """Each batch with what `work` makes of it, on several cores: see `in_order`."""
        from reviewpulse_stream.cli.parallel import in_order

        characters = _CAREFUL_CHARACTERS if analyzer.effort == "careful" else BATCH_CHARACTERS
        batches, started = batched(self._reviews(), BATCH_SIZE, characters), time.process_time()
        with Progress("reviews", shown=self._progress) as progress:
            for batch, outcome in in_order(analyzer, work, batches):
                yield batch, outcome
                gain = fast_gain(analyzer.reader.careful_seconds, time.process_time() - started)
                progress.advance(len(batch), self._expected(), gain)

    def current(self) -> list[Review]:
        """The reviews as they stand after all edits and deletions, in their order."""
        from reviewpulse_train.data.sampling import ReviewSample

        reviews = list(self)
        copies = Counter(review.id for review in reviews)
        changed = ReviewSample(sys.maxsize)
        for review in reviews:
            if copies[review.id] > 1:
                changed.add(review)
        latest = set(map(id, changed.reviews()))
        return [r for r in reviews if not r.deleted and (copies[r.id] == 1 or id(r) in latest)]

    def _expected(self) -> float:
        """About how many reviews the files hold. 0 for a pipe, a workbook or a Parquet file."""
        bytes_read, paths = self._reader.bytes_read, self._paths
        if self._files_read == len(paths):
            return self.accepted
        # The first rows are read ahead, to choose the columns.
        if self.accepted < SAMPLE_ROWS or bytes_read is None:
            return 0
        if not all(path != STDIN and path.is_file() for path in paths):
            return 0
        sizes = [path.stat().st_size for path in paths]
        return self.accepted * sum(sizes) / (sum(sizes[: self._files_read]) + bytes_read() or 1)

    def _fail(self) -> NoReturn:
        read = counted(self.accepted, "review")
        say(f"{read} read, {self.refused.total():,} refused ({tally(self.refused)})")
        raise typer.Exit(1)

    def _refuse(self, error: BadRecord) -> None:
        self.refused[error.cause] += 1
        if self.refused[error.cause] <= _SHOWN_OF_A_CAUSE:
            say(f"error: {error}")
        elif self.refused[error.cause] == _SHOWN_OF_A_CAUSE + 1:
            say(f"error: further {error.cause} records are only counted")

    def _reviews(self) -> Iterator[Review]:
        for path in self._paths:
            before = self.accepted + self.refused.total()
            for review in self._reader.reviews(path):
                if isinstance(review, BadRecord):
                    self._refuse(review)
                else:
                    self.accepted += 1
                    yield review
            if self.accepted + self.refused.total() == before:
                say(f"note: {path} holds no reviews")
            self._files_read += 1
        if self.refused and not self.accepted:
            # Stopping here keeps an earlier output from being replaced by an empty one.
            self._fail()
