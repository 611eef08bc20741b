import json
import random
from datetime import UTC, datetime, timedelta

import msgspec
import pytest

from reviewpulse import Review
from reviewpulse.counting.aggregator import Aggregator
from reviewpulse.counting.ledger import MAX_FOLLOW_UPS, Ledger
from reviewpulse.counting.versions import TimePolicy
from reviewpulse.counting.windows import Windows
from reviewpulse.epoch import DAY, MINUTE, milliseconds
from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.errors import BadRecord
from reviewpulse.intake.options import InputOptions
from tests.integration.history import History
from tests.integration.recount import differences
from tests.integration.scripted import scripted_result

NOW = datetime(2027, 1, 2, 12, 30, tzinfo=UTC)
HOUR = 60 * MINUTE
TIME_POLICY = TimePolicy(milliseconds(NOW), HOUR, 90 * DAY)


def ago(**span):
    return NOW - timedelta(**span)


def review(text="", **fields):
    return Review(**{"text": text, "id": "r", "product_id": "p"} | fields)


def version(review, source=0, arrived=TIME_POLICY.now):
    return review.id, TIME_POLICY.version_of(review, scripted_result(review), source, arrived)


def aggregates(*reviews, **options):
    aggregator = Aggregator(now=NOW, **options)
    for one in reviews:
        aggregator.add([one], [scripted_result(one)])
    return [row for row in aggregator.aggregates() if row.scope == "product"]


def votes(*reviews):
    return [(a.group, a.positive, a.neutral, a.negative) for a in aggregates(*reviews)]


def test_a_review_votes_once_a_group_by_the_sign_of_its_sum():
    text = "a=0.1 a=0.2 a=-0.3 b=0.2 b=-0.9 " + "c=-0.9 " * 400
    assert votes(review(text)) == [("a", 0, 1, 0), ("b", 0, 0, 1), ("c", 0, 0, 1)]
    assert [row.mean_intensity for row in aggregates(review(text))] == [0, -0.7, -1]


def test_reviews_without_ids_all_count():
    assert votes(review("a=1", id=None), review("a=1", id=None)) == [("a", 2, 0, 0)]


def test_a_review_without_a_product_counts_in_its_category():
    aggregator = Aggregator()
    one = review("a=1", product_id=None, category="phone")
    aggregator.add([one], [scripted_result(one)])
    (row,) = aggregator.aggregates()
    record = json.loads(msgspec.json.encode(row))
    assert (record["schema"], record["scope"], record["category"]) == (1, "category", "phone")
    assert "product_id" not in record


@pytest.mark.parametrize(
    ("stated", "minutes", "start"),
    [
        ("2027-01-02T10:59:59.9999+08:00", 60, "2027-01-02T02:00Z"),
        ("2027-01-02T03:00Z", 60, "2027-01-02T03:00Z"),
        ("1969-12-31T23:20Z", 15, "1969-12-31T23:15Z"),
        ("2012-03-04T23:00Z", 1440, "2012-03-04T00:00Z"),
    ],
)
def test_windows_tumble_in_utc(stated, minutes, start):
    one = review("a=1", timestamp=datetime.fromisoformat(stated))
    (row,) = aggregates(one, window_minutes=minutes)
    assert row.window_start == datetime.fromisoformat(start)
    assert row.window_end - row.window_start == timedelta(minutes=minutes)


def test_an_edit_moves_the_votes_to_its_product_and_window():
    first = review("a=1", timestamp=ago(hours=5))
    (row,) = aggregates(first, first, review("b=-1", product_id="q", timestamp=ago(hours=1)))
    assert (row.product_id, row.group, row.negative, row.window_start.hour) == ("q", "b", 1, 11)


OLD, NEW = ago(hours=3), ago(hours=2)


@pytest.mark.parametrize(
    ("versions", "standing"),
    [
        ([review("a=1"), review("b=1")], ["b"]),
        ([review("a=1", timestamp=OLD), review("b=1", timestamp=OLD)], ["b"]),
        ([review("a=1", timestamp=NEW), review("b=1", timestamp=OLD)], ["a"]),
        ([review("a=1", timestamp=OLD, updated_at=NEW), review("b=1", timestamp=OLD)], ["a"]),
        ([review("a=1"), review("b=1", timestamp=OLD)], ["b"]),
        ([review("a=1", timestamp=NEW), review("b=1"), review("c=1", timestamp=OLD)], ["b"]),
        ([review("a=1", timestamp=ago(days=-9999)), review("b=1", timestamp=OLD)], ["b"]),
        ([review("a=1", updated_at=NEW), review(deleted=True, timestamp=OLD)], []),
        ([review("a=1", updated_at=NEW), review(deleted=True, updated_at=OLD)], ["a"]),
        ([review(deleted=True, timestamp=NEW), review("a=1", timestamp=OLD)], []),
        ([review("a=1", timestamp=OLD), review(deleted=True), review("a=1", timestamp=OLD)], ["a"]),
        ([review("a=1"), *[review("b=1", follow_up=True, timestamp=NEW)] * 2], ["a", "b"]),
        ([review("b=1", follow_up=True), review("a=1"), review("c=1")], ["b", "c"]),
        ([review("a=1"), review("b=1", follow_up=True, timestamp=NEW), review(deleted=True)], []),
        (
            [
                review("a=1"),
                review("b=1", follow_up=True, timestamp=NEW),
                review(deleted=True, follow_up=True),
            ],
            ["a"],
        ),
    ],
)
def test_which_version_stands(versions, standing):
    assert sorted(votes(*versions)) == [(group, 1, 0, 0) for group in standing]


def test_a_follow_up_counts_at_its_own_time():
    rows = aggregates(review("a=1", timestamp=OLD), review("a=-1", timestamp=NEW, follow_up=True))
    assert [(a.window_start.hour, a.positive, a.negative) for a in rows] == [(9, 1, 0), (10, 0, 1)]


def test_follow_ups_are_bounded():
    many = [review("a=1", follow_up=True, timestamp=ago(seconds=n)) for n in range(150)]
    assert votes(*many) == [("a", MAX_FOLLOW_UPS, 0, 0)]


@pytest.mark.parametrize(
    ("time", "flags"),
    [
        (ago(days=89), []),
        (ago(hours=-14), []),
        (ago(days=91), ["too_old"]),
        (datetime(2099, 1, 1, tzinfo=UTC), ["future_timestamp"]),
    ],
)
def test_a_time_out_of_range_is_flagged_and_casts_no_votes(time, flags):
    one = review("a=1", timestamp=time)
    result = scripted_result(one)
    assert bool(TIME_POLICY.version_of(one, result, 0, TIME_POLICY.now).votes) == (not flags)
    assert result.flags == flags


def test_a_kafka_time_beyond_the_calendar_is_flagged():
    result = scripted_result(review("a=1"))
    assert TIME_POLICY.version_of(review("a=1"), result, 0, TIME_POLICY.now * 1000).votes == {}
    assert result.flags == ["future_timestamp"]


def test_an_expired_window_is_never_counted_again_from_zero():
    ledger_state, window_state = {}, {}
    ledger, windows = Ledger(ledger_state), Windows(window_state, HOUR)
    old = review("a=1", timestamp=ago(days=80))
    windows.apply(ledger.record([version(old, arrived=milliseconds(old.timestamp))]))
    windows.apply(ledger.record([version(review("a=1", id="fresh"))]))
    cutoff = milliseconds(ago(days=70))

    windows.expire(list(window_state.items()), cutoff)
    windows = Windows(window_state, HOUR)
    straggler = msgspec.structs.replace(old, id="straggler")
    assert windows.apply(ledger.record([version(straggler)])) == ([], [])
    assert windows.too_late == 2

    ledger.expire(list(ledger_state.items()), cutoff)
    assert b"rr" not in ledger_state
    assert Ledger(ledger_state).record([version(old)]) == []
    (_, row) = windows.apply(ledger.record([version(review("a=1", id="another"))])).aggregates
    assert row.positive == 2


@pytest.mark.parametrize("seed", range(10))
def test_any_interleaving_of_the_partitions_gives_the_recount(seed):
    history = History(seed, products=20)
    time_policy = TimePolicy(milliseconds(datetime.now(UTC)), HOUR, 90 * DAY)
    decoder = ReviewDecoder(InputOptions())
    queues = {}
    for record in history.records(1500):
        try:
            one = decoder.decode(record["value"], record["key"] and record["key"].encode())
            result = scripted_result(one)
        except (BadRecord, IndexError):
            continue
        cast = time_policy.version_of(one, result, record["partition"], record["timestamp"])
        queues.setdefault(record["partition"], []).append((one.id, cast))

    choose = random.Random(seed)
    ledger, windows, published = Ledger({}), Windows({}, HOUR), {}
    while waiting := [queue for queue in queues.values() if queue]:
        queue, size = choose.choice(waiting), choose.randint(1, 200)
        batch, queue[:] = queue[:size], queue[size:]
        for row in windows.apply(ledger.record(batch)).aggregates:
            assert min(row.positive, row.neutral, row.negative) >= 0
            published[row.key()] = msgspec.to_builtins(row)
    assert differences(published.values(), history.expected()) == {}
