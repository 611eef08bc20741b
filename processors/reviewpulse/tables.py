"""Results and other records as Arrow tables, and those as CSV, xlsx or Parquet files."""

from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

import msgspec
import numpy as np
import pyarrow as pa
from msgspec import inspect

from reviewpulse.errors import ReviewPulseError
from reviewpulse.privacy import mask
from reviewpulse.records.result import Mention, Result
from reviewpulse.records.review import MAX_TEXT_LENGTH, Review
from reviewpulse.spreadsheets import Sheet, open_workbook, write_csv

_TEXT, _WHOLE, _REAL, _TIME = pa.string(), pa.int64(), pa.float64(), pa.timestamp("us", "UTC")
_BATCH_ROWS = 2_000
_ROW_GROUP = 50_000

_INPUT: dict[str, tuple[Any, Callable[[Result], object]]] = {
    "id": (_TEXT, lambda r: r.id),
    "product_id": (_TEXT, lambda r: r.product_id),
    "product_name": (_TEXT, lambda r: r.product_name),
    "category": (_TEXT, lambda r: r.grouping_category),
    "timestamp": (_TIME, lambda r: r.timestamp),
    "rating": (_REAL, lambda r: r.rating),
}
_ANALYSIS: dict[str, tuple[Any, Callable[[Result], object]]] = {
    "language": (_TEXT, lambda r: r.language),
    "sentiment": (_TEXT, lambda r: r.sentiment and r.sentiment.label),
    "score": (_REAL, lambda r: r.sentiment and r.sentiment.score),
    "predicted_stars": (_WHOLE, lambda r: r.sentiment and r.sentiment.stars),
    "predicted_category": (_TEXT, lambda r: r.category and r.category.label),
    "danger": (_TEXT, lambda r: r.danger and r.danger.kind),
    "severity": (_TEXT, lambda r: r.danger and r.danger.severity),
    "flags": (_TEXT, lambda r: " ".join(r.flags)),
    "model": (_TEXT, lambda r: r.model),
}
_MENTION = {
    "group": _TEXT,
    "problem": _TEXT,
    "polarity": _TEXT,
    "intensity": _REAL,
    "confidence": _REAL,
    "aspect": _TEXT,
    "opinion": _TEXT,
    "clause": _TEXT,
} | {f"{part}_{end}": _WHOLE for part in ("aspect", "opinion") for end in ("start", "end")}


def _mention(mention: Mention, masked: str) -> tuple[object, ...]:
    m, clause = mention, mention.clause_span and masked[slice(*mention.clause_span)]
    spans = *(m.aspect_span or (None, None)), *m.opinion_span
    return (
        m.group,
        m.problem,
        m.polarity,
        m.intensity,
        m.confidence,
        m.aspect,
        m.opinion,
        clause,
        *spans,
    )


def _columns(results: Sequence[Result], kinds: dict[str, Any]) -> dict[str, pa.Array]:
    return {name: pa.array(map(read, results), kind) for name, (kind, read) in kinds.items()}


def _analysis(texts: Sequence[str], results: Sequence[Result]) -> dict[str, pa.Array]:
    pairs = zip(texts, results, strict=True)
    mentions = [[_mention(m, text) for m in result.mentions] for text, result in pairs]
    problems = [sorted({m.problem for m in result.mentions if m.problem}) for result in results]
    return _columns(results, _ANALYSIS) | {
        "problems": pa.array(problems, pa.list_(_TEXT)),
        "mentions": pa.array(mentions, pa.list_(pa.struct(_MENTION))),
    }


def flattened(table: pa.Table) -> pa.Table:
    """One row a mention, numbered from 1 within its review. A review without any has a row 0."""
    mentions = table["mentions"].combine_chunks()
    counts = mentions.value_lengths().to_numpy()
    rows = np.maximum(counts, 1)
    owners = np.repeat(np.arange(len(counts)), rows)
    places = np.arange(len(owners)) - (np.cumsum(rows) - rows)[owners]
    none = counts[owners] == 0
    picks = pa.array((np.cumsum(counts) - counts)[owners] + places, mask=none)
    flat = table.drop_columns(["mentions", "problems"]).take(owners)
    flat = flat.append_column("mention", pa.array(np.where(none, 0, places + 1)))
    for name, column in zip(_MENTION, mentions.flatten().take(picks).flatten(), strict=True):
        flat = flat.append_column(name, column)
    return flat


def mention_table(
    reviews: Sequence[Review], results: Sequence[Result], attributes: Sequence[str], first: int
) -> pa.Table:
    """What `analyze` writes. `review` numbers the reviews of the input, from `first`."""
    texts = [mask(review.text) for review in reviews]
    columns = {"review": pa.array(range(first, first + len(texts)), _WHOLE)}
    columns |= _columns(results, _INPUT)
    columns["follow_up"] = pa.array([review.follow_up for review in reviews], pa.bool_())
    taken = {*columns, *_ANALYSIS, *_MENTION, "problems", "mentions", "mention", "text"}
    for name in attributes:
        values = pa.array([result.attributes.get(name) for result in results], _TEXT)
        columns[f"attribute_{name}" if name in taken else name] = values
    flat = flattened(pa.table(columns | _analysis(texts, results)))
    # Once a review, since a long text beside each of its many mentions would grow as a square.
    numbers = zip(flat["review"].to_pylist(), flat["mention"].to_pylist(), strict=True)
    once = [texts[review - first] if mention <= 1 else None for review, mention in numbers]
    return flat.append_column("text", pa.array(once, _TEXT))


def analyze_table(
    analyze: Callable[[list[Review]], list[Result]],
    data: Any,
    text: str,
    category: str | None,
    keep: Sequence[str],
    flat: bool,
) -> pa.Table:
    """See `Analyzer.analyze_table`."""
    source = pa.table(data)
    for name in (text, *keep, *filter(None, [category])):
        if name not in source.column_names:
            raise ReviewPulseError(
                f"the table has no column {name!r}; it has {', '.join(source.column_names)}"
            )
    own = {*_ANALYSIS, "problems", "mentions", *(("mention", *_MENTION) if flat else ())}
    if both := own.intersection(keep):
        raise ReviewPulseError(f"the result has its own column {min(both)!r}; rename yours")
    parts = []
    for start in range(0, max(1, len(source)), _BATCH_ROWS):
        batch = source.slice(start, _BATCH_ROWS)
        texts = batch[text].to_pylist()
        for row, each in enumerate(texts, start):
            if each is not None and not isinstance(each, str):
                raise ReviewPulseError(f"the column {text!r} holds {batch[text].type}, not text")
            if len(each or "") > MAX_TEXT_LENGTH:
                raise ReviewPulseError(f"row {row} has over {MAX_TEXT_LENGTH:,} characters")
        kinds = batch[category].cast(_TEXT).to_pylist() if category else [None] * len(texts)
        reviews = [Review(text=t or "", category=c) for t, c in zip(texts, kinds, strict=True)]
        columns = _analysis([mask(review.text) for review in reviews], analyze(reviews))
        part = pa.table({name: batch[name] for name in keep} | columns)
        parts.append(flattened(part) if flat else part)
    return pa.concat_tables(parts)


def record_table(records: Sequence[msgspec.Struct], kind: type[msgspec.Struct]) -> pa.Table:
    """A column for each field. Lists and nested records become JSON."""
    described = inspect.type_info(kind)
    assert isinstance(described, inspect.StructType)
    columns = {}
    for field in described.fields:
        values = [getattr(record, field.name) for record in records]
        if (arrow_type := _arrow_type(field.type)) is None:
            values = [None if v is None else msgspec.json.encode(v).decode() for v in values]
        columns[field.name] = pa.array(values, arrow_type or _TEXT)
    return pa.table(columns)


def _arrow_type(kind: inspect.Type) -> Any:
    match kind:
        case inspect.UnionType(types=[only, inspect.NoneType()]) | inspect.Metadata(type=only):
            return _arrow_type(only)
        case inspect.LiteralType(values=values):
            return pa.array(values).type
    plain = {inspect.StrType: _TEXT, inspect.IntType: _WHOLE, inspect.FloatType: _REAL}
    return (plain | {inspect.BoolType: pa.bool_(), inspect.DateTimeType: _TIME}).get(type(kind))


def write_tables(
    stream: IO[bytes], suffix: str, name: str, schema: pa.Schema, tables: Iterable[pa.Table]
) -> None:
    """Write the parts of one table as they come. `name` is that of a workbook's sheet."""
    if suffix == ".parquet":
        from pyarrow.parquet import ParquetWriter

        with ParquetWriter(stream, schema, compression="zstd") as writer:
            waiting = schema.empty_table()
            for table in tables:
                if len(waiting := pa.concat_tables([waiting, table])) >= _ROW_GROUP:
                    writer.write_table(waiting)
                    waiting = schema.empty_table()
            writer.write_table(waiting)
    elif suffix == ".xlsx":
        with open_workbook(stream) as book:
            sheet = Sheet(book, name, [(column, 17, "") for column in schema.names])
            for table in tables:
                for row in _rows(table):
                    sheet.add(row)
    else:
        write_csv(stream, [schema.names])
        for table in tables:
            write_csv(stream, _rows(table), first=False)


def _rows(table: pa.Table) -> Iterable[tuple[object, ...]]:
    return zip(*(column.to_pylist() for column in table.columns), strict=True)
