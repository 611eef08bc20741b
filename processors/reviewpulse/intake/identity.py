"""Gives each review of a file an id that is the same only for the same review."""

import hashlib
import logging
import re
import uuid
from collections import Counter

import msgspec

from reviewpulse.intake.envelopes import ChangedRow, Row
from reviewpulse.intake.names import concepts
from reviewpulse.intake.rows import RowDecoder
from reviewpulse.records.review import Review

log = logging.getLogger(__name__)

_SERIAL = re.compile(r"[A-Za-z_\-]{0,3}\d{1,7}")
"""An id that another shop may have given out too. Longer ones are taken to be unique."""
_BITS = 24
_PART = (1 << _BITS) - 1

_encode = msgspec.json.Encoder(enc_hook=str).encode


class Identities:
    """The ids of one run, over all its files.

    `lasting` is for reviews that outlive the run, as in Kafka. Their ids must also hold against
    whatever another run reads, so they come from a review's contents and never from its place.
    """

    def __init__(self, lasting: bool) -> None:
        self._lasting = lasting
        self._serials: dict[str, int] = {}
        """For each serial id, its export and hashes of its product, time and text, as one int."""
        self._export = 0
        self._by_first_review: dict[bytes, dict[str, int]] = {}
        """Numbers the files of this run that start alike."""

    def start(self, name: str, decoder: RowDecoder, is_table: bool, is_pipe: bool) -> None:
        """Begin a file or a sheet."""
        self._name, self._decoder = name, decoder
        self._origin = uuid.uuid4().bytes if is_pipe else b""
        self._repeats = Counter[int]()
        self._said = False
        self._export += 1
        columns = decoder.columns
        self._trusted = "id" in decoder.fields.chosen
        self._own_format = (columns.get("id"), columns.get("text")) == (("id",), ("text",))
        self._has_versions = bool(columns.keys() & {"updated_at", "deleted", "follow_up"})
        self._from_one = "id" in columns and decoder.table[columns["id"][0]].counts_rows
        # A bare `id` that repeats may be the buyer's or the order's, whatever it looks like.
        self._doubtful = not self._own_format and any(
            concepts(key) == {"id"} and decoder.table[key].variety < 1
            for key in columns.get("id", ())
        )
        # JSON in our own format was written for us, by someone who knows what an id does.
        self._always_apart = self._lasting and self._from_one and (is_table or not self._own_format)
        used = {key for keys in columns.values() for key in keys}
        # Row numbers, votes and the shop's replies change from one export to the next.
        self._unstable = {
            key
            for key, column in decoder.table.items()
            if self._lasting and key not in used
            if "other" in concepts(key) or (column.variety == 1 and column.counts_rows)
        }

    def restart(self) -> None:
        """The header came again, so another export follows."""
        self._export += 1

    def of(self, review: Review, row: Row, place: str) -> str:
        if review.id is None:
            return self._from_contents(review, row) if self._lasting else f"{self._name}:{place}"
        may_clash = self._doubtful or _SERIAL.fullmatch(review.id)
        if self._trusted or type(row) is ChangedRow or not may_clash:
            return review.id
        if review.follow_up or (review.deleted and not (review.product_id or review.timestamp)):
            return review.id
        if not (self._always_apart or self._is_taken(review.id, review)):
            return review.id
        # The time as written, so that a change of settings makes no new review.
        time = [row.get(key) for key in self._decoder.columns.get("timestamp", ())]
        mark = _digest([review.product_id, time if review.timestamp else review.text]).hex()
        apart = f"{review.id[:200]}@{mark[:10]}"
        if not self._said:
            self._said = True
            log.warning(
                "%s: other reviews %s the same ids, so %s becomes %s; --field id=%s keeps them",
                self._name,
                "may have" if self._always_apart else "have",
                review.id,
                apart,
                self._decoder.columns.get("id", ("id",))[0],
            )
        return apart

    def _is_taken(self, serial: str, review: Review) -> bool:
        """Whether an earlier review had this id, and this one is no edit of it."""
        product = hash(review.product_id) & _PART | 1 if review.product_id else 0
        time = hash(review.timestamp) & _PART | 1 if review.timestamp else 0
        text = hash(review.text) & _PART
        new = ((self._export << _BITS | product) << _BITS | time) << _BITS | text
        old = self._serials.setdefault(serial, new)
        if old == new:
            return False
        old_product, old_time = old >> 2 * _BITS & _PART, old >> _BITS & _PART
        other_product = bool(product and old_product and product != old_product)
        other_time = bool(time and old_time and time != old_time)
        other_text = text != old & _PART and not review.deleted
        if old >> 3 * _BITS != self._export:
            if not self._from_one:
                return other_product and other_text
            return other_product or other_time or (other_text and not (time and old_time))
        if self._has_versions or not other_text:
            return False
        if self._own_format:
            return other_product and serial.isdecimal()
        return other_product or (other_time and (self._from_one or self._doubtful))

    def _from_contents(self, review: Review, row: Row) -> str:
        """So a file can be moved, mended or exported again with more rows, and count once."""
        written = [value for key, value in row.items() if key not in self._unstable]
        # Two files may well hold the same undated 好评. Their first reviews tell them apart.
        if not self._origin:
            alike = self._by_first_review.setdefault(_digest(written), {})
            self._origin = _digest([written, alike.setdefault(self._name, len(alike))])
        digest = _digest([written, None if review.timestamp else self._origin])
        self._repeats[number := int.from_bytes(digest)] += 1
        return f"{digest.hex()}:{self._repeats[number]}"


def _digest(value: object) -> bytes:
    return hashlib.blake2b(_encode(value), digest_size=10).digest()
