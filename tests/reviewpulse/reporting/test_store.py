import random
import threading
from collections import Counter
from zoneinfo import ZoneInfo

import duckdb
import pytest

from reviewpulse import ReviewPulseError
from reviewpulse.epoch import DAY, milliseconds, moment
from reviewpulse.reporting.periods import edges
from reviewpulse.reporting.questions import Attribute, Periods
from reviewpulse.reporting.search import highlights
from reviewpulse.reporting.selection import ANY, Selection
from reviewpulse.reporting.store import ReviewStore
from tests.reviewpulse.reporting.made_up import NOW, at, fill, review


@pytest.fixture
def store(tmp_path):
    with ReviewStore(tmp_path / "it's.duckdb") as opened:
        yield opened


def ids(store, **conditions):
    with store.reading() as ask:
        found = ask.reviews(Selection(**conditions), limit=1000)
        assert ask.total(Selection(**conditions)).reviews == len(found)
        return sorted(each.id for each in found)


def test_counts_equal_a_recount_through_edits_and_deletions(store):
    chance, sent, live = random.Random(1), [], {}
    for step in range(600):
        groups = chance.sample(["battery", "screen", "price"], chance.randrange(3))
        one = review(
            chance.randrange(300),
            " ".join(f"{group}={chance.choice([-0.5, 0.5])}" for group in groups),
            day=step / 20,
            product=chance.choice("abc"),
            attributes=chance.choice([{}, {"version": "1"}, {"version": "2"}]),
            deleted=chance.random() < 0.1,
        )
        sent.append(one)
        live[one.id] = one
    fill(store, sent)
    weeks = edges(at(0), at(30), "week", ZoneInfo("UTC"))
    expected = Counter(
        (one.product_id, one.attributes.get("version", ""), week, word.split("=")[0])
        for one in live.values()
        for week in [max(edge for edge in weeks if edge <= milliseconds(one.timestamp))]
        for word in one.text.split()
        if "=-" in word and not one.deleted
    )
    with store.reading() as ask:
        counts = ask.count(Selection(), "product", Attribute("version"), Periods(weeks), "negative")
    assert {count.keys: count.reviews for count in counts} == expected
    (product, version, week, group), number = expected.most_common(1)[0]
    where = {"products": (product,), "attributes": (("version", version),), "group": group}
    assert len(ids(store, **where, vote="negative", since=week, until=week + 7 * DAY)) == number


def test_deleting_a_review_deletes_its_follow_ups(store):
    first = [review(1, "a"), review(1, "b", 2, follow_up=True), review(2, "fire")]
    fill(store, first)
    assert ids(store) == ["r1", "r1", "r2"]
    fill(store, [*first, review(1, "", 3, deleted=True)])
    assert ids(store) == ids(store, danger=(ANY,)) == ["r2"]


def test_a_search_folds_text_and_matches_whole_english_words(store):
    texts = ["I want a ＲＥＦＵＮＤ!", "non-refundable", "Café crème", "電池不耐用", "100% (sic)"]
    fill(store, [review(n, "filler " * 200 + text) for n, text in enumerate(texts)])
    searches = {"refund": 0, "CAFE creme": 2, "电池": 3, '"a refund"': 0, "100% (sic)": 4}
    for search, number in searches.items():
        assert ids(store, search=search) == [f"r{number}"]
    assert highlights("Un <b>café</b>, cafés", "cafe") == [(6, 10)]


def test_products_are_found_by_id_and_name(store):
    names = ["dryer (old)", "Hair Dryer", None]
    fill(store, [review(n, "", n, product_name=name) for n, name in enumerate(names)])
    with store.reading() as ask:
        (found,), total = ask.find_products("DRYER")
    assert (found.id, found.name, total) == ("p", "Hair Dryer", 1)


def test_deleted_text_leaves_the_file_within_a_day_and_offsets_stay(store):
    def on_disk():
        return b"".join(path.read_bytes() for path in store.path.parent.glob("*.duckdb*"))

    now = milliseconds(NOW)
    fill(store, [review(1, "Qzxjv call 13812345678"), review(2, "kept")])
    assert b"Qzxjv" in on_disk() and b"13812345678" not in on_disk()
    store.apply([(b'["r1",null]', None)], now, offsets={0: 7})
    with store.reading() as ask:
        tidying = threading.Thread(target=store.tidy, args=(now + DAY, 730))
        tidying.start()
        assert ask.total(Selection()).reviews == 1
    tidying.join()
    assert b"qzxjv" not in on_disk().lower()
    store.close()
    with ReviewStore(store.path) as again:
        assert (ids(again), again.progress.offsets) == (["r2"], {0: 7})
        again.tidy(now + 731 * DAY, 730)
        assert ids(again) == []


def test_another_file_is_refused(tmp_path):
    (tmp_path / "x.duckdb").write_text("text,rating\n")
    with pytest.raises(ReviewPulseError, match="cannot open"):
        ReviewStore(tmp_path / "x.duckdb")
    with duckdb.connect(tmp_path / "sales.duckdb") as other:
        other.execute("CREATE TABLE orders (id INTEGER)")
    with pytest.raises(ReviewPulseError, match="not a store of reviews"):
        ReviewStore(tmp_path / "sales.duckdb")


def test_weeks_start_on_monday_in_the_users_zone():
    zone = ZoneInfo("America/New_York")
    starts = [moment(edge).astimezone(zone) for edge in edges(at(140), at(170), "week", zone)]
    assert {(start.weekday(), start.hour) for start in starts} == {(0, 0)}
    assert len({start.utcoffset() for start in starts}) == 2
