"""Words of complaint that a category has hardly seen, and now sees often."""

from collections import Counter
from math import comb, log

import msgspec

from reviewpulse.monitor.book import State
from reviewpulse.monitor.cases import Case, Cases, expect, observe
from reviewpulse.monitor.complaints import Complaint
from reviewpulse.monitor.marks import NAME
from reviewpulse.monitor.tables import Table
from reviewpulse.records.alert import Reason
from reviewpulse.records.result import OTHER

_LEAST_USES = 6
_KEPT_USES = 16
_LEAST_HISTORY = 100
"""Reviews. Before so many, every word is new."""
_MOST_USUAL = 0.005
_LEAST_GROWTH = 10
_SURPRISE = 19.0
"""Chance passes it once in 180 million tries, and each word of each complaint is a few."""
_COMPANION = 8.0
_MOST_WORDS = 5


class Scope(msgspec.Struct, array_like=True, gc=False):
    """One category in one language. Its clock is its count of reviews, so any volume works."""

    seen: int = 0
    reviews: int = 0
    models: list[str] = []
    start: int = 0
    """The count at which a model was new. Another model may find other words in the same text."""


class Usage(msgspec.Struct, array_like=True, gc=False):
    seen: int = 0
    earlier: int = 0
    places: list[int] = []
    """The scope's count at each of the last uses."""
    marks: list[bytes] = []
    start: int = 0
    """The count since which `earlier` was taken, if the word has emerged before."""


class Emerging:
    def __init__(self, state: State, cases: Cases) -> None:
        self.scopes = Table(state, b"s", Scope, Scope)
        self.usages = Table(state, b"w", Usage, Usage)
        self._cases = cases
        self._weakened: list[Case] = []
        self._open: dict[str, list[Case]] = {}
        for case in cases.open.values():
            if case.alert.kind == "emerging":
                self._open.setdefault(case.subject.partition(" ")[2], []).append(case)

    def add(self, complaint: Complaint, mark: bytes) -> None:
        """Takes every review, since those without words are what the rates are taken over."""
        excerpt, now = complaint.excerpt, self._cases.now
        name = f"{excerpt.language} {complaint.category}"
        scope = self.scopes.open(name)
        if excerpt.model not in scope.models:
            # Two are kept, since workers swap one after another.
            scope.models, scope.start = [excerpt.model, *scope.models[:1]], scope.reviews
        scope.seen = now
        place = scope.reviews = scope.reviews + 1
        live, short = mark[-1], mark[:NAME]
        rises = []
        for word in excerpt.words:
            usage = self.usages.open(f"{word} {name}")
            usage.seen = now
            if not live:
                usage.earlier += 1
                continue
            places = usage.places
            places.append(place)
            usage.marks.append(short)
            if len(places) > _KEPT_USES:
                del places[0], usage.marks[0]
                usage.earlier += 1
            if len(places) >= _LEAST_USES and usage.earlier <= _MOST_USUAL * place:
                rises.append((*_rise(usage, scope), word))
        for case in self._open.get(name, ()):
            if live and case.alert.words[0] in excerpt.words:
                self._count(case, 1, scope)
                self._cases.note(case, [mark])
        if rises and max(rises)[0] >= _SURPRISE:
            self._raise(sorted(rises, reverse=True), name, scope)

    def withdraw(self, complaint: Complaint, mark: bytes) -> None:
        name, short = f"{complaint.excerpt.language} {complaint.category}", mark[:NAME]
        for word in complaint.excerpt.words:
            usage = self.usages.open(f"{word} {name}")
            case = self._cases.find("emerging", f"{word} {name}")
            if short in usage.marks:
                index = usage.marks.index(short)
                del usage.places[index], usage.marks[index]
            elif usage.earlier:
                usage.earlier -= 1
            if case and (short in case.marks or case.alert.observed_count > len(case.marks)):
                case.marks = [other for other in case.marks if other != short]
                self._count(case, -1, self.scopes.open(name))
                self._cases.note(case, news=False)
                self._weakened.append(case)

    def weigh_withdrawals(self) -> None:
        while self._weakened:
            case = self._weakened.pop()
            if case.alert.observed_count <= _LEAST_USES // 2 and case.alert.id in self._cases.open:
                self.end(case, "withdrawn", self._cases.now)

    def end(self, case: Case, reason: Reason, time: int) -> None:
        name = case.subject.partition(" ")[2]
        self._open[name].remove(case)
        if not self._open[name]:
            del self._open[name]
        self._cases.resolve(case, reason, time)

    def _count(self, case: Case, change: int, scope: Scope) -> None:
        reviews = scope.reviews - self.usages.open(case.subject).start
        observe(case.alert, case.alert.observed_count + change, reviews)

    def _raise(self, rises: list[tuple[float, int, str]], name: str, scope: Scope) -> None:
        cases, (_, uses, word) = self._cases, rises[0]
        usage = self.usages.open(f"{word} {name}")
        marks, before = sorted(usage.marks[-uses:]), usage.places[-uses] - 1
        earlier = usage.earlier + len(usage.places) - uses
        history = before - max(usage.start, scope.start)
        # The same reviews make several words new, and are one alert.
        if any(
            case.alert.words[0] == word or 3 * len({*marks} & {*case.marks}) >= uses
            for case in self._open.get(name, ())
        ):
            self._settle(usage, uses)
            return
        complaints = [found for mark in marks if (found := cases.complaints.get(mark))]
        products = {complaint.product_id for complaint in complaints}
        excerpts = [complaint.excerpt for complaint in complaints]
        groups = Counter(one.group_near(one.text.lower().find(word)) for one in excerpts)
        about = (
            products.pop() if len(products) == 1 else None,
            name.partition(" ")[2],
            next((group for group, _ in groups.most_common() if group), OTHER),
        )
        case = cases.create("emerging", f"{word} {name}", about, marks[0], marks[-1])
        case.alert.words = [w for surprise, _, w in rises if surprise >= _COMPANION][:_MOST_WORDS]
        self._open.setdefault(name, []).append(case)
        self._settle(usage, uses)
        observe(case.alert, uses, scope.reviews - before)
        expect(case.alert, earlier, history)
        cases.note(case, marks)
        cases.publish(case)

    @staticmethod
    def _settle(usage: Usage, uses: int) -> None:
        """From now on its usual rate is the one since it emerged, so it is not news twice."""
        usage.start = usage.places[-uses] - 1
        usage.earlier, usage.places, usage.marks = uses, [], []


def _rise(usage: Usage, scope: Scope) -> tuple[float, int]:
    """How unlikely it is that so many of the word's uses are the newest, and how many are."""
    start, places = max(usage.start, scope.start), usage.places
    reviews, best = scope.reviews - start, (0.0, 0)
    if (scope.reviews - places[-_LEAST_USES]) * 2 > reviews:
        return best
    for uses in range(_LEAST_USES, len(places) + 1):
        span = scope.reviews - places[-uses] + 1
        history, earlier = reviews - span, usage.earlier + len(places) - uses
        if (
            history >= _LEAST_HISTORY
            and earlier <= _MOST_USUAL * history
            and uses * history >= _LEAST_GROWTH * earlier * span
        ):
            best = max(best, (uses * log(reviews / span) - log(comb(uses + earlier, uses)), uses))
    return best
