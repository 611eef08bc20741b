"""Tell labels that have nothing to do with their texts, as after a bad join or a shifted column.

Such a bundle can look like its base on any reviews, so the gate is told of them directly.
"""

import math
from collections import Counter
from collections.abc import Sequence

from reviewpulse_train.data.plan import has_two_classes

Answers = Sequence[tuple[str, str]]
"""Pairs of a label and a prediction that was made without it."""

_SIGNIFICANT = 3.0
_PLAIN_KAPPA = 0.4


def labels_at_chance(name: str, attempts: Sequence[Answers]) -> str | None:
    """A sentence, if some of these attempts are large enough to judge and none beats chance."""
    judged = [pairs for pairs in attempts if has_two_classes(label for label, _ in pairs)]
    if not judged or any(_agreement(pairs)[2] for pairs in judged):
        return None
    agreed, expected, _ = _agreement(pairs := max(judged, key=len))
    return (
        f"the {name} labels that it learned from seem unrelated to their texts: predictions match "
        f"{agreed:.1%} of {len(pairs):,}, and chance would match {expected:.1%}"
    )


def _agreement(pairs: Answers) -> tuple[float, float, bool]:
    """The share that agree, the share expected by chance, and whether Cohen's kappa shows more."""
    labels, predictions = (Counter(side) for side in zip(*pairs, strict=True))
    shares = [
        (count / len(pairs), predictions[name] / len(pairs)) for name, count in labels.items()
    ]
    agreed = sum(label == found for label, found in pairs) / len(pairs)
    expected = sum(a * b for a, b in shares)
    variance = expected + expected**2 - sum(a * b * (a + b) for a, b in shares)
    error = math.sqrt(max(variance, 0) / len(pairs))
    needed = min(_SIGNIFICANT * error, _PLAIN_KAPPA * (1 - expected))
    return agreed, expected, agreed - expected > needed + 1e-9
