"""The report of a view, to show and to download. It is the one that `reviewpulse report` makes."""

import io

from reviewpulse.aspects.taxonomy import Taxonomy
from reviewpulse.reporting.questions import Questions
from reviewpulse.reporting.records import Language, Report
from reviewpulse.reporting.report import build_report
from reviewpulse.reporting.selection import Selection
from reviewpulse_stream.page.query import Query, Scope
from reviewpulse_stream.page.refusal import Refusal

MAX_WORKBOOK_REVIEWS = 200_000
"""A workbook lists every review, and a worker makes it in memory."""


def build(
    ask: Questions,
    selection: Selection,
    scope: Scope,
    taxonomy: Taxonomy,
    by: str | None,
    language: Language | None = "en",
) -> Report | None:
    """None if the period has no reviews."""
    ask = ask if selection.search else ask.about(selection.products)
    if not ask.size(selection):
        return None
    return build_report(ask, selection, taxonomy, zone=scope.timezone(), by=by, language=language)


def quoted(report: Report | None) -> list[str]:
    """The ids of the reviews that it has words of."""
    if report is None:
        return []
    quotes = [quote for each in report.problems for quote in each.quotes]
    quotes += [quote for each in report.praise for quote in each.quotes]
    return [quote.id for quote in [*quotes, *(each.quote for each in report.dangers.newest)]]


def download(
    ask: Questions, selection: Selection, query: Query, taxonomy: Taxonomy, kind: str
) -> bytes:
    from reviewpulse.reporting import html, workbook

    if kind == "xlsx" and ask.size(selection) > MAX_WORKBOOK_REVIEWS:
        raise Refusal(
            413,
            "too_many",
            f"A workbook from the page holds up to {MAX_WORKBOOK_REVIEWS:,} reviews. Choose fewer, "
            "or use `reviewpulse report --broker`.",
        )
    if (report := build(ask, selection, query, taxonomy, query.by, query.language)) is None:
        raise Refusal(404, "no_reviews", "There are no reviews to report on.")
    if kind == "html":
        return html.render(report).encode(errors="replace")
    workbook.write(report, ask, stream := io.BytesIO())
    return stream.getvalue()
