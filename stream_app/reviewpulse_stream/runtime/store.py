"""A worker's copy of its state, in RocksDB. The changelog topics hold the original."""

import contextlib
import itertools
import os
import shutil
import struct
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO, cast

from rocksdict import (
    BlockBasedOptions,
    BottommostLevelCompaction,
    Cache,
    CompactOptions,
    DBCompressionType,
    Options,
    Rdict,
    WriteBatch,
    WriteOptions,
)

from reviewpulse.errors import ReviewPulseError

_CHECKPOINT = struct.Struct(">qd")
# By default Kafka forgets a deletion after a day, so an older copy could never learn of it.
FRESH_SECONDS = 86_400
PURGE_SECONDS = 86_400
REVIEWS_FILE = "reviews.duckdb"
"""The page keeps its store in the worker's folder."""


def default_state_dir() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "reviewpulse"


class StateStore:
    """One worker's RocksDB database, which holds the state of all its tasks."""

    def __init__(self, directory: Path, layout_id: str) -> None:
        """Takes the first numbered folder that no other worker has."""
        for slot in itertools.count():
            self.folder = directory / str(slot)
            self.folder.mkdir(parents=True, exist_ok=True)
            if lock := _lock(self.folder):
                self._lock: IO[str] = lock
                break
        self._purging = threading.Lock()
        path = self.folder / f"rocksdb-{layout_id}"
        self.crashes = self.folder / "crashes"
        self.scratch = self.folder / "scratch"
        """For temporary files that hold reviews. What a crash leaves goes at the next start."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        for other in self.folder.glob("rocksdb-*"):
            if other != path:
                shutil.rmtree(other)
                self.crashes.unlink(missing_ok=True)
        try:
            self.db = Rdict(str(path), _options())
        except Exception:
            # It is only a copy, so a damaged one is fetched again.
            shutil.rmtree(path)
            self.db = Rdict(str(path), _options())

    def write(self, batch: WriteBatch) -> None:
        # A crash loses the last batches whole, each with its checkpoint. Kafka still has them.
        options = WriteOptions()
        options.disable_wal = True  # type: ignore[assignment,method-assign]
        try:
            self.db.write(batch, options)
        except Exception as error:
            raise ReviewPulseError(f"cannot write the state in {self.folder}: {error}") from None

    def purge_if_due(self) -> None:
        """Rewrites the files, which still hold deleted values. Removes abandoned copies too."""
        (self.folder / "lock").touch()
        for other in self.folder.parent.glob("*/lock"):
            if _age(other) > FRESH_SECONDS and (lock := _lock(other.parent)):
                with lock:
                    for copy in other.parent.glob("rocksdb-*"):
                        shutil.rmtree(copy)
                    for file in other.parent.glob(f"{REVIEWS_FILE}*"):
                        shutil.rmtree(file) if file.is_dir() else file.unlink()
        purged = self.folder / "purged"
        if _age(purged) > PURGE_SECONDS:
            options = CompactOptions()
            options.set_bottommost_level_compaction(BottommostLevelCompaction.force_optimized())
            with self._purging:
                self.db.compact_range(None, None, options)
            purged.touch()

    def close(self) -> None:
        # If the last writes fail, the next start reads them from Kafka.
        with contextlib.suppress(Exception):
            if self._purging.locked():
                self.db.cancel_all_background(False)
            with self._purging:
                self.db.close()
        self._lock.close()


def _lock(folder: Path) -> IO[str] | None:
    """None if another worker holds the folder."""
    import fcntl  # Windows has none, and commands that run no worker import this module.

    file = (folder / "lock").open("w")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        return None
    return file


def _age(path: Path) -> float:
    return abs(time.time() - (path.stat().st_mtime if path.exists() else 0))


def _options() -> Options:
    table = BlockBasedOptions()
    table.set_block_cache(Cache(16 << 20))
    # Most reviews are new, and the filter says so without a read. Filters stay outside the cache:
    # they take a byte or two a key, and one that is evicted must be read whole for each look-up.
    table.set_bloom_filter(10, False)
    options = Options(raw_mode=True)
    options.set_block_based_table_factory(table)
    options.set_write_buffer_size(16 << 20)
    options.set_memtable_whole_key_filtering(True)
    options.set_memtable_prefix_bloom_ratio(0.05)
    options.set_compression_type(DBCompressionType.lz4())
    options.set_keep_log_file_num(2)
    return options


class TaskState:
    """One task's keys. Writes are held back until their transaction has committed."""

    def __init__(self, store: StateStore, name: str) -> None:
        self.store = store
        self._read = cast(Callable[[bytes], bytes | None], store.db.get)
        self._checkpoint_key = name.encode() + b"\0"
        self._prefix = name.encode() + b"\1"
        self._end = name.encode() + b"\2"
        self.pending: dict[bytes, bytes | None] = {}
        self.generation = 0
        """How often the task's source topic has been deleted and created again."""

    def get(self, key: bytes) -> bytes | None:
        if key in self.pending:
            return self.pending[key]
        return self._read(self._prefix + key)

    def __setitem__(self, key: bytes, value: bytes) -> None:
        self.pending[key] = value

    def __delitem__(self, key: bytes) -> None:
        self.pending[key] = None

    def scan(self, start: bytes = b"", stop: bytes | None = None) -> Iterator[tuple[bytes, bytes]]:
        """Committed entries, in the order of their keys."""
        end = self._end if stop is None else self._prefix + stop
        entries = self.store.db.items(from_key=self._prefix + start)
        for key, value in cast(Iterator[tuple[bytes, bytes]], entries):
            if key >= end:
                break
            yield key[len(self._prefix) :], value

    def worker_key_count(self) -> int:
        """An estimate, over all the tasks of this worker."""
        return self.store.db.property_int_value("rocksdb.estimate-num-keys") or 0

    def resume(self, changelog_end: int) -> int:
        """The changelog offset to restore from. A copy that cannot be trusted is dropped."""
        if stored := self._read(self._checkpoint_key):
            offset, saved = _CHECKPOINT.unpack(stored)
            if offset <= changelog_end and abs(time.time() - saved) < FRESH_SECONDS:
                return int(offset)
            batch = WriteBatch(raw_mode=True)
            batch.delete_range(self._checkpoint_key, self._end)
            self.store.write(batch)
        return 0

    def drop_if_stale(self) -> None:
        """For a task that has moved away. Its copy would never learn of a deletion."""
        self.resume(sys.maxsize)

    def save(self, changes: Mapping[bytes, bytes | None], checkpoint: int) -> None:
        """Store changes that bring the copy up to this changelog offset."""
        batch = WriteBatch(raw_mode=True)
        for key, value in changes.items():
            if value is None:
                batch.delete(self._prefix + key)
            else:
                batch.put(self._prefix + key, value)
        batch.put(self._checkpoint_key, _CHECKPOINT.pack(checkpoint, time.time()))
        self.store.write(batch)
        self.pending = {}
