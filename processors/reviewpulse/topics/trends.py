"""Compares the recent use of words or topics with their use before."""

import numpy as np

from reviewpulse.topics.model import TopicModel

MIN_SURPRISE = 20.0
"""A G statistic. Chance passes it once in 250,000 tries, and a model has 12,000 words."""
MIN_GROWTH = 2.0
MIN_REVIEWS = 5.0
_TINY = 1e-9


class Trends:
    """How the recent use of each word or topic of a model compares with its use before."""

    def __init__(self, usage: np.ndarray, model: TopicModel) -> None:
        recent = usage["recent"].astype(np.float64)
        earlier = np.maximum(usage["usual"] - recent, 0)
        recent_reviews = float(model.topic_usage["recent"].sum())
        reviews = max(float(model.topic_usage["usual"].sum()), _TINY)
        # Of all uses, this share would be recent if nothing had changed.
        share = min(max(recent_reviews / reviews, _TINY), 1 - _TINY)
        self.usual_rate = earlier / (reviews * (1 - share))
        self.recent_rate = recent / recent_reviews if recent_reviews else self.usual_rate
        self.growth = (recent + 1) / (earlier * share / (1 - share) + 1)
        both = recent + earlier
        self.surprise = _deviance(recent, both * share) + _deviance(earlier, both * (1 - share))
        # Faded counts of the same reviews vary less than the binomial that G assumes.
        fast, mixed, slow = model.squared_weights
        variance = fast - 2 * share * mixed + share**2 * slow
        self.surprise *= reviews * share * (1 - share) / max(variance, 1)
        self.emerging = (
            (self.surprise >= MIN_SURPRISE) & (self.growth >= MIN_GROWTH) & (recent >= MIN_REVIEWS)
        )


def _deviance(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.asarray(2 * observed * np.log((observed + _TINY) / (expected + _TINY)))
