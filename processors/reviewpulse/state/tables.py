"""Typed entries of a state, decoded once for a batch and written once at its end."""

from typing import Generic, TypeVar

import msgspec

from reviewpulse.state.base import State

Entry = TypeVar("Entry")

encode = msgspec.msgpack.Encoder().encode


class Table(Generic[Entry]):
    def __init__(self, state: State, prefix: bytes, kind: type[Entry], room: int = 2500) -> None:
        """`room` is how many it holds decoded, which takes ten times the memory."""
        self.prefix = prefix
        self.decode = msgspec.msgpack.Decoder(kind).decode
        self._state = state
        self._create = kind
        self._room = room
        self._held: dict[str, Entry] = {}
        self._written: dict[str, Entry] = {}
        """The last batch's. Under load, the next one needs most of them again."""

    def open(self, name: str) -> Entry:
        """The entry, to be changed in place."""
        entry = self._held.get(name)
        if entry is None:
            entry = self._written.get(name)
            if entry is None:
                stored = self._state.get(self.prefix + name.encode())
                entry = self.decode(stored) if stored else self._create()
            self._held[name] = entry
        return entry

    def delete(self, key: bytes) -> None:
        self._written.pop(key[len(self.prefix) :].decode(), None)
        del self._state[key]

    def flush_if_full(self) -> None:
        if len(self._held) > self._room:
            self.flush()

    def flush(self) -> None:
        state, prefix = self._state, self.prefix
        for name, entry in self._held.items():
            state[prefix + name.encode()] = encode(entry)
        self._written, self._held = self._held, {}
