"""What the ledger and the windows share: keyed state that expires."""

from abc import ABC, abstractmethod

from reviewpulse.state.base import Entries, State

_CLOSED = b"!closed"


class ExpiringState(ABC):
    """Keys that start with `!` are not entries, and never expire."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.closed = int(state.get(_CLOSED) or -(1 << 62))
        """The last window that lost an entry. Counting on in it would give wrong totals."""
        self.too_late = 0
        """How many changes were left out because their window had closed."""

    def expire(self, entries: Entries, cutoff: int) -> None:
        """Forget those of these entries that matter only to times before the cutoff."""
        for key, value in entries:
            if key.startswith(b"!"):
                continue
            last_time, windows = self._reach(key, value)
            if last_time < cutoff:
                del self.state[key]
                if (closed := max(windows, default=self.closed)) > self.closed:
                    self.closed = closed
                    self.state[_CLOSED] = b"%d" % closed

    @abstractmethod
    def _reach(self, key: bytes, value: bytes) -> tuple[int, list[int]]:
        """The last time that an entry has to do with, and the windows that it counts in."""
