"""Values of any size, as keyed records that fit the broker and survive compaction."""

import struct
import zlib
from collections.abc import Iterator

from reviewpulse.state.keys import LearnerKeys

_PREFIX = LearnerKeys.CHUNK
_INDEX = struct.Struct(">I")
_HEAD = struct.Struct(">II")


def split(name: str, value: bytes | None, room: int) -> Iterator[tuple[bytes, bytes]]:
    """Records of at most `room` bytes. None has none."""
    if value is None:
        return
    size = room - len(chunk_key(name, 0)) - _HEAD.size
    starts = range(0, len(value) or 1, size)
    head = _HEAD.pack(len(starts), zlib.crc32(value))
    for index, start in enumerate(starts):
        yield chunk_key(name, index), head + value[start : start + size]


def chunk_key(name: str, index: int) -> bytes:
    return _PREFIX + name.encode() + _INDEX.pack(index)


class ChunkJoiner:
    """Joins chunks into their values again. `values` has None for one that was deleted."""

    def __init__(self) -> None:
        self.values: dict[str, bytes | None] = {}
        self._parts: dict[str, list[bytes]] = {}

    def add(self, key: bytes | None, chunk: bytes | None) -> None:
        if not key or not key.startswith(_PREFIX):
            return
        name = key[len(_PREFIX) : -_INDEX.size].decode()
        if key == chunk_key(name, 0):
            self._parts.pop(name, None)
            if chunk is None:
                self.values[name] = None
        if chunk is None:
            return
        count, checksum = _HEAD.unpack_from(chunk)
        parts = self._parts.setdefault(name, [])
        parts.append(chunk[_HEAD.size :])
        if len(parts) == count:
            value = b"".join(self._parts.pop(name))
            # Compaction can leave parts of an old value. The newer value then follows.
            if zlib.crc32(value) == checksum:
                self.values[name] = value
