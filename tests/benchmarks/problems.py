"""How well complaints get their problem: the catalogue's, and one that a user adds by examples.

python -m tests.benchmarks.problems DATA [careful|fast] [dev|test]
"""

import json
import sys
from collections import Counter
from functools import cache
from pathlib import Path

from reviewpulse import Analyzer
from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse_train.starter.sentence_labels import text_digest
from tests.benchmarks.reading import LABELS, texts_of


@cache
def texts_by_digest(path):
    return {text_digest(text): text for text in texts_of(path, bool)}


def labelled_reviews(data, split):
    """Each text, with each complaint's start, end and right problems."""
    for line in (LABELS / f"problems-{split}.tsv").read_text().splitlines():
        if not line.startswith("#"):
            corpus, digest, *entries = line.split()
            pairs = (entry.split(":") for entry in entries)
            complaints = [(*map(int, span.split("-")), ids.split(",")) for span, ids in pairs]
            yield texts_by_digest(data / corpus / f"{split}.jsonl.gz")[digest], complaints


def catalogue(analyzer, reviews):
    counts = Counter()
    for (_, complaints), result in zip(
        reviews, analyzer.analyze(t for t, _ in reviews), strict=True
    ):
        named = [mention for mention in result.mentions if mention.problem]
        for start, end, right in complaints:
            here = [m for m in named if m.opinion_span[0] < end and start < m.opinion_span[1]]
            counts.update(complaints=1, named=bool(here))
            counts["right"] += bool(here) and max(here, key=lambda m: m.confidence).problem in right
        filed = {mention.problem for mention in named}
        counts.update(
            filed=len(filed), agreed=len(filed & {p for *_, ids in complaints for p in ids})
        )
    for part, whole, words in (
        ("named", "complaints", "complaints get a problem"),
        ("right", "named", "of those are right"),
        ("agreed", "filed", "filings of a review under a problem agree with its labels"),
    ):
        print(f"{counts[part]} of {counts[whole]} {words}: {counts[part] / counts[whole]:.1%}")


def added_problems(analyzer, unrelated):
    """All are added at once. `unrelated` are real reviews, nearly all of other things."""
    entries = json.loads((LABELS / "own_problems.json").read_text("utf-8"))
    source = "".join(
        f"[problems.{entry['id']}]\nexamples = {json.dumps(entry['examples'])}\n"
        for entry in entries
    )
    extended = Analyzer(analyzer.bundle, Taxonomy.parse(source.encode(), "own"), analyzer.effort)

    def caught(texts, ids):
        return sum(len(ids & {m.problem for m in r.mentions}) for r in extended.analyze(texts))

    for kind in "examples", "same", "other", "praise":
        found = sum(caught(entry[kind], {entry["id"]}) for entry in entries)
        print(f"added problems, {kind}: {found} of {sum(len(entry[kind]) for entry in entries)}")
    false = caught(unrelated, {entry["id"] for entry in entries}) / len(entries)
    print(f"added problems, unrelated bad reviews: {1000 * false / len(unrelated):.1f} in 1,000")


def main(data, effort="fast", split="test"):
    analyzer, reviews = Analyzer.load(effort=effort), list(labelled_reviews(Path(data), split))
    catalogue(analyzer, reviews)
    added_problems(analyzer, [text for text, _ in reviews])


if __name__ == "__main__":
    main(*sys.argv[1:])
