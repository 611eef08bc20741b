"""Fills in the counts, rates and headlines of an alert's record."""

from datetime import datetime

from reviewpulse.alerts.headlines import headline
from reviewpulse.records.alert import Alert, Figures


def complete(record: Alert) -> None:
    """Fill in what follows from a record's signals and quotes."""
    if record.signals:
        lead = record.signals[0]
        observe(record, lead.count, lead.total)
        expect(record, lead.usual_count, lead.usual_total, lead.usual_rate)
        if lead.measure == "phrase":
            record.phrase = next((q.text[slice(*q.span)] for q in record.quotes if q.span), None)
    record.at_firing = record.at_firing or figures_of(record, record.timestamp)
    record.summary, record.summary_zh = headline(record, "en"), headline(record, "zh")


def figures_of(alert: Alert, timestamp: datetime) -> Figures:
    observed = alert.observed_rate, alert.observed_count, alert.observed_total
    return Figures(timestamp, *observed, alert.usual_rate, alert.usual_count, alert.usual_total)


def observe(alert: Alert, count: int, total: int) -> None:
    alert.observed_count, alert.observed_total = count, max(count, total)
    alert.observed_rate = share(count, total)


def expect(alert: Alert, count: int, total: int, rate: float | None = None) -> None:
    alert.usual_count, alert.usual_total = count, max(count, total)
    alert.usual_rate = share(count, total) if rate is None else round(rate, 6)


def share(count: float, total: float) -> float:
    return round(count / max(count, total, 1), 6)
