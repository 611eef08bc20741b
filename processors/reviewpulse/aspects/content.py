"""Choose the words that the topic model reads, and mark what each does in its sentence."""

from collections.abc import Iterator

import numpy as np

from reviewpulse.arrays import Bools, Bytes, Floats, Ints, bounds_of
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

_STAR, _PLAIN = ord("*"), int(Role.PLAIN)
_COMMON_VERBS = 500
"""Verbs among this many commonest words (有, 买, get) say nothing of a topic."""


def content_words(encoded: Encoded, tags: Ints, is_modifier: Bools) -> Bools:
    """Nouns, adjectives, and the verbs that may name a defect (漏水)."""
    text = encoded.text
    words = text.starts, text.ends, encoded.word_ids
    return _content(text.source.kinds, words, tags, is_modifier)


@kernel
def _content(kinds: Bytes, words: tuple[Ints, Ints, Ints], tags: Ints, is_modifier: Bools) -> Bools:
    (starts, ends, ids), content = words, np.zeros(len(tags), np.bool_)
    for word in range(len(tags)):
        kind, tag, is_long = kinds[starts[word]], tags[word], ends[word] - starts[word] > 1
        is_common = FIRST_WORD <= ids[word] < _COMMON_VERBS
        telling = tag in (NOUN, ADJECTIVE) or (tag == VERB and is_long and not is_common)
        is_word = kind == HAN or (kind == LATIN and is_long)
        content[word] = telling and is_word and not is_modifier[ids[word]]
    return content


def opinion_heads(encoded: Encoded, extraction: Extraction, content: Bools) -> Ints:
    """The word that carries each mention's opinion: 便宜 in 很便宜."""
    return _heads(extraction.table, encoded.units.words, extraction.parse.tags, content)


@kernel
def _heads(table: Ints, words: Ints, tags: Ints, content: Bools) -> Ints:
    heads = np.empty(len(table), np.int64)
    for row in range(len(table)):
        best = 0
        for word in range(words[table[row, OPINION_START]], words[table[row, OPINION_END] - 1] + 1):
            worth = 2 + (tags[word] == ADJECTIVE) if content[word] else int(tags[word] == VERB)
            if worth >= best:
                heads[row], best = word, worth
    return heads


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
    text = encoded.text
    roles, partners, signed = _roles(
        extraction.rule_pairs, extraction.table, encoded.units.words, opinions, intensities
    )
    kept = content | ((roles != _PLAIN) & (text.source.kinds[text.starts] <= LATIN))
    if masked:
        kept &= ~_private(text, masked)
    places, (words,) = bounds_of(kept), kept.nonzero()
    partners = partners[words]
    return Documents(
        language=text.language,
        categories=categories,
        bounds=places[text.review_word_bounds],
        words=text.words_at(words),
        roles=roles[words],
        partners=np.where((partners >= 0) & kept[partners], places[partners], -1),
        intensities=signed[words],
        sentences=text.sentence_bounds[1:].searchsorted(words, "right"),
        clauses=text.clauses[words],
        negated={
            int(places[head]): word
            for head, word in _negated(text, opinions, phrase_starts)
            if kept[head]
        },
    )


@kernel
def _roles(
    rule_pairs: Ints, table: Ints, words: Ints, opinions: Ints, intensities: Floats
) -> tuple[Bytes, Ints, Floats]:
    """Each word's role, partner and intensity. A later kind of role replaces an earlier one."""
    count = words[-1] + 1
    roles, signed = np.zeros(count, np.uint8), np.zeros(count, np.float32)
    partners = np.full(count, -1)
    for pair in rule_pairs:
        if pair[0] >= COMPOUND:
            roles[pair[1]] = Role.ASPECT
    for mention in table:
        if mention[ASPECT_END] >= 0:
            roles[words[mention[ASPECT_END] - 1]] = Role.ASPECT
    for row in range(len(table)):
        opinion = opinions[row]
        roles[opinion], signed[opinion] = Role.BARE_OPINION, intensities[row]
        if table[row, ASPECT_END] >= 0:
            aspect = words[table[row, ASPECT_END] - 1]
            roles[opinion], partners[opinion] = Role.OPINION, -1 if aspect == opinion else aspect
    for pair in rule_pairs:
        if pair[0] >= COMPOUND:
            roles[pair[2]], partners[pair[2]] = Role.SUB_ASPECT, pair[1]
    return roles, partners, signed


def _negated(text: Segmented, heads: Ints, phrase_starts: Ints) -> Iterator[tuple[int, str]]:
    """Each head word that its phrase negates, with the plainest form of that negation."""
    columns = heads, phrase_starts, text.starts[heads], text.ends[heads]
    for head, first, start, end in zip(*(column.tolist() for column in columns), strict=True):
        if first >= start or not NEGATION.search(phrase := text.source.text[first:end]):
            continue
        negations = [each[0] for each in NEGATION.finditer(phrase) if each.end() <= start - first]
        if len(negations) % 2:
            said = negations[0]
            prefix = "not " if said.isascii() else "不" if "不" in said else said[0]
            yield head, prefix + phrase[start - first :]


def _private(text: Segmented, masked: dict[int, str]) -> Bools:
    """The words that start in an e-mail address, a phone number or the like."""
    private, bounds = np.zeros(len(text.starts), bool), text.review_word_bounds
    for review, starred in masked.items():
        words = slice(bounds[review], bounds[review + 1])
        private[words] = (
            code_points(starred + " ")[text.source.origins[text.starts[words]]] == _STAR
        )
    return private
