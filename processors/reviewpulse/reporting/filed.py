"""A report's complaints as arrays, filed under the catalogue's problems and under clusters.

One pass over the store fills them. Every count by problem then takes no further query.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from reviewpulse.arrays import Bools, Floats, Ints, bounds_of, rows_of
from reviewpulse.reporting.clusters import LEAST_REVIEWS, SAMPLE, TYPICAL, Centres, find_centres
from reviewpulse.reporting.meanings import VECTOR_SCALE, vectors_in
from reviewpulse.reporting.questions import Questions
from reviewpulse.reporting.selection import Selection, column_sql
from reviewpulse.reporting.statistics import FEW, Ratings, star_costs

if TYPE_CHECKING:
    import pyarrow

_BATCH = 65_536
_VECTOR_BATCH = 4_096
"""Their products with the centres fit the processor's cache."""
_RECENT_MEMBERS = 200
"""A large cluster is named from its newest complaints, which lie together in the store."""
_MOST_FITTED = 500
_NUMBERS = "key", "time", "rating", "unlisted"


class Filed:
    """The reviews of a selection that have a problem or another complaint. Each is a row.

    Nothing that it gives depends on the order in which the store holds the reviews.
    """

    def __init__(
        self, ask: Questions, selection: Selection, since: int, columns: Sequence[str], ids: bool
    ) -> None:
        """`since` starts the report's own period. `columns` are those to count problems by."""
        import pyarrow as pa

        test, values = selection.sql()
        centres = _centres(ask, test, values)
        others = [*map(column_sql, columns), *["id"] * ids]
        reader = ask.cursor.sql(
            f"""SELECT key, time, coalesce(rating, 'nan') AS rating, unlisted, problems, vectors,
                {"".join(f"{sql} AS c{at}, " for at, sql in enumerate(others))}
            FROM {ask.table} WHERE {test} AND (len(problems) > 0 OR unlisted > 0)""",
            params=values,
        ).to_arrow_reader(_BATCH)
        parts: dict[str, list[pa.Array]] = {
            field.name: [pa.nulls(0, field.type)]
            for field in reader.schema
            if field.name not in ("problems", "vectors")
        }
        size = 0
        listed: dict[str, list[Ints]] = defaultdict(list)
        members: list[tuple[NDArray[Any], ...]] = [(np.zeros(0, np.int64),) * 4]
        for batch in reader:
            for problem, rows in _listed(batch["problems"]):
                listed[problem].append(rows + size)
            if len(centres.clusters):
                members += [(found[0] + size, *found[1:]) for found in _members(batch, centres)]
            for name, own in parts.items():
                own.append(pa.concat_arrays([batch[name]]))  # A copy lets the batch be freed.
            size += batch.num_rows

        self.keys, self.times, self.ratings, self._unlisted = (
            np.concatenate([_view(part) for part in parts.pop(name)]) for name in _NUMBERS
        )
        self.is_current: Bools = self.times >= since
        self._all_current = bool(self.is_current.all())
        self.rows: dict[str, Ints] = {name: np.concatenate(listed[name]) for name in sorted(listed)}
        """The reviews of each problem, in both periods."""
        self._members = [np.concatenate(part) for part in zip(*members, strict=True)]
        self._columns = dict(zip(columns, map(pa.chunked_array, parts.values()), strict=False))
        self._ids = pa.chunked_array(parts.popitem()[1]) if ids else None

    def current(self, problem: str) -> Ints:
        """Its rows in the report's own period."""
        rows = self.rows[problem]
        return rows if self._all_current else rows[self.is_current[rows]]

    def clusters(self) -> Iterator[tuple[Ints, list[tuple[int, int]]]]:
        """Each one's rows, and its typical complaints in the period, as a key and a place in it."""
        rows, places, clusters, scores = self._members
        for own in _groups(clusters).values():
            everyone = rows[own][np.diff(rows[own], prepend=-1) > 0]
            own = own[self.is_current[rows[own]]]
            if len(everyone) >= LEAST_REVIEWS and len(own):
                own = _highest(own, self.times[rows[own]], _RECENT_MEMBERS)
                own = _highest(own, scores[own], 4 * TYPICAL)
                own = own[np.lexsort((places[own], self.keys[rows[own]], -scores[own]))]
                own = own[: 4 * TYPICAL]
                typical: dict[int, int] = {}
                for key, place in np.column_stack([self.keys[rows[own]], places[own]]).tolist():
                    typical.setdefault(key, place)
                yield everyone, list(typical.items())[:TYPICAL]

    def file(self, problem: str, rows: Ints) -> None:
        """Count a cluster as a problem."""
        self.rows[problem] = np.union1d(self.rows[problem], rows) if problem in self.rows else rows
        self._unlisted[rows] -= 1

    def count_with_problem(self) -> int:
        has_one = np.zeros(len(self.keys), bool)
        for rows in self.rows.values():
            has_one[rows] = True
        return int(np.count_nonzero(has_one & self.is_current))

    def trends(self, edges: Sequence[int]) -> dict[str, list[int]]:
        """Each problem's reviews between each two edges."""
        periods = np.searchsorted(edges, self.times, "right")
        return {
            problem: np.bincount(periods[rows], minlength=len(edges))[1 : len(edges)].tolist()
            for problem, rows in self.rows.items()
        }

    def newest_keys(self, problem: str, most: int) -> list[int]:
        rows = self.current(problem)
        rows = _highest(rows, self.times[rows], most)
        keys: list[int] = self.keys[self._newest_first(rows)[:most]].tolist()
        return keys

    def review_ids(self) -> dict[str, list[str]]:
        """Each problem's reviews in the period, the newest first."""
        assert self._ids is not None
        ids = np.array(self._ids.to_pylist(), object)
        return {name: ids[self._newest_first(self.current(name))].tolist() for name in self.rows}

    def coded(self, column: str) -> tuple[NDArray[Any], list[Any]]:
        """Each row's value as a number, and the values. A row without one has 0, and None."""
        encoded = self._columns[column].dictionary_encode(null_encoding="encode").combine_chunks()
        values = encoded.dictionary.to_pylist()
        numbers = np.array([0 if v is None else at for at, v in enumerate(values, 1)], np.int32)
        return numbers[_view(encoded.indices)], [None, *values]

    def costs(self, everyone: Ratings) -> dict[str, tuple[float, float] | None]:
        """Each problem's cost in stars and its margin, given all the period's ratings."""
        rated = self.is_current & ~np.isnan(self.ratings)
        own = {name: rows[rated[rows]] for name, rows in self.rows.items()}
        # Rare problems and unfiled complaints are fitted too, or their reviews would pass for
        # ones with nothing wrong.
        own[""] = np.flatnonzero(rated & (self._unlisted > 0))
        least = FEW if everyone.number < 2 * FEW + sum(len(r) > 0 for r in own.values()) else 1
        names = sorted(own, key=lambda name: (-len(own[name]), name))[:_MOST_FITTED]
        if not (names := [name for name in names if len(own[name]) >= least]):
            return {}
        totals = [float(self.ratings[own[name]].sum()) for name in names]
        found = star_costs(everyone, totals, _together([own[name] for name in names], len(rated)))
        return dict(zip(names, found, strict=True))

    def _newest_first(self, rows: Ints) -> Ints:
        return rows[np.lexsort((self.keys[rows], -self.times[rows]))]


def _centres(ask: Questions, test: str, values: list[object]) -> Centres:
    # A key is a hash, so the lowest are a fair sample.
    source = f"FROM {ask.table} WHERE {test} AND unlisted > 0"
    query = f"SELECT max(key) FROM (SELECT key {source} ORDER BY key LIMIT {SAMPLE})"
    ((last,),) = ask.cursor.execute(query, values).fetchall()
    query = f"SELECT key, unlisted, vectors {source} AND key <= {last or 0}"
    sample = sorted(ask.cursor.execute(query, values).fetchall())
    owners = rows_of(bounds_of([count for _, count, _ in sample]))[: 2 * SAMPLE]
    vectors = vectors_in(b"".join(blob for _, _, blob in sample))[: len(owners)]
    return find_centres(vectors / np.float32(VECTOR_SCALE), owners)


def _listed(problems: "pyarrow.ListArray") -> Iterator[tuple[str, Ints]]:
    encoded = problems.flatten().dictionary_encode()
    names, rows = encoded.dictionary.to_pylist(), _view(problems.value_parent_indices())
    for code, places in _groups(_view(encoded.indices)).items():
        yield names[code], rows[places]


def _members(
    batch: "pyarrow.RecordBatch", centres: Centres
) -> Iterator[tuple[Ints, Ints, Ints, Floats]]:
    """Of each complaint in a cluster: its row, its place in the review, its cluster and score."""
    bounds, blobs = bounds_of(_view(batch["unlisted"])), batch["vectors"]
    owners = rows_of(bounds)
    data, step = memoryview(blobs.buffers()[2] or b""), _VECTOR_BATCH * len(centres.vectors)
    for number, start in enumerate(range(0, blobs.total_values_length, step)):
        end = min(start + step, blobs.total_values_length)
        found, clusters, scores = centres.members(vectors_in(data[start:end]))
        found += number * _VECTOR_BATCH
        yield owners[found], found - bounds[owners[found]], clusters, scores


def _groups(codes: NDArray[Any]) -> dict[int, Ints]:
    """The places of each code. There are few codes, so a radix sort does it."""
    order, sizes = np.argsort(codes.astype(np.uint16), kind="stable"), np.bincount(codes)
    ends = np.cumsum(sizes).tolist()
    return {at: order[ends[at] - size : ends[at]] for at, size in enumerate(sizes.tolist()) if size}


def _highest(items: Ints, values: NDArray[Any], most: int) -> Ints:
    """Those with the `most` highest values, and any that tie with the last."""
    return items if len(items) <= most else items[values >= np.partition(values, -most)[-most]]


def _together(sets: Sequence[Ints], rows: int) -> NDArray[np.float64]:
    """How many rows each two of these sets share. Each is in rising order."""
    size = len(sets)
    shared = np.zeros(size * size)
    edges = np.arange(0, rows + _BATCH, _BATCH)
    cuts = [np.searchsorted(own, edges).tolist() for own in sets]
    # A batch at a time, so that the work stays in the processor's cache.
    for batch in range(len(edges) - 1):
        parts = [own[cut[batch] : cut[batch + 1]] for own, cut in zip(sets, cuts, strict=True)]
        pairs = (np.concatenate(parts) - edges[batch]).astype(np.int32) * size
        pairs += np.repeat(np.arange(size, dtype=np.int32), list(map(len, parts)))
        places, owners = np.divmod(np.sort(pairs), size)
        cells: list[NDArray[Any]] = []
        firsts = np.flatnonzero(places[1:] == places[:-1])
        while len(firsts):
            cells.append(owners[firsts] * size + owners[firsts + (gap := len(cells) + 1)])
            firsts = firsts[places.take(firsts + gap + 1, mode="clip") == places[firsts]]
            firsts = firsts[firsts + gap + 1 < len(places)]
        shared += np.bincount(np.concatenate([*cells, owners[:0]]), minlength=size * size)
    upper = shared.reshape(size, size)
    return np.array(upper + upper.T + np.diag([len(own) for own in sets]))


def _view(values: "pyarrow.Array") -> NDArray[Any]:
    """Unlike `to_numpy`, this does not import pandas, which would take most of the time."""
    return np.from_dlpack(values)
