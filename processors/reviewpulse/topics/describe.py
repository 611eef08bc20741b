"""Reads a model's counts as topics that a person can understand."""

from datetime import datetime

import numpy as np

from reviewpulse.records.review import Polarity
from reviewpulse.records.topic import EmergingWord, Topic, TopicPair, TopicWord, first_topic_id
from reviewpulse.topics import polarity
from reviewpulse.topics.associations import Associations
from reviewpulse.topics.documents import Role
from reviewpulse.topics.identity import top
from reviewpulse.topics.model import RECENT_HALF_LIFE, TopicModel
from reviewpulse.topics.pairs import summed
from reviewpulse.topics.sampling.constraints import are_global
from reviewpulse.topics.trends import Trends

TOP_WORDS = 20
TOP_OTHERS = 10
NAME_WORDS = 3


def describe(
    model: TopicModel,
    language: str,
    category: str,
    associations: Associations,
    now: datetime | None = None,
) -> list[Topic]:
    """Every topic that has words, by id."""
    totals, words, usage = model.counts.sum(axis=0), model.words, model.word_usage
    if not totals.any():
        return []
    memberships = polarity.membership(model.opinion_masses)
    relative = np.zeros_like(memberships)
    relative[totals > 0] = polarity.rescaled(memberships[totals > 0])
    word_trends, topic_trends = Trends(usage, model), Trends(model.topic_usage, model)
    rising = top(word_trends.surprise * word_trends.emerging, len(words))
    homes = model.counts[rising].argmax(axis=1)
    as_aspect = usage["aspect"] / np.maximum(usage["usual"], 1e-9)
    # A name should be what the topic is about, and what sets it apart from the others.
    namable = (0.25 + as_aspect) / np.maximum(model.counts.sum(axis=1), 1e-9)
    namable[are_global(words, associations)] *= 0.3
    opinions = model.pairs[model.pairs["role"] != Role.SUB_ASPECT]
    pairs = summed(opinions[opinions["aspect"] >= 0], "topic", "aspect", "word")

    def weighted(counts: np.ndarray, limit: int, total: float) -> list[TopicWord]:
        return [TopicWord(words[i], _round(counts[i] / total)) for i in top(counts, limit).tolist()]

    def topic(k: int, counts: np.ndarray) -> Topic:
        said, paired = opinions[opinions["topic"] == k], pairs[pairs["topic"] == k]
        paired = paired[top(paired["count"], TOP_OTHERS)][["aspect", "word", "count", "intensity"]]
        identity = model.identities[k] if model.identities else None
        is_new = identity is not None and 0 < identity.since > model.learnt - RECENT_HALF_LIFE
        return Topic(
            language=language,
            category=category,
            id=first_topic_id(category) + k,
            generation=identity.generation if identity else 1,
            replaces=identity.replaces if identity else None,
            name=" · ".join(words[i] for i in top(counts**2 * namable, NAME_WORDS).tolist()),
            words=weighted(counts, TOP_WORDS, totals[k]),
            aspects=weighted(counts * as_aspect, TOP_OTHERS, totals[k]),
            opinions=weighted(np.bincount(said["word"], said["count"]), TOP_OTHERS, totals[k]),
            pairs=[
                TopicPair(
                    words[aspect], words[word], _round(count / totals[k]), _round(sum_ / count)
                )
                for aspect, word, count, sum_ in paired.tolist()
            ],
            polarity=_label(memberships[k]),
            membership=_round(memberships[k]),
            level=polarity.level(memberships[k]),
            relative_level=polarity.level(relative[k]),
            share=_round(topic_trends.recent_rate[k]),
            trend=_round(topic_trends.growth[k]),
            emerging=bool(topic_trends.emerging[k] or (is_new and topic_trends.growth[k] > 1.2)),
            emerging_words=[
                EmergingWord(
                    words[i],
                    _round(word_trends.recent_rate[i]),
                    _round(word_trends.usual_rate[i]),
                    _round(usage["tone"][i] / usage["recent"][i]),
                )
                for i in rising[homes == k][:TOP_OTHERS].tolist()
            ],
            updated_at=now,
        )

    return [topic(k, counts) for k, counts in enumerate(model.counts.T.copy()) if totals[k]]


def _label(membership: float) -> Polarity:
    return "positive" if membership > 0.55 else "negative" if membership < 0.45 else "neutral"


def _round(value: float) -> float:
    return round(float(value), 4)
