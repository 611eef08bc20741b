"""Turns what a user asks for into a selection, or into an error that lists what exists."""

from collections.abc import Sequence
from datetime import date, datetime, timedelta, tzinfo

from reviewpulse.epoch import milliseconds, moment
from reviewpulse.errors import ReviewPulseError
from reviewpulse.reporting.periods import start_of
from reviewpulse.reporting.questions import Attribute, Questions, Split
from reviewpulse.reporting.segments import COLUMNS, MAX_SIDES, UNITS, release_of
from reviewpulse.reporting.selection import Selection

_LISTED = 20


def read_time(text: str, zone: tzinfo, *, end: bool = False) -> int:
    """A date or a time in ISO form. As an end, a date takes in its whole day."""
    try:
        if len(text) <= len("2027-01-31"):
            time = datetime.combine(date.fromisoformat(text) + timedelta(end), datetime.min.time())
        else:
            time = datetime.fromisoformat(text)
        if not 1000 <= time.year <= 9000:
            raise ValueError
    except (ValueError, OverflowError):
        raise ReviewPulseError(
            f"{text!r} is not a date; write it as 2027-01-31, or 2027-01-31T08:00 for a time"
        ) from None
    return milliseconds(time if time.tzinfo else time.replace(tzinfo=zone))


def checked(ask: Questions, wanted: Selection, zone: tzinfo, by: str | None = None) -> Selection:
    """The selection, if each of its parts exists. A version such as 5.3 takes in its builds."""
    if len(wanted.products) > MAX_SIDES:
        raise ReviewPulseError(f"name at most {MAX_SIDES} products")
    scope = Selection(products=tuple(dict.fromkeys(wanted.products)))
    everyone, ask = ask, ask.about(scope.products)
    known = ask.sizes(scope, "product") if scope.products else {}
    if unknown := [product for product in scope.products if product not in known]:
        raise _unknown_product(everyone, unknown[0])
    if not scope.products and not ask.size(scope):
        raise ReviewPulseError("there are no reviews to report on")
    if wanted.category is not None:
        if wanted.category not in (categories := _values(ask, scope, "category")):
            raise _missing(f"the category {wanted.category!r}", "categories", categories)
        scope = scope.narrowed(category=wanted.category)

    others = (*COLUMNS, *UNITS)
    if names := {name for name, _ in wanted.attributes} | ({by} - {None, *others}):
        attributes = ask.attributes(scope)
        for name in sorted(map(str, names - set(attributes))):
            choices = [*attributes, *others] if name == by else attributes
            raise _missing(f"the attribute {name!r}", "choices", choices)
    pairs: list[tuple[str, str]] = []
    for name, value in wanted.attributes:
        values = _values(ask, scope, Attribute(name))
        own = [v for v in values if value == v or (name == "version" and value == release_of(v))]
        own = own or [each for each in values if each.casefold() == value.casefold()]
        if not own:
            raise _missing(f"{name}={value}", "values", [each for each in values if each])
        pairs += [(name, each) for each in own]
    scope = scope.narrowed(attributes=tuple(pairs))

    selection = wanted.narrowed(products=scope.products, attributes=scope.attributes)
    if selection != Selection(products=scope.products) and not ask.size(selection):
        history = ask.total(selection.narrowed(since=None, until=None))
        if history.first is None or history.last is None:
            raise ReviewPulseError("no review meets all of these conditions")
        first, last = (day_of(time, zone) for time in (history.first, history.last))
        raise ReviewPulseError(f"no review has these dates; they run from {first} to {last}")
    return selection


def day_of(time: int, zone: tzinfo) -> date:
    return moment(time).astimezone(zone).date()


def previous_start(since: int, until: int, zone: tzinfo) -> int:
    """The start of the period before: as many whole months or days, or else as long a time."""
    first, after = day_of(since, zone), day_of(until, zone)
    if (start_of(first, zone), start_of(after, zone)) != (since, until):
        return since - (until - since)
    if first.day == after.day == 1:
        year, month = divmod(2 * _month(first) - _month(after), 12)
        return start_of(date(max(2, year), month + 1, 1), zone)
    return start_of(date.fromordinal(max(999, 2 * first.toordinal() - after.toordinal())), zone)


def _month(day: date) -> int:
    return 12 * day.year + day.month - 1


def _values(ask: Questions, selection: Selection, split: Split) -> list[str]:
    return list(ask.sizes(selection, split))


def _unknown_product(ask: Questions, product: str) -> ReviewPulseError:
    found, total = ask.find_products(product[:100], _LISTED)
    kind = "products like it"
    if not found:
        (found, total), kind = ask.find_products("", _LISTED), "products"
    names = [f"{each.id} ({each.name[:40]})" if each.name else each.id for each in found]
    return _missing(f"the product {product!r}", kind, names, total)


def _missing(what: str, kind: str, choices: Sequence[str], total: int = 0) -> ReviewPulseError:
    rest = max(total, len(choices)) - _LISTED
    listed = ", ".join(choices[:_LISTED]) + (f" and {rest:,} more" if rest > 0 else "")
    return ReviewPulseError(
        f"no review has {what}; " + (f"the {kind} are {listed}" if listed else "they have none")
    )
