"""A DuckDB file with the current version of each review, and how far it has read its topic."""

import shutil
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Self

import duckdb
import msgspec

from reviewpulse.epoch import DAY
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.review import USUAL_ATTRIBUTES
from reviewpulse.reporting.catalogue import Catalogue
from reviewpulse.reporting.questions import Questions
from reviewpulse.reporting.selection import DANGEROUS, key_of
from reviewpulse.reporting.stored import decode

if TYPE_CHECKING:
    import pyarrow

FORMAT = 1
REWRITE_AFTER = DAY
"""DuckDB leaves deleted rows in its file, so the file is written anew this long after one."""
MEMORY_LIMIT = "768MB"

# The blobs hardly shrink, and one of them is read much faster without compression.
_COLUMNS = f"""
    key BIGINT, id VARCHAR, product_key BIGINT, product VARCHAR, name VARCHAR, category VARCHAR,
    time BIGINT, arrived BIGINT, rating DOUBLE, attributes MAP(VARCHAR, VARCHAR),
    {" VARCHAR, ".join(USUAL_ATTRIBUTES)} VARCHAR,
    language VARCHAR, sentiment VARCHAR, problems VARCHAR[], complaints VARCHAR[],
    neutrals VARCHAR[], praise VARCHAR[], danger VARCHAR, severity VARCHAR, topics INTEGER[],
    complains BOOLEAN, endangers BOOLEAN, unlisted TINYINT, folded VARCHAR,
    vectors BLOB USING COMPRESSION uncompressed, stored BLOB USING COMPRESSION uncompressed
"""
_TABLES = f"""
    BEGIN; CREATE TABLE reviews ({_COLUMNS}); CREATE TABLE progress (json VARCHAR); COMMIT;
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

    def __init__(self, path: Path, *, read_only: bool = False, threads: int | None = None) -> None:
        self.path = path
        self._read_only, self._threads = read_only, threads
        self._readers, self._idle = 0, threading.Condition()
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

    @contextmanager
    def reading(self) -> Iterator[Questions]:
        """Questions that all see the store as it is now, whatever is written meanwhile."""
        with self._idle:
            cursor = self._connection.cursor()
            self._readers += 1
        try:
            cursor.begin()
            yield Questions(cursor)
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
            if live := {key: value for key, value in latest.items() if value is not None}:
                cursor.register("added", _rows(live))
                cursor.execute(f"""INSERT INTO reviews BY NAME SELECT *,
                    len(complaints) + len(problems) > 0 AS complains,
                    coalesce(severity IN {DANGEROUS}, false) AS endangers FROM added""")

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
                cursor.execute(f"CREATE TABLE fresh.reviews ({_COLUMNS})")
                cursor.execute(f"INSERT INTO fresh.reviews FROM reviews WHERE {keep}")
                cursor.execute("CREATE TABLE fresh.progress AS SELECT ? AS json", [_json(progress)])
            finally:
                cursor.execute("DETACH fresh")
        with self._idle:
            self._idle.wait_for(lambda: not self._readers)
            self._connection.close()
            self._rewritten.replace(self.path)
            self._connection, self.progress = self._connect(), progress

    @property
    def _rewritten(self) -> Path:
        return self.path.with_name(f"{self.path.name}.new")

    def _connect(self) -> duckdb.DuckDBPyConnection:
        config: dict[str, str | bool | int | float | list[str]] = {
            "memory_limit": MEMORY_LIMIT,
            "autoinstall_known_extensions": False,
            "preserve_insertion_order": False,
        }
        if self._threads:
            config["threads"] = self._threads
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
        self.progress = progress


def _json(progress: StoreState) -> str:
    return msgspec.json.encode(progress).decode()


def _rows(values: Mapping[int, bytes]) -> "pyarrow.Table":
    import pyarrow as pa

    from reviewpulse.reporting.search import folded

    reviews = [decode(value) for value in values.values()]
    text, names = pa.string(), pa.list_(pa.string())
    products = [review.product_id or "" for review in reviews]
    product_keys = {product: key_of(product.encode()) for product in set(products)}
    others = [[a for a in r.attributes.items() if a[0] not in USUAL_ATTRIBUTES] for r in reviews]
    unlisted = [review.unlisted() for review in reviews]
    columns = {
        "key": (list(values), pa.int64()),
        "id": ([r.id for r in reviews], text),
        "product_key": ([product_keys[product] for product in products], pa.int64()),
        "product": (products, text),
        "name": ([r.product_name for r in reviews], text),
        "category": ([r.category for r in reviews], text),
        "time": ([r.time for r in reviews], pa.int64()),
        "arrived": ([r.arrived for r in reviews], pa.int64()),
        "rating": ([r.rating for r in reviews], pa.float64()),
        "attributes": (others, pa.map_(text, text)),
        **{key: ([r.attributes.get(key) for r in reviews], text) for key in USUAL_ATTRIBUTES},
        "language": ([r.language for r in reviews], text),
        "sentiment": ([r.sentiment for r in reviews], text),
        "problems": ([r.problems for r in reviews], names),
        "complaints": ([[g for g, vote in r.votes.items() if vote < 0] for r in reviews], names),
        "neutrals": ([[g for g, vote in r.votes.items() if vote == 0] for r in reviews], names),
        "praise": ([[g for g, vote in r.votes.items() if vote > 0] for r in reviews], names),
        "danger": ([r.danger and r.danger.kind for r in reviews], text),
        "severity": ([r.danger and r.danger.severity for r in reviews], text),
        "topics": ([r.topics for r in reviews], pa.list_(pa.int32())),
        "unlisted": (list(map(len, unlisted)), pa.int8()),
        "vectors": ([b"".join([m.vector for m in own]) for own in unlisted], pa.binary()),
        "folded": (folded([r.text for r in reviews]).texts(), text),
        "stored": (list(values.values()), pa.binary()),
    }
    return pa.table({name: pa.array(*column) for name, column in columns.items()})
