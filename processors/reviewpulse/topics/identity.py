"""Keeps a topic's id on the same subject, and notices when it no longer is."""

import msgspec
import numpy as np

from reviewpulse.arrays import Floats, Ints

SIGNATURE_WORDS = 30
SAME_SUBJECT = 0.25
"""The least cosine between a topic's words and those that it had when it took its id."""

Signature = dict[str, float]
"""A topic's top words, as a unit vector."""


class Identity(msgspec.Struct):
    """The words that a topic's id stands for, and how often its subject has changed."""

    signature: Signature
    generation: int = 1
    replaces: str | None = None
    """The leading words of the generation before."""
    since: int = 0
    """How many reviews the model had learnt from the stream when this generation began."""


def signatures(words: list[str], counts: Floats) -> list[Signature]:
    # Roots, so that one common word that two topics share does not make them alike.
    found = []
    for column in counts.T:
        best = top(column, SIGNATURE_WORDS)
        weights = np.sqrt(column[best] / column[best].sum()).tolist()
        found.append({words[i]: round(w, 3) for i, w in zip(best.tolist(), weights, strict=True)})
    return found


def top(scores: np.ndarray, limit: int) -> Ints:
    """The positions of at most `limit` scores above 0, largest first."""
    held = np.flatnonzero(scores > 0)
    if len(held) > limit:
        held = held[scores[held] >= np.partition(scores[held], -limit)[-limit]]
    return held[np.argsort(-scores[held], kind="stable")[:limit]]


def similarity(left: Signature, right: Signature) -> float:
    return sum(weight * right.get(word, 0.0) for word, weight in left.items())


def alignment(old: list[Signature], new: list[Signature]) -> Ints:
    """For each old id, the new topic that takes it. The most alike are matched first."""
    alike = np.array([[similarity(before, after) for after in new] for before in old])
    order = np.zeros(len(old), np.int64)
    for _ in old:
        before, after = np.unravel_index(alike.argmax(), alike.shape)
        order[before] = after
        alike[before, :] = alike[:, after] = -1
    return order


def renewed(old: list[Identity], current: list[Signature], learnt: int) -> list[Identity]:
    """Start a new generation for each topic that has left its subject."""
    if not old:
        return [Identity(signature) for signature in current]

    def renew(identity: Identity, signature: Signature) -> Identity:
        if not identity.signature:
            return Identity(signature, identity.generation, identity.replaces, learnt)
        if not signature or similarity(identity.signature, signature) >= SAME_SUBJECT:
            return identity
        replaces = " · ".join(list(identity.signature)[:3])
        return Identity(signature, identity.generation + 1, replaces, learnt)

    return [renew(*both) for both in zip(old, current, strict=True)]
