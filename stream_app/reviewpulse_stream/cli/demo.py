"""`demo`: the whole pipeline in one process."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.kafka.blocking import run_on_kafka

if TYPE_CHECKING:
    from reviewpulse_stream.settings import Settings


Port = Annotated[
    int | None, typer.Option(metavar="N", help="The page's port: 6066, or else a free one.")
]


@options.with_settings(port=Port, **options.ANALYSIS, **options.FILE_INPUT)
def demo(
    settings: "Settings",
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Your own reviews, in place of the sample."),
    ] = None,
    once: Annotated[
        bool, typer.Option("--once", help="Print the summary and exit when all is counted.")
    ] = False,
    port: Port = None,
) -> None:
    """See it all work: a broker, a worker and the live page."""
    from reviewpulse.intake.options import InputOptions
    from reviewpulse_stream.cli.demo_session import run_demo
    from reviewpulse_stream.cli.reading import ReviewFiles
    from reviewpulse_stream.demo import SAMPLE

    with ReviewFiles([file or SAMPLE], settings if file else InputOptions()) as source:
        if not (reviews := list(source)):
            raise ReviewPulseError(f"{file} has no review to replay")
        run_on_kafka(run_demo(reviews, settings, once=once, any_port=port is None))
