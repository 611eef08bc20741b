"""The page's guards, in a Faust app with no worker. Every server here listens on loopback."""

import asyncio
import time
from contextlib import asynccontextmanager
from functools import wraps
from types import SimpleNamespace

import faust
import pytest
from aiohttp import DummyCookieJar
from aiohttp.test_utils import TestClient, TestServer
from faust.types.web import ResourceOptions

import reviewpulse_stream
from reviewpulse import ReviewPulseError
from reviewpulse_stream.page import access
from reviewpulse_stream.page.analysis import MAX_TRIED_CHARACTERS, MAX_TRIES

TOKEN = "correct horse 电池 staple"
ABOUT, TRY = "/reviewpulse/page/about.json", "/reviewpulse/page/try"
POSTED = TRY, "/reviewpulse/page/handle", "/reviewpulse/api/v1/analyze"


def in_a_loop(test):
    return wraps(test)(lambda **fixtures: asyncio.run(test(**fixtures)))


@asynccontextmanager
async def served(bind="127.0.0.1", **settings):
    """`bind` is only what the app believes."""
    open_to_all = {"*": ResourceOptions(allow_credentials=True, allow_headers="*")}
    loop = asyncio.get_running_loop()
    app = faust.App("shop", web_bind=bind, web_cors_options=open_to_all, loop=loop)
    reviewpulse_stream.install(app, **settings)
    server = TestServer(app.web.web_app, host="127.0.0.1")
    async with TestClient(server, cookie_jar=DummyCookieJar()) as client:
        yield client


async def status(client, path=ABOUT, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return (await client.get(path, headers=headers)).status


def guarded(client):
    paths = {resource.canonical for resource in client.app.router.resources()}
    return [path for path in paths if path.endswith((".json", ".xlsx", "report.html"))]


@in_a_loop
async def test_on_loopback_only_this_machines_names_and_pages_are_served():
    async with served() as client:
        for host in ("localhost:6066", "127.0.0.1", "[::1]:80"):
            assert await status(client, Host=host) == 200
        for host in ("shop.example", "127.0.0.1.example", "localhost.example:6066", "[bad"):
            assert await status(client, Host=host) == 403
        assert await status(client, "/reviewpulse/healthz", Host="shop.example") == 200

        assert await status(client, Origin="https://shop.example") == 403
        assert await status(client, Sec_Fetch_Site="same-site") == 403
        assert await status(client, "/reviewpulse", Sec_Fetch_Site="cross-site") == 200
        for path in POSTED:
            posted = await client.post(path, json={"text": "a"}, headers={"Origin": "null"})
            assert posted.status == 403
            assert (await client.post(path, data='{"text": "a"}')).status == 415


@pytest.mark.parametrize("token", [None, ""])
@in_a_loop
async def test_beyond_loopback_the_page_is_off_without_a_token_and_probes_work(token):
    async with served("0.0.0.0", page_token=token) as client:
        for path in ["/reviewpulse/", *guarded(client)]:
            refused = await client.get(path, headers={"Authorization": "Bearer "})
            assert (refused.status, "page_token" in await refused.text()) == (403, True)
        assert await status(client, "/reviewpulse/healthz") == 200


@pytest.mark.parametrize("bind", ["0.0.0.0", "127.0.0.1"])
@in_a_loop
async def test_a_token_guards_every_route_with_data(bind):
    async with served(bind, page_token=TOKEN + "\n") as client:
        assert len(guarded(client)) > 5
        for path in ["/reviewpulse/", *guarded(client)]:
            assert await status(client, path) == 401
            assert await status(client, path, Authorization=f"Bearer {TOKEN[:-1]}") == 401
        for path in POSTED:
            assert (await client.post(path, json={"text": "a"})).status == 401
        assert await status(client, Authorization=f"Bearer {TOKEN}", Host="shop.example") == 200
        assert await status(client, "/reviewpulse/healthz") == 200


@in_a_loop
async def test_a_session_holds_no_token_and_ends_with_its_time_or_the_token(monkeypatch):
    async with served(page_token=TOKEN) as client, served(page_token=TOKEN + "2") as changed:
        sign_in = "/reviewpulse/page/sign-in"
        assert (await client.post(sign_in, json={"token": "wrong"})).status == 401
        (cookie,) = (await client.post(sign_in, json={"token": TOKEN})).cookies.values()
        assert cookie["httponly"]
        assert "horse" not in cookie.value
        session = f"{cookie.key}={cookie.value}"
        assert await status(client, Cookie=session) == 200
        assert await status(client, Cookie=session.replace("=", "=9")) == 401
        assert await status(changed, Cookie=session) == 401
        later = time.time() + access.SESSION_SECONDS + 1
        monkeypatch.setattr(access, "time", SimpleNamespace(time=lambda: later))
        assert await status(client, Cookie=session) == 401


@in_a_loop
async def test_a_short_token_is_refused_without_being_repeated():
    with pytest.raises(ReviewPulseError, match="at least 16") as refused:
        reviewpulse_stream.install(faust.App("shop"), page_token="hunter2")
    assert "hunter2" not in str(refused.value)


@in_a_loop
async def test_bad_requests_are_told_why():
    async with served() as client:
        for query, cause in [("kind=x", "one of shift"), ("limit=501", "500"), ("dys=1", "dys")]:
            refused = await client.get(f"/reviewpulse/page/overview.json?{query}")
            assert (refused.status, cause in await refused.text()) == (400, True)
        for body in (b"{", b'{"text": 1}', b"{}", b'{"text": "\xff"}', b"[" * 50_000):
            json_type = {"Content-Type": "application/json"}
            assert (await client.post(TRY, data=body, headers=json_type)).status == 400


@in_a_loop
async def test_the_try_box_is_bounded():
    async with served() as client:
        for length in (MAX_TRIED_CHARACTERS + 1, 200_000):
            assert (await client.post(TRY, json={"text": "a" * length})).status == 413
        longest = {"text": "😀" * MAX_TRIED_CHARACTERS}
        tries = await asyncio.gather(
            *(client.post(TRY, json=longest) for _ in range(MAX_TRIES + 5))
        )
        # 503, since there is no model.
        assert sorted(one.status for one in tries) == [429] * 5 + [503] * MAX_TRIES


@in_a_loop
async def test_metrics_and_probes_answer_before_kafka_is_reached():
    async with served() as client:
        assert "reviewpulse_ready 0.0" in await (await client.get("/reviewpulse/metrics")).text()
        assert await status(client, "/reviewpulse/healthz") == 200
        assert await status(client, "/reviewpulse/readyz") == 503
