"""A report's working table: its complaints, filed under the catalogue's problems and clusters."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import islice

import msgspec
import numpy as np

from reviewpulse.records.review import USUAL_ATTRIBUTES
from reviewpulse.reporting.clusters import Cluster
from reviewpulse.reporting.questions import Questions
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.statistics import FEW, Ratings, star_costs
from reviewpulse.reporting.stored import StoredReview, decode

_UNFILED = ""
"""In the fit of ratings, stands for the complaints that are neither listed nor in a cluster."""
_MOST_FITTED = 500
_TIES = 1 << 25
"""Reviews of the same second are ordered by this much of their keys."""
_MEMBERS = """SELECT name, unnest(keys) AS key FROM (
    SELECT unnest(?::JSON::STRUCT(name VARCHAR, keys BIGINT[])[], max_depth := 2))"""
"""The reviews of clusters, from what `_json` gives."""


def _json(clusters: list[tuple[str, list[int]]]) -> str:
    return msgspec.json.encode([{"name": name, "keys": keys} for name, keys in clusters]).decode()


@contextmanager
def filed_reviews(
    ask: Questions, selection: Selection, clusters: Sequence[Cluster], with_ids: bool
) -> Iterator[Questions]:
    """Questions about the reviews that have a problem, where a cluster counts as one."""
    members = _json([(cluster.id, cluster.keys.tolist()) for cluster in clusters])
    test, values = selection.sql()
    query = f"""SELECT key, product_key, product, category, time, rating, attributes,
            if(clusters IS NULL, problems, problems || clusters) AS problems, complains, endangers,
            {", ".join(USUAL_ATTRIBUTES)}, {"id," * with_ids}
            unlisted > coalesce(len(clusters), 0) AS unfiled
        FROM {ask.table}
        LEFT JOIN (SELECT key, list(name) AS clusters FROM ({_MEMBERS}) GROUP BY key) USING (key)
        WHERE {test} AND (len(problems) > 0 OR unlisted > 0)"""
    with ask.copied("filed", query, [members, *values]) as filed:
        yield filed


def costs(
    ask: Questions, filed: Questions, selection: Selection, period: Selection
) -> dict[str, tuple[float, float] | None]:
    """Each problem's cost in stars, and its margin. `period` has only the selection's dates."""
    test, values = selection.sql()
    everyone = ask.cursor.execute(
        f"SELECT count(rating), sum(rating), sum(rating * rating) FROM {ask.table} WHERE {test}",
        values,
    ).fetchall()[0]
    test, values = period.sql()
    pairs = filed.cursor.execute(
        f"""SELECT one, other, sum(size), sum(total) FROM (
            SELECT one, unnest(own) AS other, size, total FROM (
                SELECT unnest(own) AS one, * FROM (
                    SELECT if(unfiled, problems || ['{_UNFILED}'], problems) AS own,
                        count(*) AS size, sum(rating) AS total
                    FROM {filed.table} WHERE {test} AND rating IS NOT NULL
                    GROUP BY problems, unfiled)))
        WHERE one <= other GROUP BY ALL""",
        values,
    ).fetchall()
    # Rare problems stay in the fit, so that their reviews do not pass for ones with no problem.
    singles = sorted((-size, one, total) for one, other, size, total in pairs if one == other)
    singles = singles[:_MOST_FITTED]
    if everyone[0] < 2 * FEW + len(singles):
        singles = [each for each in singles if -each[0] >= FEW]
    places = {one: place for place, (_, one, _) in enumerate(singles)}
    together = np.zeros((len(places), len(places)))
    for one, other, size, _ in pairs:
        if one in places and other in places:
            together[places[one], places[other]] = together[places[other], places[one]] = size
    found = star_costs(Ratings(*everyone), [total for _, _, total in singles], together)
    return dict(zip(places, found, strict=True))


def newest_keys(
    ask: Questions, selection: Selection, column: str, most: int
) -> dict[str, list[int]]:
    """For each problem or group that a column lists, the keys of its newest reviews."""
    test, values = selection.sql()
    rows = ask.cursor.execute(
        f"""SELECT name, arg_max(key, rank, {most})
        FROM (SELECT unnest({column}) AS name, key,
                time // 1000 * {_TIES} + abs(key % {_TIES}) AS rank
            FROM {ask.table} WHERE {test})
        GROUP BY name""",
        values,
    )
    return dict(rows.fetchall())


def review_ids(filed: Questions, period: Selection) -> dict[str, list[str]]:
    """Each problem's reviews, the newest first."""
    test, values = period.sql()
    rows = filed.cursor.sql(
        f"""SELECT problem, id
        FROM (SELECT unnest(problems) AS problem, id, time, key FROM {filed.table} WHERE {test})
        ORDER BY problem, time DESC, key""",
        params=values,
    ).to_arrow_table()
    ids, sizes = iter(rows["id"].to_pylist()), rows["problem"].value_counts().to_pylist()
    return {each["values"]: list(islice(ids, each["counts"])) for each in sizes}


def filed_in_order(
    ask: Questions, selection: Selection, problems: Sequence[Selection]
) -> Iterator[tuple[int, StoredReview]]:
    """The reviews behind each of a report's problems in turn, with the problem's place."""
    names = [problem.problem or str(at) for at, problem in enumerate(problems)]
    members = _json(
        [
            (str(at), memoryview(p.keys).cast("q").tolist())
            for at, p in enumerate(problems)
            if p.keys
        ]
    )
    test, values = selection.sql()
    ask.cursor.execute(
        f"""WITH own AS NOT MATERIALIZED (FROM {ask.table} WHERE {test})
        SELECT list_position(?, problem) - 1 AS place, stored FROM own
        JOIN (SELECT unnest(problems) AS problem, key FROM own UNION ALL {_MEMBERS}) USING (key)
        ORDER BY place, time DESC, key""",
        [*values, names, members],
    )
    while rows := ask.cursor.fetchmany(2048):
        yield from ((place, decode(stored)) for place, stored in rows)
