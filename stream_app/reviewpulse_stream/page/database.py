"""A throwaway SQLite file, so that what the page holds is bounded by disk and not by memory.

SQLite lets go of the GIL for every row that it steps over, and must then wait for the analysis to
give it back. So each statement here moves many rows in one step.
"""

import sqlite3
import tempfile
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

MAX_BYTES = 2 << 30
_CACHE_KILOBYTES = 16_000
_ROWS_A_STATEMENT = 500


class Database:
    def __init__(self, folder: Path | None = None) -> None:
        """The file has no name once it is open, so not even a crash leaves it behind."""
        with tempfile.NamedTemporaryFile(dir=folder, prefix="page-") as file:
            self._connection = sqlite3.connect(
                file.name, isolation_level=None, check_same_thread=False, cached_statements=16
            )
            self._connection.executescript(
                f"""PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA page_size = 4096;
                PRAGMA cache_size = -{_CACHE_KILOBYTES}; PRAGMA max_page_count = {MAX_BYTES >> 12};
                BEGIN EXCLUSIVE;"""
            )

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
        return int(self.read(1, pages)[0][0]) << 12

    def close(self) -> None:
        self._connection.close()
