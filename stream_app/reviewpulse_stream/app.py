"""The Faust side: a worker as a service with its web routes, in the user's app or in its own."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TYPE_CHECKING, Any

import faust
import mode
import msgspec
from faust.app import BootStrategy
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth, server_list
from faust.web import Request, Response, View
from faust.web.base import BlueprintManager
from prometheus_client import CONTENT_TYPE_LATEST

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.faust_topics import OutputTopics, output_topics, skip_aborted_records
from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.kafka.topics import PipelineTopics
from reviewpulse_stream.page.follower import Source
from reviewpulse_stream.page.routes import Page
from reviewpulse_stream.page.watcher import Watcher
from reviewpulse_stream.settings import Settings, load_settings
from reviewpulse_stream.worker import Worker, state_folder

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer


def install(app: faust.App, *, prefix: str = "/reviewpulse", **options: Any) -> OutputTopics:
    """Run a ReviewPulse worker in this app, with its routes under `prefix`.

    The options are settings, or `config_file`. Unless a broker is set, the app's own broker and
    credentials are used. Returns its outputs, as topics for the app's agents.
    """
    settings = load_settings(**options)
    if settings.notify and not settings.page_url:
        page_url = str(app.conf.canonical_url).rstrip("/") + prefix
        settings = msgspec.structs.replace(settings, page_url=page_url)
    if settings.broker:
        connection = client_options(settings)
    else:
        broker = ",".join(server_list(app.conf.broker, 9092))
        connection = client_options(msgspec.structs.replace(settings, broker=broker))
        if app.conf.broker_credentials or app.conf.ssl_context:
            connection |= credentials_to_aiokafka_auth(
                app.conf.broker_credentials, app.conf.ssl_context
            )
    worker = Worker(settings, connection)
    watcher = Watcher(settings, Source(connection), worker)
    _attach(app, settings, worker, watcher, prefix.rstrip("/"))
    outputs, first_start = output_topics(app, PipelineTopics(settings)), app.on_first_start

    async def on_first_start() -> None:
        # An agent that subscribes to a missing topic would not look again for five minutes.
        await first_start()
        if app.in_worker:
            await worker.prepare()
            skip_aborted_records(app, outputs)

    app.on_first_start = on_first_start  # type: ignore[method-assign]
    return outputs


def _attach(
    app: faust.App, settings: Settings, worker: Worker, watcher: Watcher, prefix: str
) -> None:
    Page(app, settings, worker, watcher).mount(prefix)

    @app.service
    class ReviewPulse(mode.Service):
        """The Faust service that starts and stops the worker with the app."""

        logger = logging.getLogger("faust.service")

        async def on_start(self) -> None:
            await worker.start()
            watcher.start()
            # Faust stops the app when this raises.
            self.add_future(worker.wait())

        async def on_stop(self) -> None:
            # The store is closed while the worker still holds its folder.
            await watcher.stop()
            await worker.stop()

    @app.page(f"{prefix}/metrics", name=f"{prefix}/metrics")
    async def metrics(view: View, request: Request) -> Response:
        headers = {"Content-Type": CONTENT_TYPE_LATEST}
        return view.bytes(await worker.render_metrics(), headers=headers)

    @app.page(f"{prefix}/healthz", name=f"{prefix}/healthz")
    async def healthz(view: View, request: Request) -> Response:
        return view.text("ok\n") if worker.alive else view.text("stopped\n", status=503)

    @app.page(f"{prefix}/readyz", name=f"{prefix}/readyz")
    async def readyz(view: View, request: Request) -> Response:
        return view.text("ok\n") if worker.ready else view.text("not ready\n", status=503)


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def running(
    settings: Settings, *, analyzer: "Analyzer | None" = None
) -> AbstractAsyncContextManager[faust.App]:
    options = client_options(settings)
    worker = Worker(settings, options, analyzer)
    return own_app(settings, worker, Watcher(settings, Source(options), worker))


@asynccontextmanager
async def own_app(settings: Settings, worker: Worker, watcher: Watcher) -> AsyncIterator[faust.App]:
    """Runs the worker in an app of its own. If it fails, the block is ended with its error."""
    folder = state_folder(settings)
    folder.mkdir(parents=True, exist_ok=True)
    app = faust.App(
        "reviewpulse",
        datadir=folder / "faust",
        web_bind=settings.host,
        web_port=settings.port or _free_port(),
        # Otherwise Faust would obey such common variables as WEB_BIND.
        env_prefix="REVIEWPULSE_FAUST",
        loop=asyncio.get_running_loop(),
    )
    # Faust's own consumer and producer would have nothing to do.
    app.boot_strategy = BootStrategy(app, enable_kafka=False)
    # Its own routes are for tables and agents, and there are none.
    app.web.blueprints = BlueprintManager()
    _attach(app, settings, worker, watcher, "")
    try:
        try:
            await app.start()
        except OSError as error:
            raise ReviewPulseError(
                f"cannot serve on {settings.host}:{settings.port}: {error.strerror}; "
                "choose another --port or --host"
            ) from None
        async with asyncio.TaskGroup() as jobs:
            watch = jobs.create_task(worker.wait())
            yield app
            watch.cancel()
    except BaseExceptionGroup as failures:
        raise failures.exceptions[0] from None
    finally:
        await app.stop()
