"""The store's table of reviews: its columns, and how stored reviews become its rows."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from reviewpulse.records.review import USUAL_ATTRIBUTES
from reviewpulse.reporting.selection import DANGEROUS, key_of
from reviewpulse.reporting.stored import decode

if TYPE_CHECKING:
    import pyarrow

# The long columns hardly shrink, and are read much faster without compression.
COLUMNS = f"""
    key BIGINT, id VARCHAR, product_key BIGINT, product VARCHAR, name VARCHAR, category VARCHAR,
    time BIGINT, arrived BIGINT, rating DOUBLE, attributes MAP(VARCHAR, VARCHAR),
    {" VARCHAR, ".join(USUAL_ATTRIBUTES)} VARCHAR,
    language VARCHAR, sentiment VARCHAR, problems VARCHAR[], complaints VARCHAR[],
    neutrals VARCHAR[], praise VARCHAR[], danger VARCHAR, severity VARCHAR,
    complains BOOLEAN, endangers BOOLEAN, unlisted TINYINT,
    folded VARCHAR USING COMPRESSION uncompressed,
    vectors BLOB USING COMPRESSION uncompressed, stored BLOB USING COMPRESSION uncompressed
"""
WHOLE_ROWS = f"""*, len(complaints) + len(problems) > 0 AS complains,
    coalesce(severity IN {DANGEROUS}, false) AS endangers"""
"""Selects all the columns from what `rows_of` gives."""


def rows_of(values: Mapping[int, bytes], *, searchable: bool = True) -> "pyarrow.Table":
    """From stored reviews by their keys."""
    import pyarrow as pa

    reviews = [decode(value) for value in values.values()]
    text, names = pa.string(), pa.list_(pa.string())
    products = [review.product_id or "" for review in reviews]
    product_keys = {product: key_of(product.encode()) for product in set(products)}
    usual = set(USUAL_ATTRIBUTES)
    others = [
        None if usual.issuperset(own) else [pair for pair in own.items() if pair[0] not in usual]
        for own in (review.attributes for review in reviews)
    ]
    unlisted = [review.unlisted() for review in reviews]
    columns = {
        "key": (list(values), pa.int64()),
        "id": ([r.id for r in reviews], text),
        "product_key": ([product_keys[product] for product in products], pa.int64()),
        "product": (products, text),
        "name": ([r.product_name for r in reviews], text),
        "category": ([r.category for r in reviews], text),
        "time": ([r.time for r in reviews], pa.int64()),
        "arrived": ([r.arrived for r in reviews], pa.int64()),
        "rating": ([r.rating for r in reviews], pa.float64()),
        "attributes": (others, pa.map_(text, text)),
        **{key: ([r.attributes.get(key) for r in reviews], text) for key in USUAL_ATTRIBUTES},
        "language": ([r.language for r in reviews], text),
        "sentiment": ([r.sentiment for r in reviews], text),
        "problems": ([r.problems for r in reviews], names),
        "complaints": ([[g for g, vote in r.votes.items() if vote < 0] for r in reviews], names),
        "neutrals": ([[g for g, vote in r.votes.items() if vote == 0] for r in reviews], names),
        "praise": ([[g for g, vote in r.votes.items() if vote > 0] for r in reviews], names),
        "danger": ([r.danger and r.danger.kind for r in reviews], text),
        "severity": ([r.danger and r.danger.severity for r in reviews], text),
        "unlisted": (list(map(len, unlisted)), pa.int8()),
        "vectors": ([b"".join([m.vector for m in own]) for own in unlisted], pa.binary()),
        "stored": (list(values.values()), pa.binary()),
    }
    if searchable:
        from reviewpulse.reporting.search import folded_texts

        columns["folded"] = folded_texts([r.text for r in reviews]), text
    pool = pa.system_memory_pool()  # Arrow's own keeps what is freed.
    return pa.table({name: pa.array(*each, memory_pool=pool) for name, each in columns.items()})
