"""Lists of reviews and of products, a page at a time."""

from reviewpulse.epoch import moment
from reviewpulse.reporting.questions import ProductList, Questions
from reviewpulse.reporting.search import highlights
from reviewpulse.reporting.selection import Selection
from reviewpulse.reporting.stored import StoredReview
from reviewpulse_stream.page.follower import Reply
from reviewpulse_stream.page.query import Query

_MENTION_FIELDS = "group", "polarity", "problem", "aspect_span", "opinion_span", "clause_span"


def reviews(ask: Questions, selection: Selection, query: Query) -> Reply:
    """Whole and masked, the newest first."""
    test, values = selection.sql()
    ask = ask if selection.search else ask.about(selection.products)
    # One pass gives the page and the total, since a search reads every text of the period.
    rows = ask.cursor.execute(
        f"""WITH found AS MATERIALIZED (SELECT key, time FROM {ask.table} WHERE {test})
        SELECT (SELECT count(*) FROM found), (SELECT list(key ORDER BY time DESC, key)
            FROM (FROM found ORDER BY time DESC, key LIMIT ? OFFSET ?))""",
        [*values, query.limit, query.offset],
    ).fetchall()
    total, keys = rows[0][0], rows[0][1] or []
    found = ask.by_key(keys, selection)
    return {
        "reviews": [_review(found[key], selection.search) for key in keys],
        "total": total,
        "more": query.offset + len(keys) < total,
        "cut": False,
    }


def products(ask: Questions, among: ProductList, period: Selection, query: Query) -> Reply:
    """Those whose id or name holds every word, whether or not they have reviews in the period."""
    found, total = ask.find_products(query.q, query.limit, query.offset, among)
    shown = [product.id for product in found]
    test, values = period.narrowed(products=tuple(shown) or ("",)).sql()
    rows = ask.cursor.execute(
        f"""SELECT product, sum(len(complaints)), sum(len(complaints || neutrals || praise)),
            count(*), avg(rating) FROM reviews WHERE {test} GROUP BY product""",
        values,
    ).fetchall()
    counts, names = {row[0]: row[1:] for row in rows}, ("negative", "votes", "reviews", "rating")
    matches = [
        {"product_id": product.id, "product_name": product.name}
        | dict(zip(names, counts.get(product.id, (0, 0, 0, None)), strict=True))
        for product in found
    ]
    return {"matches": matches, "total": total}


def _review(review: StoredReview, search: str | None) -> Reply:
    danger = review.danger
    return {
        "id": review.id,
        "product_id": review.product_id,
        "product_name": review.product_name,
        "timestamp": moment(review.time),
        "follow_up": review.follow_up,
        "rating": review.rating,
        "attributes": review.attributes,
        "text": review.text,
        "mentions": [{name: getattr(m, name) for name in _MENTION_FIELDS} for m in review.mentions],
        "danger": danger and {"severity": danger.severity, "span": danger.span},
        "danger_span": danger.span if danger and danger.severity != "ailment" else None,
        "found": highlights(review.text, search) if search else [],
    }
