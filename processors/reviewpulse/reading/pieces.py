"""Cut sentences into the subword pieces that the reader's networks take.

This is SentencePiece's unigram method (Kudo 2018), on the normalised text. The library itself
would cost more than the whole fast network.
"""

from dataclasses import dataclass
from functools import cached_property

import msgspec
import numpy as np

from reviewpulse.arrays import Bytes, Floats, Ints
from reviewpulse.jit import count_below, kernel
from reviewpulse.text.characters import HAN, SPACE
from reviewpulse.text.lexicon import EMPTY_DIGEST, MISSING, Lexicon, extend_digest, slot_of
from reviewpulse.text.normalise import Normalised
from reviewpulse.text.segment import Segmented

PAD, UNKNOWN, START, FIRST_PIECE = range(4)
MAX_PIECES = 384
"""In one sentence. A hundred real words, the longest sentence, are far fewer."""
LONGEST_PIECE, LONGEST_CHINESE_PIECE = 16, 4
_UNKNOWN_SCORE, _UNMARKED_PENALTY = -30.0, 15.0
_BLANK, _COMMA = ord(" "), ord(",")


@dataclass(frozen=True)
class Pieces:
    """The pieces of several sentences, end to end. Each sentence opens with START."""

    ids: Ints
    starts: Ints
    """Where each piece starts in the normalised text."""
    sentence_bounds: Ints
    clause_ranges: Ints
    """Each clause's first piece and the one after its last. START is in no clause."""


class PieceVocabulary(msgspec.Struct, dict=True):
    """The known pieces. One that opens a word, except in Chinese, starts with a space."""

    pieces: list[str]
    scores: list[float]
    """Log probabilities."""

    def __len__(self) -> int:
        return FIRST_PIECE + len(self.pieces)

    @cached_property
    def _tables(self) -> tuple[Ints, Floats]:
        return Lexicon(self.pieces).slots, np.array(self.scores, np.float32)

    def cut(self, text: Segmented) -> Pieces:
        sentences = text.spans(text.sentence_bounds)
        ids, starts, bounds = _cut(text.source.codes, text.source.kinds, sentences, *self._tables)
        return Pieces(ids, starts, bounds, _clause_ranges(ids, starts, text.clause_spans))

    def cut_whole(self, source: Normalised) -> tuple[Ints, Ints]:
        """The pieces of texts that each count as one sentence, and each text's range of them."""
        ids, _, bounds = _cut(source.codes, source.kinds, source.spans(), *self._tables)
        return ids, np.column_stack([bounds[:-1] + 1, bounds[1:]])


@kernel
def overlapping(starts: Ints, start: int, end: int) -> tuple[int, int]:
    """The range of the pieces that overlap a span of the normalised text."""
    return count_below(starts, start + 1) - 1, count_below(starts, end)


@kernel
def _clause_ranges(ids: Ints, starts: Ints, spans: Ints) -> Ints:
    ranges, piece = spans.copy(), 0
    for clause in range(len(spans)):
        while piece < len(ids) and (starts[piece] < spans[clause, 0] or ids[piece] == START):
            if starts[piece] >= spans[clause, 1]:
                break
            piece += 1
        ranges[clause, 0] = piece
        while piece < len(ids) and starts[piece] < spans[clause, 1]:
            piece += 1
        ranges[clause, 1] = piece
    return ranges


@kernel
def _cut(
    codes: Ints, kinds: Bytes, sentences: Ints, slots: Ints, scores: Floats
) -> tuple[Ints, Ints, Ints]:
    room = len(codes) + len(sentences)
    ids, starts = np.empty(room, np.int64), np.empty(room, np.int64)
    bounds = np.zeros(len(sentences) + 1, np.int64)
    # For each position: the best score from there to the sentence's end, and its first piece.
    best = np.empty(len(codes) + 1, np.float32)
    choices, lengths = np.empty(len(codes), np.int64), np.empty(len(codes), np.int64)
    comma = slots[slot_of(slots, extend_digest(EMPTY_DIGEST, _COMMA)), 1] + FIRST_PIECE
    count = 0
    for sentence in range(len(sentences)):
        start, end = sentences[sentence, 0], sentences[sentence, 1]
        best[end] = 0
        for first in range(end - 1, start - 1, -1):
            choices[first], lengths[first] = UNKNOWN, 1
            best[first] = best[first + 1] + _UNKNOWN_SCORE
            if kinds[first] == SPACE:
                # Between Chinese words a space is a comma. Elsewhere the next piece carries it.
                is_pause = kinds[first - 1] == HAN and kinds[first + 1] == HAN
                choices[first], best[first] = comma if is_pause else PAD, best[first + 1]
                continue
            is_chinese = kinds[first] == HAN
            opens = not is_chinese and (first == start or kinds[first - 1] == SPACE)
            limit = min(end, first + (LONGEST_CHINESE_PIECE if is_chinese else LONGEST_PIECE))
            for marked in range(1 + opens):
                digest = extend_digest(EMPTY_DIGEST, _BLANK) if marked else EMPTY_DIGEST
                penalty = _UNMARKED_PENALTY if opens and not marked else 0.0
                for last in range(first, limit):
                    if kinds[last] == SPACE or (kinds[last] == HAN) != is_chinese:
                        break
                    digest = extend_digest(digest, codes[last])
                    piece = slots[slot_of(slots, digest), 1]
                    if piece != MISSING and scores[piece] - penalty + best[last + 1] > best[first]:
                        best[first] = scores[piece] - penalty + best[last + 1]
                        choices[first], lengths[first] = piece + FIRST_PIECE, last + 1 - first
        ids[count], starts[count] = START, start
        count += 1
        position = start
        while position < end and count - bounds[sentence] < MAX_PIECES:
            if choices[position] != PAD:
                ids[count], starts[count] = choices[position], position
                count += 1
            position += lengths[position]
        bounds[sentence + 1] = count
    return ids[:count], starts[:count], bounds
