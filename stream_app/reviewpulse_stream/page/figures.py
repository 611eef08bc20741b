"""The page's counts that are no part of a report: votes, the worst products, and quick totals."""

from itertools import pairwise
from typing import Any

from reviewpulse.epoch import milliseconds, moment
from reviewpulse.records.result import OTHER
from reviewpulse.reporting.questions import Attribute, Periods, Questions
from reviewpulse.reporting.selection import VOTE_COLUMNS, Selection, column_sql
from reviewpulse_stream.page.follower import Reply
from reviewpulse_stream.page.query import HOUR
from reviewpulse_stream.page.ranking import WORST_PRODUCTS, Ranking, Row, worst_groups

_MOST_GROUPS = 201
_CHOICES = 200
"""A filter offers the commonest values. Any other can be typed."""


def overview(ask: Questions, selection: Selection) -> Reply:
    """The totals, and the votes on each aspect."""
    total = ask.total(selection)
    steps = []
    if ranking := _empty_ranking(selection, total.first, total.last):
        first, end = milliseconds(ranking.start), milliseconds(ranking.end)
        edges = (*range(first, end, 1000 * ranking.step_seconds), end)
        counts = ask.count(selection, Periods(edges))
        steps = _steps(
            edges,
            {c.keys[0]: c.complaining for c in counts},
            {c.keys[0]: c.reviews for c in counts},
        )
        product = selection.products[0] if len(selection.products) == 1 else None
        cells = _cells(ask, selection, ranking, "NULL")
        ranking.rows = ranking.add_up(
            (product, group, step, up, flat, down) for _, group, step, up, flat, down in cells
        )
        ranking.rows.sort(key=Row.aspect_rank)
    fields = "reviews", "complaining", "dangers", "rated", "rating"
    names = ask.names(selection.products)
    return {field: getattr(total, field) for field in fields} | {
        "aspects": ranking,
        "steps": steps,
        "since": selection.since and moment(selection.since),
        "until": selection.until and moment(selection.until),
        "products": [
            {"id": id_, "name": names.get(id_), "category": category}
            for id_ in selection.products
            for category in ask.sizes(Selection(products=(id_,)), "category", 1)
        ],
    }


def worst_products(ask: Questions, selection: Selection, group: str | None) -> Reply:
    test, values = selection.sql()
    # Keys are grouped several times faster than ids.
    source = f"FROM {ask.table} WHERE {test} AND {column_sql('product')} IS NOT NULL"
    votes = " UNION ALL ".join(
        f"SELECT product_key, unnest({column}) AS aspect, {vote == 'negative'} AS bad {source}"
        for vote, column in VOTE_COLUMNS.items()
    )
    totals: list[tuple[int, str, int, int]] = ask.cursor.execute(
        f"""SELECT product_key, aspect, count_if(bad)::BIGINT AS complaints, count(*) AS votes
        FROM ({votes}) WHERE aspect = coalesce(?, aspect)
        GROUP BY product_key, aspect HAVING complaints > 0
        ORDER BY aspect = '{OTHER}', complaints * complaints / votes DESC, product_key
        LIMIT {WORST_PRODUCTS * _MOST_GROUPS}""",
        [*values * len(VOTE_COLUMNS), group],
    ).fetchall()
    query = f"SELECT count(DISTINCT product_key), min(time), max(time) {source}"
    ((count, first, last),) = ask.cursor.execute(query, values).fetchall()
    ranking = _empty_ranking(selection, first, last)
    if ranking and (worst := worst_groups(totals)):
        ids = ask.product_ids(list(worst))
        own, names = selection.narrowed(products=tuple(ids.values())), ask.names([*ids.values()])
        cells = [
            (ids[key], aspect, step, up, flat, down)
            for key, aspect, step, up, flat, down in _cells(ask, own, ranking, "product_key")
            if worst[key] == aspect
        ]
        rows = {row.product_id: row for row in ranking.add_up(cells)}
        for each in ask.count(own, "product_key"):
            row = rows[product := ids[each.keys[0]]]
            row.product_name, row.reviews = names.get(product), each.reviews
            row.rating = each.rating
        ranking.rows = [rows[ids[key]] for key in worst]
    return {"products": ranking, "count": count}


def catalogue_counts(ask: Questions, selection: Selection) -> Reply:
    """The first part of a report's ranking, which a large shop sees while the rest is made."""
    return {"counts": list(ask.sizes(selection, "problem").items())}


def sources(ask: Questions, scope: Selection, part: Selection) -> Reply:
    """The products that most of these reviews are about, each with all its reviews in the scope."""
    counts = ask.sizes(part, "product", WORST_PRODUCTS + 1)
    ids = tuple(filter(None, counts))[:WORST_PRODUCTS]
    whole = scope.narrowed(products=ids, since=part.since, until=part.until)
    totals, names = ask.sizes(whole, "product", len(ids)) if ids else {}, ask.names(ids)
    return {
        "products": [
            {"id": id_, "name": names.get(id_), "reviews": counts[id_], "of": totals.get(id_, 0)}
            for id_ in ids
        ]
    }


def choices(ask: Questions, selection: Selection) -> Reply:
    """What the filters offer, from the whole history of these products."""
    history = Selection(products=selection.products)

    def values(split: str | Attribute) -> list[str]:
        return [value for value in ask.sizes(history, split, _CHOICES) if value]

    attributes = {name: values(Attribute(name)) for name in ask.attributes(history)}
    return {"categories": values("category"), "attributes": attributes}


def growth(ask: Questions, whole: Selection, part: Selection, edges: tuple[int, ...]) -> Reply:
    """Between each two edges, the reviews of `part` and those of `whole`."""
    hits, totals = (
        {
            c.keys[0]: c.reviews
            for c in ask.count(each.narrowed(since=None, until=None), Periods(edges))
        }
        for each in (part, whole)
    )
    return {"steps": _steps(edges, hits, totals)}


def _steps(edges: tuple[int, ...], hits: dict[int, int], totals: dict[int, int]) -> list[Reply]:
    return [
        {
            "since": moment(at),
            "until": moment(end),
            "reviews": hits.get(at, 0),
            "of": totals.get(at, 0),
        }
        for at, end in pairwise(edges)
    ]


def last_arrival(ask: Questions) -> int:
    return int(ask.cursor.execute("SELECT max(arrived) FROM reviews").fetchall()[0][0] or 0)


def _empty_ranking(selection: Selection, first: int | None, last: int | None) -> Ranking | None:
    """From the hour of the first review to that of the last, within the period."""
    if first is None or last is None:
        return None
    start = max(first // HOUR * HOUR, selection.since or first // HOUR * HOUR)
    end = min((last // HOUR + 1) * HOUR, selection.until or last + HOUR)
    return Ranking.over(start // 1000, -(-end // 1000), HOUR // 1000)


def _cells(ask: Questions, selection: Selection, ranking: Ranking, product: str) -> list[Any]:
    """The votes of each group in each step of the ranking."""
    test, values = selection.sql()
    first, step = int(ranking.start.timestamp()), ranking.step_seconds
    found = []
    for at, column in enumerate(("praise", "neutrals", "complaints")):
        counts = ", ".join("count(*)" if place == at else "0" for place in range(3))
        found += ask.cursor.execute(
            f"""SELECT subject, aspect, {first} + step * {step}, {counts}
            FROM (SELECT {product} AS subject, unnest({column}) AS aspect,
                (time // 1000 - {first}) // {step} AS step FROM {ask.table} WHERE {test})
            GROUP BY subject, aspect, step""",
            values,
        ).fetchall()
    return found
