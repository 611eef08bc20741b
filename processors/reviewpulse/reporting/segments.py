"""Where problems gather, and how they differ between attribute values, products or times."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import tzinfo
from itertools import compress
from operator import itemgetter
from typing import Any, get_args

import numpy as np

from reviewpulse.arrays import Ints
from reviewpulse.epoch import moment
from reviewpulse.reporting.filed import Filed
from reviewpulse.reporting.periods import Unit, edges
from reviewpulse.reporting.questions import Attribute, Periods, Questions, Split
from reviewpulse.reporting.records import Comparison, Segment, Share, Side
from reviewpulse.reporting.selection import Selection, column_sql, key_of
from reviewpulse.reporting.statistics import FALSE_CLAIMS, FEW, fisher, real_differences

UNITS: tuple[Unit, ...] = get_args(Unit)
COLUMNS = ("product", "category")
"""These and the units can be compared by, besides attributes."""
MAX_SIDES = 60

_LABEL_LENGTHS = {"hour": 16, "day": 10, "week": 10, "month": 7, "year": 4}
_LEAST_PART = 0.3
"""A segment holds at least this much of a problem's reviews."""
_LEAST_RATIO = 1.5
_RELEASE = re.compile(r"^(\D*\d+\.\d+)\..*$")
"""The builds 5.3.0.72 and 5.3.1.4 are also tried together, as 5.3."""


def release_of(version: str) -> str:
    return _RELEASE.sub(r"\1", version)


def find_segments(
    ask: Questions,
    filed: Filed,
    selection: Selection,
    columns: Collection[str],
    problems: Collection[str],
    with_previous: bool,
) -> dict[str, Segment]:
    """For each of these problems that has one, the value that it most clearly gathers in."""
    rows = {name: filed.rows[name] if with_previous else filed.current(name) for name in problems}
    tried, candidates = 0, []
    for column, codes, values, sizes in _splits(ask, filed, selection, columns) if rows else ():
        totals = np.fromiter(sizes.values(), np.int64)
        tried += len(rows) * int(np.count_nonzero(totals >= FEW))
        everyone = int(totals.sum())
        for problem, own in rows.items():
            known = codes[own]
            known = np.sort(known[known > 0])
            # A value that fills so much of the sorted row must stand at one of a few places.
            least = max(FEW, math.ceil(_LEAST_PART * len(known)))
            for code in sorted(set(known[least - 1 :: least].tolist())):
                first, end = np.searchsorted(known, np.array([code, code + 1], known.dtype))
                if end - first < least:
                    continue
                inside = Share(int(end - first), sizes[value := values[code]])
                outside = Share(len(known) - inside.reviews, everyone - inside.of)
                if outside.of and inside.share >= _LEAST_RATIO * outside.share:
                    p_value = fisher(inside.reviews, inside.of, outside.reviews, outside.of)
                    order = p_value, -inside.reviews, len(str(value)), str(value), column
                    candidates.append((order, problem, value, inside, outside))
    found: dict[str, tuple[str, Any, Share, Share]] = {}
    for (p_value, *_, column), problem, value, inside, outside in sorted(
        candidates, key=itemgetter(0)
    ):
        # Only the upper tail is of interest. A report calls this twice, so each call risks half.
        if p_value * tried <= FALSE_CLAIMS:
            found.setdefault(problem, (column, value, inside, outside))
    ids = ask.product_ids([value for column, value, *_ in found.values() if column == "product"])
    return {
        problem: Segment(column, ids.get(value, value), inside, outside, with_previous)
        for problem, (column, value, inside, outside) in found.items()
    }


def _splits(
    ask: Questions, filed: Filed, selection: Selection, columns: Collection[str]
) -> Iterator[tuple[str, Ints, list[Any], dict[Any, int]]]:
    """Each column, as `Filed.coded` gives it, and how many reviews have each of its values."""
    test, parameters = selection.sql()
    for column in columns:
        codes, values = filed.coded(column)
        query = f"SELECT {column_sql(column)}, count(*) FROM {ask.table} WHERE {test} GROUP BY 1"
        sizes = dict(ask.cursor.execute(query, parameters).fetchall())
        sizes.pop(None, 0)
        yield column, codes, values, sizes
        if column == "version":
            totals: Counter[str] = Counter()
            for version, size in sizes.items():
                totals[release_of(version)] += size
            if totals.keys() != sizes.keys():
                places = {release: at for at, release in enumerate(totals, 1)}
                recoded = np.array([places.get(release_of(v or ""), 0) for v in values])
                yield column, recoded[codes], [None, *totals], totals


def compare(
    ask: Questions,
    filed: Filed,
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
    if isinstance(split, Periods):
        codes, values = np.searchsorted(split.edges, filed.times, "right"), [None, *split.edges]
    else:
        codes, values = filed.coded(by)
    places = {value: code for code, value in enumerate(values) if value is not None}
    own_codes = {v: places.get(key_of(v.encode()) if by == "product" else v) for v in shown}
    hits: dict[object, dict[str, int]] = {value: {} for value in shown}
    totals: dict[str, int] = {}
    for problem in filed.rows:
        cells = np.bincount(codes[filed.current(problem)], minlength=len(values))
        totals[problem] = int(cells[1:].sum())
        for value, code in own_codes.items():
            if (code or value == "") and cells[code or 0]:
                hits[value][problem] = int(cells[code or 0])

    sides = {}
    for value, count in shown.items():
        label = value
        if by in UNITS:
            label = f"{moment(value).astimezone(zone):%Y-%m-%d %H:%M}"[: _LABEL_LENGTHS[by]]
        sides[value] = Side(label, count.reviews, count.rating, hits[value], {})
    tested = [side for value, side in sides.items() if value != "" and side.reviews >= FEW]
    mirrored = len(tested) == 2 and sum(side.reviews for side in tested) == known
    tests = [
        (side, problem, (own, side.reviews, total - own, known - side.reviews))
        for side in (tested[:1] if mirrored else tested)
        for problem, total in totals.items()
        if total >= FEW and known > side.reviews
        for own in [side.problems.get(problem, 0)]
    ]
    for side, problem, table in compress(tests, real_differences([test[2] for test in tests])):
        higher = table[0] * table[3] > table[2] * table[1]
        side.verdicts[problem] = "higher" if higher else "lower"
        if mirrored:
            tested[1].verdicts[problem] = "lower" if higher else "higher"
    return Comparison(by, list(sides.values()), len(counts) - len(shown))
