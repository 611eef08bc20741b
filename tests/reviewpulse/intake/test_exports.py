"""Invented rows in the layouts of real exports. All are read with no option."""

from datetime import UTC, datetime
from pathlib import Path

import pytest

from reviewpulse import Review
from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.files import ReviewReader
from reviewpulse.intake.options import InputOptions
from reviewpulse.privacy import mask

EXPORTS = Path(__file__).parent / "exports"

# For each file, the number of distinct reviews, and some fields of all its records.
# A text is given by its start, and a time to the minute.
EXPECTED = {
    "wrong-text.tsv": (3, {"text": ["The sound", "Setup", "The microphone"], "rating": [5, 5, 1]}),
    "data-row-as-header.csv": (4, {"text": ["The battery", "Does it", "The screen", "Shipping"]}),
    "text-name.csv": (1, {"text": ["屏幕很清晰"], "variant": ["蓝色 / 256GB"], "region": ["浙江"]}),
    "no-header.csv": (2, {"text": ["物流太慢了", "电池很耐用"], "rating": [3, 5]}),
    "id-is-product.csv": (3, {"product_id": ["AVx1aaaa"] * 3, "product_name": ["Reader Mini"] * 3}),
    "id-restarts.csv": (4, {"rating": [1, 1, 5, 5]}),
    "float-id.csv": (2, {"product_id": ["5501", "5501"], "id": ["11", "12"]}),
    "category-case.csv": (2, {"category": ["Kitchen", "Kitchen"]}),
    "tsv-quote-merges.tsv": (3, {"text": ['"Unbreakable', "The handle", "The size"]}),
    "title-ignored.jsonl": (2, {"text": ["See title.\nBattery is", "The screen is excellent"]}),
    "follow-up-column.csv": (2, {
        "follow_up": [False, True] * 2,
        "time": ["2026-11-02 00:00", "2026-11-09 00:00", "2026-11-03 00:00", "2026-11-10 00:00"],
        "product_id": [None] * 4,
        "variant": ["颜色分类:白色"] * 2 + ["颜色分类:黑色"] * 2,
    }),
    "variant-as-product.csv": (2, {"product_id": ["6601", "6602"]}),
    "product-missed.json": (2, {"product_id": ["biz-1", "biz-2"]}),
    "product-empty-column.csv": (2, {"product_id": ["wool-scarf", "rain-jacket"]}),
    "time-missed.csv": (2, {"time": ["2026-06-08 15:29", "2026-09-01 08:00"], "rating": [1, 5]}),
    "rating-missed.csv": (1, {"rating": [5], "product_id": ["501"], "time": ["2026-03-26 09:40"]}),
    "play-console.csv": (1, {
        "product_id": ["com.example.notes"], "version": ["5.0"], "time": ["2026-10-03 04:00"],
    }),
    "slash-dates.tsv": (3, {"time": ["2026-08-31 00:00", "2026-08-12 00:00", "2026-08-03 00:00"]}),
    "date-and-clock.csv": (2, {"time": ["2026-11-02 10:15", "2026-11-03 21:40"]}),
    "wordy-time.csv": (2, {"time": ["2026-03-03 00:00", "2026-04-14 00:00"], "rating": [5, 1]}),
    "serial-date.csv": (1, {"time": ["2026-11-03 00:00"]}),
    "no-text-key.json": (2, {"length": [22, 0], "rating": [4, 2]}),
    "wrapped-json.json": (2, {"text": ["物流", "电池"], "product_id": ["100055501"] * 2}),
    "envelope.jsonl": (1, {"id": ["71"], "text": ["屏幕很差"], "product_id": ["p1"]}),
    "mongo-date.jsonl": (1, {"id": ["66aa00000000000000000001"], "time": ["2026-11-02 10:00"]}),
    "double-encoded.jsonl": (2, {"id": ["r1", "r2"], "text": ["The screen", "The price"]}),
    "nan.jsonl": (1, {"length": [24]}),
    "half-emoji.jsonl": (1, {"text": ["屏幕很清晰\ufffd"]}),
    "parquet.parquet": (2, {"id": ["1", "2"], "text": ["The screen", "The battery"]}),
    "mask-handle.jsonl": (1, {"masked": ["充电时冒烟了快加我微信***************处理"]}),
    "mask-phone.jsonl": (1, {"masked": ["充电时冒烟了请打*************"]}),
}  # fmt: skip


def read(name, need_times=True, **options):
    reader = ReviewReader(InputOptions(**options), need_times=need_times)
    return list(reader.reviews(EXPORTS / name))


def facts(review):
    return {
        **{field: getattr(review, field) for field in review.__struct_fields__},
        **review.attributes,
        "time": review.timestamp and f"{review.timestamp:%Y-%m-%d %H:%M}",
        "length": len(review.text),
        "masked": mask(review.text),
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_an_export(name):
    reviews = read(name)
    assert all(isinstance(review, Review) for review in reviews), reviews
    count, fields = EXPECTED[name]
    assert len({review.id for review in reviews}) == count
    for field, expected in fields.items():
        found = [facts(review)[field] for review in reviews]
        if field == "text":
            found = [text[: len(start)] for text, start in zip(found, expected, strict=True)]
        assert found == expected


def test_dates_without_a_year_stop_only_what_counts_and_the_remedies_work():
    name = "partial-time.xlsx"
    assert [bool(review.timestamp) for review in read(name, False)] == [False, False, True]
    error = str(read(name)[0])
    assert all(part in error for part in ("no year", "--time-format '%m.%d'", "--field timestamp="))
    first, _, last = (review.timestamp for review in read(name, time_format="%m.%d"))
    assert (first.month, first.day, last.year) == (1, 7, 2025)
    assert -2 <= (datetime.now(UTC) - first).days <= 366
    assert [review.timestamp for review in read(name, timestamp_field="")] == [None] * 3


def test_a_tombstone_keyed_by_an_object():
    lines = (EXPORTS / "tombstone-key.kafka.tsv").read_bytes().splitlines()
    decoder = ReviewDecoder(InputOptions())
    review, gone = (
        decoder.decode(None if value == b"NULL" else value, key)
        for key, value in (line.split(b"\t") for line in lines)
    )
    assert (review.id, gone.id, gone.deleted) == ("72", "72", True)


@pytest.mark.parametrize("name", ["title-ignored.jsonl", "follow-up-column.csv"])
def test_a_danger_outside_the_text_column_is_found_with_its_span(analyzer, name):
    reviews = read(name)
    results = analyzer.analyze(reviews)
    ((review, result),) = [
        pair for pair in zip(reviews, results, strict=True) if pair[1].danger_span
    ]
    start, end = result.danger_span
    if name.startswith("title"):
        offset = result.appended["title"][0]
        assert "fire" in "Battery is terrible, it caught fire"[start - offset : end - offset]
    else:
        assert "冒烟" in review.text[start:end]
        assert "follow_up" in result.flags
