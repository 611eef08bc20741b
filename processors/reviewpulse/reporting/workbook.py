"""A report as a workbook that holds the reviews behind each number, or as one CSV table."""

from collections.abc import Iterator, Sequence
from typing import IO, Any

import msgspec

from reviewpulse.epoch import moment
from reviewpulse.reporting.questions import Questions
from reviewpulse.reporting.records import Language, Report
from reviewpulse.reporting.selection import DANGEROUS, Selection
from reviewpulse.reporting.stored import StoredReview, decode
from reviewpulse.reporting.wording import ARROWS, Wording
from reviewpulse.spreadsheets import Column, Sheet, open_workbook, write_csv

_PERCENT, _STARS = "0.0%", "0.00"
_CHARTED = 15


def write_table(report: Report, stream: IO[bytes], language: Language | None = None) -> None:
    """One row a problem, under the JSON's names. A comparison adds two columns for each side."""
    say, comparison = Wording(report, language), report.comparison
    sides = [(f"{comparison.by}={s.value}", s) for s in comparison.sides] if comparison else []
    headings = "rank id name group source reviews share previous_share change star_cost"
    headings += " star_cost_margin segment quote"
    rows: list[list[object]] = [
        [
            *headings.split(),
            *(f"{kind} {name}" for name, _ in sides for kind in ("reviews", "share")),
        ]
    ]
    for rank, p in enumerate(report.problems, 1):
        row = [rank, p.id, p.names[say.language], p.group, p.source, p.reviews, p.share]
        row += [p.previous_share, p.change and p.change.verdict, p.star_cost, p.star_cost_margin]
        row.append(p.segment and f"{p.segment.attribute}={p.segment.value}")
        row.append(p.quotes[0].text if p.quotes else None)
        for _, side in sides:
            row += [count := side.problems.get(p.id, 0), count / side.reviews]
        rows.append(row)
    write_csv(stream, rows)


def write(
    report: Report, ask: Questions, stream: IO[bytes], language: Language | None = None
) -> None:
    """`ask` must be the one that the report was built with, so that lists and counts agree."""
    say = Wording(report, language)
    with open_workbook(stream) as book:
        summary = _summary(book, say)
        _problems(book, say, summary)
        if report.comparison:
            _comparison(book, say)
        timeline = [(say("period"), 34, ""), (say("reviews"), 10, "")]
        sheet = Sheet(
            book, say("over_time"), timeline + [(say.name(p), 16, "") for p in report.problems]
        )
        for at, period in enumerate(report.timeline):
            sheet.add([say.dates(period), period.reviews, *(p.trend[at] for p in report.problems)])
        sheet = Sheet(book, say("praised"), _columns(say, group=22, reviews=10, share=10, quote=90))
        for one in report.praise:
            sheet.add(
                [say.group(one.group), one.reviews, one.share, *(q.text for q in one.quotes[:1])]
            )
        _reviews(book, say, ask)


def _columns(say: Wording, **widths: int) -> list[Column]:
    def number_format(key: str) -> str:
        return _PERCENT if "share" in key else _STARS if key in ("star_cost", "margin") else ""

    return [(say(key), width, number_format(key)) for key, width in widths.items()]


def _summary(book: Any, say: Wording) -> Sheet:
    report = say.report
    sheet = Sheet(book, say("summary"), [(say("title"), 34, ""), ("", 90, "")], filters=False)
    for key, value in {
        "scope": say.scope(),
        "period": say.dates(report.period),
        "timezone": report.timezone,
        "reviews": report.reviews,
        "mean_rating": report.rating and round(report.rating, 2),
        "complaining": report.complaining,
        "with_problem": report.with_problem,
        "dangers": say.dangers(),
        "change": say.compared(),
        "method": say("method_text"),
    }.items():
        sheet.add([say(key), value], wrap=True)
    return sheet


def _problems(book: Any, say: Wording, summary: Sheet) -> None:
    problems = say.report.problems
    columns = _columns(say, rank=7, problem=38, group=14, reviews=10, share=9, share_before=13)
    columns += _columns(say, share_after=13, change=16, star_cost=13, margin=13, segment=40)
    sheet = Sheet(book, say("problems"), columns + _columns(say, quote=80, problem_id=22))
    for rank, p in enumerate(problems, 1):
        change = p.change and [p.change.before.share, p.change.after.share, say(p.change.verdict)]
        row = [rank, say.name(p), say.group(p.group), p.reviews, p.share, *(change or [None] * 3)]
        quote = p.quotes[0].text if p.quotes else None
        sheet.add([*row, p.star_cost, p.star_cost_margin, say.segment(p), quote, p.id])
    if last := min(_CHARTED, len(problems)):
        chart = book.add_chart({"type": "bar"})
        names, counts = ([sheet.name, 1, column, last, column] for column in (1, 3))
        chart.add_series({"categories": names, "values": counts, "data_labels": {"value": True}})
        chart.set_title({"name": say("problems")})
        chart.set_y_axis({"reverse": True})
        chart.set_legend({"none": True})
        chart.set_size({"width": 860, "height": 110 + 26 * last})
        summary.sheet.insert_chart(summary.row + 1, 0, chart)


def _comparison(book: Any, say: Wording) -> None:
    comparison = say.report.comparison
    assert comparison
    columns = [(say.term(comparison.by), 26, ""), (say("all_reviews"), 12, "")]
    columns += [(say("mean_rating"), 12, _STARS)]
    columns += _columns(say, problem=38, reviews=10, share=9, difference=12)
    sheet = Sheet(book, say("compared_sheet"), columns)
    for p in say.report.problems:
        for side in comparison.sides:
            count, mark = side.problems.get(p.id, 0), ARROWS.get(side.verdicts.get(p.id, ""))
            row = [say.value(comparison.by, side.value), side.reviews, side.rating, say.name(p)]
            sheet.add([*row, count, count / side.reviews, mark])


def _reviews(book: Any, say: Wording, ask: Questions) -> None:
    report, selection = say.report, say.report.behind()
    attributes = ask.attributes(selection.narrowed(since=None, until=None))
    common = [*_columns(say, id=18), (say.term("product"), 16, ""), (say.term("category"), 12, "")]
    common += [*_columns(say, time=17, rating=8), *((say.term(a), 12, "") for a in attributes)]
    common += _columns(say, text=100)

    def cells(review: StoredReview) -> list[object]:
        local = moment(review.time).astimezone(say.zone)
        own = [review.attributes.get(name) for name in attributes]
        return [
            review.id,
            review.product_id,
            review.category,
            local,
            review.rating,
            *own,
            review.text,
        ]

    behind = Sheet(book, say("behind"), _columns(say, rank=7, problem=34) + common)
    selections = [report.behind(problem.id) for problem in report.problems]
    for rank, review in _filed_in_order(ask, selection, selections):
        behind.add([rank + 1, say.name(report.problems[rank]), *cells(review)])

    dangers = Sheet(book, say("dangers"), _columns(say, danger=20, severity=18, quote=50) + common)
    for review in ask.all_reviews(selection.narrowed(since=None, until=None, danger=DANGEROUS)):
        assert review.danger
        said = review.text[slice(*review.danger.span)]
        dangers.add(
            [say.term(review.danger.kind), say.term(review.danger.severity), said, *cells(review)]
        )

    everyone = Sheet(book, say("all_reviews"), common + _columns(say, complaints=24, praised=24))
    for review in ask.all_reviews(selection):
        votes = review.votes.items()
        groups = [", ".join(say.group(g) for g, vote in votes if vote * s > 0) for s in (-1, 1)]
        everyone.add([*cells(review), *groups])


def _filed_in_order(
    ask: Questions, selection: Selection, problems: Sequence[Selection]
) -> Iterator[tuple[int, StoredReview]]:
    """The reviews behind each of a report's problems in turn, with the problem's place."""
    names = [problem.problem or str(at) for at, problem in enumerate(problems)]
    clusters = [
        {"name": str(at), "keys": memoryview(problem.keys).cast("q").tolist()}
        for at, problem in enumerate(problems)
        if problem.keys
    ]
    test, values = selection.sql()
    ask.cursor.execute(
        f"""WITH own AS NOT MATERIALIZED (FROM {ask.table} WHERE {test})
        SELECT list_position(?, problem) - 1 AS place, stored FROM own
        JOIN (SELECT unnest(problems) AS problem, key FROM own
            UNION ALL SELECT name, unnest(keys) FROM (
                SELECT unnest(?::JSON::STRUCT(name VARCHAR, keys BIGINT[])[], max_depth := 2))
        ) USING (key)
        ORDER BY place, time DESC, key""",
        [*values, names, msgspec.json.encode(clusters).decode()],
    )
    while rows := ask.cursor.fetchmany(2048):
        yield from ((place, decode(stored)) for place, stored in rows)
