"""The model card that each bundle carries."""

from collections.abc import Mapping

from reviewpulse_train.evaluation import Figure

_LIMITS = """\
## Limits

The models read Chinese and English product reviews. They can miss sarcasm, and they are less exact
on products unlike those above. A single mention may be wrong: act on counts, and read the reviews
behind them.
"""


def model_card(version: str, provenance: str, scores: Mapping[str, Mapping[str, Figure]]) -> bytes:
    """`scores` holds the figures of each set of reviews that the bundle did not train on."""
    rows = [
        f"| {reviews} | {name} | {figure.value:.3f} | {figure.count:,} |"
        for reviews, figures in scores.items()
        for name, figure in figures.items()
    ]
    table = "\n".join(["| Reviews | Measure | Value | Answers |", "|---|---|---|---|", *rows])
    measured = f"## Scores\n\nMeasured through the serving code.\n\n{table}\n\n" if rows else ""
    return f"# Model bundle {version}\n\n{provenance.strip()}\n\n{measured}{_LIMITS}".encode()
