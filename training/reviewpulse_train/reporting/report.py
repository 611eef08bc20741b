"""A trained bundle's model card, and its report: a page that loads nothing and quotes no review."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from itertools import chain

from markdown_it import MarkdownIt

from reviewpulse.bundle.folder import Bundle
from reviewpulse.topics import storage
from reviewpulse.topics.describe import describe
from reviewpulse.topics.report import sections
from reviewpulse_train.data.record import TrainingRecord
from reviewpulse_train.evaluation.chance import Answers
from reviewpulse_train.evaluation.gate import Verdict
from reviewpulse_train.reporting.card import inherited_terms, model_card, table

_MOST_CLASSES = 20
_WIDTH, _HEIGHT, _EDGE = 300, 150, 44
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 70rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem }
table { border-collapse: collapse; margin: 1rem 0 }
th, td { padding: .3rem .7rem; text-align: left; vertical-align: top; border-top: 1px solid #8884 }
figure { display: inline-block; max-width: 100%; margin: 0 2rem 1.5rem 0; overflow-x: auto }
figure { vertical-align: top }
figure td { text-align: right }
figcaption { font-weight: 600 }
svg { font-size: 11px; fill: currentColor }
polyline { fill: none; stroke: #3b82c4; stroke-width: 2 }
small { opacity: .7 }
meter { display: block }
.positive { color: light-dark(#11683a, #6fd79b) }
.negative, strong { color: light-dark(#b3261e, #ff9a90) }
</style>
"""


@dataclass(frozen=True)
class Curve:
    """The scores and losses of one network, epoch by epoch."""

    scores: list[float]
    """On the tuning reviews: before training, then after each epoch."""
    losses: list[float]


def trained_card(
    version: str, base: Bundle, record: TrainingRecord, notes: Sequence[str], verdict: Verdict
) -> bytes:
    data = (
        f"## This training\n\nTrained from `{base.version}` with seed {record.seed}, on "
        f"{record.reviews:,} of the operator's own reviews. The terms under which the operator "
        "holds them apply, and so do those of the base, below. The bundle has no review in it, but "
        "its vocabulary, associations and topics have words that several reviews use.\n\n"
    ) + "".join(f"- {note}\n" for note in notes)
    data += "".join(f"- **Warning: {warning}.**\n" for warning in record.baseless_labels)
    rows = [
        (
            each.source,
            f"{each.language} {each.measure}",
            f"{each.reviews:,}",
            f"{each.active:.3f}",
            f"{each.candidate:.3f}",
            "**worse**" if each.outcome == "worse" else each.outcome,
        )
        for each in verdict.comparisons
    ]
    comparison = (
        "## Comparison with the base\n\nMeasured through the serving code, on reviews that neither "
        "bundle trained on. The check set is model-written and model-labelled.\n\n"
    ) + table(("Reviews", "Measure", "Count", "Base", "This bundle", "Outcome"), *rows)
    return model_card(version, data, comparison, inherited_terms(base))


def html_report(
    bundle: Bundle,
    base: Bundle,
    card: bytes,
    verdict: Verdict,
    curves: Mapping[str, Curve],
    answers: Mapping[str, Answers],
) -> bytes:
    speeds = table(
        ("Language", "Base", "This bundle"),
        *(
            (speed.language, f"{speed.active * 1e6:,.0f}", f"{speed.candidate * 1e6:,.0f}")
            for speed in verdict.speeds
        ),
    )
    speeds = f"## Speed\n\nCPU microseconds a review, on the machine that trained.\n\n{speeds}"
    markdown = MarkdownIt("zero").enable(["heading", "list", "table", "emphasis", "backticks"])
    own, inherited = card.decode().split(inherited_terms(base).strip())
    sections = {
        "Learning curves": "".join(
            _chart(f"{name}: held-out score", curve.scores, 0)
            + _chart(f"{name}: training loss", curve.losses, 1)
            for name, curve in curves.items()
        ),
        "Confusion matrices": "".join(_confusion(*item) for item in answers.items()),
        "Topics": _topics(bundle, base),
    }
    page = [
        f"{_HEAD}<title>Model bundle {escape(bundle.version)}</title>",
        markdown.render(f"{own}\n{speeds}"),
        *(
            f"<h2>{title}</h2>\n{body or '<p>None in this run.</p>'}"
            for title, body in sections.items()
        ),
        markdown.render(inherited_terms(base) + inherited),
        "</html>\n",
    ]
    return "\n".join(page).encode()


def _chart(title: str, values: list[float], first_epoch: int) -> str:
    low, high = min(values), max(values)
    points = [
        (
            _EDGE + (_WIDTH - _EDGE - 10) * place / max(1, len(values) - 1),
            10 + (_HEIGHT - 46) * (high - value) / (high - low or 1),
        )
        for place, value in enumerate(values)
    ]
    marks = "".join(
        f'<circle cx="{x:.0f}" cy="{y:.0f}" r="3"><title>{value:.4f}</title></circle>'
        f'<text x="{x:.0f}" y="{_HEIGHT - 16}" text-anchor="middle">{epoch}</text>'
        for epoch, ((x, y), value) in enumerate(zip(points, values, strict=True), first_epoch)
    )
    return (
        f"<figure><figcaption>{escape(title)}</figcaption>"
        f'<svg width="{_WIDTH}" height="{_HEIGHT}" role="img">'
        f'<polyline points="{" ".join(f"{x:.0f},{y:.0f}" for x, y in points)}"/>{marks}'
        f'<text y="14">{high:.3f}</text><text y="{_HEIGHT - 32}">{low:.3f}</text>'
        f'<text x="{_WIDTH // 2}" y="{_HEIGHT - 3}">epoch</text></svg></figure>\n'
    )


def _confusion(title: str, pairs: Answers) -> str:
    """The commonest classes only, and the rest as one."""
    common = {name for name, _ in Counter(chain(*pairs)).most_common(_MOST_CLASSES)}
    cells = Counter(tuple(name if name in common else "…" for name in pair) for pair in pairs)
    labels, predictions = (sorted(set(side)) for side in zip(*cells, strict=True))
    rows = ["<th><small>label, by prediction</small>" + "".join(map(_heading, predictions))]
    for label in labels:
        counts = [cells[label, predicted] for predicted in predictions]
        rows.append(
            _heading(label) + "".join(_shaded(count, count / sum(counts)) for count in counts)
        )
    body = "".join(f"<tr>{row}\n" for row in rows)
    return f"<figure><figcaption>{escape(title)}</figcaption><table>{body}</table></figure>\n"


def _shaded(count: int, share: float) -> str:
    return f'<td style="background: rgb(59 130 196 / {0.6 * share:.2f})">{count:,}'


def _heading(label: str) -> str:
    return f"<th>{escape(label)}"


def _topics(bundle: Bundle, base: Bundle) -> str:
    """The topic models that this run fitted, each folded away."""
    before, folded = storage.unpack_bundle(base.topics), []
    for key, packed in storage.unpack_bundle(bundle.topics).items():
        language, _, category = storage.split_key(key)
        if packed != before.get(key):
            model, associations = storage.unpack_model(packed), bundle.associations[language]
            body = sections(describe(model, language, category, associations))
            folded.append(
                f"<details><summary>{escape(category)} ({language})</summary>{body}</details>"
            )
    return "\n".join(folded)
