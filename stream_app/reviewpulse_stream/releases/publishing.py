"""The way of a bundle into service: trial, gate, store and announcement."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec

from reviewpulse.analyzer import Analyzer
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle.store import BundleStore
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import Review
from reviewpulse.verification import load_verified
from reviewpulse_stream.kafka.blocking import run_on_kafka
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.tail import MissingTopic, open_tail
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.releases.announcements import OWN, Announcement, announce, read_announced
from reviewpulse_stream.settings import Settings


class BundleRefused(ReviewPulseError):
    """The gate found the candidate worse than the active bundle."""


class _Named(msgspec.Struct):
    """The one field of a result that names its bundle."""

    model: str


@dataclass(frozen=True)
class ActiveRelease:
    """What was active at one moment. Publishing against it fails if that has changed since."""

    settings: Settings
    announced: Announcement

    @cached_property
    def store(self) -> BundleStore:
        if not self.settings.store:
            raise ReviewPulseError("no store is set; give --store, the same that the workers have")
        return BundleStore(self.settings.store)

    @cached_property
    def bundle(self) -> Bundle:
        model = self.announced.model
        if self.announced.release == OWN:
            return Bundle.load(self.settings.model)
        store = self.store
        try:
            return store.get(model)
        except ReviewPulseError as error:
            raise ReviewPulseError(
                f"the active bundle, published to {model.store}, cannot be loaded: {error}; "
                "check --store, or publish that bundle again, or roll back"
            ) from None


def find_active(settings: Settings) -> ActiveRelease:
    return ActiveRelease(settings, run_on_kafka(read_announced(settings)))


def publish_bundle(
    settings: Settings,
    candidate: Bundle,
    active: ActiveRelease,
    say: Callable[[str], None],
    *,
    reviews: Sequence[Review] = (),
    taxonomy: Taxonomy | None = None,
    force: bool = False,
) -> str:
    """Returns the version published, and gives `say` each line for the user.

    `force` overrides the comparison, and no other check.
    """
    store, announced = active.store, active.announced
    if taxonomy:
        candidate = candidate.with_taxonomy(taxonomy)
    try:
        before = active.bundle
    except ReviewPulseError as error:
        if not force and candidate.digest != announced.model.digest:
            raise
        before = None
        if force:
            say(f"note: overridden: {error}")
    if (
        before
        and BundleFiles.TAXONOMY in before.files
        and BundleFiles.TAXONOMY not in candidate.files
    ):
        # Groups change only when someone means them to.
        candidate = candidate.with_taxonomy(before.taxonomy())
    candidate = store.admit(candidate)
    for past in (change.release for change in announced.model.history):
        if past.version == candidate.version and past.digest != candidate.digest:
            raise ReviewPulseError(
                f"{past.version} was published with other content; a version never changes"
            )
    analyzer = load_verified(candidate, settings.taxonomy, settings.effort)

    is_active = candidate.digest == announced.model.digest
    objections = []
    if before and not is_active:
        if announced.release == OWN:
            objections += run_on_kafka(_other_model_in_use(settings, announced, before))
        objections += _compare(analyzer, before, settings, reviews, say)
    if objections and not force:
        raise BundleRefused(f"{candidate.version} is refused: {'; '.join(objections)}")
    for objection in objections:
        say(f"note: overridden: {objection}")

    release = store.put(candidate)
    if is_active and not announced.unreadable:
        say(f"{candidate.version} is already active, and its copy in {store.url} is sound.")
    else:
        forced = bool(objections) or (before is None and not is_active)
        run_on_kafka(announce(settings, announced, announced.published(release, store.url, forced)))
        say(f"Published {candidate.version} to {store.url}. Workers switch within seconds.")
    return candidate.version


def _compare(
    candidate: Analyzer,
    before: Bundle,
    settings: Settings,
    reviews: Sequence[Review],
    say: Callable[[str], None],
) -> list[str]:
    from reviewpulse_train.data.baseline import baseline
    from reviewpulse_train.evaluation.gate import compare

    old, new = before.taxonomy(settings.taxonomy), candidate.taxonomy
    for change, groups in (
        ("adds", new.groups.keys() - old.groups.keys()),
        ("drops", old.groups.keys() - new.groups.keys()),
    ):
        if groups:
            say(f"note: the taxonomy {change} the groups {', '.join(sorted(groups))}")
    if candidate.bundle.files | {BundleFiles.TAXONOMY: b""} == before.files | {
        BundleFiles.TAXONOMY: b""
    }:
        return []  # The models are the same, and what the groups should be is the user's choice.
    # With one taxonomy on both sides, the figures differ only by the models.
    verdict = compare(candidate, baseline(before, new, candidate.effort), reviews)
    for line in verdict.lines():
        say(line)
    return verdict.reasons


async def _other_model_in_use(
    settings: Settings, announced: Announcement, own: Bundle
) -> list[str]:
    """Until a bundle is published, only the results tell which one the workers were given."""
    options, topic = client_options(settings), PipelineTopics(settings).analyzed.name
    try:
        async with open_tail(options, topic) as tail:
            await tail.skip_to_last(100)
            records = [record async for batch in tail.batches() for record in batch]
        newest = max(records, key=lambda record: record.timestamp)
        version = msgspec.json.decode(newest.value or b"", type=_Named).model
    except (MissingTopic, ValueError):  # No result yet, or none that can be read.
        return []
    if version in (own.version, *(change.release.version for change in announced.model.history)):
        return []
    return [
        f"it was compared with {own.version}, but the newest result is from {version}; "
        "give the workers' bundle as --model"
    ]
