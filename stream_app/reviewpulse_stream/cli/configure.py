"""`configure`: shows or changes the settings that all the workers of a pipeline share."""

from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.kafka.blocking import run_on_kafka

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings


@options.with_settings(broker=options.Broker)
def configure(
    settings: "Settings",
    changes: Annotated[
        list[str] | None,
        typer.Argument(metavar="NAME=VALUE", help="Such as retention_days=30.", show_default=False),
    ] = None,
) -> None:
    """Show or change the settings that a pipeline's workers share.

    Running workers follow within seconds. Windows that a shorter retention closes stay closed.
    """
    from reviewpulse_stream.kafka import preparation
    from reviewpulse_stream.kafka.agreement import AGREED
    from reviewpulse_stream.kafka.connection import client_options
    from reviewpulse_stream.settings import parse_setting

    values = {}
    for change in changes or []:
        name, _, value = change.partition("=")
        if name not in AGREED:
            raise ReviewPulseError(f"{change}: the name must be one of {', '.join(AGREED)}")
        values[name] = parse_setting(name, value, name)
    agreed = run_on_kafka(preparation.configure(settings, client_options(settings), values))
    for name, held in agreed.values.items():
        print(f"{name}={held}")
