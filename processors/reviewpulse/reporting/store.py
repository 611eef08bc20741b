"""A DuckDB file with the current version of each review, and how far it has read its topic."""

import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import duckdb
import msgspec

from reviewpulse.epoch import DAY
from reviewpulse.errors import ReviewPulseError
from reviewpulse.reporting.catalogue import Catalogue
from reviewpulse.reporting.questions import Questions, RecentProducts
from reviewpulse.reporting.rows import COLUMNS, WHOLE_ROWS, rows_of
from reviewpulse.reporting.selection import Selection, key_of

FORMAT = 1
REWRITE_AFTER = DAY
"""DuckDB leaves deleted rows in its file, so the file is written anew this long after one."""
_ROWS_AT_ONCE = 1024
"""Decoded reviews take ten times the memory of stored ones."""

_TABLES = f"""
    BEGIN; CREATE TABLE reviews ({COLUMNS}); CREATE TABLE progress (json VARCHAR); COMMIT;
"""


class StoreState(msgspec.Struct, frozen=True):
    """What a store has taken in. It is saved in the same transaction as the reviews."""

    format: int = FORMAT
    source: str = ""
    """The id of the pipeline that the offsets belong to."""
    offsets: dict[int, int] = {}
    """The next offset of each partition."""
    caught_up: int | None = None
    """The last time at which it held all that had been published, or began to fill."""
    dirty_since: int | None = None
    """When the first review was removed whose text may still be in the file."""
    catalogue: Catalogue | None = None
    """The names of its problems, in a store that a user keeps."""


class ReviewStore:
    """Holds analysed reviews for questions. One thread writes, and any number may read."""

    def __init__(self, path: Path, *, read_only: bool = False, shared: bool = False) -> None:
        """A `shared` store runs beside other work, so it takes one core and less memory."""
        self.path = path
        self._read_only, self._shared = read_only, shared
        self._readers, self._idle = 0, threading.Condition()
        self._recent: RecentProducts = {}
        self._connection = self._connect()
        try:
            if not read_only:
                # What a killed process left of a rewrite or a large sort may hold deleted text.
                self._rewritten.unlink(missing_ok=True)
                Path(f"{self._rewritten}.wal").unlink(missing_ok=True)
                shutil.rmtree(f"{path}.tmp", ignore_errors=True)
                if not self._connection.execute("SHOW TABLES").fetchall():
                    self._connection.execute(_TABLES)
            saved = self._connection.execute("SELECT json FROM progress").fetchone()
            self.progress = (
                msgspec.json.decode(saved[0], type=StoreState) if saved else StoreState()
            )
            if self.progress.format != FORMAT:
                raise ReviewPulseError(f"{path} was written by a later version of ReviewPulse")
        except BaseException as error:
            self.close()
            if isinstance(error, duckdb.Error | msgspec.MsgspecError):
                raise ReviewPulseError(f"{path} is not a store of reviews") from None
            raise

    @classmethod
    @contextmanager
    def temporary(cls, parent: Path | None = None) -> Iterator["ReviewStore"]:
        with (
            tempfile.TemporaryDirectory(prefix=".reviewpulse-", dir=parent) as folder,
            cls(Path(folder, "reviews.duckdb")) as store,
        ):
            yield store

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.close()

    def warm_up(self) -> None:
        """Load what the first question about a product would wait for."""
        rows_of({}, searchable=False)
        with self.reading() as ask:
            ask.size(Selection(products=("",)))

    @contextmanager
    def reading(self) -> Iterator[Questions]:
        """Questions that all see the store as it is now, whatever is written meanwhile."""
        with self._idle:
            cursor = self._connection.cursor()
            self._readers += 1
        try:
            cursor.begin()
            yield Questions(cursor, recent=self._recent)
        finally:
            cursor.close()
            with self._idle:
                self._readers -= 1
                self._idle.notify_all()

    def apply(
        self, changes: Iterable[tuple[bytes, bytes | None]], now: int, **progress: object
    ) -> None:
        """Take the ledger's keys and values, and these fields of `StoreState`, all or nothing.

        Each call scans the keys of the whole store, so give it thousands of changes at a time.
        """
        import pyarrow

        latest = {key_of(key): value for key, value in changes}
        with self._writing(now, progress) as (cursor, removed):
            if latest:
                cursor.register("changed", pyarrow.table({"key": list(latest)}))
                removed += cursor.execute(
                    "DELETE FROM reviews WHERE key IN (SELECT key FROM changed)"
                ).fetchall()
            live = [(key, value) for key, value in latest.items() if value is not None]
            for start in range(0, len(live), _ROWS_AT_ONCE):
                self._pause()
                cursor.register("added", rows_of(dict(live[start : start + _ROWS_AT_ONCE])))
                cursor.execute(f"INSERT INTO reviews BY NAME SELECT {WHOLE_ROWS} FROM added")

    def _pause(self) -> None:
        """Called between the steps of a write. A store beside other work may wait here."""

    def tidy(self, now: int, history_days: int) -> None:
        """Drop the reviews that arrived too long ago, and clear the file of removed text if due."""
        cutoff = now - history_days * DAY
        with self._writing(now, {}) as (cursor, removed):
            removed += cursor.execute("DELETE FROM reviews WHERE arrived < ?", [cutoff]).fetchall()
        dirty_since = self.progress.dirty_since
        if dirty_since is not None and now - dirty_since >= REWRITE_AFTER:
            self.rewrite()

    def clear(self) -> None:
        self.progress = StoreState()
        self.rewrite(keep=False)

    def rewrite(self, *, keep: bool = True) -> None:
        """Copy the live rows to a new file, which replaces this one. Readers wait only for that."""
        progress = msgspec.structs.replace(self.progress, dirty_since=None)
        self._rewritten.unlink(missing_ok=True)
        with self._connection.cursor() as cursor:
            name = str(self._rewritten).replace("'", "''")
            cursor.execute(f"ATTACH '{name}' AS fresh")
            try:
                cursor.execute(f"CREATE TABLE fresh.reviews ({COLUMNS})")
                cursor.execute(f"INSERT INTO fresh.reviews FROM reviews WHERE {keep}")
                cursor.execute("CREATE TABLE fresh.progress AS SELECT ? AS json", [_json(progress)])
            finally:
                cursor.execute("DETACH fresh")
        with self._idle:
            self._idle.wait_for(lambda: not self._readers)
            self._connection.close()
            self._rewritten.replace(self.path)
            self._connection, self.progress, self._recent = self._connect(), progress, {}

    @property
    def _rewritten(self) -> Path:
        return self.path.with_name(f"{self.path.name}.new")

    def _connect(self) -> duckdb.DuckDBPyConnection:
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": "160MB" if self._shared else "384MB",
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
        }
        if self._shared:
            config["threads"] = 1
        try:
            # An absolute path, so that DuckDB cannot take it for the address of a service.
            return duckdb.connect(self.path.absolute(), self._read_only, config)
        except duckdb.Error as error:
            raise ReviewPulseError(f"cannot open {self.path}: {error}") from None

    @contextmanager
    def _writing(
        self, now: int, changes: Mapping[str, object]
    ) -> Iterator[tuple[duckdb.DuckDBPyConnection, list[tuple[int]]]]:
        """A transaction, and a list for the counts that its DELETE statements return."""
        removed: list[tuple[int]] = []
        try:
            with self._connection.cursor() as cursor:
                cursor.begin()
                yield cursor, removed
                progress = msgspec.structs.replace(self.progress, **changes)
                if progress.dirty_since is None and any(count for (count,) in removed):
                    progress = msgspec.structs.replace(progress, dirty_since=now)
                cursor.execute("DELETE FROM progress")
                cursor.execute("INSERT INTO progress VALUES (?)", [_json(progress)])
                cursor.commit()
        except (duckdb.IOException, duckdb.TransactionException) as error:
            raise ReviewPulseError(f"cannot write to {self.path}: {error}") from None
        self.progress, self._recent = progress, {}


def _json(progress: StoreState) -> str:
    return msgspec.json.encode(progress).decode()
