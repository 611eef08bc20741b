"""Compares the recent use of words or topics with their use before."""

import numpy as np

MIN_SURPRISE = 20.0
"""A G statistic. Chance passes it once in 250,000 tries, and a model has 8,000 words."""
MIN_GROWTH = 2.0
MIN_REVIEWS = 5.0


class Trends:
    """From a table of usage, and the model's usage of topics, which sums to its reviews."""

    def __init__(self, usage: np.ndarray, topic_usage: np.ndarray) -> None:
        recent = usage["recent"].astype(np.float64)
        earlier = np.maximum(usage["usual"] - recent, 0)
        recent_reviews = float(topic_usage["recent"].sum())
        earlier_reviews = max(float(topic_usage["usual"].sum()) - recent_reviews, 0)
        self.usual_rate = earlier / max(earlier_reviews, 1e-9)
        self.recent_rate = recent / recent_reviews if recent_reviews else self.usual_rate
        # Of all uses, this share would be recent if nothing had changed.
        expected = np.clip(
            recent_reviews / max(recent_reviews + earlier_reviews, 1), 1e-9, 1 - 1e-9
        )
        self.growth = (recent / expected + 1 / expected) / (earlier / (1 - expected) + 1 / expected)
        both = recent + earlier
        self.surprise = _deviance(recent, both * expected) + _deviance(
            earlier, both * (1 - expected)
        )
        self.emerging = (
            (self.surprise >= MIN_SURPRISE) & (self.growth >= MIN_GROWTH) & (recent >= MIN_REVIEWS)
        )


def _deviance(observed: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.asarray(2 * observed * np.log((observed + 1e-12) / (expected + 1e-12)))
