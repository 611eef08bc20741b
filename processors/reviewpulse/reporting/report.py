"""Builds a report from the store."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, timedelta, tzinfo
from itertools import pairwise
from typing import TYPE_CHECKING

from reviewpulse.epoch import milliseconds, moment
from reviewpulse.errors import ReviewPulseError
from reviewpulse.records.result import OTHER
from reviewpulse.reporting.catalogue import Catalogue
from reviewpulse.reporting.changes import find_changes
from reviewpulse.reporting.clusters import (
    Cluster,
    is_worth_listing,
    mean_meaning,
    named,
    vectors_of,
)
from reviewpulse.reporting.filed import Filed
from reviewpulse.reporting.periods import edges, start_of, unit_for
from reviewpulse.reporting.questions import LARGE_STORE, Count, Periods, Questions
from reviewpulse.reporting.quotes import Statement, best_quotes, quote
from reviewpulse.reporting.records import (
    DangerReport,
    Dangers,
    Language,
    Period,
    Praise,
    Problem,
    Report,
)
from reviewpulse.reporting.scope import day_of, previous_start
from reviewpulse.reporting.segments import UNITS, compare, find_segments
from reviewpulse.reporting.selection import ANY, DANGEROUS, Selection
from reviewpulse.reporting.statistics import FEW
from reviewpulse.reporting.stored import OVERALL

if TYPE_CHECKING:
    from reviewpulse.aspects.taxonomy import Taxonomy

_CANDIDATES = 40
"""A problem's quotes are chosen from so many of its newest reviews."""
_SCATTERED_CANDIDATES = 600
"""In a large store each takes a millisecond to read, so the problems share this many."""
_LEAST_CANDIDATES = 3
_RECENT_REVIEWS = 20_000
"""Praise is quoted from the last periods that have so many reviews."""
_PRAISED, _DANGER_REPORTS, _DANGER_PRODUCTS = 10, 50, 10


def build_report(
    ask: Questions,
    selection: Selection,
    names: "Taxonomy | Catalogue",
    *,
    zone: tzinfo = UTC,
    by: str | None = None,
    language: Language | None = None,
    list_ids: bool = False,
) -> Report:
    """The report on these reviews. `scope.checked` tells a user what is wrong with a selection.

    Several products are compared unless `by` names something else. The language is that of most
    reviews unless it is given. `list_ids` fills each `review_ids`.
    """
    catalogue = names if isinstance(names, Catalogue) else Catalogue.of(names)
    ask = ask if selection.search else ask.about(selection.products)
    history = selection.narrowed(since=None, until=None)
    total = ask.total(history)
    if total.first is None or total.last is None:
        raise ReviewPulseError("there are no reviews to report on")
    since, until = selection.since, selection.until
    if since is None:
        since = start_of(day_of(total.first, zone), zone)
    if until is None:
        until = start_of(day_of(max(since, total.last), zone) + timedelta(1), zone)
    since = min(since, until - 1)
    if not selection.products and (only := ask.only_product(history)):
        history = history.narrowed(products=(only,))
    builder = _Builder(ask, history, total, (since, until), zone)
    by = by or ("product" if len(selection.products) > 1 else None)
    report = builder.build(catalogue, by, language, list_ids)
    report.products, report.category = list(history.products), selection.category
    for name, value in selection.attributes:
        report.where.setdefault(name, []).append(value)
    own = report.selections[None] = selection.narrowed(since=since, until=until)
    for problem in report.problems:
        if keys := builder.cluster_keys.get(problem.id):
            report.selections[problem.id] = own.narrowed(keys=keys)
        else:
            report.selections[problem.id] = own.narrowed(problem=problem.id)
    return report


class _Builder:
    """The steps of one report, and the periods that they share."""

    def __init__(
        self, ask: Questions, history: Selection, total: Count, span: tuple[int, int], zone: tzinfo
    ) -> None:
        self.ask, self.history, self.total, self.zone = ask, history, total, zone
        self.since, self.until = span
        self.current = history.narrowed(since=self.since, until=self.until)
        self.both = self.current.narrowed(since=previous_start(*span, zone))
        self.is_scattered = ask.size(Selection()) >= LARGE_STORE
        self.clusters: dict[str, Cluster] = {}
        self.cluster_keys: dict[str, bytes] = {}

    def build(
        self, catalogue: Catalogue, by: str | None, language: Language | None, list_ids: bool
    ) -> Report:
        ask, unit = self.ask, unit_for(self.since, self.until)
        inner = edges(self.since, self.until, unit, self.zone)[1:-1]
        assert self.both.since is not None
        # The previous period is counted as one more, in front of the timeline's.
        periods = Periods((self.both.since, self.since, *inner, self.until))
        counted = ask.count(self.history, periods)
        counts = {count.keys[0]: count.reviews for count in counted}
        previous, *timeline = [
            Period(moment(start), moment(end), counts.get(start, 0))
            for start, end in pairwise(periods.edges)
        ]
        own_counts = [count for count in counted if count.keys[0] >= self.since]
        period = Period(moment(self.since), moment(self.until), sum(p.reviews for p in timeline))
        ratings = ask.ratings(self.current)
        language = language or self._language()

        columns = ask.attributes(self.both) + ["product"] * (len(self.history.products) != 1)
        wanted = {*columns, by or "day"} - set(UNITS)
        filed = Filed(ask, self.both, self.since, sorted(wanted), list_ids)
        statements = self._statements(filed)
        trends = filed.trends(periods.edges)
        compared, changes = find_changes(previous, timeline, trends)
        problems = [
            self._problem(name, trends[name][1:], period.reviews, catalogue, language)
            for name in statements
        ]
        problems.sort(key=lambda problem: (-problem.reviews, problem.id))
        ids, costs = filed.review_ids() if list_ids else {}, filed.costs(ratings)
        for problem in problems:
            problem.change = changes.get(problem.id)
            if problem.change and previous.reviews:
                problem.previous_share = problem.change.before.share
            problem.star_cost, problem.star_cost_margin = costs.get(problem.id) or (None, None)
            own = statements[problem.id]
            problem.quotes = best_quotes(own, mean_meaning(own))
            problem.review_ids = ids.get(problem.id, [])
        self._place(filed, problems, columns, bool(previous.reviews))
        span = self.since, self.until
        comparison = compare(ask, filed, self.current, by, span, self.zone) if by else None

        praise = self._praise(timeline)
        dangers = self._dangers(sum(count.dangers for count in own_counts), list_ids)
        products = {*self.history.products, *dangers.products}
        products |= {p.segment.value for p in problems if p.segment}
        products |= {side.value for side in comparison.sides} if comparison else set()
        groups = {problem.group for problem in problems} | {each.group for each in praise}
        groups |= set(catalogue.groups)
        return Report(
            language=language,
            timezone=str(self.zone),
            products=[],
            category=None,
            where={},
            period=period,
            reviews=period.reviews,
            rated=ratings.number,
            rating=round(ratings.total / ratings.number, 6) if ratings.number else None,
            complaining=sum(count.complaining for count in own_counts),
            with_problem=filed.count_with_problem(),
            previous=previous if previous.reviews else None,
            compared=compared,
            unit=unit,
            timeline=timeline,
            problems=problems,
            praise=praise,
            dangers=dangers,
            comparison=comparison,
            group_names={group: catalogue.group(group) for group in sorted(groups)},
            product_names=ask.names(sorted(products)),
        )

    def _language(self) -> Language:
        counts = self.ask.sizes(self.current, "language")
        return "zh" if counts.get("zh", 0) > counts.get("en", 0) else "en"

    def _problem(
        self, name: str, trend: list[int], everyone: int, catalogue: Catalogue, language: Language
    ) -> Problem:
        group, names = catalogue.problem(name)
        if cluster := self.clusters.get(name):
            group, names = cluster.group, {"en": cluster.name, "zh": cluster.name}
        return Problem(
            id=name,
            name=names[language],
            names=names,
            group=group,
            source="cluster" if cluster else "catalogue",
            reviews=sum(trend),
            share=sum(trend) / everyone,
            small_count=sum(trend) < FEW,
            trend=trend,
            examples=cluster.examples if cluster else [],
        )

    def _statements(self, filed: Filed) -> dict[str, list[Statement]]:
        """Some of the period's complaints for each problem. This also files the clusters."""
        newest = {
            problem: filed.newest_keys(problem, self._candidates(len(rows) / len(filed.keys)))
            for problem, rows in filed.rows.items()
        }
        clusters = list(filed.clusters())
        keys = [key for own in newest.values() for key in own]
        keys += [key for _, typical in clusters for key, _ in typical]
        reviews = self.ask.by_key(keys, self.current)
        found = {
            problem: [
                (reviews[k], m) for k in own for m in reviews[k].mentions if m.problem == problem
            ]
            for problem, own in newest.items()
            if own
        }
        entries = [(len(filed.rows[name]), vectors_of(own)) for name, own in found.items()]
        for rows, places in clusters:
            typical = [(reviews[key], reviews[key].unlisted()[place]) for key, place in places]
            if is_worth_listing(typical, len(rows), entries):
                cluster = named(typical)
                filed.file(cluster.id, rows)
                found[cluster.id] = self.clusters.setdefault(cluster.id, cluster).typical
                self.cluster_keys[cluster.id] = filed.keys[filed.rows[cluster.id]].tobytes()
        return found

    def _candidates(self, share: float) -> int:
        if not self.is_scattered:
            return _CANDIDATES
        return min(_CANDIDATES, max(_LEAST_CANDIDATES, round(share * _SCATTERED_CANDIDATES)))

    def _place(
        self, filed: Filed, problems: list[Problem], columns: list[str], has_previous: bool
    ) -> None:
        """Give each problem the segment that it gathers in."""
        tested = [problem for problem in problems if not problem.small_count]
        segments = find_segments(self.ask, filed, self.current, columns, _ids(tested), False)
        # When nearly all have the new version, only the time before shows that it is to blame.
        risen = _ids([p for p in tested if p.change and p.change.verdict == "higher"])
        if has_previous:
            risen -= set(segments)
            segments |= find_segments(self.ask, filed, self.both, columns, risen, True)
        for problem in problems:
            problem.segment = segments.get(problem.id)

    def _praise(self, timeline: list[Period]) -> list[Praise]:
        sizes = self.ask.sizes(self.current, "positive")
        groups = [group for group in sizes if group not in (OVERALL, OTHER)][:_PRAISED]
        everyone = left = sum(period.reviews for period in timeline)
        recent = self.current
        for period in timeline:
            if left >= _RECENT_REVIEWS:
                recent = self.current.narrowed(since=milliseconds(period.since))
            left -= period.reviews
        keys = self.ask.newest_praise(recent, self._candidates(1 / _CANDIDATES))
        reviews = self.ask.by_key([key for group in groups for key in keys.get(group, ())], recent)
        praise = []
        for group in groups:
            own = [(reviews[key], m) for key in keys.get(group, ()) for m in reviews[key].mentions]
            said = [(r, m) for r, m in own if (m.group, m.polarity) == (group, "positive")]
            praise.append(Praise(group, sizes[group], sizes[group] / everyone, best_quotes(said)))
        return praise

    def _dangers(self, in_period: int, list_ids: bool) -> Dangers:
        ask, reported = self.ask, self.history.narrowed(danger=DANGEROUS)
        counts = ask.count(self.history.narrowed(danger=(ANY,)), "severity", "danger")
        grave = [count for count in counts if count.keys[0] in DANGEROUS]
        kinds: Counter[str] = Counter()
        for count in grave:
            kinds[count.keys[1]] += count.reviews
        times = [moment(t) for count in grave for t in (count.first, count.last) if t is not None]
        products = ask.sizes(reported, "product", _DANGER_PRODUCTS) if grave else {}
        return Dangers(
            reviews=kinds.total(),
            of=self.total.reviews,
            in_period=in_period,
            ailments=sum(count.reviews for count in counts) - kinds.total(),
            first=min(times, default=None),
            last=max(times, default=None),
            kinds=dict(kinds.most_common()),
            products={product: size for product, size in products.items() if product},
            newest=[
                DangerReport(found.kind, found.severity, quote(review, found.span))
                for review in (ask.reviews(reported, _DANGER_REPORTS) if grave else ())
                if (found := review.danger)
            ],
            review_ids=ask.ids(reported) if list_ids and grave else [],
        )


def _ids(problems: Sequence[Problem]) -> set[str]:
    return {problem.id for problem in problems}
