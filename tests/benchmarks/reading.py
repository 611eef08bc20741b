"""How well each effort finds complaints and dangers.

python -m tests.benchmarks.reading DATA [careful|fast]
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np

from reviewpulse import Analyzer
from tests.cases import failed_dangers, failed_reviews, read_cases

LABELS = Path(__file__).with_name("labels")
BAD = {
    "en-appliances": lambda row: row["rating"] <= 2,
    "en-apps": lambda row: row["sentiment"] == "negative",
    "zh-shop": lambda row: row["sentiment"] == "negative",
}


def texts_of(path, chosen):
    with gzip.open(path) as lines:
        return [row["text"] for row in map(json.loads, lines) if chosen(row)]


def five_stars(row):
    return row["rating"] == 5


def has_named_complaint(result):
    return any(
        mention.polarity == "negative" and mention.group not in ("other", "overall")
        for mention in result.mentions
    )


def is_flagged(result):
    return "safety" in result.flags


def measure(data, effort):
    analyzer = Analyzer.load(effort=effort)

    def share(name, test, split, chosen):
        found = [test(r) for r in analyzer.analyze(texts_of(data / f"{split}.jsonl.gz", chosen))]
        print(f"{effort}, {name}, {split}: {sum(found)} of {len(found)}, {np.mean(found):.2%}")

    for corpus, is_bad in BAD.items():
        share("bad reviews with a named complaint", has_named_complaint, f"{corpus}/test", is_bad)
    share(
        "five stars with a named complaint", has_named_complaint, "en-appliances/test", five_stars
    )
    share(
        "injuries and deaths flagged",
        is_flagged,
        "en-harm-reports/dev",
        lambda row: row["severity"].startswith(("Injury", "Death")),
    )
    share("five stars flagged", is_flagged, "en-dmaste-stars/test", five_stars)
    cases = data.parent / "cases"
    for path in cases / "reviews.jsonl", cases / "harder.jsonl", cases / "dangers.txt":
        known = read_cases(path)
        failed = (failed_dangers if path.suffix == ".txt" else failed_reviews)(analyzer, known)
        print(f"{effort}, {path.name}: {len(failed)} of {len(known)} fail")
    for sign, name in ("+", "dangers missed"), ("-", "look-alikes flagged"):
        lines = [line for line in read_cases(LABELS / "dangers.txt") if line[0] == sign]
        print(f"{effort}, written {name}: {len(failed_dangers(analyzer, lines))} of {len(lines)}")


if __name__ == "__main__":
    for each in sys.argv[2:] or ["careful", "fast"]:
        measure(Path(sys.argv[1]), each)
