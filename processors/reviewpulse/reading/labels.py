"""What the reader's networks can answer, and where each answer stands in their output."""

from functools import cached_property
from typing import get_args

import msgspec
import numpy as np

from reviewpulse.arrays import Ints
from reviewpulse.records.review import DangerKind, Severity

COMPLAINT, PRAISE = range(2)
HARM, HAZARD, AILMENT = range(3)
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
KINDS: tuple[DangerKind, ...] = get_args(DangerKind)
VECTOR_WIDTH = 64
LOGIT_LIMIT = 15.0
COSINE_SCALE = 16.0
"""Turns a vector's cosines with the prototypes into logits."""

# A network gives one row for each piece. The log odds that the piece states a verdict are its
# group's column plus its sign's. For a danger they are its kind's plus its severity's.
VECTOR = slice(0, VECTOR_WIDTH)
SIGN = slice(VECTOR.stop, VECTOR.stop + 2)
SEVERITY = slice(SIGN.stop, SIGN.stop + len(SEVERITIES))
KIND = slice(SEVERITY.stop, SEVERITY.stop + len(KINDS))
GROUP = slice(KIND.stop, None)
# Plain integers, because numba reads them as constants.
FIRST_SIGN, FIRST_SEVERITY, FIRST_KIND, FIRST_GROUP = (
    int(part.start) for part in (SIGN, SEVERITY, KIND, GROUP)
)


class ReaderLabels(msgspec.Struct, dict=True):
    """The groups and problems that a reader has learned."""

    groups: list[str]
    problems: dict[str, str]
    """Each problem's group."""

    @property
    def width(self) -> int:
        return int(GROUP.start) + len(self.groups)

    @cached_property
    def classes(self) -> list[str]:
        """A name for each prototype: the problems, then `GROUP-` and `GROUP+` for the rest."""
        return [*self.problems, *(group + sign for sign in "-+" for group in self.groups)]

    @cached_property
    def class_cells(self) -> Ints:
        """Each prototype's group and sign."""
        groups = [*self.problems.values(), *self.groups, *self.groups]
        signs = np.arange(len(groups)) >= len(groups) - len(self.groups)
        return np.column_stack([[self.groups.index(group) for group in groups], signs])
