"""The last value of every aggregate, and the sums that the page and the summaries ask for."""

import math
from collections.abc import Iterable
from datetime import UTC, datetime

from reviewpulse.records.aggregate import Aggregate, Scope
from reviewpulse.records.result import OTHER
from reviewpulse_stream.page.database import Database
from reviewpulse_stream.page.ranking import Ranking, Row, find_rise

_STEPS = 28
_PRODUCTS = 10
_MOST_GROUPS = 201
_MATCHES = 8

_VOTES = "positive + neutral + negative"
_CELLS = "votes WHERE product = :product AND start >= :since"
_OF_PRODUCT = "votes WHERE product = 1 AND subject = id AND start >= :since"


class Board:
    """A table of aggregates that answers with rankings.

    Times are seconds since the epoch. Each question takes the first window to count.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._window = 0
        self._first, self._last = math.inf, -math.inf
        self._horizon = -math.inf
        database.run(
            """CREATE TABLE votes (product, subject, aspect, start, positive, neutral, negative,
            PRIMARY KEY (product, subject, aspect, start)) WITHOUT ROWID"""
        )
        database.run("CREATE TABLE products (id PRIMARY KEY) WITHOUT ROWID")

    def update(self, aggregates: Iterable[Aggregate]) -> None:
        cells = {}
        for one in aggregates:
            if (start := int(one.window_start.timestamp())) >= self._horizon:
                subject = one.product_id or one.category or ""
                key = int(one.scope == "product"), subject, one.group, start
                cells[key] = (*key, one.positive, one.neutral, one.negative)
        if not cells:
            return
        self._window = int((one.window_end - one.window_start).total_seconds())
        starts = {cell[3] for cell in cells.values() if cell[4] or cell[5] or cell[6]}
        self._first, self._last = min([self._first, *starts]), max([self._last, *starts])
        products = {(subject,) for product, subject, _, _ in cells if product}
        self._database.write("REPLACE INTO votes {rows}", list(cells.values()))
        self._database.write("INSERT OR IGNORE INTO products {rows}", list(products))

    def forget_before(self, time: float) -> None:
        self._horizon = time
        self._database.run("DELETE FROM votes WHERE start < ?", time)
        self._database.run(
            """DELETE FROM products
            WHERE NOT EXISTS (SELECT 1 FROM votes WHERE product = 1 AND subject = id)"""
        )

    def aspects(
        self, since: float = -math.inf, scope: Scope = "category", subject: str | None = None
    ) -> Ranking | None:
        """Of one subject, or of all: every review has a category, so those add up to the whole."""
        ranking = self._empty(since)
        if ranking:
            rows = self._rows(ranking, scope, subject)
            # `other` is many small aspects together, so it is no answer to which one is worst.
            rows.sort(key=lambda row: (row.group == OTHER, -row.negative, -row.votes, row.group))
            ranking.rows = rows
        return ranking

    def products(self, since: float = -math.inf, group: str | None = None) -> Ranking | None:
        """The worst products, each with its worst group. This reads every cell."""
        ranking = self._empty(since)
        if not ranking:
            return None
        # Complaints times their share: a count alone lists best sellers, a share alone one-offs.
        pairs = self._database.read(
            2,
            f"""SELECT subject, aspect FROM {_CELLS} AND (:aspect IS NULL OR aspect = :aspect)
            GROUP BY subject, aspect HAVING sum(negative)
            ORDER BY aspect = '{OTHER}',
                1.0 * sum(negative) * sum(negative) / sum({_VOTES}) DESC, subject, aspect
            LIMIT {_PRODUCTS * _MOST_GROUPS}""",
            product=1,
            since=since,
            aspect=group,
        )
        worst: dict[str, str] = {}
        for product, aspect in pairs:
            worst.setdefault(product, aspect)
        for product in list(worst)[:_PRODUCTS]:
            rows = self._rows(ranking, "product", product)
            ranking.rows += [row for row in rows if row.group == worst[product]]
        return ranking

    def count_products(self, since: float) -> int:
        voted = (
            f"SELECT count(*) FROM products WHERE EXISTS (SELECT 1 FROM {_OF_PRODUCT} AND {_VOTES})"
        )
        return int(self._database.read(1, voted, since=since)[0][0])

    def search(self, since: float, text: str) -> list[list[str | int]]:
        """Products whose id holds the text, closest first, with their negative and all votes."""
        return self._database.read(
            3,
            f"""SELECT id, (SELECT coalesce(sum(negative), 0) FROM {_OF_PRODUCT}),
            (SELECT coalesce(sum({_VOTES}), 0) FROM {_OF_PRODUCT})
            FROM (SELECT id, instr(lower(id), lower(:text)) AS place FROM products WHERE place
                ORDER BY place, length(id), id LIMIT {_MATCHES})""",
            since=since,
            text=text,
        )

    def _empty(self, since: float) -> Ranking | None:
        """All rankings of one period have the same steps, so that their charts line up."""
        if self._last < since or self._first > self._last or self._window <= 0:
            return None
        first, end = max(self._first, since), self._last + self._window
        return Ranking(
            start=datetime.fromtimestamp(first, UTC),
            end=datetime.fromtimestamp(end, UTC),
            step_seconds=math.ceil((end - first) / self._window / _STEPS) * self._window,
            rows=[],
        )

    def _rows(self, ranking: Ranking, scope: Scope, subject: str | None) -> list[Row]:
        first, step = int(ranking.start.timestamp()), ranking.step_seconds
        cells = self._database.read(
            5,
            f"""SELECT aspect, (start - :since) / :step, sum(positive), sum(neutral), sum(negative)
            FROM {_CELLS} AND {_VOTES} {"" if subject is None else "AND subject = :subject"}
            GROUP BY 1, 2""",
            product=int(scope == "product"),
            subject=subject,
            since=first,
            step=step,
        )
        steps = math.ceil((ranking.end.timestamp() - first) / step)
        product_id = subject if scope == "product" else None
        rows = {
            group: Row(product_id=product_id, group=group, trend=[(0, 0)] * steps)
            for group in {cell[0] for cell in cells}
        }
        for group, index, positive, neutral, negative in cells:
            row = rows[group]
            row.positive += positive
            row.neutral += neutral
            row.negative += negative
            row.trend[index] = negative, positive + neutral + negative
        for row in rows.values():
            row.rise = find_rise(row.trend, first, step)
        return list(rows.values())
