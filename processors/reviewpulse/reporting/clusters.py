"""Groups the complaints that the catalogue has no entry for, by their meaning."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reviewpulse.arrays import Floats, Ints
from reviewpulse.reporting.questions import Questions
from reviewpulse.reporting.quotes import width
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.stored import VECTOR_SCALE, StoredMention, StoredReview

PREFIX = "cluster_"
NEIGHBOURS = 0.80
"""The cosine at which two complaints say about the same."""
MEMBER = 0.87
"""The cosine to a cluster's centre at which a complaint belongs to it."""
SAME_CLUSTER = 0.85
LEAST_REVIEWS = 3
MAX_CLUSTERS = 40
SAMPLE = 1_500
"""Centres are found among this many reviews. Then every complaint is compared with them."""
_TYPICAL = 12
_EXAMPLES = 5
_NAME_WIDTH = 36


@dataclass
class Cluster:
    """Complaints that mean about the same, named by the phrase of one of them."""

    id: str
    name: str
    group: str
    examples: list[str]
    keys: Ints
    """Of its reviews."""
    typical: list[tuple[StoredReview, StoredMention]]
    """The complaints nearest to its centre, one a review."""


def find_clusters(ask: Questions, selection: Selection, period: Selection) -> list[Cluster]:
    """The clusters of `selection` that have reviews in `period`, which also gives their names.

    The outcome depends on the reviews alone, and not on the order in which they came.
    """
    test, values = selection.sql()
    test += " AND unlisted > 0"
    models = ask.cursor.execute(f"SELECT DISTINCT model FROM {ask.table} WHERE {test}", values)
    found: list[tuple[Ints, list[tuple[int, int]]]] = []
    # Each model has a space of its own.
    for (model,) in sorted(models.fetchall()):
        query = f"FROM {ask.table} WHERE {test} AND model = ?", [*values, model]
        found += _members(ask, *query, period)
    reviews = ask.by_key([key for _, typical in found for key, _ in typical])
    clusters: dict[str, Cluster] = {}
    for keys, typical in found:
        cluster = _named(keys, [(reviews[k], reviews[k].unlisted()[at]) for k, at in typical])
        held = clusters.setdefault(cluster.id, cluster)
        held.keys = np.union1d(held.keys, keys) if held is not cluster else keys
    return list(clusters.values())


def _members(
    ask: Questions, source: str, values: list[object], period: Selection
) -> Iterator[tuple[Ints, list[tuple[int, int]]]]:
    """Each cluster's reviews, and its typical complaints as a review's key and a place in it."""
    # A key is a hash, so the lowest are a fair sample.
    (last,) = ask.cursor.execute(
        f"SELECT max(key) FROM (SELECT key {source} ORDER BY key LIMIT {SAMPLE})", values
    ).fetchall()[0]
    sample = list(_complaints(ask, f"{source} AND key <= {last} ORDER BY key", values))
    keys, _, _, vectors = (np.concatenate(part)[: 2 * SAMPLE] for part in zip(*sample, strict=True))
    centres = find_centres(vectors / VECTOR_SCALE, keys)
    if not len(centres):
        return
    # Whole numbers make the products exact, so they do not depend on how the rows are batched.
    whole = np.rint(centres.T * VECTOR_SCALE).astype(np.float32)
    parts = []
    for keys, places, times, vectors in _complaints(ask, source, values):
        scores = vectors @ whole
        nearest = scores.argmax(1)
        score = scores[np.arange(len(keys)), nearest]
        close = score >= MEMBER * VECTOR_SCALE**2
        parts.append([each[close] for each in (keys, places, times, nearest, score)])
    keys, places, times, nearest, score = map(np.concatenate, zip(*parts, strict=True))
    for number in range(len(centres)):
        own = np.flatnonzero(nearest == number)
        members = np.unique(keys[own])
        own = own[times[own] >= period.since] if period.since is not None else own
        if len(members) >= LEAST_REVIEWS and len(own):
            own = own[score[own] >= np.sort(score[own])[-4 * _TYPICAL :][0]]
            own = own[np.lexsort((places[own], keys[own], -score[own]))][: 4 * _TYPICAL]
            typical: dict[int, int] = {}
            for key, place in zip(keys[own].tolist(), places[own].tolist(), strict=True):
                typical.setdefault(key, place)
            yield members, list(typical.items())[:_TYPICAL]


def _complaints(
    ask: Questions, source: str, values: list[object]
) -> Iterator[tuple[Ints, Ints, Ints, Floats]]:
    """In batches: each complaint's review, its place in that review, its time and its vector."""
    rows = ask.cursor.sql(f"SELECT key, time, unlisted, vectors {source}", params=values)
    for batch in rows.to_arrow_reader(16_384):
        if batch.num_rows:
            # Unlike `to_numpy`, this does not import pandas, which would take most of the time.
            keys, times, counts = (np.from_dlpack(c).astype(np.int64) for c in batch.columns[:3])
            owners = np.repeat(np.arange(len(keys)), counts)
            places = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
            blobs = batch.column(3)
            vectors = np.frombuffer(blobs.buffers()[2], np.int8, blobs.total_values_length)
            yield keys[owners], places, times[owners], vectors.reshape(len(owners), -1).astype("f4")


def find_centres(vectors: Floats, owners: Ints) -> Floats:
    """Takes the densest neighbourhood that is left, again and again, and moves to its mean."""
    near = vectors @ vectors.T >= NEIGHBOURS
    density, free = near.sum(1), np.ones(len(vectors), bool)
    centres: list[Floats] = []
    while len(centres) < MAX_CLUSTERS and free.any():
        seed = int(np.argmax(density * free))
        if density[seed] * free[seed] < LEAST_REVIEWS:
            break
        members = near[seed] & free
        for _ in range(2):
            centre = vectors[members].sum(0)
            centre /= np.linalg.norm(centre) or 1
            members = (vectors @ centre >= MEMBER) & free
        is_new = all(centre @ other < SAME_CLUSTER for other in centres)
        if is_new and len(set(owners[members].tolist())) >= LEAST_REVIEWS:
            centres.append(centre)
        members[seed] = True
        free &= ~members
        density -= near[members].sum(0)
    return np.array(centres, np.float32)


def _named(keys: Ints, typical: list[tuple[StoredReview, StoredMention]]) -> Cluster:
    """The name is a whole clause, so it keeps its negation: the most typical one that is short."""
    phrases = [
        " ".join(review.text[slice(*mention.clause_span)].split()).strip(",.;:!，。；：！、 ")
        for review, mention in typical
    ]
    repeats = Counter(phrase.lower() for phrase in phrases)

    def awkwardness(rank: int) -> float:
        phrase, size = phrases[rank], width(phrases[rank])
        return rank + max(0, size - _NAME_WIDTH) / 3 + max(0, 9 - size) - repeats[phrase.lower()]

    ordered = [phrases[rank] for rank in sorted(range(len(phrases)), key=awkwardness)]
    name = ordered[0][:200]
    ((group, _),) = Counter(mention.group for _, mention in typical).most_common(1)
    digest = hashlib.blake2b(name.lower().encode(errors="replace"), digest_size=4).hexdigest()
    examples = [phrase[:500] for phrase in dict.fromkeys(ordered) if len(phrase) > 1]
    return Cluster(PREFIX + digest, name, group, examples[:_EXAMPLES], keys, typical)
