"""Single reviews with their right results, in the forms that ../shared/cases describes."""

import json
from collections import Counter


def read_cases(path):
    lines = [line for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
    return lines if path.suffix == ".txt" else list(map(json.loads, lines))


def failed_dangers(analyzer, lines):
    """A line starts with + if it should get the flag, and with - if not."""
    pairs = zip(lines, analyzer.analyze(line[2:] for line in lines), strict=True)
    return [line for line, result in pairs if ("safety" in result.flags) != (line[0] == "+")]


def failed_reviews(analyzer, cases):
    pairs = zip(cases, analyzer.analyze(case["text"] for case in cases), strict=True)
    return [case["text"] for case, result in pairs if not _passes(case, result)]


def _passes(case, result):
    if case.get("unscored"):
        return result.flags and result.sentiment is None and not result.mentions
    if not result.sentiment or case.get("sentiment") not in (None, result.sentiment.label):
        return False
    if case.get("bare") and any("<" in f"{m.aspect}{m.opinion}" for m in result.mentions):
        return False
    votes = Counter()
    for mention in result.mentions:
        votes[mention.group] += round(1000 * mention.intensity)
    return all(
        any(votes[group] < 0 for group in groups.split()) for groups in case.get("complaints", [])
    ) and all(
        any(word in (m.aspect or "") and m.polarity == polarity for m in result.mentions)
        for word, polarity in case.get("mentions", [])
    )
