"""Chooses a file's columns by their names and by the contents of its first rows."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime

from reviewpulse.intake import values
from reviewpulse.intake.contents import Column
from reviewpulse.intake.envelopes import ChangedRow
from reviewpulse.intake.errors import BadRecord, shortened
from reviewpulse.intake.fields import (
    ATTRIBUTE,
    FIELDS,
    MAX_COLUMNS,
    Columns,
    FieldFinder,
    best_columns,
    is_about_games,
    usual_rank,
)
from reviewpulse.intake.names import SCORED_FIELDS, SURE, UNKNOWN, concepts, name_score, plain
from reviewpulse.intake.times import is_time

_FIRST = ("deleted", "follow_up", "mentions", "text", "updated_at", "id", "product_id")
"""Later fields are judged in the light of these."""
_OWN_NAME = 2
"""What a column gains by having the very name of the field."""
_MANY = 10

_Judge = Callable[[str, Column, float | None], float | None]
"""From a column's name, its contents and its name's score, to its score. None rules it out."""


class ColumnChooser:
    """Gives each field in turn the free column that fits it best."""

    def __init__(self, rows: Sequence[Mapping[str, object]], fields: FieldFinder) -> None:
        keys = list(dict.fromkeys(key for row in rows for key in row))
        self._taken = fields.from_settings(keys)
        keys = [*keys[:MAX_COLUMNS], *(key for named in self._taken.values() for key in named)]
        self.table = {key: Column([row.get(key) for row in rows]) for key in keys}
        self._fields = fields
        self._is_change_log = any(isinstance(row, ChangedRow) for row in rows)
        self._judges: dict[str, _Judge] = {
            "text": self._text,
            "title": self._title,
            "follow_up": self._flag,
            "follow_up_text": self._words,
            "id": self._id,
            "product_id": self._product,
            "product_name": self._product_name,
            "timestamp": self._time,
            "updated_at": self._updated,
            "rating": self._rating,
            "attributes.variant": self._variant,
        }

    def choose(self) -> Columns:
        """Raises `BadRecord` if two columns could as well be the text."""
        taken = self._taken
        for field in dict.fromkeys((*_FIRST, *FIELDS)):
            if field not in self._fields.chosen and (scores := self._scores(field)):
                taken[field] = best_columns(field, scores)
                if field == "text":
                    self._refuse_tie(scores)
        lacks_text = "text" not in taken and "text" not in self._fields.chosen
        if lacks_text and (last_resort := taken.pop("title", ()) or self._text_by_name()):
            taken["text"] = last_resort
        if "timestamp" in taken and "timestamp" not in self._fields.chosen:
            taken["timestamp"] += self._clock_of(taken["timestamp"][0])
        return taken

    def _scores(self, field: str) -> dict[str, float]:
        judge = self._judges.get(field, self._label if field in SCORED_FIELDS else self._named)
        # A shop may be both what is reviewed and the seller; an only date both times.
        shared = {"attributes.seller": "product_id", "timestamp": "updated_at"}.get(field)
        used = {
            key
            for other, keys in self._taken.items()
            if other != shared and (field.startswith(ATTRIBUTE) or not other.startswith(ATTRIBUTE))
            for key in keys
        }
        scores = {}
        for key, column in self.table.items():
            named = name_score(field, key) if field in SCORED_FIELDS else None
            if (rank := usual_rank(field, key)) is not None:
                named = max(named or 0, SURE) + 0.1 / (rank + 1) + _OWN_NAME * (key == field)
            if field in ("rating", "title") and column.is_starred:
                scores[key] = SURE - 0.5
            elif key in used or (not column.values and (named or 0) < SURE):
                continue
            elif (score := judge(key, column, named)) is not None:
                # A column that is empty so far is the last resort.
                scores[key] = score if column.values or field == "text" else score / 100
        return scores

    def _column(self, field: str) -> Column | None:
        return self.table[self._taken[field][0]] if field in self._taken else None

    def _named(self, key: str, column: Column, named: float | None) -> float | None:
        return named

    def _flag(self, key: str, column: Column, named: float | None) -> float | None:
        return named if named and column.share("words") < 0.5 else None

    def _words(self, key: str, column: Column, named: float | None) -> float | None:
        if named is None or (column.values and column.share("words", "option") < 0.3):
            return None
        return named + column.prose

    def _label(self, key: str, column: Column, named: float | None) -> float | None:
        if named is None or UNKNOWN in concepts(key) or column.share("link", "list", "flag") > 0.5:
            return None
        return named

    def _variant(self, key: str, column: Column, named: float | None) -> float | None:
        is_labelled = all(":" in text or "：" in text for text in column.texts if text)
        if concepts(key) <= {UNKNOWN, "variant"} and is_labelled and column.share("option") > 0.8:
            return named or (1 if column.variety <= 0.5 else None)
        return self._label(key, column, named)

    def _text(self, key: str, column: Column, named: float | None) -> float | None:
        if named is None:
            unnamed = concepts(key) <= {UNKNOWN} or key.endswith(("?", "？"))
            return 3 * column.words / (column.words + 6) if unnamed and column.words > 1 else None
        if key == "text" or not column.values or column.share("words", "option") >= 0.3:
            return named + 4 * column.prose
        # Numbers under a name such as `feedback` are votes. Under `content` they may be 666.
        return 0 if "text" in concepts(key) and column.variety == 1 else None

    def _text_by_name(self) -> tuple[str, ...]:
        """A column with a usual name for text. A few reviews such as `No.1` look like codes."""
        named = (key for key in self.table if usual_rank("text", key) is not None)
        return tuple(key for key in named if self.table[key].share("code"))[:1]

    def _refuse_tie(self, scores: dict[str, float]) -> None:
        best, *others = sorted(scores, key=scores.__getitem__, reverse=True)
        if not others or usual_rank("text", best) is not None or "side" in concepts(best):
            return
        first, second = self.table[best], self.table[others[0]]
        close = scores[best] - scores[others[0]] < 0.5 and second.words > first.words / 2
        if close and first.texts != second.texts:
            a, b = shortened(best, 60), shortened(others[0], 60)
            raise BadRecord(
                "missing_text",
                f"the text may be in column {a!r} or {b!r}; "
                f"choose with --field 'text={a}', or read both with --field 'text={a}+{b}'",
            )

    def _title(self, key: str, column: Column, named: float | None) -> float | None:
        if key.isdecimal():  # Without a header. A person's name is shorter.
            return 1 if column.words >= 3 and column.variety > 0.8 else None
        if (named or 0) < SURE - 1 or self._names_product(key):
            return None
        return self._words(key, column, named)

    def _names_product(self, key: str) -> bool:
        """Whether a bare `title` or `name` is the product's, which it is if it goes with it."""
        if concepts(key) not in ({"title"}, {"name"}) or plain(key) not in (
            "title",
            "name",
            "标题",
        ):
            return False
        if self._is_outside(key) or (plain(key) == "title" and is_about_games(self.table)):
            return True
        names, product = self.table[key].texts, self._column("product_id")
        pairs = [
            (name, product.texts[row] if product else "")
            for row, name in enumerate(names)
            if not values.is_filler(name)
        ]
        distinct = len(set(pairs))
        if product:
            return distinct < len(pairs) and distinct == len({owner for _, owner in pairs})
        # Customers called Anonymous repeat too, and so do titles such as Great.
        return bool(pairs) and distinct <= len(pairs) / (2 if plain(key) != "name" else _MANY)

    def _is_outside(self, key: str) -> bool:
        """Whether it is a product's column, as `id` is beside `reviews.text` and `reviews.id`."""
        group, dot, _ = self._taken.get("text", ("",))[0].rpartition(".")
        return bool(dot) and group.endswith("s") and "review" in concepts(group) and "." not in key

    def _id(self, key: str, column: Column, named: float | None) -> float | None:
        if named is None or UNKNOWN in concepts(key) or column.share("list", "flag", "date") > 0.5:
            return None
        is_vague = not plain(key).endswith(("id", "id.label")) and "review" not in concepts(key)
        if usual_rank("id", key) is None and (is_vague or column.variety < 1 or column.counts_rows):
            return None
        # Crawlers put a buyer's starred nickname under `id`.
        is_nickname = any("**" in text for text in column.texts)
        if is_nickname or self._is_outside(key) or self._joins_reviews(key, column):
            return None
        return named - (_OWN_NAME + 1) * column.counts_rows

    def _joins_reviews(self, key: str, ids: Column) -> bool:
        """Whether rows that share this id are different reviews, and not one review's edits."""
        text = self._column("text")
        if not text or self._is_change_log or self._taken.keys() & {"deleted", "follow_up"}:
            return False

        def changes(other: Column) -> int:
            pairs = {pair for pair in zip(ids.texts, other.texts, strict=True) if all(pair)}
            return len(pairs) - len({name for name, _ in pairs})

        if not (edits := changes(text)):
            return False
        people = ({"person"}, {"person", "id"}, {"person", "name"})
        if any(
            changes(self.table[name]) > edits / 2 for name in self.table if concepts(name) in people
        ):
            return True
        own_format = (key, self._taken["text"]) == ("id", ("text",))
        if "updated_at" in self._taken and (own_format or "review" in concepts(key)):
            return False
        return edits > len(ids.values) / 2 and (edits >= _MANY or not own_format)

    def _product(self, key: str, column: Column, named: float | None) -> float | None:
        found = concepts(key)
        if key == "product_id":
            return named
        if column.share("link", "list", "flag", "date") > 0.5:
            return None
        if named is None and any("**" in text for text in column.texts):
            return None
        is_variant = column.share("option") > 0.5 or column.names_colours
        if is_variant and not found & {"name", "title"} and "sku" in found:
            return None
        # `Product quality` is a score.
        if UNKNOWN in found and not found & {"id", "sku"} and column.share("number") > 0.5:
            return None
        if named is not None:
            if "sku" in found and column.share("words") > 0.5:
                return named - 2.5
            return named - 2 * (column.share("option") > 0.5)
        if self._names_product(key):
            return 2.2
        if found == {"id"} and self._is_outside(key):
            return 5.5
        # Such as `Clothing ID`, or an `id` that was found to repeat.
        if found - {UNKNOWN} in ({"id"}, {"name"}) and found != {"name"} and column.variety <= 0.5:
            return None if found == {"id"} and column.counts_rows else 1 + ("id" in found) / 2
        return None

    def _product_name(self, key: str, column: Column, named: float | None) -> float | None:
        if "product_id" not in self._taken:
            return None
        # `shop_name` goes with `shop_id`, and `course_name` with `course_id`.
        owner = self._taken["product_id"][0]
        stem = plain(owner).removesuffix("id")
        if self._names_product(key) or (stem and plain(key) in (stem + "name", stem + "名称")):
            return SURE
        return self._label(key, column, named)

    def _time(self, key: str, column: Column, named: float | None) -> float | None:
        if named is None:
            return 1.5 if concepts(key) <= {UNKNOWN} and column.share("date") > 0.8 else None
        if key == "updated_at" or column.share("clock") > 0.5:
            return 0 if key == "timestamp" else None
        readable = sum(map(is_time, column.examined)) / max(len(column.examined), 1)
        if key == "timestamp" or readable >= 0.5:
            # Of two that can be read, the one with the hour is better, and best with its zone.
            return named + 5 * readable + _has_hours(column) + column.share("number") / 4
        # Times that cannot be read must be reported, unless they are no times at all.
        return named / 10 if named >= SURE and not column.share("flag", "list") else None

    def _updated(self, key: str, column: Column, named: float | None) -> float | None:
        if self._is_outside(key):
            return None
        return (
            named if named and (key == "updated_at" or all(map(is_time, column.examined))) else None
        )

    def _clock_of(self, key: str) -> tuple[str, ...]:
        """The column with the time of day, where the date has none."""
        if _has_hours(self.table[key]):
            return ()
        clocks = [
            name
            for name, column in self.table.items()
            if (name_score("timestamp", name) or 0) >= SURE and column.share("clock") > 0.8
        ]
        return tuple(clocks[:1])

    def _rating(self, key: str, column: Column, named: float | None) -> float | None:
        if key.startswith("product."):  # Its mean.
            return None
        if key == "rating" or not column.values or (named is None and not key.isdecimal()):
            return named
        ratings = [r for value in column.examined if (r := values.read_rating(value)) is not None]
        if len(ratings) < len(column.examined) / 2:
            return None
        if len(ratings) > 1 and min(ratings) < 1 and max(ratings) <= 1:
            # Thumbs, or a model's score.
            return None
        stars = all(1 <= rating <= 5 for rating in ratings)
        if (named or 0) < SURE and not (stars and max(ratings) > 2):
            return None
        return (named or 0) + stars


def _has_hours(column: Column) -> bool:
    return any(
        value.time() != datetime.min.time()
        if isinstance(value, datetime)
        else ":" in str(value) or (str(value).isdecimal() and len(str(value)) > 8)
        for value in column.examined
    )
