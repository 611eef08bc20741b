"""The weekly digest. The pipeline starts on Friday, 1 January 2027."""

import base64
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from reviewpulse.epoch import milliseconds, moment
from reviewpulse_stream.notify.digest import last_week
from reviewpulse_stream.stages import digest
from tests.stream.memory_pipeline import START


@pytest.fixture(autouse=True)
def reviews_in_memory(pipeline, monkeypatch):
    async def fill(store, cluster, since):
        store.apply([(one.key, one.value) for one in pipeline.records("internal.reviews")], since)

    monkeypatch.setattr(digest, "fill", fill)


def reviews(count, text, days_ago=0, category="phone"):
    time = START - timedelta(days_ago)
    facts = {"text": text, "category": category, "timestamp": time}
    return [facts | {"id": f"{text}{time}{n}", "product_id": f"p{n}"} for n in range(count)]


def digests(webhook):
    return [one for one in webhook.accepted if "2026-12-28" in one["title"]]


def test_monday_brings_the_report_once_through_an_outage_and_restarts(pipeline, webhook, webhooks):
    plain, kitchen = webhooks(), webhooks()
    pipeline.notify(
        {"url": webhook.url, "digest": True},
        {"url": kitchen.url, "digest": True, "categories": ["Kitchen", "toys"], "language": "zh"},
        plain.url,
    )
    pipeline.send(*reviews(100, "fine", days_ago=7), *reviews(70, "fine"))
    pipeline.send(*reviews(30, "lid/leaks=-1 <script>", category="kitchen"))
    pipeline.settle(days=3, hours=8)
    assert not digests(webhook)
    webhook.answer = lambda _: 503
    pipeline.settle(hours=1)
    webhook.answer = lambda _: 200
    pipeline.settle(minutes=16)
    pipeline.restart()
    pipeline.settle(days=1)

    (whole,) = digests(webhook)
    assert whole["title"] == "ReviewPulse · Weekly report, 2026-12-28 to 2027-01-03"
    assert whole["message"].splitlines()[:2] == [
        "Reviews: 100. With a complaint: 30. Reports of danger: 0.",
        "• Leaks: 30 (30.0%), up from 0.0%",
    ]
    (attachment,) = whole["attachments"]
    page = base64.b64decode(attachment["base64"]).decode()
    assert attachment["filename"] == "reviewpulse-2026-12-28.html"
    assert "Leaks" in page and "<script>" not in page
    first_lines = [one["message"].splitlines()[0] for one in digests(kitchen)]
    assert first_lines == ["评论 30 条，其中 30 条有抱怨，0 条报告危险。", "本周没有评论。"]
    assert not digests(plain) and not list(pipeline._folder.rglob("*.duckdb"))


@pytest.mark.parametrize(
    ("now", "since", "until"),
    [
        ("2027-03-15T08:59-04:00", "2027-03-01T00:00-05:00", "2027-03-08T00:00-05:00"),
        ("2027-03-15T09:00-04:00", "2027-03-08T00:00-05:00", "2027-03-15T00:00-04:00"),
    ],
)
def test_a_week_follows_the_local_clock(now, since, until):
    week = last_week(milliseconds(datetime.fromisoformat(now)), ZoneInfo("America/New_York"))
    assert list(map(moment, week)) == list(map(datetime.fromisoformat, (since, until)))
