import asyncio
import base64
from urllib.parse import parse_qs, urlsplit

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from aiokafka.errors import KafkaError

from reviewpulse_stream.kafka.connection import client_options
from reviewpulse_stream.settings import load_settings
from tests.integration.s3 import isolate_from_aws


def source(**options):
    return client_options(load_settings(broker="a:1", **options))["sasl_oauth_token_provider"]


def test_a_file_is_read_again_for_each_connection(tmp_path):
    tokens = source(sasl_token_file=tmp_path / "token", sasl_extensions="logicalCluster=lkc-1")
    assert tokens.extensions() == {"logicalCluster": "lkc-1"}
    with pytest.raises(KafkaError, match=r"no token: .*No such file"):
        asyncio.run(tokens.token())
    for token in ("first", "second"):
        (tmp_path / "token").write_text(f"{token}\n")
        assert asyncio.run(tokens.token()) == token


def test_an_endpoints_token_is_reused_while_it_is_fresh():
    lives = [0, 3600]

    async def grant(request):
        if request.headers["Authorization"] != f"Basic {base64.b64encode(b'me:s%2Ft').decode()}":
            return web.Response(status=401)
        assert dict(await request.post()) == {"grant_type": "client_credentials", "scope": "kafka"}
        return web.json_response({"access_token": f"t{lives[0]}", "expires_in": lives.pop(0)})

    async def run():
        app = web.Application()
        app.router.add_post("/", grant)
        async with Server(app) as server:
            login = {"sasl_token_url": str(server.make_url("/")), "sasl_username": "me"}
            tokens = source(**login, sasl_password="s/t", sasl_token_scope="kafka")
            assert [await tokens.token() for _ in range(3)] == ["t0", "t3600", "t3600"]
            with pytest.raises(KafkaError, match="sasl_token_url answered 401"):
                await source(**login, sasl_password="wrong").token()

    asyncio.run(run())


def test_amazons_token_is_a_signed_url(monkeypatch):
    """Signing sends nothing."""
    isolate_from_aws(monkeypatch, "http://127.0.0.1:1")
    token = asyncio.run(source(sasl_aws_region="eu-west-1").token())
    url = urlsplit(base64.urlsafe_b64decode(token + "==").decode())
    query = {name: value for name, (value,) in parse_qs(url.query).items()}
    assert (url.netloc, query["Action"]) == (
        "kafka.eu-west-1.amazonaws.com",
        "kafka-cluster:Connect",
    )
    assert query["X-Amz-Credential"].endswith("/eu-west-1/kafka-cluster/aws4_request")
    assert (query["X-Amz-Expires"], len(query["X-Amz-Signature"])) == ("900", 64)
