"""Decides which of a user's categories, which are free text, have a topic model of their own."""

from collections import Counter

import msgspec

MIN_REVIEWS = 200
"""Fewer are better served by `other`."""
MAX_MODELS = 64
"""For one language in a bundle, and as many again from the stream."""
MAX_CANDIDATES = 1_000
HALF_LIFE = 200_000
"""Reviews of the language after which a category's activity has halved."""


class Categories(msgspec.Struct):
    """How active each category is, and which ones have a topic model of their own."""

    activity: dict[str, float] = {}
    admitted: list[str] = []

    def count(self, categories: list[str], bundled: set[str]) -> list[str]:
        """Count these reviews and admit the busy categories. Returns those that made room."""
        self.admitted = [name for name in self.admitted if name not in bundled]
        fading = 0.5 ** (len(categories) / HALF_LIFE)
        activity = {name: seen * fading for name, seen in self.activity.items()}
        for name, seen in Counter(categories).items():
            if name not in bundled:
                activity[name] = activity.get(name, 0.0) + seen
        candidates = sorted(
            activity.keys() - set(self.admitted), key=lambda name: (-activity[name], name)
        )[:MAX_CANDIDATES]
        retired = []
        for name in candidates:
            if round(activity[name]) < MIN_REVIEWS:
                break
            if len(self.admitted) >= MAX_MODELS:
                quietest = min(self.admitted, key=activity.__getitem__)
                # The margin stops two like categories from taking turns.
                if activity[name] < 3 * activity[quietest]:
                    break
                self.admitted.remove(quietest)
                retired.append(quietest)
            self.admitted.append(name)
        self.activity = {name: activity[name] for name in [*self.admitted, *candidates]}
        return retired
