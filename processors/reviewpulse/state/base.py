"""What the engine needs of a store of state."""

from collections.abc import Iterable, Iterator
from typing import Protocol

Entries = Iterable[tuple[bytes, bytes]]


class State(Protocol):
    """A store of bytes by key, to read and write. A dict will do."""

    def get(self, key: bytes, /) -> bytes | None: ...
    def __setitem__(self, key: bytes, value: bytes, /) -> None: ...
    def __delitem__(self, key: bytes, /) -> None: ...


class CommittedState(Protocol):
    """A store whose committed entries can be read in the order of their keys."""

    def scan(self, start: bytes, stop: bytes, /) -> Iterator[tuple[bytes, bytes]]: ...
