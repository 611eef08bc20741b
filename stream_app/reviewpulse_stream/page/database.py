"""A throwaway SQLite file, so that what the page holds is bounded by disk and not by memory.

SQLite lets go of the GIL for every row that it steps over, and must then wait for the analysis to
give it back. So each statement here moves many rows in one step.
"""

import shutil
import sqlite3
import tempfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

MAX_BYTES = 2 << 30
_PAGE_BYTES = 4096
_CACHE_KILOBYTES = 16_000
_ROWS_A_STATEMENT = 500


class Database:
    """A temporary SQLite database."""

    def __init__(self, path: str = ":memory:", capacity: int = 1 << 40) -> None:
        self.capacity = capacity
        self._connection = sqlite3.connect(
            path, isolation_level=None, check_same_thread=False, cached_statements=16
        )
        # One endless transaction: a page is written only when the cache has no room for it.
        self._connection.executescript(
            f"""PRAGMA page_size = {_PAGE_BYTES}; PRAGMA max_page_count = {capacity // _PAGE_BYTES};
            PRAGMA journal_mode = OFF; PRAGMA cache_size = -{_CACHE_KILOBYTES}; BEGIN EXCLUSIVE;"""
        )

    @classmethod
    def on_disk(cls, folder: Path) -> "Database":
        """The file has no name once it is open, so not even a crash leaves it behind."""
        folder.mkdir(parents=True, exist_ok=True)
        # The worker's own state needs this disk more.
        capacity = min(MAX_BYTES, max(_PAGE_BYTES, shutil.disk_usage(folder).free // 4))
        with tempfile.NamedTemporaryFile(dir=folder, prefix="page-") as file:
            return cls(file.name, capacity)

    def run(self, statement: str, *values: object) -> None:
        self._connection.execute(statement, values)

    def write(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        """The rows take the place of `{rows}` in the statement."""
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            part = rows[start : start + _ROWS_A_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(part[0]))})"] * len(part))
            self.run(statement.format(rows=f"VALUES {marks}"), *chain.from_iterable(part))

    def read(self, width: int, query: str, **values: object) -> list[list[Any]]:
        """The rows of a query that has `width` columns."""
        names = ",".join(f"c{number}" for number in range(width))
        packed = f"WITH q({names}) AS ({query}) SELECT json_group_array(json_array({names})) FROM q"
        (found,) = self._connection.execute(packed, values).fetchone()
        return msgspec.json.decode(found, type=list[list[Any]])

    def size(self) -> int:
        """The bytes in use."""
        pages = "SELECT page_count - freelist_count FROM pragma_page_count, pragma_freelist_count"
        return int(self.read(1, pages)[0][0]) * _PAGE_BYTES

    def close(self) -> None:
        self._connection.close()
