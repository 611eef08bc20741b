"""The current version of each recent review, masked, with its spans."""

from typing import Literal

import msgspec
from aiokafka import ConsumerRecord

from reviewpulse.counting.excerpts import Excerpt, ExcerptMention
from reviewpulse.counting.versions import ReviewChange, ReviewVersion
from reviewpulse.epoch import moment
from reviewpulse.records.review import Span
from reviewpulse_stream.page.database import Database
from reviewpulse_stream.page.tables import Period, Reply, as_json
from reviewpulse_stream.stages.upkeep import unpack

_REVIEW_CHANGES = msgspec.msgpack.Decoder(list[ReviewChange])


class Filter(msgspec.Struct, frozen=True):
    """Which reviews a visitor asks for."""

    product: str | None = None
    category: str | None = None
    group: str | None = None
    word: str | None = None
    only: Literal["complaints", "safety"] | None = None


class ReviewTable:
    """The page's copy of recent reviews."""

    def __init__(self, period: Period, database: Database) -> None:
        self._period = period
        self._database = database
        self._cut = False
        database.run(
            """CREATE TABLE reviews (product, id, follow_up, time, category, groups, complaints,
            danger, text, spans, UNIQUE (product, id, follow_up))"""
        )
        database.run("CREATE INDEX newest ON reviews (time)")

    def take(self, records: list[ConsumerRecord]) -> None:
        start = self._period.start() * 1000
        gone, rows = [], dict[tuple[object, ...], tuple[object, ...]]()
        for review_change in unpack(records, _REVIEW_CHANGES):
            for old in review_change.withdrawn:
                gone.append(key := _key(review_change, old))
                rows.pop(key, None)
            new = review_change.added
            if new and new.excerpt and new.time is not None and new.time >= start:
                key = _key(review_change, new)
                rows[key] = (*key, new.time, new.category, *_columns(new, new.excerpt))
        # Without the inner SELECT, SQLite would read the whole table.
        self._database.write(
            "DELETE FROM reviews WHERE (product, id, follow_up) IN (SELECT * FROM ({rows}))", gone
        )
        self._database.write("REPLACE INTO reviews {rows}", list(rows.values()))
        # The oldest make room. The other half is for the next batch, however large.
        if self._database.size() > self._database.capacity // 2:
            self._cut = True
            self._database.run(
                """DELETE FROM reviews
                WHERE rowid IN (SELECT rowid FROM reviews ORDER BY time LIMIT ?)""",
                2 * len(rows),
            )

    def tidy(self) -> float:
        self._database.run("DELETE FROM reviews WHERE time < ?", self._period.start() * 1000)
        return self._period.first_news()

    def find(self, since: int, wanted: Filter, limit: int) -> Reply:
        """The newest."""
        # The plus keeps SQLite from walking through all reviews by time to find one product's.
        time = "+time" if wanted.product else "time"
        tests = {
            f"{time} >= :since": True,
            "product = :product": wanted.product,
            "category = :category": wanted.category,
            "instr(lower(text), lower(:word))": wanted.word,
            "instr(groups, :group)": wanted.group,
            "instr(complaints, :group)": wanted.only == "complaints",
            "danger": wanted.only == "safety",
        }
        found = self._database.read(
            6,
            f"""SELECT time, id, product, follow_up != '', text, spans FROM reviews
            WHERE {" AND ".join(test for test, given in tests.items() if given)}
            ORDER BY {time} DESC LIMIT {limit + 1}""",
            since=since * 1000,
            product=wanted.product,
            category=wanted.category,
            word=wanted.word,
            group=f" {wanted.group} " if wanted.group else " ",
        )
        reviews = [
            {
                "id": review_id,
                "product_id": product or None,
                "timestamp": moment(when),
                "follow_up": bool(follow_up),
                "text": text,
                **_spans(spans),
            }
            for when, review_id, product, follow_up, text, spans in found[:limit]
        ]
        return {"reviews": reviews, "more": len(found) > limit, "cut": self._cut}


def _key(review_change: ReviewChange, version: ReviewVersion) -> tuple[object, ...]:
    """In SQL no null equals another, so what is absent is empty."""
    follow_up = "" if version.follow_up is None else version.follow_up
    return version.product_id or "", review_change.id or "", follow_up


def _columns(version: ReviewVersion, excerpt: Excerpt) -> tuple[object, ...]:
    """A complaint is a negative vote, so that a list of them is as long as the figure says."""
    groups = f" {' '.join(version.votes)} "
    complaints = "".join([f" {group} " for group, vote in version.votes.items() if vote < 0])
    spans = as_json((excerpt.remarks, excerpt.danger))
    return groups, complaints, excerpt.danger is not None, excerpt.text, spans


def _spans(stored: str) -> Reply:
    remarks, danger = msgspec.json.decode(stored, type=tuple[list[ExcerptMention], Span | None])
    return {
        "mentions": [msgspec.structs.asdict(remark) for remark in remarks],
        "danger_span": danger,
    }
