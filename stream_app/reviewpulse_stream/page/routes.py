"""The routes of the page and of the batch endpoint, in a Faust app."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from datetime import timedelta
from functools import partial
from importlib.resources import files
from typing import Annotated, Any, TypeVar

import faust
import msgspec
from aiohttp.web import HTTPRequestEntityTooLarge, Request, Response
from faust.web import View

from reviewpulse.errors import ReviewPulseError
from reviewpulse.reporting.catalogue import Catalogue
from reviewpulse_stream.page import analysis, openapi
from reviewpulse_stream.page.access import AccessControl, check_site
from reviewpulse_stream.page.follower import Reply
from reviewpulse_stream.page.query import ALL_DAYS, MAX_LIMIT, Query, known_zone
from reviewpulse_stream.page.refusal import Refusal
from reviewpulse_stream.page.watcher import Watcher
from reviewpulse_stream.settings import Settings
from reviewpulse_stream.worker import Worker

Handler = Callable[[Request], Awaitable[Response]]
Value = TypeVar("Value")

_API = "/api/v1"
_PERIODS = 1, 7, 30, 90, ALL_DAYS
_MAX_BODY = 64 << 10
_MEDIA_TYPES = {
    "html": "text/html",
    "css": "text/css",
    "js": "text/javascript",
    "svg": "image/svg+xml",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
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


class _SignIn(msgspec.Struct):
    """The body of a request to sign in."""

    token: str


class _Try(msgspec.Struct):
    """The body of a request from the box to try a review."""

    text: str


class _Handle(msgspec.Struct, forbid_unknown_fields=True):
    """The body of a request to act on an alert."""

    alert: str
    action: str
    hours: Annotated[float, msgspec.Meta(gt=0, lt=1e6)] | None = None
    note: str | None = None


class Page:
    """The live page's web routes."""

    def __init__(
        self, app: faust.App, settings: Settings, worker: Worker, watcher: Watcher
    ) -> None:
        self._app = app
        self._settings = settings
        self._worker = worker
        self._watcher = watcher
        self._gate = AccessControl(settings.page_token, settings.pipeline, watcher.sessions)
        self._analysis = analysis.TextAnalysis(worker)
        static = files("reviewpulse_stream.page") / "static"
        self._assets = {asset.name: asset.read_bytes() for asset in static.iterdir()}

    def mount(self, prefix: str) -> None:
        watcher, store, route = self._watcher, self._watcher.reviews, partial(self._route, prefix)
        if prefix:
            route("get", "", self._add_slash)
        route("get", "/", self._index)
        for name in self._assets:
            route("get", f"/page/{name}", partial(self._asset, name))
        for question in (
            *(self.about, self.names, watcher.alerts, watcher.alert, watcher.topics),
            *(store.overview, store.product, store.products, store.problems, store.report),
            *(store.reviews, store.sources, store.growth, store.search, store.choices),
        ):
            route("get", f"/page/{question.__name__}.json", partial(self._answer, question))
        for kind in ("html", "xlsx"):
            route("get", f"/page/report.{kind}", partial(self._download, kind))
        route("post", "/page/handle", self._handle)
        route("post", "/page/try", self._try)
        route("post", "/page/sign-in", self._sign_in)
        route("post", "/page/sign-out", self._sign_out)
        route("post", f"{_API}/analyze", self._analyze)
        route("get", f"{_API}/openapi.json", self._openapi)

    async def about(self, query: Query) -> Reply:
        """A browser offers its time zone, and learns which one to use."""
        store, taxonomy = self._watcher.reviews, self._worker.taxonomy
        return {
            "pipeline": self._settings.pipeline,
            "ready": self._worker.ready,
            "backlog": self._worker.backlog.status,
            "quiet_seconds": await store.quiet_seconds(),
            "periods": _PERIODS,
            "days": store.usual_days,
            "zone": query.zone
            if known_zone(query.zone or "")
            else self._settings.timezone or "UTC",
            "taxonomy": taxonomy and taxonomy.digest,
            "locked": self._gate.locked,
            "max_characters": analysis.MAX_TRIED_CHARACTERS,
            "max_limit": MAX_LIMIT,
        }

    async def names(self, _: Query) -> Reply:
        """Of the groups and problems of the taxonomy in service, in both languages."""
        names = Catalogue.of(self._worker.taxonomy) if self._worker.taxonomy else Catalogue()
        problems = {problem: own for problem, (_, own) in names.problems.items()}
        return {"groups": names.groups, "problems": problems}

    def _route(self, prefix: str, method: str, path: str, handler: Handler) -> None:
        refuse = partial(_refused, as_json=path.startswith(_API))

        async def serve(view: View, request: Request) -> Response:
            # Read now, since Faust's command sets these after `install` has run.
            conf = self._app.conf
            bound_to = conf.web_bind if conf.web_transport.scheme == "tcp" else None
            try:
                self._gate.check_place(request, bound_to)
                response = await handler(request)
            except Refusal as refusal:
                response = refuse(refusal)
            except ReviewPulseError as error:
                response = refuse(Refusal(400, "bad_request", str(error)))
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
        with suppress(Refusal):
            response.set_status(200 if self._gate.admits(request) else 401)
        return response

    async def _asset(self, name: str, _: Request) -> Response:
        media_type = _MEDIA_TYPES[name.rpartition(".")[2]]
        return Response(body=self._assets[name], content_type=media_type, charset="utf-8")

    async def _answer(
        self, question: Callable[[Query], Coroutine[Any, Any, Reply]], request: Request
    ) -> Response:
        self._gate.require(request)
        return _json(await self._on_worker(question(Query.read(request.query.items()))))

    async def _download(self, kind: str, request: Request) -> Response:
        self._gate.require(request)
        query = Query.read(request.query.items())
        return Response(
            body=await self._on_worker(self._watcher.reviews.download(query, kind)),
            content_type=_MEDIA_TYPES[kind],
            headers={"Content-Disposition": f'attachment; filename="reviewpulse.{kind}"'},
        )

    async def _handle(self, request: Request) -> Response:
        self._gate.require(request)
        given = await _posted(request, _Handle)
        period = timedelta(hours=given.hours) if given.hours else None
        work = self._watcher.handle(given.alert, given.action, period, given.note)
        return _json(await self._on_worker(work), 202)

    async def _try(self, request: Request) -> Response:
        self._gate.require(request)
        text = (await _posted(request, _Try)).text
        return _json(await self._on_worker(self._analysis.attempt(text)))

    async def _analyze(self, request: Request) -> Response:
        self._gate.require(request)
        texts = (await _posted(request, analysis.Batch, analysis.MAX_BODY_BYTES)).texts
        return _json(await self._on_worker(self._analysis.batch(texts)))

    async def _openapi(self, request: Request) -> Response:
        self._gate.require(request)
        return _json(openapi.description())

    async def _sign_in(self, request: Request) -> Response:
        check_site(request)
        response = Response(status=204)
        self._gate.sign_in(request, (await _posted(request, _SignIn)).token, response)
        return response

    async def _sign_out(self, request: Request) -> Response:
        check_site(request)
        response = Response(status=204)
        if session := self._gate.sign_out(request, response):
            await self._on_worker(self._watcher.sessions.end(session))
        return response

    async def _on_worker(self, work: Coroutine[Any, Any, Value]) -> Value:
        # With `web_in_thread`, requests come on another loop than the worker's.
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._app.loop))


def _json(value: object, status: int = 200) -> Response:
    return Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


def _refused(refusal: Refusal, *, as_json: bool) -> Response:
    response = Response(
        text=f"{refusal}\n".encode(errors="replace").decode(), status=refusal.status
    )
    if as_json:
        response = _json(openapi.Failure(openapi.Cause(refusal.code, str(refusal))), refusal.status)
    # By this header the page tells the worker's own messages from those of a proxy.
    response.headers["ReviewPulse-Error"] = refusal.code
    if refusal.retry_seconds:
        response.headers["Retry-After"] = str(refusal.retry_seconds)
    return response


async def _posted(request: Request, kind: type[Value], limit: int = _MAX_BODY) -> Value:
    """A form on another site cannot send JSON, so this also stops browsers that name no origin."""
    if request.content_type != "application/json":
        raise Refusal(415, "not_json", "Send application/json.")
    try:
        return msgspec.json.decode(await request.clone(client_max_size=limit).read(), type=kind)
    except HTTPRequestEntityTooLarge:
        raise Refusal(413, "too_large", f"The request is larger than {limit:,} bytes.") from None
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        fields = ", ".join(field.name for field in msgspec.structs.fields(kind))  # type: ignore[arg-type]
        raise Refusal(400, "bad_request", f"Send a JSON object with {fields}: {error}") from None
