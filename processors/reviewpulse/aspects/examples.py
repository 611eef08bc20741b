"""Recognise a user's own groups and problems from a few example sentences, with no training."""

from collections.abc import Iterator

import numpy as np

from reviewpulse.arrays import Bools, Floats, Ints, bounds_of
from reviewpulse.aspects.intensity import is_negated
from reviewpulse.aspects.problems import ProblemScorer
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.aspects.taxonomy_file import default_file
from reviewpulse.aspects.wordings import Wordings, default_wordings, read_wordings
from reviewpulse.errors import ReviewPulseError
from reviewpulse.reading.labels import VECTOR_WIDTH
from reviewpulse.reading.reader import Reader, Reading
from reviewpulse.reading.vectors import cosines, unit_rows
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import Segmented

# Weights in log odds, chosen on 36 model-written problems and on real reviews of other things.
VECTOR_WEIGHT, CLOSENESS_WEIGHT, LEAST_EVIDENCE = 1.9, 6.5, 2.5
RIVAL_WEIGHT, SHARED_WEIGHT = 0.42, 0.22
"""A complaint's best fit in the catalogue counts against, but less if the examples fit it too."""
CLOSE, SUPPORT_WEIGHT = 0.7, 15.0
"""A clause closer than this to a problem's examples is likelier to be a complaint."""
CLOSE_GROUP = 0.8
"""Praise of a group is found from its complaints, and the other way round, by its words alone."""


class ExampleMatcher:
    """Compares each verdict's meaning with the examples of each entry in the taxonomy."""

    def __init__(self, taxonomy: Taxonomy, reader: Reader, scorer: ProblemScorer) -> None:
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
        if not self.entries:
            return
        self._reader = reader
        texts = [text for entry in self.entries for text in examples[entry]]
        bounds = bounds_of([len(examples[entry]) for entry in self.entries])
        vectors, source = unit_rows(reader.vectors(texts)[:, :VECTOR_WIDTH]), normalise(texts)
        self._vectors = unit_rows(np.add.reduceat(vectors, bounds[:-1]))
        meanings, negated = reader.word_vectors(texts), _negated(source.texts())
        self._meanings, self._plain, self._negated = (
            unit_rows(np.add.reduceat(each, bounds[:-1]))
            for each in (meanings, meanings * ~negated, meanings * negated)
        )
        # The default wordings are there to say which words are common.
        self._wordings = Wordings({str(e): examples[e] for e in self.entries} | read_wordings())
        likeness = default_wordings().likeness(source, source.spans())
        logits = scorer.logits(vectors, likeness, likeness)
        self._logits = np.add.reduceat(logits, bounds[:-1]).T / np.diff(bounds)

    def closeness(self, text: Segmented, reading: Reading) -> Floats:
        """By clause and entry, up to 2: the likeness of the words and of their meanings."""
        if not self.entries:
            return np.zeros((len(text.clause_spans), 0), np.float32)
        meanings = self._reader.meanings(reading.pieces.ids, reading.pieces.clause_ranges)
        words = self._wordings.likeness(text.source, text.clause_spans)[:, : len(self.entries)]
        # "It rotates" and "it does not rotate" have the same words, so negation has to agree.
        plain, negated = cosines(meanings, self._plain), cosines(meanings, self._negated)
        agreeing = np.where(_negated(text.source.texts(text.clause_spans)), negated, plain)
        closeness: Floats = cosines(meanings, self._meanings) + words
        closeness -= np.maximum(plain, negated) - agreeing
        return closeness

    def support(self, closeness: Floats, scores: Floats) -> Floats:
        """How many times each clause's odds of a complaint grow, as the reader may not know one.

        `scores` is the sentiment of each clause's review. A happy one is more likely to praise.
        """
        excess = closeness[:, self._is_problem].max(1, initial=CLOSE) - np.float32(CLOSE)
        support: Floats = np.exp(SUPPORT_WEIGHT * excess * (1 - scores).clip(0, 1))
        return support

    def match(
        self, closeness: Floats, complaints: Ints, vectors: Floats, logits: Floats
    ) -> Iterator[tuple[int, tuple[str, str | None]]]:
        """The verdicts that are like an entry's examples, each with its group and problem.

        `closeness` is by verdict. `complaints` are the negative rows, and have the reader's
        `vectors` and the scorer's `logits`.
        """
        evidence = VECTOR_WEIGHT * cosines(vectors, self._vectors)
        evidence += CLOSENESS_WEIGHT * closeness[complaints]
        evidence += SHARED_WEIGHT * self._logits[logits.argmax(1)]
        evidence -= RIVAL_WEIGHT * logits.max(1, keepdims=True)
        margins = np.where(self._is_problem, -1, closeness - CLOSE_GROUP)
        margins[complaints] = np.maximum(margins[complaints], evidence - LEAST_EVIDENCE)
        # A problem is more specific than a group, so one that fits comes first.
        best = np.where(self._is_problem & (margins >= 0), margins + 100, margins).argmax(1)
        for row in np.flatnonzero(margins.max(1) >= 0).tolist():
            yield row, self.entries[best[row]]


def _negated(texts: list[str]) -> Bools:
    """A column, with a row for each text."""
    return np.array([[is_negated(text)] for text in texts])
