"""An alert in one sentence."""

from reviewpulse.records.alert import ALL_CATEGORIES, Alert

_ENDINGS = {
    "recovered": "are back to their usual rate",
    "withdrawn": "were edited or deleted",
    "quiet": "have stopped",
    "lasted": "have lasted, and are no longer news",
}


def summarise(alert: Alert) -> str:
    category = "Several categories" if alert.category == ALL_CATEGORIES else alert.category
    subject = alert.product_id or category
    if alert.product_count:
        subject += f" ({alert.product_count:,} product{'s' * (alert.product_count > 1)})"
    what = {
        "shift": f"{alert.group} complaints",
        "safety": "reports of a danger",
        "emerging": f"complaints that mention {', '.join(alert.words)}",
    }[alert.kind]
    if alert.kind == "shift" and alert.reason == "quiet":
        return f"{subject}: no new reviews say whether {what} go on"
    if alert.reason:
        return f"{subject}: {what} {_ENDINGS[alert.reason]}"
    count = alert.observed_count
    if alert.kind == "safety":
        return f"{subject}: {count:,} report{'s' * (count != 1)} of a danger"
    return (
        f"{subject}: {what} rose from {_percent(alert.usual_rate)} to "
        f"{_percent(alert.observed_rate)} ({count:,} of {alert.observed_total:,})"
    )


def _percent(rate: float) -> str:
    return f"{rate:.1%}" if 0 < rate < 0.01 else f"{rate:.0%}"
