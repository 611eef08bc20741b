"""The page's routes in a Faust app. None of them changes the pipeline."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from importlib.resources import files
from typing import Any

import faust
import msgspec
from aiohttp.web import HTTPRequestEntityTooLarge, Request, Response
from faust.web import View

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.page.access import AccessControl, Refusal, check_site
from reviewpulse_stream.page.tables import Reply
from reviewpulse_stream.page.trial import MAX_CHARACTERS, Trial
from reviewpulse_stream.page.watcher import MAX_LIMIT, Query, Watcher
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.worker import Worker

Handler = Callable[[Request], Awaitable[Response]]

_MAX_BODY = 64 << 10
_MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Page:
    """The live page's web routes."""

    def __init__(
        self, app: faust.App, settings: Settings, worker: Worker, watcher: Watcher
    ) -> None:
        self._app = app
        self._settings = settings
        self._worker = worker
        self._watcher = watcher
        self._gate = AccessControl(settings.page_token, settings.pipeline)
        self._trial = Trial(worker.analyze)
        static = files("reviewpulse_stream.page") / "static"
        self._assets = {asset.name: asset.read_bytes() for asset in static.iterdir()}

    def mount(self, prefix: str) -> None:
        watcher, route = self._watcher, partial(self._route, prefix)
        if prefix:
            route("get", "", self._add_slash)
        route("get", "/", self._index)
        for name in self._assets:
            route("get", f"/page/{name}", partial(self._asset, name))
        for question in (
            self.about,
            watcher.alerts,
            watcher.alert,
            watcher.overview,
            watcher.products,
            watcher.product,
            watcher.search,
            watcher.reviews,
            watcher.topics,
        ):
            route("get", f"/page/{question.__name__}.json", partial(self._answer, question))
        route("post", "/page/try", self._try)
        route("post", "/page/sign-in", self._sign_in)
        route("post", "/page/sign-out", self._sign_out)

    async def about(self, _: Query) -> Reply:
        return {
            "pipeline": self._settings.pipeline,
            "ready": self._worker.ready,
            "quiet_seconds": self._watcher.quiet_seconds(),
            "periods": list(self._watcher.periods),
            "days": self._watcher.usual_days,
            "groups": self._worker.group_names,
            "locked": self._gate.locked,
            "max_characters": MAX_CHARACTERS,
            "max_limit": MAX_LIMIT,
        }

    def _route(self, prefix: str, method: str, path: str, handler: Handler) -> None:
        async def serve(view: View, request: Request) -> Response:
            # Read now, since Faust's command sets these after `install` has run.
            conf = self._app.conf
            bound_to = conf.web_bind if conf.web_transport.scheme == "tcp" else None
            try:
                self._gate.check_place(request, bound_to)
                response = await handler(request)
            except Refusal as refusal:
                response = Response(text=f"{refusal}\n", status=refusal.status)
            except (ReviewPulseError, msgspec.MsgspecError, UnicodeError) as error:
                response = Response(text=f"{error}\n", status=400)
            if response.status == 401:
                response.headers["WWW-Authenticate"] = "Bearer"
            response.headers.update(_HEADERS)
            return response

        self._app.page(prefix + path, name=prefix + path)(type("Page", (View,), {method: serve}))

    async def _add_slash(self, request: Request) -> Response:
        """The page's links are relative. So is this one, to work behind a proxy."""
        return Response(status=308, headers={"Location": f"./{request.url.raw_name}/"})

    async def _index(self, request: Request) -> Response:
        """It holds no data, and shows the form to sign in."""
        response = await self._asset("index.html", request)
        response.set_status(200 if self._gate.admits(request) else 401)
        return response

    async def _asset(self, name: str, _: Request) -> Response:
        media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
        return Response(body=self._assets[name], content_type=media_type, charset="utf-8")

    async def _answer(
        self, question: Callable[[Query], Coroutine[Any, Any, Reply]], request: Request
    ) -> Response:
        self._gate.require(request)
        given = {key: value for key, value in request.query.items() if value}
        return await self._reply(question(msgspec.convert(given, Query, strict=False)))

    async def _try(self, request: Request) -> Response:
        self._gate.require(request)
        return await self._reply(self._trial.run(await _posted(request, "text")))

    async def _sign_in(self, request: Request) -> Response:
        check_site(request)
        response = Response(status=204)
        self._gate.sign_in(request, await _posted(request, "token"), response)
        return response

    async def _sign_out(self, request: Request) -> Response:
        check_site(request)
        response = Response(status=204)
        self._gate.sign_out(response)
        return response

    async def _reply(self, work: Coroutine[Any, Any, Reply]) -> Response:
        # With `web_in_thread`, requests come on another loop than the worker's.
        reply = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._app.loop))
        return Response(body=msgspec.json.encode(reply), content_type="application/json")


async def _posted(request: Request, field: str) -> str:
    """A form on another site cannot send JSON, so this also stops browsers that name no origin."""
    if request.content_type != "application/json":
        raise Refusal(415, "Send application/json.")
    try:
        body = await request.clone(client_max_size=_MAX_BODY).read()
    except HTTPRequestEntityTooLarge:
        raise Refusal(413, f"The request is larger than {_MAX_BODY:,} bytes.") from None
    if (value := msgspec.json.decode(body, type=dict[str, str]).get(field)) is None:
        raise Refusal(400, f'Send {{"{field}": "…"}}.')
    return value
