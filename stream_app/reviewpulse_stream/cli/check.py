"""`check`: tries the settings, the model, the broker and a few records. It changes nothing."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import Review
from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import counted, printable
from reviewpulse_stream.kafka.blocking import run_on_kafka

if TYPE_CHECKING:
    from reviewpulse.intake.decoder import ReviewDecoder
    from reviewpulse_stream.settings import Settings

_VERDICTS = {True: ("ok", "green"), False: ("FAIL", "red"), None: ("note", "yellow")}


class _Report:
    """Prints the outcome of each check, and remembers whether any failed."""

    def __init__(self) -> None:
        self.failed = False

    def line(self, passed: bool | None, subject: str, text: object) -> None:
        self.failed |= passed is False
        word, colour = _VERDICTS[passed]
        typer.echo(typer.style(f"{word:5}", fg=colour) + printable(f"{subject}: {text}"))


@options.with_settings(
    broker=options.Broker, store=options.Store, **options.ANALYSIS, **options.FILE_INPUT
)
def check(
    settings: "Settings",
    files: options.OptionalFiles = None,
    records: Annotated[int, typer.Option(metavar="N", min=1, help="How many to show.")] = 5,
    notify: Annotated[
        bool, typer.Option("--notify", help="Send a test message to each entry of notify.")
    ] = False,
) -> None:
    """Try the settings and the broker, and read a few records.

    The records are the first of each FILE, or else the newest on the input topic.
    """
    report = _Report()
    report.line(True, "settings", _changed(settings) or "all defaults")
    _check_model(report, settings)
    if settings.broker:
        try:
            run_on_kafka(_check_broker(report, settings, 0 if files else records))
        except ReviewPulseError as error:
            report.line(False, "broker", error)
        else:
            _check_active_bundle(report, settings)
    else:
        report.line(None, "broker", "none is set, so none was tried")
    if settings.notify or notify:
        _check_receivers(report, settings, notify)
    for path in files or []:
        _check_file(report, settings, path, records)
    raise typer.Exit(int(report.failed))


def _changed(settings: "Settings") -> str:
    import msgspec

    return ", ".join(
        f"{field.name}={value}"
        for field in msgspec.structs.fields(settings)
        if (value := getattr(settings, field.name)) != field.default
    )


def _check_model(report: _Report, settings: "Settings") -> None:

    try:
        analyzer = settings.load_analyzer()
        analyzer.warm_up()  # The networks load only when they are first used.
        report.line(True, "model", analyzer.bundle.version)
    except ReviewPulseError as error:
        report.line(False, "model", error)


def _check_active_bundle(report: _Report, settings: "Settings") -> None:
    from reviewpulse.verification import load_verified
    from reviewpulse_stream.releases.publishing import find_active

    try:
        active = find_active(settings)
        if active.announced.model.version:
            analyzer = load_verified(active.bundle, settings.taxonomy, settings.effort)
            report.line(True, "active bundle", analyzer.bundle.version)
    except ReviewPulseError as error:
        report.line(False, "active bundle", error)


def _check_receivers(report: _Report, settings: "Settings", send: bool) -> None:
    from reviewpulse_stream.notify.channel import NotDelivered, open_channels

    try:
        channels = open_channels(settings)
    except ReviewPulseError as error:
        return report.line(False, "settings", error)
    if not channels:
        report.line(False, "notify", "it is not set, so there is nobody to send a test to")
    for channel in channels:
        subject = f"notify {channel.name}"
        if not send:
            report.line(True, subject, "its URL is well formed; --notify sends a test")
            continue
        try:
            channel.send(channel.composer.test())
            report.line(True, subject, "it accepted a test message")
        except NotDelivered as error:
            report.line(False, subject, error)


def _check_file(report: _Report, settings: "Settings", path: Path, count: int) -> None:
    from reviewpulse.intake.files import SAMPLE_ROWS, ReviewReader

    reader, read = ReviewReader(settings), 0
    # Further rows are tried too, and the first that fails is shown.
    for read, (at, row, review) in enumerate(islice(reader.placed(path), count + SAMPLE_ROWS), 1):
        if read <= count or isinstance(review, ReviewPulseError):
            _show(report, reader.decoder, f"{path}, line {at}" if at else str(path), row, review)
            if read > count:
                break
    if not read:
        report.line(None, str(path), "holds no records")


async def _check_pipeline(report: _Report, own: "Settings", existing: set[str]) -> None:
    """What a starting worker would keep, mend or refuse."""
    from reviewpulse_stream.kafka.agreement import read_agreement
    from reviewpulse_stream.kafka.connection import client_options, connect
    from reviewpulse_stream.kafka.preparation import check_window
    from reviewpulse_stream.kafka.topic_setup import allowed_changes, describe, spelled
    from reviewpulse_stream.kafka.topics import PipelineTopics

    connection = client_options(own)
    found = await read_agreement(connection, PipelineTopics(own).layout)
    if found.layout:
        check_window(found.layout, own)
    agreed = found.settings.joined_by(own)
    for difference in agreed.differences(own):
        report.line(None, "settings", difference)
    before, topics = (PipelineTopics(each.applied_to(own)) for each in (found.settings, agreed))
    earlier = {topic.name: topic.config for topic in before.written()}
    async with connect(connection) as admin:
        for now in await describe(admin, [t for t in topics.written() if t.name in existing]):
            name = now.topic.name
            changes = await allowed_changes(admin, now, earlier[name])
            if fault := now.after(changes).fault():
                report.line(False, "topics", fault)
            elif changes:
                report.line(None, "topics", f"a worker will set {spelled(changes)} on {name}")
            if leak := now.after(changes).leak():
                report.line(None, "topics", leak)


async def _check_broker(report: _Report, settings: "Settings", count: int) -> None:
    from reviewpulse.intake.decoder import is_normalized
    from reviewpulse_stream.kafka.avro import decoder_for, key_and_value
    from reviewpulse_stream.kafka.connection import client_options, connect
    from reviewpulse_stream.kafka.tail import open_tail
    from reviewpulse_stream.kafka.topics import PipelineTopics

    connection, topics = client_options(settings), PipelineTopics(settings)
    async with connect(connection) as admin:
        brokers = (await admin.describe_cluster())["brokers"]
        existing = set(await admin.list_topics())
    report.line(True, "broker", f"{settings.broker}, a cluster of {len(brokers)}")
    missing = [topic.name for topic in topics.all() if topic.name not in existing]
    advice = f"a worker will create {', '.join(missing)}"
    report.line(None if missing else True, "topics", advice if missing else "all exist")
    await _check_pipeline(report, settings, existing)
    if not count or topics.input.name in missing:
        return

    async with open_tail(connection, topics.input.name) as tail:
        # Transaction markers take up offsets too.
        await tail.skip_to_last(4 * count)
        found = [record async for batch in tail.batches() for record in batch]
    decoder = decoder_for(settings)
    if not found:
        report.line(None, topics.input.name, "holds no records")
    for record in sorted(found, key=lambda record: record.timestamp)[-count:]:
        place = f"{record.topic}-{record.partition}-{record.offset}"
        try:
            key, value = key_and_value(decoder, record)
            review = decoder.decode(value, key)
            is_mapped = value and not is_normalized(value)
            row = decoder.row_of(decoder.parse(value or b"")) if is_mapped else None
            _show(report, decoder, place, row, review)
        except ReviewPulseError as error:
            _show(report, decoder, place, None, error)


def _show(
    report: _Report,
    decoder: "ReviewDecoder",
    place: str,
    row: object,
    review: Review | ReviewPulseError,
) -> None:
    """One record: each field, where it came from, and what was not used."""
    from reviewpulse.intake.errors import shortened

    if isinstance(review, ReviewPulseError):
        report.line(False, place, getattr(review, "message", review))
        return
    kind = "a deletion" if review.deleted else "a follow-up" if review.follow_up else "a review"
    report.line(True, place, kind)
    row = row if isinstance(row, dict) else {}
    columns = decoder.plan(row).columns
    used = {key for keys in columns.values() for key in keys}
    columns = {field.rpartition(".")[2]: keys for field, keys in columns.items()}
    columns["text"] = (*columns.get("text", ()), *review.appended)
    if review.follow_up:
        columns |= {
            f: columns.get(f"follow_up_{f}", columns.get(f, ())) for f in ("text", "timestamp")
        }
    values = {field: getattr(review, field) for field in review.__struct_fields__}
    del values["appended"], values["attributes"]
    for field, value in [*values.items(), *review.attributes.items()]:
        if value or columns.get(field):
            path = "+".join(dict.fromkeys(columns.get(field) or [field]))
            if field == "mentions" and value:
                value = counted(len(value), "label")
            shown = shortened(value, 60) if field == "text" else value
            origin = "" if path == field else f"  (from {path})"
            typer.echo(printable(f"       {field:10} {'none' if value is None else shown}{origin}"))
    if unused := [key for key in row if key not in used]:
        typer.echo(printable(f"       {'not used':11}{shortened(', '.join(unused), 200)}"))
