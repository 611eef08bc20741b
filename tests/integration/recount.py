"""The contract's counting rule, written again without the product's code."""

from collections import defaultdict
from datetime import datetime
from decimal import Decimal


def recount(reviews):
    """Each review is a time, a product id, a category, and (group, intensity) pairs."""
    votes = defaultdict(list)
    for time, product_id, category, mentions in reviews:
        hour = int(datetime.fromisoformat(time).timestamp() // 3600)
        sums = defaultdict(Decimal)
        for group, intensity in mentions:
            sums[group] += Decimal(str(intensity))
        for group, total in sums.items():
            for scope, subject in (("product", product_id), ("category", category)):
                if subject is not None:
                    votes[scope, subject, group, hour].append(max(-1, min(1, total)))
    return {
        key: (
            sum(vote > 0 for vote in cast),
            sum(vote == 0 for vote in cast),
            sum(vote < 0 for vote in cast),
            float(sum(cast) / len(cast)),
        )
        for key, cast in votes.items()
    }


def recount_results(results):
    """For results of which no two share an id."""
    return recount(
        (
            result["timestamp"],
            result["product_id"],
            result["grouping_category"],
            [(mention["group"], mention["intensity"]) for mention in result["mentions"]],
        )
        for result in results
    )


def differences(aggregates, expected):
    """The keys whose published value is not the expected one, with both values."""
    published = {}
    for row in aggregates:
        hour = int(datetime.fromisoformat(row["window_start"]).timestamp() // 3600)
        key = row["scope"], row.get("product_id") or row["category"], row["group"], hour
        assert key not in published
        published[key] = row["positive"], row["neutral"], row["negative"], row["mean_intensity"]
    wrong = {}
    for key in published.keys() | expected.keys():
        ours, theirs = (side.get(key, (0, 0, 0, 0)) for side in (published, expected))
        if ours[:3] != theirs[:3] or abs(ours[3] - theirs[3]) > 1e-4:
            wrong[key] = ours, theirs
    return wrong
