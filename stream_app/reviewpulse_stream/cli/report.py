"""`report`: what is wrong with a shop, a category or a product."""

from contextlib import ExitStack
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from reviewpulse.errors import ReviewPulseError
from reviewpulse_stream.cli import options
from reviewpulse_stream.cli.options import option

if TYPE_CHECKING:
    from reviewpulse.reporting.selection import Selection
    from reviewpulse_stream.settings import Settings

FORMATS = (".html", ".xlsx", ".csv", ".json")


class Language(StrEnum):
    """The languages that a report is written in."""

    en = "en"
    zh = "zh"


Products = Annotated[
    list[str] | None, option("ID", "Only this product. Name several to compare them.", "--product")
]
Category = Annotated[str | None, option("NAME", "Only this category.", "--category")]
Where = Annotated[
    list[str] | None,
    option("KEY=VALUE", "Only reviews with this attribute. Repeatable.", "--where"),
]
By = Annotated[
    str | None, option("KEY", "Compare by an attribute, product, category, week or month.", "--by")
]
Since = Annotated[str | None, option("DATE", "The first day, such as 2027-01-04.", "--since")]
Until = Annotated[str | None, option("DATE", "The last day, which counts too.", "--until")]
Output = Annotated[
    Path | None, option("OUT", "A .html, .xlsx, .csv or .json file.", "-o", "--output")
]
Keep = Annotated[
    Path | None,
    option("FILE.duckdb", "Keep the analysed reviews, to report on as FILE later.", "--keep"),
]
Written = Annotated[
    Language | None, option("en|zh", "The report's language, if not the reviews'.", "--language")
]
Top = Annotated[int, typer.Option(metavar="N", min=1, help="How many problems a terminal shows.")]


@options.with_settings(
    broker=options.Broker, store=options.Store, **options.ANALYSIS, **options.FILE_INPUT
)
def report(
    settings: "Settings",
    files: options.OptionalFiles = None,
    broker: options.Broker = None,
    products: Products = None,
    category: Category = None,
    where: Where = None,
    by: By = None,
    since: Since = None,
    until: Until = None,
    output: Output = None,
    language: Written = None,
    top: Top = 10,
    keep: Keep = None,
) -> None:
    """Rank the problems in files of reviews, or in a pipeline.

    Each comes with its share, its change, its cost in stars and quotes. Without -o, a terminal
    gets a readable view and a pipe gets JSON.
    """
    from zoneinfo import ZoneInfo

    import msgspec

    from reviewpulse.reporting.report import build_report
    from reviewpulse.reporting.scope import checked
    from reviewpulse_stream.cli.report_source import open_source
    from reviewpulse_stream.cli.writing import exit_on_sigterm, file_kind, open_output, to_terminal

    if bool(broker and files) or not (files or settings.broker):
        raise typer.BadParameter("give either FILE... or --broker")
    if (kind := file_kind(output) or ".json") not in FORMATS:
        raise ReviewPulseError(f"{output}: the name must end in one of {', '.join(FORMATS)}")
    zone = ZoneInfo(settings.timezone or "UTC")
    wanted = _selection(settings, products or [], category, where or [], since, until)
    with exit_on_sigterm(), ExitStack() as stack:
        # Refused records make the status 1 only after the report on the rest has been written.
        last = stack.enter_context(ExitStack())
        stream = stack.enter_context(open_output(output, [f for f in files or [] if _exists(f)]))
        store, catalogue = open_source(last, settings, files or [], wanted, by, keep)
        ask = stack.enter_context(store.reading())
        found = build_report(
            ask,
            checked(ask, wanted, zone, by),
            catalogue,
            zone=zone,
            by=by,
            language=language.value if language else None,
            list_ids=kind == ".json" and not to_terminal(output),
        )
        if to_terminal(output):
            from rich.console import Console

            from reviewpulse_stream.cli.report_view import show_report

            show_report(Console(highlight=False), found, top)
        elif kind == ".json":
            stream.write(msgspec.json.encode(found) + b"\n")
        elif kind == ".html":
            from reviewpulse.reporting.html import render

            stream.write(render(found).encode(errors="replace"))
        else:
            from reviewpulse.reporting import workbook

            if kind == ".csv":
                workbook.write_table(found, stream)
            else:
                workbook.write(found, ask, stream)


def _exists(path: Path) -> bool:
    return path.exists() or str(path) == "-"


def _selection(
    settings: "Settings",
    products: list[str],
    category: str | None,
    where: list[str],
    since: str | None,
    until: str | None,
) -> "Selection":
    from zoneinfo import ZoneInfo

    from reviewpulse.reporting.scope import read_time
    from reviewpulse.reporting.selection import Selection

    attributes = []
    for condition in where:
        name, equals, value = (part.strip() for part in condition.partition("="))
        if not (name and equals):
            raise ReviewPulseError(f"--where {condition}: expected KEY=VALUE, such as region=CA")
        if name == "category":
            category = value
        elif name in ("product", "product_id"):
            products = [*products, value]
        else:
            attributes.append((name, value))
    zone = ZoneInfo(settings.timezone or "UTC")
    start = None if since is None else read_time(since, zone)
    end = None if until is None else read_time(until, zone, end=True)
    if start is not None and end is not None and start >= end:
        raise ReviewPulseError(f"--since {since} is after --until {until}")
    return Selection(
        products=tuple(products),
        category=category,
        attributes=tuple(attributes),
        since=start,
        until=end,
    )
