"""The page's routes in a Faust app. They only read."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from importlib.resources import files

import faust
import mode
from faust.web import Request, Response, View

from reviewpulse_stream.connection import ClientOptions
from reviewpulse_stream.page.watcher import Watcher
from reviewpulse_stream.settings import Settings

_ASSETS = {
    "/": ("index.html", "text/html"),
    "/page/page.css": ("page.css", "text/css"),
    "/page/page.js": ("page.js", "text/javascript"),
    "/page/icon.svg": ("icon.svg", "image/svg+xml"),
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def mount(
    app: faust.App, prefix: str, settings: Settings, options: ClientOptions, embedded: bool = False
) -> None:
    watcher = Watcher(settings, options, embedded)

    @app.service
    class Page(mode.Service):
        async def on_start(self) -> None:
            if embedded:
                watcher.wake()

        async def on_stop(self) -> None:
            await watcher.stop()

    def route(path: str, media_type: str, body: Callable[[], Awaitable[bytes]]) -> None:
        headers = _HEADERS | {"Content-Type": f"{media_type}; charset=utf-8"}

        @app.page(prefix + path, name=prefix + path)
        async def get(view: View, request: Request) -> Response:
            return view.bytes(await body(), headers=headers)

    route("/page/overview.json", "application/json", watcher.overview)
    for path, (name, media_type) in _ASSETS.items():
        asset = files("reviewpulse_stream.page") / "static" / name
        route(path, media_type, partial(asyncio.to_thread, asset.read_bytes))
