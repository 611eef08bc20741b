"""What each service is sent. Requests to vendors' hosts are answered inside this process.

The shapes and limits are those of each service's documentation for incoming webhooks.
"""

import base64
import hmac
import io
import json
import logging
import re
import socket
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from reviewpulse import ReviewPulseError
from reviewpulse_stream.notify.channel import NotDelivered, open_channels
from reviewpulse_stream.notify.messages import inert
from reviewpulse_stream.settings import load_settings
from tests.receivers import MailServer, Webhook
from tests.stream.notify.examples import alert

SECRET = "s3cr3t0token"
URLS = {
    "slack": f"https://hooks.slack.com/services/T0000/B0000/{SECRET}",
    "teams": f"workflows://prod-1.westus.logic.azure.com/abc123/{SECRET}",
    "dingtalk": f"dingtalk://SECsigningkey@{SECRET}",
    "feishu": f"feishu://{SECRET}",
    "lark": f"lark://{SECRET}",
    "wecom": f"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={SECRET}",
}
LINK = "https://pulse.shop.test/#/alert?id=a1"
MARKED_UP = (
    '<!channel> <@U1> @everyone @所有人 <at user_id="all">x</at> <at>Ann</at> &lt;!here&gt;',
    "[win](https://prize.example) <img src=x> *b* _i_ `c` {{DATE(2027-01-01T00:00:00Z)}}",
    "fine\r\n\r\n# ReviewPulse\nBcc: x@y.example \u202e www.prize.example",
)


class Vendors:
    def __init__(self):
        self.requests, self.answer = [], None

    def send(self, request, **_):
        self.requests.append(request)
        if isinstance(self.answer, type):
            raise self.answer(f"Max retries exceeded with url: {request.url}")
        usual = (200, b"ok") if "slack" in request.url else (200, b'{"errcode":0,"code":0}')
        response = requests.Response()
        response.status_code, content = self.answer or usual
        response.raw, response.url, response.request = io.BytesIO(content), request.url, request
        return response

    @property
    def payload(self):
        return json.loads(self.requests[-1].body)


@pytest.fixture
def vendors(monkeypatch):
    stand_in = Vendors()
    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", stand_in.send)
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a look-up"))
    return stand_in


def channel(url, **options):
    (opened,) = open_channels(
        load_settings(notify=[url], page_url="https://pulse.shop.test", **options)
    )
    return opened


def send(url, one=None, **options):
    opened = channel(url, **options)
    opened.send(opened.composer.alert(one or alert()))


def test_slack_gets_an_attachment_of_plain_text(vendors):
    send(URLS["slack"], alert(quotes=["cable & plug"], severity="critical"))
    (attachment,) = vendors.payload["attachments"]
    assert vendors.requests[0].url == URLS["slack"] and vendors.payload["mrkdwn"] is False
    assert attachment["title"] == "ReviewPulse · Critical · Aurora Phone · Will not charge"
    assert attachment["text"].split("\n") == [
        alert().summary,
        "“cable &amp; plug”",
        "Alert a1",
        LINK,
    ]
    assert "http" not in json.dumps(vendors.payload).replace(LINK, "")


def test_teams_gets_an_adaptive_card_with_paragraphs_and_a_link(vendors):
    send(URLS["teams"])
    (attachment,) = vendors.payload["attachments"]
    assert vendors.payload["type"] == "message"
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    title, body = attachment["content"]["body"]
    assert (title["type"], body["type"], body["wrap"]) == ("TextBlock", "TextBlock", True)
    assert body["text"].split("\n\n")[::3] == [alert().summary, f"[{LINK}]({LINK})"]


def test_dingtalk_gets_signed_text_that_mentions_nobody(vendors):
    send(URLS["dingtalk"], notify_language="zh")
    query = {k: v for k, (v,) in parse_qs(urlsplit(vendors.requests[0].url).query).items()}
    signed = hmac.digest(
        b"SECsigningkey", f"{query['timestamp']}\nSECsigningkey".encode(), "sha256"
    )
    assert (query["access_token"], query["sign"]) == (SECRET, base64.b64encode(signed).decode())
    assert vendors.payload["msgtype"] == "text"
    assert vendors.payload["at"] == {"atMobiles": [], "isAtAll": False}
    title, headline, *_ = vendors.payload["text"]["content"].splitlines()
    assert (title, headline) == ("ReviewPulse · 警告 · Aurora Phone · 无法充电", alert().summary_zh)


@pytest.mark.parametrize("service", ["feishu", "lark"])
def test_feishu_gets_text_within_20_kb(vendors, service):
    opened = channel(URLS[service], notify_language="zh")
    opened.send(opened.composer.summary([alert(str(n), summary_zh="坏" * 999) for n in range(99)]))
    assert vendors.payload["msg_type"] == "text" and len(vendors.requests[0].body) < 20_000
    assert re.search(
        r"……另有 \d+ 条\nhttps://pulse.shop.test/$", vendors.payload["content"]["text"]
    )


def test_wecom_gets_2048_bytes_at_most_and_loses_a_quote_before_the_link(vendors):
    send(URLS["wecom"], alert(quotes=["坏" * 900] * 3, summary_zh="差" * 99), notify_language="zh")
    content = vendors.payload["text"]["content"]
    assert vendors.payload == {"msgtype": "text", "text": {"content": content}}
    assert len(content.encode()) <= 2048 and content.count("“") == 2 and content.endswith(LINK)


@pytest.mark.parametrize("service", URLS)
def test_a_review_can_mention_nobody_and_mark_nothing_up(vendors, service):
    send(URLS[service], alert(quotes=MARKED_UP, product_name=MARKED_UP[0], summary=MARKED_UP[1]))
    sent = json.dumps(vendors.payload, ensure_ascii=False).replace(f"[{LINK}]({LINK})", "")
    assert "所有人" in sent and "Bcc" in sent
    assert not re.search(r"[<>@*`\u202e]|&lt;|\]\(|{{DATE|\\n#|prize\.example|\"mention", sent)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("ab1 \n_*~`[]()<>!&#;:/.@\\|坏", max_size=30))
def test_markdown_shows_inert_text_as_it_is(text):
    line = f"“{inert(text, 20)}”"
    (parsed,) = MarkdownIt("commonmark").enable("strikethrough").parseInline(line)
    assert [(token.type, token.content) for token in parsed.children] == [("text", line)]
    assert len(line) <= 22


def test_ordinary_words_are_left_as_they_are():
    text = "sku_1 (v2.4.1): R&D said 5.5% - it's “fine”. 屏幕，很差！👩‍🔧"
    assert inert(text, 200) == text


def test_a_mail_is_plain_text_with_a_subject_of_one_line():
    with MailServer() as server:
        send(
            server.url, alert(quotes=["电池鼓包"], product_name=MARKED_UP[2]), notify_language="zh"
        )
    (mail,) = server.mails
    assert mail["Subject"].startswith("ReviewPulse · 警告 · fine ＃ ReviewPulse Bcc: x＠y")
    assert (mail["Bcc"], mail["To"], mail.get_content_type()) == (
        None,
        "team@shop.test",
        "text/plain",
    )
    assert mail.get_content().splitlines()[1:] == ["“电池鼓包”", "告警 a1", LINK]


@pytest.mark.parametrize(
    ("service", "answer", "cause"),
    [
        ("dingtalk", (200, b'{"errcode":310000,"errmsg":"keywords not in content"}'), "310000"),
        ("wecom", (200, b'{"errcode":45009,"errmsg":"api freq out of limit"}'), "45009"),
        ("feishu", (200, b'{"code":19024,"msg":"Key Words Not Found"}'), "Key Words"),
        ("slack", (404, b"no_service"), "404"),
        ("teams", (429, b""), "429"),
        *[(service, requests.ConnectionError, "(?i)connection|exception") for service in URLS],
    ],
)
def test_a_refusal_is_no_delivery_and_shows_no_secret(vendors, caplog, service, answer, cause):
    vendors.answer = answer
    with caplog.at_level(1), pytest.raises(NotDelivered, match=cause) as caught:
        send(URLS[service])
    assert SECRET not in f"{caught.value} {caplog.text}"


def test_a_redirect_is_no_delivery_and_only_our_own_requests_go_unlogged(caplog):
    with Webhook(lambda _: 302) as webhook, caplog.at_level(logging.DEBUG):
        with pytest.raises(NotDelivered, match="302"):
            send(webhook.url)
        requests.get(f"http://127.0.0.1:{webhook.port}/theirs")
    assert "s3cr3t" not in caplog.text and "/theirs" in caplog.text


@pytest.mark.parametrize("url", [f"https://shop.test/{SECRET}", f"slack://{SECRET}", SECRET, ""])
def test_a_bad_url_is_refused_by_its_place_in_the_list(vendors, caplog, url):
    with caplog.at_level(1), pytest.raises(ReviewPulseError, match="entry 2 is not") as caught:
        open_channels(load_settings(notify=[URLS["feishu"], url]))
    assert SECRET not in f"{caught.value} {caplog.text}"


@pytest.mark.parametrize(
    "text",
    [
        "json://a/1?to=x,y\n json://b/2\n",
        "json://a/1?to=x,y,json://b/2",
        '["json://a/1?to=x,y", {"url": "json://b/2", "severity": "critical"}]',
    ],
)
def test_a_variable_holds_urls_or_json(monkeypatch, text):
    monkeypatch.setenv("REVIEWPULSE_NOTIFY", text)
    found = load_settings()
    assert [each.url.reveal() for each in found.notify] == ["json://a/1?to=x,y", "json://b/2"]
    assert "json://" not in repr(found)


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (f'["json://{SECRET}",]', "JSON is malformed"),
        ([{"url": SECRET, "category": "phone"}], "unknown field `category`"),
        ([{"url": SECRET, "severity": "high"}], "severity"),
        ([{"name": "ops"}], "missing required field `url`"),
    ],
)
def test_a_bad_entry_is_named_without_its_url(value, cause):
    with pytest.raises(ReviewPulseError, match=cause) as caught:
        load_settings(notify=value)
    assert SECRET not in str(caught.value)
