"""What the ledger and the windows share: keyed state that expires."""

from abc import ABC, abstractmethod

from reviewpulse.state.base import Entries, State
from reviewpulse.state.keys import SINGLE_VALUE, CommonKeys
from reviewpulse.state.tables import StoredInteger

_CLOSED = StoredInteger(CommonKeys.CLOSED_WINDOW, default=-(1 << 62))


class ExpiringState(ABC):
    """State whose entries belong to time windows, and are forgotten after the retention period."""

    def __init__(self, state: State) -> None:
        self.state = state
        self.closed = _CLOSED.get(state)
        """The last window that lost an entry. Counting on in it would give wrong totals."""
        self.too_late = 0
        """How many changes were left out because their window had closed."""

    def expire(self, entries: Entries, cutoff: int) -> None:
        """Forget those of these entries that matter only to times before the cutoff."""
        for key, value in entries:
            if key.startswith(SINGLE_VALUE):
                continue
            last_time, windows = self._reach(key, value)
            if last_time < cutoff:
                del self.state[key]
                if (closed := max(windows, default=self.closed)) > self.closed:
                    self.closed = closed
                    _CLOSED.set(self.state, closed)

    @abstractmethod
    def _reach(self, key: bytes, value: bytes) -> tuple[int, list[int]]:
        """The last time that an entry has to do with, and the windows that it counts in."""
