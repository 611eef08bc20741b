"""Run the reader's networks, and add up what each clause's pieces say."""

import hashlib
import io
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from reviewpulse.arrays import Bools, Floats, Ints, bounds_of, rows_of
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.effort import Effort
from reviewpulse.jit import kernel
from reviewpulse.reading.labels import (
    AILMENT,
    COMPLAINT,
    GROUP,
    KIND,
    LOGIT_LIMIT,
    SEVERITY,
    SIGN,
    VECTOR_WIDTH,
    ReaderLabels,
)
from reviewpulse.reading.pieces import START, Pieces, PieceVocabulary
from reviewpulse.reading.vectors import nearest_prototypes, sum_rows, unit_rows, weigh_pieces
from reviewpulse.scoring.network import Network
from reviewpulse.text.characters import HAN, SYMBOL
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import Segmented, segment

DOUBTS: dict[Effort, tuple[float, float]] = {"careful": (0.3, 0.01), "fast": (np.inf, 0.15)}
"""The small network's odds of a complaint or a danger at which the encoder reads a sentence."""
LEANING_WEIGHT, LEANING_DECAY = 2.0, 1.5
_COMMON_AXES = 2
"""The first axes of the pieces' meanings follow a text's language, and not its subject."""


@dataclass(frozen=True)
class Reading:
    """What the reader found in several reviews. Odds of 1 are a chance of a half."""

    pieces: Pieces
    outputs: Floats
    """A row for each piece, laid out as `labels` says, with odds in the place of logits."""
    first_dangers: Floats | None = None
    """The small network's, if the encoder then read some sentences again."""

    @cached_property
    def verdicts(self) -> Floats:
        """Odds by clause, sign and group."""
        return self.verdicts_in(self.pieces.clause_ranges)

    @cached_property
    def dangers(self) -> Floats:
        """Odds by clause, severity and kind. Each network has slips that their mean has not."""
        odds = _pool(self.outputs, self.pieces.clause_ranges, *self._columns(SEVERITY, KIND))
        if self.first_dangers is None:
            return odds
        # In double precision the mean of two equal odds is exact, whatever else the batch holds.
        return np.sqrt(odds.astype(np.float64) * self.first_dangers).astype(np.float32)

    def verdicts_in(self, ranges: Ints) -> Floats:
        """Odds by range of pieces, sign and group."""
        return _pool(self.outputs, ranges, *self._columns(SIGN, GROUP))

    def leanings(self, text: Segmented) -> Floats:
        """Each review's evidence for praise over complaint, as a logit.

        It counts most in a short review, where the sentiment network has the least to go by.
        """
        odds = self.verdicts.sum(2)
        chances = odds / (1 + odds.sum(1, keepdims=True))
        complaint, praise = np.add.reduceat(chances, text.review_clause_bounds[:-1]).T
        clauses = np.diff(text.review_clause_bounds).astype(np.float32)
        leanings: Floats = LEANING_WEIGHT * (praise - complaint) / clauses**LEANING_DECAY
        return leanings

    def vectors(self, ranges: Ints, groups: Ints, signs: Ints) -> Floats:
        """A unit vector for each verdict. It follows the problem more than the product."""
        return unit_rows(weigh_pieces(self.outputs, ranges, groups, signs)[0])

    def peaks(self, ranges: Ints, groups: Ints, signs: Ints) -> Ints:
        """The piece that does most to state each verdict."""
        return np.minimum(
            weigh_pieces(self.outputs, ranges, groups, signs)[1], len(self.outputs) - 1
        )

    def _columns(self, *parts: slice) -> list[tuple[int, int]]:
        return [part.indices(self.outputs.shape[1])[:2] for part in parts]


class Reader:
    """Finds each clause's verdicts and dangers, and turns a verdict into a vector.

    The small network reads everything. The encoder then reads each sentence again that may hold a
    danger and, with `careful` effort, each that may hold a complaint.
    """

    def __init__(self, files: Mapping[str, bytes], effort: Effort) -> None:
        self._files, self._effort = files, effort
        self.labels = msgspec.json.decode(files[BundleFiles.READER_LABELS], type=ReaderLabels)
        self.vocabulary = msgspec.json.decode(
            files[BundleFiles.READER_PIECES], type=PieceVocabulary
        )
        self.prototypes = self._array(BundleFiles.READER_PROTOTYPES)
        """A unit vector for each of `labels.classes`."""
        self.careful_seconds = 0.0
        """About how much of its CPU time so far `fast` effort would have saved."""

    @cached_property
    def digest(self) -> str:
        """Differs whenever the weights do. The small network is retrained with every other part."""
        return hashlib.sha256(self._files[BundleFiles.READER_SMALL]).hexdigest()[:12]

    @cached_property
    def small(self) -> Network:
        return Network(self._files[BundleFiles.READER_SMALL], pad=False)

    @cached_property
    def encoder(self) -> Network:
        return Network(self._files[BundleFiles.READER_ENCODER], pad=False)

    @cached_property
    def _meanings(self) -> Floats:
        return self._array(BundleFiles.READER_MEANINGS)

    def _array(self, name: str) -> Floats:
        return np.array(np.load(io.BytesIO(self._files[name]), allow_pickle=False), np.float32)

    def read(self, text: Segmented) -> Reading:
        pieces = self.vocabulary.cut(text)
        reading = Reading(pieces, run(self.small, pieces.ids, pieces.sentence_bounds))
        if not (doubtful := _doubtful(text, reading, *DOUBTS[self._effort])).any():
            return reading
        chosen = doubtful[rows_of(pieces.sentence_bounds)]
        bounds = bounds_of(np.diff(pieces.sentence_bounds)[doubtful])
        in_fast = _doubtful(text, reading, *DOUBTS["fast"])[rows_of(pieces.sentence_bounds)]
        started = time.thread_time()
        reading.outputs[chosen] = run(self.encoder, pieces.ids[chosen], bounds)
        self.careful_seconds += (time.thread_time() - started) * (1 - in_fast[chosen].mean())
        return Reading(pieces, reading.outputs, reading.dangers)

    def verify(self) -> None:
        """Raise an error unless both networks fit the pieces, the labels and the prototypes."""
        ids, labels = np.array([START, len(self.vocabulary) - 1]), self.labels
        for network in self.small, self.encoder:
            outputs = run(network, ids, np.array([0, 2]))
            if outputs.shape[1] != labels.width or not np.isfinite(outputs).all():
                raise ValueError("a network of the reader does not fit its labels")
        shapes = [(len(labels.classes), VECTOR_WIDTH), (len(self.vocabulary), VECTOR_WIDTH)]
        if [self.prototypes.shape, self._meanings.shape] != shapes:
            raise ValueError("the reader's vectors do not fit its labels")

    def classify(self, vectors: Floats, groups: Ints, signs: Ints) -> tuple[Ints, Floats]:
        """Each verdict's likeliest class among those of its group and sign, and its chance."""
        return nearest_prototypes(vectors, groups, signs, self.prototypes, self.labels.class_cells)

    def vectors(self, texts: Sequence[str]) -> Floats:
        """A unit vector for each short text's strongest verdict, or zeros if it has no words."""
        vectors = np.zeros((len(texts), 2 * VECTOR_WIDTH), np.float32)
        source = normalise(texts)
        least_kinds = np.minimum.reduceat(source.kinds, source.bounds[:-1])
        languages = np.select([least_kinds == HAN, least_kinds <= SYMBOL], ["zh", "en"], "")
        for language in set(languages.tolist()) - {""}:
            rows = np.flatnonzero(languages == language)
            text = segment(source, rows, language)
            reading = self.read(text)
            bounds = reading.pieces.sentence_bounds[text.review_bounds]
            odds = np.add.reduceat(reading.verdicts, text.review_clause_bounds[:-1])
            signs, groups = np.divmod(odds.reshape(len(rows), -1).argmax(1), odds.shape[2])
            ranges = np.column_stack([bounds[:-1] + 1, bounds[1:]])
            words = self.meanings(reading.pieces.ids, ranges)
            vectors[rows] = np.hstack([reading.vectors(ranges, groups, signs), words])
        return unit_rows(vectors)

    def word_vectors(self, texts: Sequence[str]) -> Floats:
        """A unit vector of what each short text's words mean. No network reads them."""
        return self.meanings(*self.vocabulary.cut_whole(normalise(texts)))

    def meanings(self, ids: Ints, ranges: Ints) -> Floats:
        """The same for each range of pieces."""
        sums = sum_rows(self._meanings, ids, ranges)
        sums[:, :_COMMON_AXES] = 0
        return unit_rows(sums)


def run(network: Network, ids: Ints, sentence_bounds: Ints) -> Floats:
    """A network's outputs, as `Reading.outputs` holds them."""
    outputs = network.run(ids, sentence_bounds)["items"]
    logits = outputs[:, VECTOR_WIDTH:]
    np.exp(logits.clip(-2 * LOGIT_LIMIT, LOGIT_LIMIT), out=logits)
    return outputs


def _doubtful(
    text: Segmented, reading: Reading, complaint_odds: float, danger_odds: float
) -> Bools:
    first_clauses = text.sentence_clause_bounds[:-1]
    complaint = np.add.reduceat(reading.verdicts[:, COMPLAINT].sum(1), first_clauses)
    danger = np.add.reduceat(reading.dangers[:, :AILMENT].sum((1, 2)), first_clauses)
    doubtful: Bools = (complaint > complaint_odds) | (danger > danger_odds)
    return doubtful


@kernel
def _pool(outputs: Floats, ranges: Ints, rows: tuple[int, int], columns: tuple[int, int]) -> Floats:
    """For each range of pieces, the sum of their products of a row's and a column's odds."""
    sums = np.zeros((len(ranges), rows[1] - rows[0], columns[1] - columns[0]), np.float32)
    for index in range(len(ranges)):
        for piece in range(ranges[index, 0], ranges[index, 1]):
            odds = outputs[piece, columns[0] : columns[1]]
            for row in range(sums.shape[1]):
                factor, cells = outputs[piece, rows[0] + row], sums[index, row]
                for column in range(len(cells)):
                    cells[column] += factor * odds[column]
    return sums
