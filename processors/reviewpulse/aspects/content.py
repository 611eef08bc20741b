"""Choose the words that the topic model reads, and mark what each does in its sentence."""

import numpy as np

from reviewpulse.arrays import Bools, Floats, Ints, bounds_of, rows_of
from reviewpulse.aspects.candidates import ASPECT_END, OPINION_END, OPINION_START
from reviewpulse.aspects.extractor import Extraction
from reviewpulse.aspects.intensity import NEGATION
from reviewpulse.aspects.rules import COMPOUND
from reviewpulse.jit import kernel
from reviewpulse.scoring.heads import ADJECTIVE, NOUN, VERB
from reviewpulse.text.characters import HAN, LATIN
from reviewpulse.text.lexicon import code_points
from reviewpulse.text.segment import Segmented
from reviewpulse.text.vocabulary import FIRST_WORD, Encoded
from reviewpulse.topics.documents import Documents, Role

_STAR = ord("*")
_COMMON_VERBS = 500
"""Verbs among this many commonest words (有, 买, get) say nothing of a topic."""


def content_words(encoded: Encoded, tags: Ints, is_modifier: Bools) -> Bools:
    """Nouns, adjectives, and the verbs that may name a defect (漏水)."""
    text, ids = encoded.text, encoded.word_ids
    kinds, lengths = text.source.kinds[text.starts], text.ends - text.starts
    common = (ids >= FIRST_WORD) & (ids < _COMMON_VERBS)
    telling = (tags == NOUN) | (tags == ADJECTIVE) | ((tags == VERB) & ~common & (lengths > 1))
    is_word = (kinds == HAN) | ((kinds == LATIN) & (lengths > 1))
    content: Bools = telling & is_word & ~is_modifier[ids]
    return content


def opinion_heads(encoded: Encoded, extraction: Extraction, content: Bools) -> Ints:
    """The word that carries each mention's opinion: 便宜 in 很便宜."""
    words = encoded.units.words
    firsts = words[extraction.table[:, OPINION_START]]
    lasts = words[extraction.table[:, OPINION_END] - 1]
    worth = content.astype(np.int64) * (2 + (extraction.parse.tags == ADJECTIVE))
    return _last_best(np.maximum(worth, extraction.parse.tags == VERB), firsts, lasts)


@kernel
def _last_best(worth: Ints, firsts: Ints, lasts: Ints) -> Ints:
    best = np.empty(len(firsts), np.int64)
    for row in range(len(firsts)):
        best[row] = firsts[row]
        for word in range(firsts[row], lasts[row] + 1):
            if worth[word] >= worth[best[row]]:
                best[row] = word
    return best


def topic_documents(
    encoded: Encoded,
    extraction: Extraction,
    content: Bools,
    opinions: Ints,
    phrase_starts: Ints,
    intensities: Floats,
    categories: list[str],
    masked: dict[int, str],
) -> Documents:
    """`opinions` are the head words of the mentions, whose phrases begin at `phrase_starts`.

    `masked` has the masked text of each review that hides something.
    """
    text, count = encoded.text, len(content)
    roles, partners = np.zeros(count, np.uint8), np.full(count, -1)
    _, wholes, parts = extraction.rule_pairs[extraction.rule_pairs[:, 0] >= COMPOUND].T
    explicit = extraction.table[:, ASPECT_END] >= 0
    aspects = encoded.units.words[extraction.table[explicit, ASPECT_END] - 1]
    roles[wholes] = roles[aspects] = Role.ASPECT
    roles[opinions] = np.where(explicit, Role.OPINION, Role.BARE_OPINION)
    partners[opinions[explicit]] = np.where(aspects == opinions[explicit], -1, aspects)
    roles[parts], partners[parts] = Role.SUB_ASPECT, wholes
    signed = np.zeros(count, np.float32)
    signed[opinions] = intensities

    is_word = text.source.kinds[text.starts] <= LATIN
    kept = (content | ((roles != Role.PLAIN) & is_word)) & ~_private(text, masked)
    places = bounds_of(kept)
    return Documents(
        language=text.language,
        categories=categories,
        bounds=places[text.review_word_bounds],
        words=text.words_at(np.flatnonzero(kept)),
        roles=roles[kept],
        partners=np.where((partners >= 0) & kept[partners], places[partners], -1)[kept],
        intensities=signed[kept],
        sentences=rows_of(text.sentence_bounds)[kept],
        clauses=text.clauses[kept],
        negated={
            int(places[head]): word
            for head, word in _negated(encoded, opinions, phrase_starts).items()
            if kept[head]
        },
    )


def _negated(encoded: Encoded, heads: Ints, phrase_starts: Ints) -> dict[int, str]:
    """Each head word that its phrase negates, with the plainest form of that negation."""
    text, found = encoded.text, {}
    rows = np.column_stack([heads, phrase_starts, text.starts[heads], text.ends[heads]])
    for head, first, start, end in rows[rows[:, 1] < rows[:, 2]].tolist():
        phrase = text.source.text[first:end]
        negations = [each[0] for each in NEGATION.finditer(phrase) if each.end() <= start - first]
        if len(negations) % 2:
            said = negations[0]
            prefix = "not " if said.isascii() else "不" if "不" in said else said[0]
            found[head] = prefix + phrase[start - first :]
    return found


def _private(text: Segmented, masked: dict[int, str]) -> Bools:
    """The words that start in an e-mail address, a phone number or the like."""
    private, bounds = np.zeros(len(text.starts), bool), text.review_word_bounds
    for review, starred in masked.items():
        words = slice(bounds[review], bounds[review + 1])
        private[words] = (
            code_points(starred + " ")[text.source.origins[text.starts[words]]] == _STAR
        )
    return private
