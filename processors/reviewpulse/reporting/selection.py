"""Which reviews a question is about."""

from hashlib import blake2b

import msgspec

from reviewpulse.records.review import USUAL_ATTRIBUTES, Polarity

ANY = "*"
"""In place of a problem, a group or a severity: any one."""

DANGEROUS = ("harm", "hazard")
"""The severities that count as a report of danger."""

VOTE_COLUMNS = {"negative": "complaints", "neutral": "neutrals", "positive": "praise"}


class Selection(msgspec.Struct, frozen=True, kw_only=True):
    """The conditions that a review must all meet. Times are in milliseconds since 1970."""

    products: tuple[str, ...] = ()
    """Any of these. The empty id stands for reviews that name no product."""
    category: str | None = None
    attributes: tuple[tuple[str, str], ...] = ()
    """Names and values. One of a name's values must match, and "" matches a review without it."""
    since: int | None = None
    until: int | None = None
    """The first time that is left out."""
    problem: str | None = None
    """An id from the catalogue."""
    group: str | None = None
    vote: Polarity | None = None
    """The review's vote on `group`, or on any group if none is given."""
    complaining: bool = False
    """Only those with a negative vote or a problem."""
    sentiment: Polarity | None = None
    most_stars: float | None = None
    """Only those that the customer rated this or lower, to the nearest star."""
    danger: tuple[str, ...] = ()
    """Any of these severities."""
    search: str | None = None
    """Words or "quoted phrases" that the text must all hold."""
    ids: tuple[str, ...] | None = None
    keys: bytes | None = None
    """The store's own row keys, packed as int64: how a report lists the reviews of a cluster."""

    def narrowed(self, **changes: object) -> "Selection":
        return msgspec.structs.replace(self, **changes)

    def sql(self) -> tuple[str, list[object]]:
        """A condition on the store's table, and the values of its placeholders."""
        tests: list[str] = []
        values: list[object] = []

        def add(test: str, *own: object) -> None:
            tests.append(test)
            values.extend(own)

        def among(column: str, allowed: tuple[object, ...]) -> None:
            add(f"{column} IN ({', '.join('?' * len(allowed)) or 'NULL'})", *allowed)

        if self.products:
            # Numbers are scanned many times faster than strings.
            among("product_key", tuple(key_of(product.encode()) for product in self.products))
        if self.category is not None:
            add("category = ?", self.category)
        for name in dict(self.attributes):
            allowed = tuple(value for each, value in self.attributes if each == name)
            among(f"coalesce({attribute_sql(name)}, '')", allowed)
        if self.since is not None:
            add("time >= ?", self.since)
        if self.until is not None:
            add("time < ?", self.until)
        if self.problem == ANY:
            add("len(problems) > 0")
        elif self.problem is not None:
            add("list_contains(problems, ?)", self.problem)
        if self.group or self.vote:
            groups = VOTE_COLUMNS[self.vote] if self.vote else " || ".join(VOTE_COLUMNS.values())
            if self.group in (None, ANY):
                add(f"len({groups}) > 0")
            else:
                add(f"list_contains({groups}, ?)", self.group)
        if self.complaining:
            add("complains")
        if self.sentiment:
            add("sentiment = ?", self.sentiment)
        if self.most_stars is not None:
            add("rating < ? + 0.5", self.most_stars)
        if ANY in self.danger:
            add("severity IS NOT NULL")
        elif self.danger:
            among("severity", self.danger)
        if self.ids is not None:
            among("id", self.ids)
        if self.keys is not None:
            keys = msgspec.json.encode(memoryview(self.keys).cast("q").tolist()).decode()
            add("key IN (SELECT unnest(?::JSON::BIGINT[]))", keys)
        if self.search:
            from reviewpulse.reporting.search import terms

            for term, pattern in terms(self.search):
                if r"\b" in pattern:
                    add("if(contains(folded, ?), regexp_matches(folded, ?), false)", term, pattern)
                else:
                    add("contains(folded, ?)", term)
        return " AND ".join(tests) or "true", values


def attribute_sql(name: str) -> str:
    """The usual attributes have columns, which are many times faster than the map of the others."""
    if name in USUAL_ATTRIBUTES:
        return name
    return f"attributes[decode(unhex('{name.encode(errors='replace').hex()}'))]"


def column_sql(name: str) -> str:
    """What reviews are split by: an attribute, the category, or the product's key. Null if none."""
    known = {"product": f"nullif(product_key, {key_of(b'')})", "category": "category"}
    return known.get(name) or attribute_sql(name)


def key_of(name: bytes) -> int:
    return int.from_bytes(blake2b(name, digest_size=8).digest(), signed=True)
