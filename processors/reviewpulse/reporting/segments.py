"""Where problems gather, and how they differ between attribute values, products or times."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from datetime import tzinfo
from typing import get_args

from reviewpulse.epoch import moment
from reviewpulse.reporting.periods import Unit, edges
from reviewpulse.reporting.questions import Attribute, Periods, Questions, Split
from reviewpulse.reporting.records import Comparison, Segment, Share, Side
from reviewpulse.reporting.selection import Selection, attribute_sql
from reviewpulse.reporting.statistics import FALSE_CLAIMS, FEW, fisher, holm

UNITS: tuple[Unit, ...] = get_args(Unit)
COLUMNS = ("product", "category")
"""These and the units can be compared by, besides attributes."""
MAX_SIDES = 60

_LABEL_LENGTHS = {"hour": 16, "day": 10, "week": 10, "month": 7, "year": 4}
_LEAST_PART = 0.3
"""A segment holds at least this much of a problem's reviews."""
_LEAST_RATIO = 1.5
_RELEASE = r"^(\D*\d+\.\d+)\..*$"
"""The builds 5.3.0.72 and 5.3.1.4 are also tried together, as 5.3."""


def release_of(version: str) -> str:
    return re.sub(_RELEASE, r"\1", version)


def find_segments(
    ask: Questions,
    filed: Questions,
    selection: Selection,
    attributes: Collection[str],
    problems: Collection[str],
    with_previous: bool,
) -> dict[str, Segment]:
    """For each of these problems that has one, the value that it most clearly gathers in."""
    splits = [(name, attribute_sql(name)) for name in attributes]
    if "version" in attributes:
        splits.append(("version", f"regexp_replace(version, '{_RELEASE}', '\\1')"))
    if len(selection.products) != 1:
        splits.append(("product", "nullif(product, '')"))
    tried, candidates = 0, []
    for name, expression in splits if problems else ():
        values, cells = _cells(ask, filed, selection, expression)
        tried += values * len(problems)
        for problem, value, inside, outside in cells:
            if problem in problems and outside.of and inside.share >= _LEAST_RATIO * outside.share:
                p_value = fisher(inside.reviews, inside.of, outside.reviews, outside.of)
                segment = Segment(name, value, inside, outside, with_previous)
                candidates.append((p_value, -inside.reviews, len(value), value, problem, segment))
    found: dict[str, Segment] = {}
    for p_value, *_, problem, segment in sorted(candidates, key=lambda each: each[:4]):
        # Only the upper tail is of interest. A report calls this twice, so each call risks half.
        if p_value * tried <= FALSE_CLAIMS:
            found.setdefault(problem, segment)
    return found


def _cells(
    ask: Questions, filed: Questions, selection: Selection, expression: str
) -> tuple[int, Iterator[tuple[str, str, Share, Share]]]:
    """How many values could be a segment, and each that holds much of some problem."""
    test, values = selection.sql()
    dates, times = Selection(since=selection.since, until=selection.until).sql()
    rows = ask.cursor.execute(
        f"""WITH sizes AS (
            SELECT value, count(*) AS size
            FROM (SELECT {expression} AS value FROM {ask.table} WHERE {test})
            WHERE value IS NOT NULL GROUP BY ALL),
        cells AS (
            SELECT problem, value, count(*) AS hits
            FROM (SELECT unnest(problems) AS problem, {expression} AS value
                FROM {filed.table} WHERE {dates})
            WHERE value IS NOT NULL GROUP BY ALL),
        totals AS (SELECT problem, sum(hits) AS all_hits FROM cells GROUP BY ALL)
        SELECT tried, problem, value, hits, size, all_hits - hits, everyone - size
        FROM (SELECT count(*) FILTER (size >= {FEW}) AS tried, sum(size) AS everyone FROM sizes)
        LEFT JOIN (FROM cells JOIN totals USING (problem) JOIN sizes USING (value)
            WHERE hits >= {FEW} AND hits >= {_LEAST_PART} * all_hits) ON true""",
        [*values, *times],
    ).fetchall()
    cells = ((row[1], row[2], Share(*row[3:5]), Share(*row[5:])) for row in rows if row[1])
    return rows[0][0], cells


def compare(
    ask: Questions,
    filed: Questions,
    selection: Selection,
    by: str,
    span: tuple[int, int],
    zone: tzinfo,
) -> Comparison:
    """Each side is tested against all the other reviews that have a value."""
    split: Split = by if by in COLUMNS else Attribute(by)
    if by in UNITS:
        split = Periods(edges(*span, by, zone)[-MAX_SIDES - 1 :])
    counts = ask.count(selection, split, order="keys" if by in UNITS else "reviews")
    if by == "product" and selection.products:
        counts.sort(key=lambda count: selection.products.index(count.keys[0]))
    known = sum(count.reviews for count in counts if count.keys[0] != "")
    shown = {count.keys[0]: count for count in counts[:MAX_SIDES]}
    hits: dict[object, dict[str, int]] = defaultdict(dict)
    totals: Counter[str] = Counter()
    for cell in filed.count(Selection(since=span[0], until=span[1]), split, "problem"):
        value, problem = cell.keys
        totals[problem] += cell.reviews * (value != "")
        if value in shown:
            hits[value][problem] = cell.reviews

    sides = {}
    for value, count in shown.items():
        label = value
        if by in UNITS:
            label = f"{moment(value).astimezone(zone):%Y-%m-%d %H:%M}"[: _LABEL_LENGTHS[by]]
        sides[value] = Side(label, count.reviews, count.rating, hits[value], {})
    tested = [side for value, side in sides.items() if value != "" and side.reviews >= FEW]
    mirrored = len(tested) == 2 and sum(side.reviews for side in tested) == known
    tests = []
    for side in tested[:1] if mirrored else tested:
        for problem, total in totals.items():
            own = side.problems.get(problem, 0)
            if total >= FEW and known > side.reviews:
                p_value = fisher(own, side.reviews, total - own, known - side.reviews)
                tests.append((p_value, side, problem, own * known > total * side.reviews))
    for (_, side, problem, higher), real in zip(tests, holm([t[0] for t in tests]), strict=True):
        if real:
            side.verdicts[problem] = "higher" if higher else "lower"
            if mirrored:
                tested[1].verdicts[problem] = "lower" if higher else "higher"
    return Comparison(by, list(sides.values()), len(counts) - len(shown))
