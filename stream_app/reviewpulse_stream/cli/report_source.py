"""Where `report` gets its store: from files, from the pipeline, or from an earlier --keep."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import Review
from reviewpulse.reporting.catalogue import Catalogue
from reviewpulse.reporting.segments import COLUMNS, UNITS
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.store import ReviewStore
from reviewpulse_stream.cli.output import Progress, counted, say
from reviewpulse_stream.cli.reading import ReviewFiles
from reviewpulse_stream.settings import Settings

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer
    from reviewpulse.counting.versions import ReviewVersion

STORE_SUFFIX = ".duckdb"


def open_source(
    stack: ExitStack,
    settings: Settings,
    files: list[Path],
    wanted: Selection,
    by: str | None,
    keep: Path | None,
) -> tuple[ReviewStore, Catalogue]:
    """The store, which is open as long as the stack, and the names of its problems."""
    if keep and keep.suffix != STORE_SUFFIX:
        raise ReviewPulseError(f"--keep {keep}: the name must end in {STORE_SUFFIX}")
    if any(path.suffix == STORE_SUFFIX for path in files):
        if len(files) > 1 or keep:
            raise ReviewPulseError(f"give a {STORE_SUFFIX} file alone, and without --keep")
        store = stack.enter_context(ReviewStore(files[0], read_only=True))
        kept = store.progress.catalogue
        return store, kept if kept and not settings.taxonomy else _catalogue(settings.taxonomy)
    if not files:
        store = stack.enter_context(ReviewStore(keep) if keep else ReviewStore.temporary())
        return store, _read_pipeline(store, settings)

    # To ask about an attribute is to name it, so it is kept.
    asked = {name for name, _ in wanted.attributes} | {by} - {None, *COLUMNS, *UNITS}
    own = sorted(map(str, asked - set(settings.attribute_names())))
    settings = replace(settings, attribute_fields=(*settings.attribute_fields, *own))
    reviews = stack.enter_context(ReviewFiles(files, settings))
    analyzer = settings.load_analyzer()
    catalogue = Catalogue.of(analyzer.taxonomy)
    if keep:
        with _replacing(keep) as store:
            _read_files(store, reviews, analyzer, Selection())
            store.apply([], 0, catalogue=catalogue)
        return stack.enter_context(ReviewStore(keep, read_only=True)), catalogue
    store = stack.enter_context(ReviewStore.temporary())
    _read_files(store, reviews, analyzer, wanted)
    return store, catalogue


@contextmanager
def _replacing(path: Path) -> Iterator[ReviewStore]:
    """A new store, which takes the place of an earlier one only when it is whole."""
    if not path.parent.is_dir():
        raise ReviewPulseError(f"{path.parent}: no such folder")
    with ReviewStore.temporary(path.parent) as store:
        yield store
        if store.progress.dirty_since is not None:
            store.rewrite()
        store.close()
        store.path.replace(path)


def _read_files(
    store: ReviewStore, reviews: ReviewFiles, analyzer: "Analyzer", wanted: Selection
) -> None:
    from reviewpulse.counting.versions import FUTURE
    from reviewpulse.reporting.filling import StoreFiller

    filler, future, undated = StoreFiller(store), 0, 0

    def analyse(batch: list[Review]) -> "tuple[list[tuple[str | None, ReviewVersion]], int]":
        # Other products' reviews are not read. They are kept, for edits and for error messages.
        batch = [
            replace(review, text="")
            if wanted.products and (review.product_id or "") not in wanted.products
            else review
            for review in batch
        ]
        results = analyzer.analyze(batch)
        versions = filler.versions(batch, results, analyzer)
        return versions, sum(FUTURE in result.flags for result in results)

    for batch, (versions, ahead) in reviews.analysed(analyzer, analyse):
        filler.add(versions)
        future += ahead
        undated += sum(review.timestamp is None and not review.deleted for review in batch)
    filler.flush()
    if future:
        say(f"note: left out {counted(future, 'review')} dated in the future")
    if undated:
        say(f"note: put {counted(undated, 'review')} without a timestamp at the present time")


def _read_pipeline(store: ReviewStore, settings: Settings) -> Catalogue:
    import time

    from reviewpulse_stream.kafka.blocking import run_on_kafka
    from reviewpulse_stream.kafka.connection import client_options
    from reviewpulse_stream.kafka.store_feed import open_store_feed
    from reviewpulse_stream.kafka.topics import PipelineTopics
    from reviewpulse_stream.releases.publishing import find_active

    async def catch_up() -> None:
        topics = PipelineTopics(settings)
        async with open_store_feed(store, client_options(settings), topics) as feed:
            with Progress("percent", 100) as progress:

                async def show(_: float) -> None:
                    progress.advance(int(100 * feed.progress) - progress.done)

                await feed.catch_up(show)

    if store.progress.catalogue and not store.progress.source:
        raise ReviewPulseError(f"{store.path} holds reviews from files; choose another name")
    run_on_kafka(catch_up())
    if settings.taxonomy:
        catalogue = _catalogue(settings.taxonomy)
    else:
        catalogue = Catalogue.of(find_active(settings).bundle.taxonomy())
    now = round(time.time() * 1000)
    store.apply([], now, catalogue=catalogue)
    store.tidy(now, settings.history_days)
    return catalogue


def _catalogue(taxonomy: Path | None) -> Catalogue:
    from reviewpulse.aspects.taxonomy import Taxonomy

    return Catalogue.of(Taxonomy.load(taxonomy))
