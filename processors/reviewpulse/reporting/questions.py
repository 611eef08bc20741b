"""The questions that the report and the page ask of the store."""

from array import array
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, Literal

import duckdb
import msgspec

from reviewpulse.records.review import USUAL_ATTRIBUTES
from reviewpulse.reporting.rows import WHOLE_ROWS, rows_of
from reviewpulse.reporting.selection import VOTE_COLUMNS, Selection, attribute_sql
from reviewpulse.reporting.statistics import Ratings
from reviewpulse.reporting.stored import StoredReview, decode

if TYPE_CHECKING:
    import pyarrow

RecentProducts = dict[tuple[str, ...], "pyarrow.Table | None"]
"""The rows of products that were asked about since the store last changed, if they are few."""
Order = Literal["reviews", "complaining", "dangers", "rating", "keys"]
ProductList = list[tuple[str, str]]
"""Each product's id, with its id and names folded for a search. The most reviewed come first."""

FEW_ROWS, LARGE_STORE = 400, 200_000
_RECENT_PRODUCTS = 8
_NEARBY_ROWS = 4096
_COLUMNS = {
    "product": "product",
    "product_key": "product_key",
    "category": "category",
    "language": "language",
    "sentiment": "sentiment",
    "danger": "danger",
    "severity": "severity",
    "stars": "round(rating)::INTEGER",
}
_LISTS = {"problem": "problems"} | VOTE_COLUMNS
_RECENCY = f"time // 1000 * {1 << 25} + abs(key % {1 << 25})"
"""Orders reviews by time, and those of the same second by a part of their keys."""
_ORDERS = {
    "reviews": "n DESC",
    "complaining": "bad DESC",
    "dangers": "unsafe DESC",
    "rating": "mean",
}


class Attribute(msgspec.Struct, frozen=True):
    """Splits a count by the values of this attribute. A review without it has the value ""."""

    name: str


class Periods(msgspec.Struct, frozen=True):
    """Splits a count by time, and names each period by its start. The last edge only ends one."""

    edges: tuple[int, ...]


Split = str | Attribute | Periods
"""A string is one of product, category, language, sentiment, stars, danger, severity and
problem; or negative, neutral or positive, for the groups that get such a vote."""


class Count(msgspec.Struct, gc=False):
    """The reviews that share one value of each split."""

    keys: tuple[Any, ...]
    reviews: int
    complaining: int
    """Those with a negative vote or a problem."""
    dangers: int
    """Those that report harm or a hazard."""
    rated: int
    rating: float | None
    """The mean of the customers' own ratings."""
    first: int | None
    last: int | None


class Product(msgspec.Struct, gc=False):
    """A product, with the name that its newest reviews give it."""

    id: str
    name: str | None


class Questions:
    """Answers from one moment of the store. Get one from `ReviewStore.reading`."""

    def __init__(
        self,
        cursor: duckdb.DuckDBPyConnection,
        table: str = "reviews",
        recent: RecentProducts | None = None,
    ) -> None:
        self.cursor, self.table, self._recent = cursor, table, recent

    def about(self, products: tuple[str, ...]) -> "Questions":
        """Quicker questions about only these products, or any if none is named. They cannot search.

        A product's reviews lie all over a large store, where each column costs a read for each of
        them. So they are read once, as stored, and made into a table of their own.
        """
        if not products or self._recent is None:
            return self
        if (rows := self._recent.get(products, False)) is False:
            if len(self._recent) >= _RECENT_PRODUCTS:
                self._recent.clear()
            rows = self._recent[products] = self._few_rows(Selection(products=products))
        if rows is None:
            return self
        self.cursor.register("few", rows)
        self.cursor.execute(f"CREATE OR REPLACE TEMP TABLE own AS SELECT {WHOLE_ROWS} FROM few")
        return Questions(self.cursor, "own")

    def _few_rows(self, selection: Selection) -> "pyarrow.Table | None":
        test, values = selection.sql()
        if self.size(Selection()) < LARGE_STORE or self.size(selection) > FEW_ROWS:
            return None
        source = f"FROM reviews WHERE {test}"
        if len(selection.products) > 1:
            found = self._at(f"SELECT rowid {source}", values, "key, stored")
        else:
            found = self.cursor.execute(f"SELECT key, stored {source}", values).fetchall()
        return rows_of(dict(found), searchable=False)

    def size(self, selection: Selection) -> int:
        test, values = selection.sql()
        query = f"SELECT count(*) FROM {self.table} WHERE {test}"
        return int(self.cursor.execute(query, values).fetchall()[0][0])

    def sizes(self, selection: Selection, split: Split, limit: int | None = None) -> dict[Any, int]:
        """The reviews with each value, the commonest first: a quicker `count`."""
        test, values = selection.sql()
        # Keys are grouped several times faster than ids, but each id then takes a read.
        by_key = split == "product" and limit is not None
        query = f"""SELECT value, count(*) AS n FROM (
                SELECT {_expression("product_key" if by_key else split)} AS value
                FROM {self.table} WHERE {test})
            GROUP BY value ORDER BY n DESC, value LIMIT ?"""
        found = dict(self.cursor.execute(query, [*values, limit]).fetchall())
        ids = self.product_ids(list(found)) if by_key else {}
        return {ids.get(value, value): size for value, size in found.items()}

    def total(self, selection: Selection) -> Count:
        return self.count(selection)[0]

    def count(
        self, selection: Selection, *by: Split, order: Order = "reviews", limit: int | None = None
    ) -> list[Count]:
        """A count for each combination of values that occurs. The lowest rating comes first."""
        if sum(split in _LISTS for split in by) > 1:
            raise ValueError("a count can be split by only one of problem and the votes")
        test, values = selection.sql()
        for split in by:
            if isinstance(split, Periods):
                test += f" AND time >= {int(split.edges[0])} AND time < {int(split.edges[-1])}"
        columns = "".join(f"{_expression(split)} AS k{at}, " for at, split in enumerate(by))
        keys = [f"k{at}" for at in range(len(by))]
        ordered = ([_ORDERS[order]] if order != "keys" else []) + keys
        rows = self.cursor.execute(
            f"""SELECT {"".join(f"{key}, " for key in keys)} count(*) AS n,
                count(*) FILTER (complains) AS bad, count(*) FILTER (endangers) AS unsafe,
                count(rating), round(avg(rating), 6) AS mean, min(time), max(time)
            FROM (SELECT {columns} rating, time, complains, endangers
                FROM {self.table} WHERE {test})
            GROUP BY ALL ORDER BY {", ".join(ordered) or "n"} LIMIT ?""",
            [*values, limit],
        ).fetchall()
        return [Count(row[: len(by)], *row[len(by) :]) for row in rows]

    def ratings(self, selection: Selection) -> Ratings:
        test, values = selection.sql()
        sums = "count(rating), sum(rating), sum(rating * rating)"
        query = f"SELECT {sums} FROM {self.table} WHERE {test}"
        return Ratings(*self.cursor.execute(query, values).fetchall()[0])

    def reviews(self, selection: Selection, limit: int = 50, offset: int = 0) -> list[StoredReview]:
        """Whole and masked, the newest first. `total` says how many there are."""
        test, values = selection.sql()
        # Sorting the keys alone saves reading the text of every review that matches.
        keys = self.cursor.execute(
            f"SELECT key FROM {self.table} WHERE {test} ORDER BY time DESC, key LIMIT ? OFFSET ?",
            [*values, limit, offset],
        ).fetchall()
        found = self.by_key([key for (key,) in keys], selection)
        return [found[key] for (key,) in keys]

    def newest_praise(self, selection: Selection, most: int) -> dict[str, list[int]]:
        """For each group, the keys of the newest reviews that praise it."""
        test, values = selection.sql()
        rows = self.cursor.execute(
            f"""SELECT name, arg_max(key, {_RECENCY}, {most})
            FROM (SELECT unnest(praise) AS name, key, time FROM {self.table} WHERE {test})
            GROUP BY name""",
            values,
        )
        return dict(rows.fetchall())

    def all_reviews(self, selection: Selection) -> Iterator[StoredReview]:
        """The same with no limit, in little memory. Ask nothing else until it ends."""
        test, values = selection.sql()
        self.cursor.execute(
            f"SELECT stored FROM {self.table} WHERE {test} ORDER BY time DESC, key", values
        )
        while rows := self.cursor.fetchmany(2048):
            yield from (decode(stored) for (stored,) in rows)

    def by_key(self, keys: Sequence[int], among: Selection) -> dict[int, StoredReview]:
        """The dates of `among`, which must hold them all, spare a scan of the rest."""
        if not keys:
            return {}
        test, values = Selection(
            since=among.since, until=among.until, keys=array("q", keys).tobytes()
        ).sql()
        found = self._at(f"SELECT rowid FROM {self.table} WHERE {test}", values, "key, stored")
        return {key: decode(stored) for key, stored in found}

    def _at(self, rowids: str, values: list[object], columns: str) -> list[tuple[Any, ...]]:
        """The rows that a query names.

        DuckDB reads whole columns to match a list, but skips what is outside a range. So each run
        of nearby rows gets a query of its own.
        """
        runs: list[list[int]] = []
        for (row,) in sorted(self.cursor.execute(rowids, values).fetchall()):
            if not runs or row - runs[-1][-1] > _NEARBY_ROWS:
                runs.append([])
            runs[-1].append(row)
        queries = (
            f"""SELECT {columns} FROM {self.table} WHERE rowid BETWEEN {run[0]} AND {run[-1]}
            AND rowid IN ({", ".join(map(str, run))})"""
            for run in runs
        )
        return [row for query in queries for row in self.cursor.execute(query).fetchall()]

    def names(self, ids: Sequence[str]) -> dict[str, str]:
        """Of those of these products that have one: the name in its newest review."""
        test, values = Selection(products=tuple(ids)).sql()
        query = f"""SELECT arg_max(rowid, {_RECENCY}) FROM {self.table}
            WHERE {test} AND name IS NOT NULL GROUP BY product_key"""
        return dict(sorted(self._at(query, values, "product, name"))) if ids else {}

    def product_ids(self, keys: Sequence[int]) -> dict[int, str]:
        query = f"""SELECT min(rowid) FROM {self.table}
            WHERE product_key IN ({", ".join(map(str, keys))}) GROUP BY product_key"""
        return dict(self._at(query, [], "product_key, product")) if keys else {}

    def find_products(
        self, search: str, limit: int = 20, offset: int = 0, among: ProductList | None = None
    ) -> tuple[list[Product], int]:
        """The most reviewed products whose id or name holds every word, and how many do.

        `among` is an earlier `product_list`, which is the slow part.
        """
        from reviewpulse.reporting.search import terms

        among = self.product_list() if among is None else among
        for word, _ in terms(search):
            among = [entry for entry in among if word in entry[1]]
        ids = sorted((product for product, _ in among), key=lambda product: product != search)
        names = self.names(shown := ids[offset : offset + limit])
        return [Product(product, names.get(product)) for product in shown], len(ids)

    def product_list(self) -> ProductList:
        from reviewpulse.reporting.search import folded_texts

        rows = self.cursor.execute(
            f"""SELECT product, concat_ws(' ', product, string_agg(name, ' ')) FROM
                (SELECT product, name, count(*) AS n FROM {self.table}
                WHERE product != '' GROUP BY ALL)
            GROUP BY product ORDER BY sum(n) DESC, product"""
        ).fetchall()
        texts = folded_texts([text for _, text in rows])
        return [(product, text) for (product, _), text in zip(rows, texts, strict=True)]

    def ids(self, selection: Selection) -> list[str]:
        """The ids of all these reviews, the newest first."""
        test, values = selection.sql()
        query = f"SELECT id FROM {self.table} WHERE {test} ORDER BY time DESC, key"
        return [one for (one,) in self.cursor.execute(query, values).fetchall()]

    def only_product(self, selection: Selection) -> str | None:
        """The product of these reviews, if they all have the same."""
        test, values = selection.sql()
        query = f"SELECT min(product_key) = max(product_key) FROM {self.table} WHERE {test}"
        if not self.cursor.execute(query, values).fetchall()[0][0]:
            return None
        query = f"SELECT product FROM {self.table} WHERE {test} LIMIT 1"
        return str(self.cursor.execute(query, values).fetchall()[0][0])

    def attributes(self, selection: Selection) -> list[str]:
        """The names of the attributes that these reviews have."""
        test, values = selection.sql()
        query = f"SELECT DISTINCT unnest(map_keys(attributes)) FROM {self.table} WHERE {test}"
        others = [name for (name,) in self.cursor.execute(query, values).fetchall()]
        counts = ", ".join(f"count({name})" for name in USUAL_ATTRIBUTES)
        query = f"SELECT {counts} FROM {self.table} WHERE {test}"
        (found,) = self.cursor.execute(query, values).fetchall()
        return sorted([*compress(USUAL_ATTRIBUTES, found), *others])


def _expression(split: Split) -> str:
    if isinstance(split, Attribute):
        return f"coalesce({attribute_sql(split.name)}, '')"
    if isinstance(split, Periods):
        return _period_start(split.edges[:-1])
    return f"unnest({_LISTS[split]})" if split in _LISTS else _COLUMNS[split]


def _period_start(starts: Sequence[int]) -> str:
    """A binary search in SQL, since days and months have no fixed length."""
    if len(starts) == 1:
        return f"{int(starts[0])}::BIGINT"
    half = len(starts) // 2
    early, late = _period_start(starts[:half]), _period_start(starts[half:])
    return f"CASE WHEN time < {int(starts[half])} THEN {early} ELSE {late} END"
