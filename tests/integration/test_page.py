"""Two workers behind one address, which is nginx with TLS."""

import json
import subprocess
import uuid
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser import chromium
from tests.integration.broker import free_port, wait_for
from tests.integration.workers import Pipeline
from tests.programs import program

pytestmark = pytest.mark.kafka

TOKEN = "a token for the tests"
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  upstream workers {{ server 127.0.0.1:{0}; server 127.0.0.1:{1}; }}
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /reviews/ {{
      proxy_pass http://workers/;
      proxy_set_header Host $http_host;
      add_header Worker $upstream_addr always;
    }}
  }}
}}
"""


def complaint(name, product, text="battery/drains=-1"):
    time = datetime.now(UTC) - timedelta(hours=40)
    return {"id": name, "product_id": product, "text": text, "timestamp": time.isoformat()}


def ask(worker, path):
    return json.loads(worker.get(f"/page/{path}") or "{}")


@pytest.fixture(scope="module")
def shop(kafka, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("page"), free_port()
    with Pipeline(kafka, f"page-{uuid.uuid4().hex[:8]}", folder) as stream:
        workers = [stream.start(page_token=TOKEN, partitions=2) for _ in range(2)]
        certificate = (
            "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"
        )
        subprocess.run(
            ["openssl", *certificate.split()], cwd=folder, check=True, capture_output=True
        )
        (folder / "nginx.conf").write_text(NGINX.format(*(w.port for w in workers), port=port))
        with subprocess.Popen(
            [program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        ) as nginx:
            try:
                for worker in workers:
                    worker.wait_until_ready()
                stream.send(*(complaint(f"r{n}", "kettle") for n in range(7)))
                yield stream, f"https://127.0.0.1:{port}/reviews/"
            finally:
                nginx.terminate()


def test_a_danger_is_followed_to_its_review_and_acknowledged_through_the_proxy(shop):
    (stream, address), name = shop, "heater"
    stream.send(complaint(name, name, f"a fire in {name}"))
    with chromium() as browser:
        page, errors = browser.new_page(ignore_https_errors=True, locale="en"), []
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.get_by_label("page_token").fill(TOKEN)
        page.get_by_role("button", name="Sign in").click()
        page.locator(".problems").get_by_role("link", name="7", exact=True).click()
        expect(page.locator(".review")).to_have_count(7, timeout=120_000)
        page.locator("#home").click()
        page.locator(".alert", has_text=name).get_by_text("Details and actions").click()
        page.locator(".review", has_text=f"a fire in {name}").wait_for()
        page.get_by_role("button", name="Acknowledge").click()
        page.locator(".alert", has_text="Acknowledged").wait_for()
        assert errors == []


def test_a_session_is_good_at_both_workers_and_ends_at_both(shop):
    _, address = shop
    with sync_playwright() as playwright:
        client = playwright.request.new_context(base_url=address, ignore_https_errors=True)
        origin = {"Origin": address.removesuffix("/reviews/")}
        signed_in = client.post("page/sign-in", data={"token": TOKEN}, headers=origin)
        assert "Secure" in signed_in.headers["set-cookie"]
        cookie = {"Cookie": signed_in.headers["set-cookie"].partition(";")[0]}

        def at_both(read):
            replies = [client.get("page/reviews.json?product=kettle", headers=cookie) for _ in "ab"]
            return len({reply.headers["worker"] for reply in replies}) == 2 and [
                *map(read, replies)
            ]

        wait_for(lambda: at_both(lambda reply: reply.ok and reply.json().get("total")) == [7, 7])
        foreign = {"Origin": "https://shop.example"}
        assert client.post("page/handle", data={}, headers=foreign).status == 403
        assert client.post("page/sign-out", data={}, headers=origin).ok
        wait_for(lambda: at_both(lambda reply: reply.status) == [401, 401], 30)


def test_the_store_outlasts_a_restart_and_a_damaged_one_is_read_again(stream):
    def total():
        return ask(worker, "reviews.json?days=3").get("total")

    worker = stream.start(partitions=1).wait_until_ready()
    stream.send(*(complaint(f"r{n}", "p") for n in range(3)))
    wait_for(lambda: total() == 3)
    worker.stop()
    (file,) = worker.state_dir.rglob("reviews.duckdb")
    first = file.stat().st_ino

    stream.send({"id": "r0", "deleted": True})
    worker = stream.start(partitions=1).wait_until_ready()
    wait_for(lambda: total() == 2)
    assert file.stat().st_ino == first
    worker.stop()

    file.write_bytes(b"damaged")
    worker = stream.start(partitions=1).wait_until_ready()
    assert wait_for(total) == 2
