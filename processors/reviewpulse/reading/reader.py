"""Run the reader's networks, and add up what each clause's pieces say."""

import hashlib
import io
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from reviewpulse.arrays import Bools, Floats, Ints, bounds_of, lengths_of
from reviewpulse.bundle_files import BundleFiles
from reviewpulse.effort import Effort
from reviewpulse.jit import kernel
from reviewpulse.reading.labels import (
    COMPLAINT,
    FIRST_GROUP,
    FIRST_KIND,
    FIRST_SEVERITY,
    FIRST_SIGN,
    HARM,
    HAZARD,
    KINDS,
    LOGIT_LIMIT,
    PRAISE,
    SEVERITIES,
    VECTOR_WIDTH,
    ReaderLabels,
)
from reviewpulse.reading.pieces import START, Pieces, PieceVocabulary
from reviewpulse.reading.vectors import (
    add_odds,
    nearest_prototypes,
    sum_rows,
    unit_rows,
    verdict_vectors,
)
from reviewpulse.scoring.network import Network
from reviewpulse.text.characters import HAN, SYMBOL
from reviewpulse.text.normalise import normalise
from reviewpulse.text.segment import Segmented, segment

DOUBTS: dict[Effort, tuple[float, float]] = {"careful": (0.3, 0.01), "fast": (np.inf, 0.15)}
"""The small network's odds of a complaint or a danger at which the encoder reads a sentence."""
_SEVERITY_COUNT, _KIND_COUNT = len(SEVERITIES), len(KINDS)
LEANING_WEIGHT, LEANING_DECAY = 2.0, 1.5
_COMMON_AXES = 2
"""The first axes of the pieces' meanings follow a text's language, and not its subject."""


@dataclass(frozen=True)
class Reading:
    """What the reader found in several reviews. Odds of 1 are a chance of a half."""

    pieces: Pieces
    outputs: Floats
    """A row for each piece, laid out as `labels` says, with odds in the place of logits."""
    verdicts: Floats
    """Odds by clause, sign and group."""
    dangers: Floats
    """Odds by clause, severity and kind."""

    @classmethod
    def of(cls, pieces: Pieces, outputs: Floats) -> "Reading":
        return cls(pieces, outputs, *_pool(outputs, pieces.clause_ranges))

    def leanings(self, text: Segmented) -> Floats:
        """Each review's evidence for praise over complaint, as a logit.

        It counts most in a short review, where the sentiment network has the least to go by.
        """
        return _leanings(self.verdicts, text.review_clause_bounds)

    def vectors(self, ranges: Ints, groups: Ints, signs: Ints) -> Floats:
        """A unit vector for each verdict. It follows the problem more than the product."""
        return verdict_vectors(self.outputs, ranges, groups, signs)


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
        first = Reading.of(pieces, run(self.small, pieces.ids, pieces.sentence_bounds))
        odds = first.verdicts, first.dangers, text.sentence_clause_bounds
        if not np.count_nonzero(doubtful := _doubtful(*odds, *DOUBTS[self._effort])):
            return first
        lengths = lengths_of(pieces.sentence_bounds)
        chosen, started = doubtful.repeat(lengths), time.thread_time()
        first.outputs[chosen] = run(self.encoder, pieces.ids[chosen], bounds_of(lengths[doubtful]))
        saved = 1 - lengths[_doubtful(*odds, *DOUBTS["fast"])].sum() / lengths[doubtful].sum()
        self.careful_seconds += (time.thread_time() - started) * saved
        second = Reading.of(pieces, first.outputs)
        # Each network has slips that their mean has not. In double precision the mean of two
        # equal odds is exact, so a sentence that was read once keeps its odds in any batch.
        second.dangers[:] = np.sqrt(second.dangers.astype(np.float64) * first.dangers)
        return second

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
    _limit(outputs)
    np.exp(logits, out=logits)
    return outputs


@kernel
def _limit(outputs: Floats) -> None:
    for piece in range(len(outputs)):
        logits = outputs[piece, VECTOR_WIDTH:]
        for column in range(len(logits)):
            logits[column] = min(max(logits[column], -2 * LOGIT_LIMIT), LOGIT_LIMIT)


@kernel
def _pool(outputs: Floats, ranges: Ints) -> tuple[Floats, Floats]:
    verdicts = np.zeros((len(ranges), 2, outputs.shape[1] - FIRST_GROUP), np.float32)
    dangers = np.zeros((len(ranges), _SEVERITY_COUNT, _KIND_COUNT), np.float32)
    for clause in range(len(ranges)):
        pieces = ranges[clause, 0], ranges[clause, 1]
        add_odds(verdicts[clause], outputs, pieces, FIRST_SIGN, FIRST_GROUP)
        add_odds(dangers[clause], outputs, pieces, FIRST_SEVERITY, FIRST_KIND)
    return verdicts, dangers


@kernel
def _doubtful(
    verdicts: Floats, dangers: Floats, bounds: Ints, complaint_odds: float, danger_odds: float
) -> Bools:
    doubtful = np.zeros(len(bounds) - 1, np.bool_)
    for sentence in range(len(doubtful)):
        complaint = danger = 0.0
        for clause in range(bounds[sentence], bounds[sentence + 1]):
            complaint += verdicts[clause, COMPLAINT].sum()
            danger += dangers[clause, HARM].sum() + dangers[clause, HAZARD].sum()
        doubtful[sentence] = complaint > complaint_odds or danger > danger_odds
    return doubtful


@kernel
def _leanings(verdicts: Floats, bounds: Ints) -> Floats:
    leanings = np.empty(len(bounds) - 1, np.float32)
    for review in range(len(leanings)):
        lead, clauses = 0.0, bounds[review + 1] - bounds[review]
        for clause in range(bounds[review], bounds[review + 1]):
            complaint, praise = verdicts[clause, COMPLAINT].sum(), verdicts[clause, PRAISE].sum()
            lead += (praise - complaint) / (1 + praise + complaint)
        leanings[review] = LEANING_WEIGHT * lead / clauses**LEANING_DECAY
    return leanings
