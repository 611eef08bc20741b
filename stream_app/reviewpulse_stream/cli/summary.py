"""Aggregates and alerts as a person reads them at a terminal."""

from collections.abc import Iterable
from datetime import datetime

from msgspec.structs import replace
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.alert import Alert, Quote
from reviewpulse.records.result import OTHER
from reviewpulse_stream.cli.view import COLOURS, plain
from reviewpulse_stream.page.alerts import AlertTable
from reviewpulse_stream.page.ranking import Ranking, Row, rank_aggregates

_ASPECT_ROWS = 12
_ALERTS = 20
_BAR = 10
_LEVELS = "▁▂▃▄▅▆▇█"


def show_summary(console: Console, aggregates: Iterable[Aggregate]) -> None:
    aspects, products = rank_aggregates(aggregates) or (None, None)
    show_rankings(console, aspects, products)
    for row in products.rows if products else ():
        if row.rise:
            console.print(_story(row))


def show_alerts(console: Console, events: Iterable[Alert]) -> None:
    """Each event once, with its latest counts: open ones first, and of those the dangers."""
    fired: dict[str, Alert] = {}
    ended: dict[str, Alert] = {}
    for event in events:
        ended.pop(event.id, None)  # A product's record of dangers can open again.
        (fired if event.state == "firing" else ended)[event.id] = event
    table = AlertTable()
    # The last firing event has the quotes, which a resolved one lacks.
    table.update(replace(last, state=ended.get(name, last).state) for name, last in fired.items())
    alerts = [one for one in table.listed() if ended.get(one.id, one).reason != "superseded"]
    console.print(Text("Alerts" if alerts else "No alerts.", "bold"))
    for alert in alerts[:_ALERTS]:
        end = ended.get(alert.id)
        state = f"resolved {_local(end.timestamp)} ({end.reason})" if end else "firing"
        subject = alert.product_id or f"category {alert.category}"
        if alert.product_count:
            subject = f"{alert.product_count:,} products in {subject}"
        title = plain(f"▲ {alert.kind} · {subject} · {alert.group}", "bold" if end else "bold red")
        fired_at = (alert.at_firing or alert).timestamp
        console.print(title + Text(f"  {_local(fired_at)}, {state}", "dim not bold default"))
        lines = Table.grid(padding=(0, 1))
        lines.add_row(" ", plain(alert.summary))
        for quote in alert.quotes:
            lines.add_row(Text(">", "dim"), _quote(quote))
        console.print(lines, "")
    if len(alerts) > _ALERTS:
        console.print(Text(f"… and {len(alerts) - _ALERTS:,} more", "dim"))


def _quote(quote: Quote) -> Text:
    text = plain(quote.text)
    if quote.span:
        text.stylize("red", *quote.span)
    return text + plain(f"  {quote.id or ''}", "dim")


def show_rankings(console: Console, aspects: Ranking | None, products: Ranking | None) -> None:
    if aspects is None or not aspects.rows:
        console.print("No review says anything about an aspect.")
        return
    period = f"{_local(aspects.start)} to {_local(aspects.end)}"
    console.print(Text.assemble(("Aspects, most complaints first", "bold"), (f"  {period}", "dim")))
    rest = [row for row in aspects.rows[_ASPECT_ROWS:] if row.group == OTHER]
    console.print(_aspect_table(aspects.rows[:_ASPECT_ROWS] + rest), "")
    if products and products.rows:
        console.print(Text("Each product's worst aspect", "bold"))
        console.print(_product_table(products.rows), "")


def _aspect_table(rows: list[Row]) -> Table:
    table = _table("aspect", *(_count(name, COLOURS[name]) for name in reversed(COLOURS)), "")
    for row in rows:
        counts = (f"{votes:,}" for votes in (row.negative, row.neutral, row.positive))
        table.add_row(plain(row.group, "cyan"), *counts, _split(row), _trend(row))
    return table


def _product_table(rows: list[Row]) -> Table:
    table = _table(
        Column("product", overflow="fold"), "aspect", _count("negative", "red"), _count("of")
    )
    for row in rows:
        counts = f"{row.negative:,}", f"{row.votes:,}"
        table.add_row(plain(row.product_id or ""), plain(row.group, "cyan"), *counts, _trend(row))
    return table


def _table(*columns: Column | str) -> Table:
    trend = Column("complaints over time", style="red", no_wrap=True)
    return Table(*columns, trend, box=None, header_style="dim", padding=(0, 1, 0, 0))


def _count(heading: str, colour: str = "") -> Column:
    return Column(heading, justify="right", style=colour, no_wrap=True)


def _split(row: Row) -> Text:
    negative = round(_BAR * row.negative / row.votes)
    not_positive = round(_BAR * (row.votes - row.positive) / row.votes)
    return Text.assemble(
        ("█" * negative, "red"),
        ("▒" * (not_positive - negative), "yellow"),
        ("░" * (_BAR - not_positive), "green"),
    )


def _trend(row: Row) -> Text:
    # One or two complaints should not look like a peak.
    top = max(len(_LEVELS), *(negative for negative, _ in row.trend))
    marks = [
        _LEVELS[(len(_LEVELS) * negative - 1) // top] if negative else ("·", "dim not bold default")
        for negative, _ in row.trend
    ]
    return Text.assemble(*marks)


def _story(row: Row) -> Text:
    assert row.rise
    before, after = (
        f"{negative / votes:.0%} ({negative:,} of {votes:,})"
        for negative, votes in (row.rise.before, row.rise.after)
    )
    return Text.assemble(
        plain(f"▲ {row.product_id}: {row.group} complaints rose", "bold red"),
        f" after {_local(row.rise.since)}\n  from {before} to {after}",
    )


def _local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"
