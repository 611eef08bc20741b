"""Groups the complaints that the catalogue has no entry for, by the meaning of their words."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.reporting.meanings import VECTOR_SCALE, vectors_in
from reviewpulse.reporting.quotes import Statement, width

PREFIX = "cluster_"
NEIGHBOURS = 0.70
"""The cosine at which two complaints say about the same."""
MEMBER = 0.8
"""The cosine to a cluster's centre at which a complaint belongs to it."""
SAME_CLUSTER = 0.65
"""A centre that is this close to an earlier one is another wording of it."""
SAME_AS_ENTRY = 0.77
"""The cosine between a cluster and the mean complaint of a catalogue entry that it repeats."""
SAME_AS_LARGE_ENTRY = 0.65
"""The same, if the entry is far larger: it leaves a few stray wordings unnamed."""
LEAST_CLARITY = 0.3
LEAST_COHERENCE = 0.68
"""The mean cosine among a cluster's typical complaints. A looser one shares only a word."""
LEAST_REVIEWS = 3
MAX_CENTRES = 48
SAMPLE = 2_000
"""Centres are found among this many reviews. Then every complaint is compared with them."""
TYPICAL = 12
"""So many of the complaints nearest to a centre give it its name and quotes."""
_MANY_KINDS, _FAR_LARGER = 3, 3
_EXAMPLES = 5
_NAME_WIDTH = 40
_CONNECTIVE = re.compile(
    r"^(?:(?:and|but|also|so|then|plus|because|however)\b,? ?"
    r"|就是|但是?|而且|另外|不过|可是|然后)+",
    re.IGNORECASE,
)


@dataclass
class Centres:
    """The dense places among some complaints. Several may belong to one cluster."""

    vectors: Floats
    """A column for each, in whole numbers, so that products do not depend on their batch."""
    clusters: Ints

    def members(self, vectors: Floats) -> tuple[Ints, Ints, Floats]:
        """The rows that belong to a cluster, each one's cluster, and how close it is."""
        scores = vectors @ self.vectors
        close = np.flatnonzero(scores >= MEMBER * VECTOR_SCALE**2) // max(1, len(self.clusters))
        rows = close[np.diff(close, prepend=-1) > 0]
        nearest = scores[rows].argmax(1) if len(rows) else rows
        return rows, self.clusters[nearest], scores[rows, nearest]


@dataclass
class Cluster:
    """Complaints that mean about the same, named by the phrase of one of them."""

    id: str
    name: str
    group: str
    examples: list[str]
    typical: list[Statement]


def find_centres(vectors: Floats, owners: Ints) -> Centres:
    """Takes the densest neighbourhood that is left, again and again, and moves to its mean.

    The vectors have unit length, and `owners` tells their reviews apart.
    """
    near = vectors @ vectors.T >= NEIGHBOURS
    density, free = near.sum(1), np.ones(len(vectors), bool)
    centres: list[Floats] = []
    clusters: list[int] = []
    while len(centres) < MAX_CENTRES and free.any():
        seed = int(np.argmax(density * free))
        if density[seed] * free[seed] < LEAST_REVIEWS:
            break
        members = near[seed] & free
        for _ in range(2):
            centre = _direction(vectors[members])
            members = (vectors @ centre >= MEMBER) & free
        if len(set(owners[members].tolist())) >= LEAST_REVIEWS:
            # Only a cluster's first centre draws others in, so that no chain of them forms.
            alike = (c for c in sorted(set(clusters)) if centre @ centres[c] >= SAME_CLUSTER)
            clusters.append(next(alike, len(centres)))
            centres.append(centre)
        members[seed] = True
        free &= ~members
        density -= near[members].sum(0)
    columns = np.array(centres, np.float32).reshape(-1, vectors.shape[1]).T
    return Centres(np.rint(columns * VECTOR_SCALE), np.array(clusters, np.int64))


def vectors_of(statements: Sequence[Statement]) -> Floats:
    data = b"".join(mention.vector for _, mention in statements)
    return vectors_in(data) / np.float32(VECTOR_SCALE)


def mean_meaning(statements: Sequence[Statement]) -> Floats:
    return _direction(vectors_of(statements))


def is_worth_listing(
    typical: Sequence[Statement], size: int, entries: Sequence[tuple[int, Floats]]
) -> bool:
    """Whether a cluster is one fault that the catalogue's `entries` do not already show.

    Each entry is its size and the vectors of some of its complaints. A cluster that is far larger
    than what it resembles stays, or the ranking would hide the problem.
    """
    vectors = vectors_of(typical)
    cosines, meaning = (vectors @ vectors.T)[np.triu_indices(len(typical), 1)], _direction(vectors)
    if len(cosines) and cosines.mean() < LEAST_COHERENCE:
        return False
    if median(mention.clarity for _, mention in typical) < LEAST_CLARITY:
        return False
    near = [(reviews, own) for reviews, own in entries if (own @ meaning >= NEIGHBOURS).any()]
    # Words that come in complaints of many kinds name the product, and no fault of it.
    if len(near) >= max(_MANY_KINDS, size / _FAR_LARGER):
        return False
    return not any(
        _FAR_LARGER * reviews >= size
        and meaning @ _direction(own)
        >= (SAME_AS_LARGE_ENTRY if reviews >= _FAR_LARGER * size else SAME_AS_ENTRY)
        for reviews, own in near
    )


def named(typical: list[Statement]) -> Cluster:
    """The name is a whole clause, so it keeps its negation: the most typical one that is short."""
    clauses = (" ".join(review.text[slice(*m.clause_span)].split()) for review, m in typical)
    phrases = [(_CONNECTIVE.sub("", c) or c).strip(",.;:!，。；：！、 ") for c in clauses]
    repeats = Counter(phrase.lower() for phrase in phrases)

    def awkwardness(rank: int) -> float:
        size, mention = width(phrases[rank]), typical[rank][1]
        length = max(0, size - _NAME_WIDTH) / 3 + max(0, 12 - size)
        return (
            rank
            + length
            + 8 * (2 - mention.confidence - mention.clarity)
            - repeats[phrases[rank].lower()]
        )

    ordered = [phrases[rank] for rank in sorted(range(len(phrases)), key=awkwardness)]
    name = ordered[0][:200]
    ((group, _),) = Counter(mention.group for _, mention in typical).most_common(1)
    digest = hashlib.blake2b(name.lower().encode(errors="replace"), digest_size=4).hexdigest()
    examples = [phrase[:500] for phrase in dict.fromkeys(ordered) if len(phrase) > 1]
    return Cluster(PREFIX + digest, name, group, examples[:_EXAMPLES], typical)


def _direction(vectors: Floats) -> Floats:
    total: Floats = vectors.sum(0)
    return total / (np.linalg.norm(total) or 1)
