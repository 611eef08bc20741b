"""Turns a corpus and its mined associations into the arrays that constrain a sweep."""

import numpy as np

from reviewpulse.arrays import Bools, Floats, Ints
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.corpus import Corpus
from reviewpulse.topics.sampling.gibbs import LOOKAHEAD, SweepInput
from reviewpulse.topics.sampling.settings import SamplerSettings

MAX_LINKS = 8
"""For one aspect. More would add nothing, and the product of their boosts could overflow."""


def constrained_text(
    corpus: Corpus, associations: Associations, settings: SamplerSettings
) -> SweepInput:
    opens = corpus.opens(corpus.clauses)
    openings = np.flatnonzero(opens)
    tones = np.bincount(np.cumsum(opens) - 1, corpus.intensities)
    sources, targets, strengths = _links(corpus, associations, settings)
    links = np.bincount(sources, minlength=len(corpus.words))
    return SweepInput(
        bounds=corpus.bounds.astype(np.uint32),
        words=np.pad(corpus.words, (0, LOOKAHEAD)).astype(np.uint32),
        is_global=are_global(corpus.vocabulary, associations)[corpus.words].astype(np.uint8),
        clause_bounds=np.append(openings, len(corpus.words)).astype(np.uint32),
        review_clauses=np.searchsorted(openings, corpus.bounds).astype(np.uint32),
        clause_odds=np.exp(-settings.phrase * np.clip(tones, -2, 2)).astype(np.float32),
        link_bounds=np.concatenate([[0], np.cumsum(links)]).astype(np.uint32),
        link_targets=targets.astype(np.uint32),
        link_boosts=(1 + settings.link * strengths).astype(np.float32),
    )


def are_global(words: list[str], associations: Associations) -> Bools:
    return np.fromiter(map(set(associations.global_aspects).__contains__, words), np.bool_)


def _links(
    corpus: Corpus, associations: Associations, settings: SamplerSettings
) -> tuple[Ints, Ints, Floats]:
    """Each link from both of its ends, as exact Gibbs sampling needs, ordered by the first."""
    if not settings.link:
        return np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.float32)
    parsed = np.flatnonzero(corpus.partners >= 0)
    parsed = parsed[np.argsort(corpus.partners[parsed], kind="stable")]
    aspects = corpus.partners[parsed]
    parsed = parsed[np.arange(len(parsed)) - np.searchsorted(aspects, aspects) < MAX_LINKS]
    later = np.flatnonzero(~corpus.opens(corpus.sentences))
    later = later[(corpus.partners[later] != later - 1) & (corpus.partners[later - 1] != later)]
    ends = np.concatenate([parsed, later])
    others = np.concatenate([corpus.partners[parsed], later - 1])
    strengths = _mined_strengths(corpus, associations, ends, others)
    strengths[: len(parsed)] = np.maximum(strengths[: len(parsed)], settings.parsed_strength)
    linked = (strengths > 0) & (ends != others)
    ends, others, strengths = ends[linked], others[linked], strengths[linked]
    sources = np.concatenate([ends, others])
    order = np.argsort(sources, kind="stable")
    return sources[order], np.concatenate([others, ends])[order], np.tile(strengths, 2)[order]


def _mined_strengths(
    corpus: Corpus, associations: Associations, ends: Ints, others: Ints
) -> Floats:
    """The strength in Sdo, Sao or Saa of the words at each two positions, in either order."""
    size = len(corpus.vocabulary)
    ids = {word: i for i, word in enumerate(corpus.vocabulary)}
    mined = {size * size: 0.0}  # Above every key, so that a search always lands on an entry.
    for table in (
        associations.sub_aspects,
        associations.own_opinions,
        associations.implied_aspects,
    ):
        for aspect in table.keys() & ids.keys():
            for word in table[aspect].keys() & ids.keys():
                for key in (ids[aspect] * size + ids[word], ids[word] * size + ids[aspect]):
                    mined[key] = max(table[aspect][word], mined.get(key, 0.0))
    keys = np.array(sorted(mined))
    strengths = np.array([mined[key] for key in keys.tolist()], np.float32)
    wanted = corpus.words[ends] * size + corpus.words[others]
    places = np.searchsorted(keys, wanted)
    return np.where(keys[places] == wanted, strengths[places], np.float32(0))
