"""Aggregates as a person reads them at a terminal."""

from collections.abc import Iterable
from datetime import datetime

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.result import OTHER
from reviewpulse_stream.cli.view import COLOURS, plain
from reviewpulse_stream.page.overview import Row, Standings

_ASPECT_ROWS = 12
_BAR = 10
_LEVELS = "▁▂▃▄▅▆▇█"


def show_summary(console: Console, aggregates: Iterable[Aggregate]) -> list[Row]:
    """Returns the products whose complaints rose."""
    standings = Standings(max_cells=1 << 62)
    for aggregate in aggregates:
        standings.update(aggregate)
    aspects, products = standings.aspects(), standings.products()
    if aspects is None:
        console.print("No review says anything about an aspect.")
        return []
    period = f"{_local(aspects.start)} to {_local(aspects.end)}"
    console.print(Text.assemble(("Aspects, most complaints first", "bold"), (f"  {period}", "dim")))
    rest = [row for row in aspects.rows[_ASPECT_ROWS:] if row.group == OTHER]
    console.print(_aspect_table(aspects.rows[:_ASPECT_ROWS] + rest), "")
    if products and products.rows:
        console.print(Text("Each product's worst aspect", "bold"))
        console.print(_product_table(products.rows), "")
    rising = [row for row in products.rows if row.rise] if products else []
    for row in rising:
        console.print(_story(row))
    return rising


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
        counts = f"{row.negative:,}", f"{row.negative + row.neutral + row.positive:,}"
        table.add_row(plain(row.product_id or ""), plain(row.group, "cyan"), *counts, _trend(row))
    return table


def _table(*columns: Column | str) -> Table:
    trend = Column("complaints over time", style="red", no_wrap=True)
    return Table(*columns, trend, box=None, header_style="dim", padding=(0, 1, 0, 0))


def _count(heading: str, colour: str = "") -> Column:
    return Column(heading, justify="right", style=colour, no_wrap=True)


def _split(row: Row) -> Text:
    votes = row.negative + row.neutral + row.positive
    negative = round(_BAR * row.negative / votes)
    not_positive = round(_BAR * (votes - row.positive) / votes)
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
