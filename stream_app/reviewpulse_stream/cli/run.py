"""`reviewpulse run`: a worker."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.output import quiet_libraries
from reviewpulse_stream.kafka.blocking import without_repeated_errors

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer
    from reviewpulse_stream.settings import Settings

Host = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Serve here in place of 127.0.0.1.")
]
Port = Annotated[int | None, typer.Option(metavar="N", help="Serve here in place of 6066.")]
StateDir = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Where the local copy of the state is kept.")
]

log = logging.getLogger(__name__)


@options.with_settings(
    broker=options.Broker,
    port=Port,
    host=Host,
    state_dir=StateDir,
    store=options.Store,
    fields=options.Fields,
    **options.ANALYSIS,
)
def run(settings: "Settings") -> None:
    """Run a worker: reviews in from Kafka; results, aggregates and topics out."""
    serve(settings)


def serve(settings: "Settings", analyzer: "Analyzer | None" = None) -> None:
    """Until SIGTERM or SIGINT."""
    import asyncio
    import contextlib
    import signal

    from reviewpulse_stream.app import running
    from reviewpulse_stream.releases.swapping import BundleSwapper
    from reviewpulse_stream.worker import Worker

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    for name in (__name__, Worker.__module__, BundleSwapper.__module__):
        logging.getLogger(name).setLevel(logging.INFO)
    quiet_libraries()

    async def work() -> None:
        async with running(settings, analyzer=analyzer) as app:
            log.info("Serving on http://%s:%d", settings.host, app.conf.web_port)
            await asyncio.Event().wait()

    async def main() -> None:
        loop = asyncio.get_running_loop()
        job = asyncio.create_task(work())
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, job.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await job

    asyncio.run(without_repeated_errors(main()))
