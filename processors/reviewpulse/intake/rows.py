"""Reads the rows of one file or sheet, by what its first rows show of the whole."""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

import msgspec

from reviewpulse.intake import values
from reviewpulse.intake.columns import ColumnChooser
from reviewpulse.intake.contents import Column
from reviewpulse.intake.decoder import ReviewDecoder
from reviewpulse.intake.envelopes import Row
from reviewpulse.intake.errors import BadRecord, excerpt, shortened
from reviewpulse.intake.fields import ATTRIBUTE, FIELDS, Columns
from reviewpulse.intake.options import InputOptions
from reviewpulse.records.review import Review

log = logging.getLogger(__name__)

_TIMES = ("timestamp", "updated_at", "follow_up_timestamp")
_DAYS_LATER = re.compile(r"(\d{1,4}) ?(?:天后|days? (?:later|after))")


class RowDecoder(ReviewDecoder):
    """A decoder for a file, whose columns are chosen once by `learn`."""

    appended_fields = ("title",)

    def __init__(self, options: InputOptions, *, need_times: bool = True) -> None:
        super().__init__(options)
        self.columns: Columns = {}
        self.table: dict[str, Column] = {}
        """The first rows, by column."""
        self._judged: set[str] = set()
        self._unconfirmed = {}
        self._said_unclear = self.has_follow_ups = False
        if not need_times:
            self._readers["timestamp"] = self._readers["updated_at"] = self._time_if_clear

    def learn(self, sample: Sequence[Row], all_rows: Callable[[], Iterable[Row]]) -> None:
        """Choose the columns. All the rows are read only if the order of a date is still open."""
        chooser = ColumnChooser(sample, self.fields)
        self.columns, self.table = chooser.choose(), chooser.table
        text = self.columns.get("text", ("",))[0]
        beside_text = {key for row in sample if text in row for key in row}
        self._judged = {key for key in beside_text & self.table.keys() if self.table[key].values}
        keys = [self.columns[field][0] for field in _TIMES if field in self.columns]
        dates = [value for key in keys for value in self.table[key].values]
        self.times.settle(dates)
        if any(map(self.times.is_unsettled, dates)):
            self.times.settle(row.get(key) for row in all_rows() for key in keys)

    def check_settings(self, is_table: bool) -> None:
        """A table has the same columns throughout, so one that is missing stops it at once."""
        if is_table and "text" not in self.columns:
            raise self.fields.missing_text(self.table)
        for field, name in self.fields.chosen.items():
            if name and field not in self.columns:
                problem = f"{field}_field is {name!r}, but no column is named {name!r}"
                if is_table:
                    raise BadRecord(
                        "bad_file", f"{problem} among {excerpt(', '.join(self.table), 200)}"
                    )
                log.warning("%s in the first records", problem)

    def summary(self) -> str:
        """What was taken for what, where that is not plain from the names."""
        order = {field: place for place, field in enumerate(FIELDS)}
        pairs = [
            (field.removeprefix(ATTRIBUTE), "+".join(self.columns[field]))
            for field in sorted(self.columns, key=lambda field: order.get(field, len(order)))
        ]
        if all(name.removeprefix(ATTRIBUTE) == field for field, name in pairs):
            return ""
        return ", ".join(f"{field}={shortened(name, 60)}" for field, name in pairs)

    def follow_up(self, row: Row, review: Review) -> Review | None:
        """The later addition that some shops export in the review's own row."""
        columns = self.plan(row).columns
        if review.deleted or "follow_up_text" not in columns:
            return None
        text = "\n".join(values.read_text(row[key]) for key in columns["follow_up_text"])
        if values.is_filler(text):
            return None
        written = " ".join(str(row[key]) for key in columns.get("follow_up_timestamp", ()))
        if review.timestamp and (days := _DAYS_LATER.search(written)):
            time: datetime | None = review.timestamp + timedelta(days=int(days[1]))
        else:
            time = self._time_if_clear(written) or review.timestamp
        return msgspec.structs.replace(
            review,
            text=text,
            appended={},
            timestamp=time,
            follow_up=True,
            rating=None,
            sentiment=None,
            mentions=None,
            danger=None,
        )

    def _columns(self, keys: tuple[str, ...]) -> Columns:
        # JSON records differ, so later ones may bring keys that the first did not.
        by_name = self.fields.find([key for key in keys if key not in self._judged])
        learned = {
            field: found
            for field, names in self.columns.items()
            if (found := tuple(name for name in names if name in keys))
            and (found == names or field not in self.fields.chosen)
        }
        self.has_follow_ups |= "follow_up_text" in learned or "follow_up_text" in by_name
        used = {name for names in learned.values() for name in names}
        return {f: names for f, names in by_name.items() if used.isdisjoint(names)} | learned

    def _absent_text(self, row: Row, found: dict[str, Any]) -> str:
        if "text" in self.columns and found.get("rating") is not None:
            return ""
        return super()._absent_text(row, found)

    def _is_guess(self, field: str, key: str) -> bool:
        return field == "category" and key != field and field not in self.fields.chosen

    def _time_if_clear(self, value: object) -> datetime | None:
        try:
            return self.times.read(value)
        except BadRecord as error:
            if not self._said_unclear:
                log.warning("unclear times are left out: %s", error.message)
                self._said_unclear = True
            return None
