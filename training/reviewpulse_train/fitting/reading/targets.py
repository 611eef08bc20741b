"""What the reader should answer for each clause."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from reviewpulse.arrays import Ints, bounds_of, rows_of
from reviewpulse.reading.labels import KINDS, SEVERITIES, ReaderLabels
from reviewpulse.reading.pieces import START, Pieces, PieceVocabulary
from reviewpulse.reading.reader import Reader, Reading, run
from reviewpulse.scoring.network import Network
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import Segmented, segment
from reviewpulse_train.data.clauses import LabelledText

CLASSES_PER_CLAUSE = 3
_LIKELY = 0.35


@dataclass
class ReaderTargets:
    """Sentences as pieces, and the answers for their clauses."""

    ids: Ints
    clauses: Ints
    """Each piece's clause, counted within its sentence, or -1."""
    piece_counts: Ints
    """By sentence, as `clause_counts` is."""
    clause_counts: Ints
    verdicts: NDArray[np.float16]
    """Chances by clause, group and sign."""
    dangers: NDArray[np.float16]
    """Chances by clause, kind and severity."""
    classes: Ints
    """By clause: the prototypes that its verdicts should point at, filled up with -1."""

    @classmethod
    def empty(cls, text: Segmented, pieces: Pieces, labels: ReaderLabels) -> "ReaderTargets":
        count = len(pieces.clause_ranges)
        first_clauses = text.sentence_clause_bounds[:-1]
        clauses = np.searchsorted(text.clause_spans[:, 0], pieces.starts, "right") - 1
        clauses -= first_clauses[rows_of(pieces.sentence_bounds)]
        return cls(
            pieces.ids,
            np.where(pieces.ids == START, -1, clauses),
            np.diff(pieces.sentence_bounds),
            np.diff(first_clauses, append=count),
            np.zeros((count, len(labels.groups), 2), np.float16),
            np.zeros((count, len(KINDS), len(SEVERITIES)), np.float16),
            np.full((count, CLASSES_PER_CLAUSE), -1),
        )

    @classmethod
    def joined(cls, parts: Sequence["ReaderTargets"]) -> "ReaderTargets":
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @property
    def piece_bounds(self) -> Ints:
        return bounds_of(self.piece_counts)

    def add_class(self, clause: int, index: int) -> None:
        free = np.flatnonzero(self.classes[clause] < 0)
        self.classes[clause, free[:1]] = index


def segment_texts(texts: Sequence[str], language: str) -> Segmented:
    return segment(normalise(texts), np.arange(len(texts)), language)


def labelled_targets(
    texts: Sequence[LabelledText], vocabulary: PieceVocabulary, labels: ReaderLabels
) -> ReaderTargets:
    indexes = {name: index for index, name in enumerate(labels.classes)}
    parts = []
    for language in sorted({text.language for text in texts}):
        own = [text for text in texts if text.language == language]
        segmented = segment_texts([text.text for text in own], language)
        targets = ReaderTargets.empty(segmented, vocabulary.cut(segmented), labels)
        spans = segmented.source.origins[segmented.clause_spans]
        bounds = segmented.review_clause_bounds
        for text, first, last in zip(own, bounds[:-1], bounds[1:], strict=True):
            starts, ends = spans[first:last].T
            for (start, end), label in text.labels:
                clause = first + (np.minimum(ends, end) - np.maximum(starts, start)).argmax()
                if label.startswith("!"):
                    severity, kind = label[1:].split(".")
                    targets.dangers[clause, KINDS.index(kind), SEVERITIES.index(severity)] = 1
                else:
                    targets.verdicts[clause, *labels.class_cells[indexes[label]]] = 1
                    targets.add_class(clause, indexes[label])
        parts.append(targets)
    return ReaderTargets.joined(parts)


def taught_targets(text: Segmented, reader: Reader, network: Network) -> ReaderTargets:
    """The answers of one of a reader's networks, for another network to learn."""
    pieces = reader.vocabulary.cut(text)
    reading = Reading.of(pieces, run(network, pieces.ids, pieces.sentence_bounds))
    targets = ReaderTargets.empty(text, pieces, reader.labels)
    for chances, odds in ((targets.verdicts, reading.verdicts), (targets.dangers, reading.dangers)):
        chances[:] = (odds / (1 + odds)).transpose(0, 2, 1)
    clauses, groups, signs = map(np.ascontiguousarray, np.nonzero(targets.verdicts > _LIKELY))
    vectors = reading.vectors(pieces.clause_ranges[clauses], groups, signs)
    for clause, index in zip(clauses, reader.classify(vectors, groups, signs)[0], strict=True):
        targets.add_class(clause, index)
    return targets
