"""Recognise a user's own groups and problems from a few example sentences, with no training."""

from collections.abc import Iterator

import numpy as np

from reviewpulse.arrays import Floats, Ints, bounds_of
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.aspects.taxonomy_file import default_file
from reviewpulse.aspects.verdicts import Verdicts
from reviewpulse.errors import ReviewPulseError
from reviewpulse.reading.labels import COMPLAINT, VECTOR_WIDTH
from reviewpulse.reading.reader import Reader, Reading
from reviewpulse.reading.vectors import cosines, unit_rows

LEAST_LIKENESS = 0.52
"""Fewer than 1 in 200 unrelated complaints are this like an entry's examples."""
PRAISE_LIKENESS = 0.6
"""Praise of a group is found from its complaints, and the other way round, by its words alone."""


class ExampleMatcher:
    """Compares each verdict's vector with the examples of each entry in the taxonomy."""

    def __init__(self, taxonomy: Taxonomy, reader: Reader) -> None:
        self._reader = reader
        examples: dict[tuple[str, str | None], list[str]] = {
            (name, None): group.examples for name, group in taxonomy.groups.items()
        }
        for name, problem in taxonomy.problems.items():
            examples[problem.group, name] = problem.examples
            if not (problem.examples or name in reader.labels.problems | default_file().problems):
                raise ReviewPulseError(
                    f"problems.{name}: the model has not learned it, so give it 3 to 5 `examples`"
                )
        self.entries = [entry for entry, texts in examples.items() if texts]
        """The group and the problem of each entry that has examples."""
        self._is_problem = np.array([problem is not None for _, problem in self.entries], bool)
        self._bounds = bounds_of([len(examples[entry]) for entry in self.entries])
        self._vectors = reader.vectors([t for entry in self.entries for t in examples[entry]])

    def match(
        self, reading: Reading, verdicts: Verdicts, vectors: Floats, ranges: Ints
    ) -> Iterator[tuple[int, tuple[str, str | None]]]:
        """The rows that are like an entry's examples, each with its group and problem."""
        if not self.entries:
            return
        whole = self._reader.with_words(reading, vectors, ranges)
        margins = self._likeness(whole, self._vectors) - LEAST_LIKENESS
        words = self._likeness(*(unit_rows(v[:, VECTOR_WIDTH:]) for v in (whole, self._vectors)))
        margins = np.where(self._is_problem, margins, np.maximum(margins, words - PRAISE_LIKENESS))
        margins[np.outer(verdicts.signs != COMPLAINT, self._is_problem)] = -1
        # A problem is more specific than a group, so one that fits comes first.
        best = (margins + self._is_problem * (margins >= 0)).argmax(1)
        for row in np.flatnonzero(margins.max(1) >= 0).tolist():
            yield row, self.entries[best[row]]

    def _likeness(self, vectors: Floats, examples: Floats) -> Floats:
        """The cosine with each entry's mean example."""
        return cosines(vectors, unit_rows(np.add.reduceat(examples, self._bounds[:-1])))
