"""The model card that each bundle carries."""

import re
from collections.abc import Iterable, Mapping

from reviewpulse.bundle.folder import Bundle
from reviewpulse.bundle_files import BundleFiles
from reviewpulse_train.evaluation.scores import Figure

_TERMS = re.compile(r"^## Training data and terms\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_LIMITS = """\
## Limits

The models read Chinese and English product reviews. They can miss sarcasm, and they are less exact
on products unlike those above. A single mention may be wrong: act on counts, and read the reviews
behind them.
"""


def model_card(version: str, *sections: str) -> bytes:
    parts = [f"# Model bundle {version}", *filter(None, sections), _LIMITS]
    return ("\n\n".join(map(str.strip, parts)) + "\n").encode()


def table(*rows: Iterable[str]) -> str:
    head, *body = (list(row) for row in rows)
    return "\n".join(f"| {' | '.join(row)} |" for row in [head, ["---"] * len(head), *body])


def scores_section(scores: Mapping[str, Mapping[str, Figure]]) -> str:
    """`scores` holds the figures of each set of reviews that the bundle did not train on."""
    rows = [
        (reviews, name, f"{figure.value:.3f}", f"{figure.count:,}")
        for reviews, figures in scores.items()
        for name, figure in figures.items()
    ]
    head = "Reviews", "Measure", "Value", "Answers"
    return f"## Scores\n\nMeasured through the serving code.\n\n{table(head, *rows)}"


def inherited_terms(base: Bundle) -> str:
    """The section on the public corpora, which passes from each bundle to the next."""
    found = _TERMS.search(base.files.get(BundleFiles.MODEL_CARD, b"").decode(errors="replace"))
    return found[0] if found else inherited_terms(Bundle.load())
