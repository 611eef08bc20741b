"""`reviewpulse run`: a worker."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse_stream.cli.options import Broker, Config, Fields, Model, Taxonomy, settings_from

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


def run(
    broker: Broker = None,
    port: Port = None,
    host: Host = None,
    state_dir: StateDir = None,
    config: Config = None,
    model: Model = None,
    taxonomy: Taxonomy = None,
    fields: Fields = None,
) -> None:
    """Run a worker: reviews in from Kafka; results, aggregates and topics out."""
    paths = {"state_dir": state_dir, "model": model, "taxonomy": taxonomy}
    serve(settings_from(config, fields, broker=broker, port=port, host=host, **paths))


def serve(settings: "Settings", analyzer: "Analyzer | None" = None) -> None:
    """Until SIGTERM or SIGINT."""
    import asyncio
    import contextlib
    import signal

    from reviewpulse_stream.app import running

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("reviewpulse_stream").setLevel(logging.INFO)
    # These log ten lines a second while a broker is away. The worker says what matters.
    for name in ("aiokafka", "faust", "mode"):
        logging.getLogger(name).setLevel(logging.CRITICAL)

    async def work() -> None:
        async with running(settings, analyzer=analyzer):
            log.info("Serving on http://%s:%d", settings.host, settings.port)
            await asyncio.Event().wait()

    async def main() -> None:
        job = asyncio.create_task(work())
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, job.cancel)
        with contextlib.suppress(asyncio.CancelledError):
            await job

    asyncio.run(main())
