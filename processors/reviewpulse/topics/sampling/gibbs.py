"""The collapsed Gibbs sweep of SWS-LDA, which is plain LDA when no constraint is set."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from reviewpulse.arrays import Bytes, Floats
from reviewpulse.jit import kernel
from reviewpulse.topics.sampling.vectors import LANES, prefetch, weigh_topics

LOOKAHEAD = 6
"""How many words ahead a row of counts is fetched into the cache."""

Indexes = NDArray[np.uint32]


class SweepInput(NamedTuple):
    """What a sweep reads. Unsigned indexes spare numba its check for negative ones."""

    bounds: Indexes
    words: Indexes
    """Followed by `LOOKAHEAD` spare entries."""
    is_global: Bytes
    clause_bounds: Indexes
    review_clauses: Indexes
    """Review `d` holds clauses `review_clauses[d]` to `review_clauses[d + 1]`."""
    clause_odds: Floats
    """The odds of the negative sentiment, by the clause's own phrases."""
    link_bounds: Indexes
    """Word `i` has links `link_bounds[i]` to `link_bounds[i + 1]`."""
    link_targets: Indexes
    link_boosts: Floats


class Chain(NamedTuple):
    """What a sweep changes. Rows are padded to whole vectors."""

    topics: NDArray[np.uint16]
    sentiments: Bytes
    """Each word's: 0 is positive, 1 negative. The words of a clause agree."""
    counts: Floats
    """Word by topic."""
    totals: NDArray[np.float64]
    random: NDArray[np.uint64]


class Priors(NamedTuple):
    """The fixed numbers of a sweep: the Dirichlet priors and the constraints' weights."""

    topics: int
    alpha: float
    beta: float
    gamma: float
    beta_sum: float
    crowding: float
    """A topic of `n` words is `1 + crowding * n` times less likely."""
    pulls: Floats
    """Membership times gathering, in row `2 * is_global + sentiment`. It is 0 in the padding."""


def padded_rows(rows: int, topics: int) -> Floats:
    """Zeroed rows that start on cache lines, with at least one spare column."""
    width = (topics // LANES + 1) * LANES
    raw = np.zeros(rows * width + LANES, np.float32)
    start = -raw.ctypes.data // 4 % LANES
    return raw[start : start + rows * width].reshape(rows, width)


@kernel
def _advance(state: np.uint64) -> tuple[np.uint64, np.float32]:
    """Knuth's 64-bit linear congruential generator; only its top 24 bits are used."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.float32(np.int32(state >> np.uint64(40))) * np.float32(2.0**-24)


@kernel
def _scale(total: float, beta_sum: np.float32, crowding: np.float32) -> np.float32:
    """The part of a topic's weight that depends on its size alone."""
    size, one = np.float32(total), np.float32(1)
    return one / ((size + beta_sum) * (one + crowding * size))


@kernel
def draw_topics(text: SweepInput, chain: Chain, priors: Priors, first: int, last: int) -> None:
    """Draw a new topic for each word of reviews `first` to `last`.

    A word that sits in a padding column is unassigned, and is certain to leave it.
    """
    topics, counts, totals, pulls = chain.topics, chain.counts, chain.totals, priors.pulls
    width = counts.shape[1]
    alpha, beta, one = np.float32(priors.alpha), np.float32(priors.beta), np.float32(1)
    beta_sum, crowding = np.float32(priors.beta_sum), np.float32(priors.crowding)
    local = np.zeros((2, width), np.float32)
    sums = np.zeros((2, width), np.float32)
    scales = np.zeros(width, np.float32)
    for k in range(width):
        scales[k] = _scale(totals[k], beta_sum, crowding)
    state = chain.random[0]
    for review in range(first, last):
        start, end = text.bounds[review], text.bounds[review + 1]
        for i in range(start, end):
            local[chain.sentiments[i], topics[i]] += one
        for i in range(start, end):
            for column in range(0, width, LANES):
                prefetch(counts, text.words[i + np.uint32(LOOKAHEAD)], column)
            word, old, side = text.words[i], topics[i], chain.sentiments[i]
            row = np.uint32(2 * text.is_global[i] + side)
            # The word is taken out of its counts only on paper: if it stays, nothing is written.
            scale_without = _scale(totals[old] - 1, beta_sum, crowding)
            stay = (counts[word, old] - one + beta) * (local[side, old] - one + alpha)
            stay *= pulls[row, old] * scale_without
            first_link, last_link = text.link_bounds[i], text.link_bounds[i + np.uint32(1)]
            for link in range(first_link, last_link):
                linked = topics[text.link_targets[link]]
                scales[linked] *= text.link_boosts[link]
                stay *= text.link_boosts[link] if linked == old else one
            rest = weigh_topics(
                counts, word, local, side, pulls, row, scales, alpha, beta, old, sums
            )
            for link in range(first_link, last_link):
                linked = topics[text.link_targets[link]]
                scales[linked] = _scale(totals[linked], beta_sum, crowding)
            state, uniform = _advance(state)
            target = uniform * (rest + stay)
            if target >= rest:
                continue
            lane = np.uint32(0)
            for j in range(LANES):
                lane = np.uint32(lane + (sums[1, j] <= target))
            target -= sums[1, np.uint32((lane - 1) & (LANES - 1))] * np.float32(lane > 0)
            found = lane
            for column in range(0, width - LANES, LANES):
                found = np.uint32(found + LANES * (sums[0, np.uint32(column + lane)] <= target))
            new = np.uint16(min(int(found), priors.topics - 1))  # Rounding can overshoot.
            topics[i] = new
            counts[word, old] -= one
            counts[word, new] += one
            local[side, old] -= one
            local[side, new] += one
            totals[old] -= 1
            totals[new] += 1
            scales[old] = scale_without
            scales[new] = _scale(totals[new], beta_sum, crowding)
        local[:] = 0
    chain.random[0] = state


@kernel
def draw_sentiments(text: SweepInput, chain: Chain, priors: Priors, first: int, last: int) -> None:
    """Draw a new sentiment for each clause of reviews `first` to `last`, given its topics."""
    topics, sentiments, pulls, alpha = chain.topics, chain.sentiments, priors.pulls, priors.alpha
    alpha_sum = alpha * priors.topics
    local = np.zeros((2, pulls.shape[1]), np.float32)
    state = chain.random[0]
    for review in range(first, last):
        start, end = text.bounds[review], text.bounds[review + 1]
        first_clause, last_clause = text.review_clauses[review], text.review_clauses[review + 1]
        negative_words = negative_clauses = 0
        for i in range(start, end):
            local[sentiments[i], topics[i]] += 1
            negative_words += sentiments[i]
        for clause in range(first_clause, last_clause):
            negative_clauses += sentiments[text.clause_bounds[clause]]
        for clause in range(first_clause, last_clause):
            opening, closing = text.clause_bounds[clause], text.clause_bounds[clause + np.uint32(1)]
            side = sentiments[opening]
            other = np.uint8(1 - side)
            words_here = negative_words if side else end - start - negative_words
            words_there = end - start - words_here
            clauses_here = (
                negative_clauses if side else last_clause - first_clause - negative_clauses
            )
            clauses_there = last_clause - first_clause - clauses_here
            # The odds of changing sides: the product of the odds of moving each word in turn.
            odds = (clauses_there + priors.gamma) / (clauses_here - 1 + priors.gamma)
            odds *= 1 / text.clause_odds[clause] if side else text.clause_odds[clause]
            for i in range(opening, closing):
                k = topics[i]
                local[side, k] -= 1
                words_here -= 1
                there = (local[other, k] + alpha) * pulls[other, k] * (words_here + alpha_sum)
                here = (local[side, k] + alpha) * pulls[side, k] * (words_there + alpha_sum)
                odds = min(odds * there / here, 1e200)
                local[other, k] += 1
                words_there += 1
            state, uniform = _advance(state)
            if uniform * (1 + odds) < odds:
                negative_words = words_here if side else words_there
                negative_clauses += -1 if side else 1
                for i in range(opening, closing):
                    sentiments[i] = other
            else:
                for i in range(opening, closing):
                    local[other, topics[i]] -= 1
                    local[side, topics[i]] += 1
        local[:] = 0
    chain.random[0] = state
