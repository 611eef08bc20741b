"""ReviewPulse on Kafka: the Faust application and the command line."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reviewpulse_stream.app import install

__all__ = ["install"]


def __getattr__(name: str) -> object:
    # Faust is slow to import, and most commands do not need it.
    if name == "install":
        from reviewpulse_stream.app import install

        return install
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
