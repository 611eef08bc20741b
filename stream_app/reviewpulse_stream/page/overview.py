"""What the page and the terminal summaries show: aspects, products and topics, worst first."""

import heapq
import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from itertools import accumulate

import msgspec

from reviewpulse.privacy import mask
from reviewpulse.records.aggregate import Aggregate
from reviewpulse.records.result import OTHER
from reviewpulse.records.topic import Topic
from reviewpulse_stream.page.board import MAX_CELLS, Board

_STEPS = 28
_ASPECTS = 50
_PRODUCTS = 10
_TOPICS = 9
_CLEAR_RISE = 4.0
"""In standard errors. It is high because the best of many splits is taken, in many rows."""

_Key = tuple[str, str]


class Rise(msgspec.Struct):
    """The point after which complaints were clearly more common."""

    since: datetime
    before: tuple[int, int]
    """Negative votes, and all votes."""
    after: tuple[int, int]


class Row(msgspec.Struct, kw_only=True):
    product_id: str | None
    group: str
    positive: int
    neutral: int
    negative: int
    trend: list[tuple[int, int]]
    """Negative votes and all votes, in each step of the period."""
    rise: Rise | None


class Ranking(msgspec.Struct, kw_only=True):
    start: datetime
    end: datetime
    step_seconds: int
    subjects: int
    """How many categories or products have votes."""
    votes: int
    negative: int
    partial: bool
    rows: list[Row]


class TopicCard(msgspec.Struct):
    name: str
    category: str
    words: list[str]
    polarity: str
    share: float
    trend: float
    emerging: bool


class Standings:
    def __init__(self, max_cells: int = MAX_CELLS) -> None:
        self.boards = {"category": Board(max_cells), "product": Board(max_cells)}

    def update(self, aggregate: Aggregate) -> None:
        self.boards[aggregate.scope].update(aggregate)

    def copy(self) -> "Standings":
        """One that another thread can rank while this one goes on changing."""
        other = Standings()
        other.boards = {scope: board.copy() for scope, board in self.boards.items()}
        return other

    def aspects(self) -> Ranking | None:
        """Every review has a category, so the categories add up to the whole."""
        return _rank(self.boards["category"], lambda key: ("", key[1]), _most_complaints)

    def products(self) -> Ranking | None:
        return _rank(self.boards["product"], lambda key: key, _worst_of_each_product)


def topic_cards(topics: Iterable[Topic]) -> list[TopicCard]:
    """Emerging topics, then those that are large, negative and growing."""
    chosen = heapq.nlargest(
        _TOPICS, topics, lambda t: (t.emerging, t.share * (1 - t.membership) * t.trend)
    )
    return [
        TopicCard(
            mask(topic.name),
            topic.category,
            [mask(entry.word) for entry in topic.words[:8]],
            topic.polarity,
            topic.share,
            topic.trend,
            topic.emerging,
        )
        for topic in chosen
    ]


def _most_complaints(totals: dict[_Key, list[int]]) -> list[_Key]:
    ranked = sorted(totals, key=lambda key: (-totals[key][2], -sum(totals[key]), key))
    # `other` is many small aspects together, so it is no answer to which one is worst.
    return sorted(ranked[:_ASPECTS], key=lambda key: key[1] == OTHER)


def _worst_of_each_product(totals: dict[_Key, list[int]]) -> list[_Key]:
    # Complaints times their share: a count alone would list best sellers, a share alone one-offs.
    worst: dict[str, tuple[float, _Key]] = {}
    for key, votes in totals.items():
        if votes[2]:
            entry = -(votes[2] ** 2) / sum(votes), key
            worst[key[0]] = min(entry, worst.get(key[0], entry))
    return [key for _, key in heapq.nsmallest(_PRODUCTS, worst.values())]


def _rank(
    board: Board,
    row_of: Callable[[_Key], _Key],
    choose: Callable[[dict[_Key, list[int]]], list[_Key]],
) -> Ranking | None:
    if not board.windows or board.window_seconds <= 0:
        return None
    first, end = min(board.windows), max(board.windows) + board.window_seconds
    step = math.ceil((end - first) / board.window_seconds / _STEPS) * board.window_seconds
    totals: dict[_Key, list[int]] = defaultdict(lambda: [0, 0, 0])
    subjects = set()
    for _, key, (positive, neutral, negative) in board.cells():
        subjects.add(key[0])
        total = totals[row_of(key)]
        total[0] += positive
        total[1] += neutral
        total[2] += negative

    trends = {key: [(0, 0)] * math.ceil((end - first) / step) for key in choose(totals)}
    for start, key, votes in board.cells():
        if trend := trends.get(row_of(key)):
            index = (start - first) // step
            trend[index] = trend[index][0] + votes[2], trend[index][1] + sum(votes)

    rows = [
        Row(
            product_id=key[0] or None,
            group=key[1],
            positive=totals[key][0],
            neutral=totals[key][1],
            negative=totals[key][2],
            trend=trend,
            rise=_find_rise(trend, first, step),
        )
        for key, trend in trends.items()
    ]
    return Ranking(
        start=datetime.fromtimestamp(first, UTC),
        end=datetime.fromtimestamp(end, UTC),
        step_seconds=step,
        subjects=len(subjects),
        votes=sum(map(sum, totals.values())),
        negative=sum(total[2] for total in totals.values()),
        partial=board.partial,
        rows=rows,
    )


def _find_rise(trend: list[tuple[int, int]], first: int, step: int) -> Rise | None:
    sums = list(accumulate(trend, lambda a, b: (a[0] + b[0], a[1] + b[1])))
    all_negative, all_votes = sums[-1]
    if not 0 < all_negative < all_votes:
        return None
    variance = all_negative / all_votes * (1 - all_negative / all_votes)
    best, rise = _CLEAR_RISE, None
    for steps, (negative, votes) in enumerate(sums, 1):
        after = all_negative - negative, all_votes - votes
        if votes and after[1]:
            error = math.sqrt(variance * (1 / votes + 1 / after[1]))
            if (score := (after[0] / after[1] - negative / votes) / error) >= best:
                since = datetime.fromtimestamp(first + steps * step, UTC)
                best, rise = score, Rise(since, (negative, votes), after)
    return rise
