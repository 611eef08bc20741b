"""Aggregates as a person reads them at a terminal."""

from collections.abc import Iterable
from datetime import datetime

from rich.console import Console
from rich.table import Table
from rich.text import Text

from reviewpulse.records.aggregate import Aggregate
from reviewpulse_stream.cli.view import plain
from reviewpulse_stream.page.overview import Row, Standings

_ASPECT_ROWS = 12
_BAR = 16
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
    console.print(_table(aspects.rows[:_ASPECT_ROWS]), "")
    if products and products.rows:
        console.print(Text("Each product's worst aspect", "bold"))
        console.print(_table(products.rows), "")
    rising = [row for row in products.rows if row.rise] if products else []
    for row in rising:
        console.print(_story(row))
    return rising


def _table(rows: list[Row]) -> Table:
    table = Table(box=None, header_style="dim", pad_edge=False, padding=(0, 1, 0, 0))
    if by_product := rows[0].product_id is not None:
        table.add_column("product", no_wrap=True, max_width=20)
    table.add_column("aspect", style="cyan", no_wrap=True, max_width=16)
    for heading, style in [("negative", "red"), ("neutral", "yellow"), ("positive", "green")]:
        table.add_column(heading, justify="right", style=style, no_wrap=True)
    if not by_product:
        table.add_column("")
    table.add_column("complaints over time", style="red")
    for row in rows:
        counts = [f"{votes:,}" for votes in (row.negative, row.neutral, row.positive)]
        cells = [plain(row.product_id)] if row.product_id else []
        split = [] if by_product else [_split(row)]
        table.add_row(*cells, plain(row.group), *counts, *split, _trend(row))
    return table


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
        f" from {before} to {after} after {_local(row.rise.since)}",
    )


def _local(time: datetime) -> str:
    return f"{time.astimezone():%Y-%m-%d %H:%M}"
