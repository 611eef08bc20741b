"""Decide whether a candidate bundle may replace the active one. It needs no torch."""

from reviewpulse_train.evaluation.gate.verdict import Verdict, compare

__all__ = ["Verdict", "compare"]
