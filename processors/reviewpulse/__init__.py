"""Aspect sentiment for product reviews: a batch in, typed results out."""

from typing import TYPE_CHECKING

from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.result import Mention, Result
from reviewpulse.records.review import Review

if TYPE_CHECKING:
    from reviewpulse.analyzer import Analyzer

__all__ = ["Analyzer", "Mention", "Result", "Review", "ReviewPulseError"]


def __getattr__(name: str) -> object:
    # numba and ONNX Runtime are slow to import, and most commands need neither.
    if name == "Analyzer":
        from reviewpulse.analyzer import Analyzer

        return Analyzer
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
