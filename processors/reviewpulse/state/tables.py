"""Typed access to a state of bytes.

A table is declared once, beside the type of its entries, and works on any state:

>>> sizes, state = Table(b"z", int), {}
>>> sizes.set(state, "kettle", 3)
>>> sizes.get(state, "kettle"), state
(3, {b'zkettle': b'\\x03'})

Entries are MessagePack, and most structs are stored by position. So a new field goes at the end
of its struct and has a default, and no field is ever moved or removed.
"""

from collections.abc import Iterator
from typing import Generic, TypeVar

import msgspec

from reviewpulse.state.base import CommittedState, Entries, State

Entry = TypeVar("Entry")
Name = str | bytes

encode = msgspec.msgpack.Encoder().encode


class Table(Generic[Entry]):
    """The entries of one type, under one of the prefixes in `keys`."""

    def __init__(self, prefix: bytes, kind: type[Entry]) -> None:
        self.prefix = prefix
        self.kind = kind
        self.decode = msgspec.msgpack.Decoder(kind).decode
        # The first key that sorts after all those with the prefix.
        self._end = prefix[:-1] + bytes([prefix[-1] + 1])

    def key(self, name: Name) -> bytes:
        return self.prefix + (name.encode() if isinstance(name, str) else name)

    def name_in(self, key: bytes) -> bytes | None:
        """The name that follows the prefix, or None if the key is another table's."""
        return key[len(self.prefix) :] if key.startswith(self.prefix) else None

    def get(self, state: State, name: Name) -> Entry | None:
        stored = state.get(self.key(name))
        return self.decode(stored) if stored else None

    def set(self, state: State, name: Name, entry: Entry) -> None:
        state[self.key(name)] = encode(entry)

    def delete(self, state: State, name: Name) -> None:
        """Does nothing if there is no such entry."""
        if state.get(key := self.key(name)):
            del state[key]

    def committed(self, state: CommittedState, name: Name) -> Entry | None:
        """Like `get`, without the writes of a batch that may yet fail."""
        key = self.key(name)
        return next((self.decode(value) for _, value in state.scan(key, key + b"\0")), None)

    def scan(self, state: CommittedState) -> Entries:
        """This table's committed entries, still as bytes."""
        return state.scan(self.prefix, self._end)

    def values(self, entries: Entries) -> Iterator[Entry]:
        """Decodes those of these entries that are this table's."""
        return (self.decode(value) for key, value in entries if key.startswith(self.prefix))


class CachedTable(Generic[Entry]):
    """A table whose entries are decoded once for a batch, changed in place, and written once."""

    def __init__(self, state: State, table: Table[Entry], room: int = 2500) -> None:
        """`room` is how many it holds decoded, which takes ten times the memory."""
        self.table = table
        self._state = state
        self._room = room
        self._held: dict[str, Entry] = {}
        self._written: dict[str, Entry] = {}
        """Those of the last batches. Under load, the next one needs most of them again."""

    def open(self, name: str) -> Entry:
        """The entry, or a new one with its type's defaults. `flush` stores it."""
        entry = self._held.get(name)
        if entry is None:
            entry = self._written.get(name)
            if entry is None:
                entry = self.table.get(self._state, name) or self.table.kind()
            self._held[name] = entry
        return entry

    def delete(self, name: str) -> None:
        self._written.pop(name, None)
        self.table.delete(self._state, name)

    def flush_if_full(self) -> None:
        if len(self._held) > self._room:
            self.flush()

    def flush(self) -> None:
        state, prefix = self._state, self.table.prefix
        for name, entry in self._held.items():
            state[prefix + name.encode()] = encode(entry)
        if len(self._written) > self._room:
            self._written.clear()
        self._written.update(self._held)
        self._held = {}


class StoredInteger:
    """One whole number in a state, stored as decimal text."""

    def __init__(self, key: bytes, default: int = 0) -> None:
        self.key = key
        self._default = default

    def get(self, state: State) -> int:
        return int(state.get(self.key) or self._default)

    def set(self, state: State, value: int) -> None:
        state[self.key] = b"%d" % value
