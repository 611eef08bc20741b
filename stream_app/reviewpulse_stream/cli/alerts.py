"""`alerts`: lists a pipeline's open alerts, and acknowledges, mutes or ends them."""

import re
import sys
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import counted, printable, say
from reviewpulse_stream.kafka.blocking import run_on_kafka

if TYPE_CHECKING:
    from aiokafka import ConsumerRecord

    from reviewpulse.records.alert import Alert, Handling
    from reviewpulse_stream.settings import Settings

CONFIRM_SECONDS = 15
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


@options.with_settings(broker=options.Broker)
def alerts(
    settings: "Settings",
    action: Annotated[
        str | None,
        typer.Argument(metavar="ACTION", help="acknowledge, mute, unmute, resolve or false."),
    ] = None,
    ids: Annotated[list[str] | None, typer.Argument(metavar="ID", help="Open alerts.")] = None,
    period: Annotated[
        str | None,
        typer.Option("--for", metavar="PERIOD", help="How long to mute: 30m, 12h, 3d or 2w."),
    ] = None,
    note: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for others.")] = None,
    by: Annotated[
        str | None, typer.Option(metavar="NAME", envvar="USER", help="Who does it.")
    ] = None,
) -> None:
    """List the open alerts, or acknowledge, mute, resolve or mark as false those given."""
    from reviewpulse_stream.kafka.handling import new_handling

    if action is None:
        return run_on_kafka(_list(settings))
    if not ids:
        raise typer.BadParameter("give an action and an id, such as: acknowledge 5f0c2a9be1d34c77")
    if action == "mute" and not period:
        raise typer.BadParameter("say how long to mute, such as --for 3d")
    length = _parse_period(period) if period else None
    handlings = [new_handling(id_, action, length, by=by, note=note) for id_ in dict.fromkeys(ids)]
    run_on_kafka(_handle(settings, handlings))


def _parse_period(text: str) -> timedelta:
    if not (match := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?([mhdw])", text)):
        raise typer.BadParameter(f"--for {text}: expected a period such as 30m, 12h, 3d or 2w")
    return timedelta(**{_UNITS[match[2]]: float(match[1])})


def _update(known: "dict[str, Alert]", records: "list[ConsumerRecord]") -> None:
    from reviewpulse.records.alert import Alert
    from reviewpulse_stream.page.follower import decoded

    for alert in (one for record in records for one in decoded(record.value, Alert)):
        if alert.state == "firing":
            known[alert.id] = alert
        else:
            known.pop(alert.id, None)


async def _list(settings: "Settings") -> None:
    import msgspec

    from reviewpulse_stream.kafka.connection import client_options
    from reviewpulse_stream.kafka.tail import open_tail
    from reviewpulse_stream.kafka.topics import PipelineTopics

    known: dict[str, Alert] = {}
    async with open_tail(client_options(settings), PipelineTopics(settings).alerts.name) as tail:
        async for records in tail.batches():
            _update(known, records)
    listed = sorted(
        (alert for alert in known.values() if alert.incident not in known),
        key=lambda alert: (alert.severity != "critical", -alert.timestamp.timestamp()),
    )
    for alert in listed:
        if sys.stdout.isatty():
            print(printable(f"{alert.id}  {_status(alert)}"), printable(alert.summary), sep="\n  ")
        else:
            sys.stdout.buffer.write(msgspec.json.encode(alert) + b"\n")
    sys.stdout.flush()
    say(counted(len(listed), "open alert"))


def _status(alert: "Alert") -> str:
    from datetime import UTC, datetime

    facts = [f"{alert.timestamp.astimezone():%Y-%m-%d %H:%M}", alert.severity, alert.kind]
    if alert.acknowledged:
        facts.append("acknowledged")
    if alert.muted_until and alert.muted_until > datetime.now(UTC):
        facts.append(f"muted until {alert.muted_until.astimezone():%Y-%m-%d %H:%M}")
    if alert.handling:
        facts += [f"by {alert.handling.by}"] if alert.handling.by else []
        facts += [f"({alert.handling.note})"] if alert.handling.note else []
    return "  ".join(facts)


async def _handle(settings: "Settings", handlings: "list[Handling]") -> None:
    import time

    from reviewpulse_stream.kafka.connection import client_options
    from reviewpulse_stream.kafka.handling import send_handlings
    from reviewpulse_stream.kafka.tail import open_tail
    from reviewpulse_stream.kafka.topics import PipelineTopics

    connection, topics = client_options(settings), PipelineTopics(settings)
    keys = {handling.alert.encode() for handling in handlings}
    known: dict[str, Alert] = {}
    async with open_tail(connection, topics.alerts.name) as tail:
        async for records in tail.batches():
            _update(known, [record for record in records if record.key in keys])
        if missing := [each.alert for each in handlings if each.alert not in known]:
            raise ReviewPulseError(
                f"no open alert has the id {', '.join(missing)}, so nothing was done; "
                "`reviewpulse alerts` lists them"
            )
        await send_handlings(connection, topics, handlings)
        deadline = time.monotonic() + CONFIRM_SECONDS
        while handlings and time.monotonic() < deadline:
            _update(known, [record for record in await tail.fetch() if record.key in keys])
            for handling in list(handlings):
                alert = known.get(handling.alert)
                if alert is None or alert.handling == handling:
                    handlings.remove(handling)
                    say(f"{handling.alert}  {_status(alert) if alert else 'resolved'}")
    for handling in handlings:
        say(f"{handling.alert}  recorded; it takes effect when a worker reaches it")
