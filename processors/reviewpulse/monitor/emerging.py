"""Words of complaint that a category has hardly seen, and now sees often."""

from collections import Counter
from functools import lru_cache

import msgspec

from reviewpulse.monitor.ballots import DAY
from reviewpulse.monitor.book import State
from reviewpulse.monitor.cases import Case, Cases, expect, observe, word_subject
from reviewpulse.monitor.complaints import Complaint
from reviewpulse.monitor.leads import follow_lead
from reviewpulse.monitor.marks import NAME
from reviewpulse.monitor.tables import Table
from reviewpulse.monitor.vocabulary import (
    KEPT,
    LEAST_USES,
    MOST_USUAL,
    USE,
    Page,
    page_of,
    use_at,
)
from reviewpulse.records.alert import Reason
from reviewpulse.records.result import OTHER

_SURPRISE = 17.0
"""Chance passes it once in 24 million tries, and a complaint is a few tries."""
_COMPANION = 8.0
"""Enough for another word of the same review to be named in the alert."""
_MOST_WORDS = 5


class Scope(msgspec.Struct, array_like=True, gc=False):
    """One category in one language. Its clock is its count of reviews, so any volume works."""

    seen: int = 0
    reviews: int = 0
    models: list[str] = []
    start: int = 0
    """The count at which a model was new. Another model may find other words in the same text."""


class Emerging:
    def __init__(self, state: State, cases: Cases) -> None:
        self.scopes = Table(state, b"s", Scope)
        self.pages = Table(state, b"w", Page, room=6000)
        self._cases = cases
        # Spares the look-up of about half of all words.
        self._familiar = lru_cache(maxsize=256)(lambda _: set[str]())
        self._familiar_until = 0
        self._weakened: list[Case] = []
        self._open: dict[str, list[Case]] = {}
        for case in cases.open.values():
            if case.alert.kind == "emerging":
                self._open.setdefault(_scope_name(case), []).append(case)

    def add(self, complaint: Complaint, mark: bytes) -> None:
        """Takes every review, since those without words are what the rates are taken over."""
        excerpt, now = complaint.excerpt, self._cases.now
        name = complaint.scope
        scope = self.scopes.open(name)
        if excerpt.model not in scope.models:
            # Two are kept, since workers swap one after another.
            scope.models, scope.start = [excerpt.model, *scope.models[:1]], scope.reviews
        scope.seen = now
        place = scope.reviews = scope.reviews + 1
        if not excerpt.words:
            return
        if now >= self._familiar_until:
            # A page that is never opened expires, and its common words would be new again.
            self._familiar.cache_clear()
            self._familiar_until = now + DAY
        live, use, common = mark[-1], use_at(place, mark), MOST_USUAL * place + LEAST_USES
        familiar, open_page, rises = self._familiar(name), self.pages.open, []
        for word in excerpt.words:
            if word in familiar:
                continue
            page = open_page(page_of(word) + name)
            page.seen = now
            earlier = page.earlier.get(word)
            if earlier is None:
                page.make_room()
                earlier = page.earlier[word] = 0
            if earlier > common:
                page.befriend(word)
                familiar.add(word)
            elif not live:
                page.earlier[word] = earlier + 1
            else:
                uses = page.uses.get(word, b"") + use
                if len(uses) > KEPT:
                    uses, page.earlier[word] = uses[USE:], earlier + 1
                page.uses[word] = uses
                if len(uses) >= LEAST_USES * USE:
                    rises.append((*page.rise(word, scope.start, place), word))
        for case in self._open.get(name, ()):
            if live and case.alert.words[0] in excerpt.words:
                self._count(case, 1, scope)
                self._cases.note(case, [mark])
        if rises and max(rises)[0] >= _SURPRISE:
            self._raise(sorted(rises, reverse=True), name, scope)

    def withdraw(self, complaint: Complaint, mark: bytes) -> None:
        name, short = complaint.scope, mark[:NAME]
        for word in complaint.excerpt.words:
            self._page(word, name).remove(word, mark)
            case = self._cases.find("emerging", word_subject(word, name))
            if case and (short in case.marks or case.alert.observed_count > len(case.marks)):
                case.marks = [other for other in case.marks if other != short]
                self._count(case, -1, self.scopes.open(name))
                self._cases.note(case, news=False)
                self._weakened.append(case)

    def weigh_withdrawals(self) -> None:
        while self._weakened:
            case = self._weakened.pop()
            if case.alert.observed_count <= LEAST_USES // 2 and case.alert.id in self._cases.open:
                self.end(case, "withdrawn", self._cases.now)

    def end(self, case: Case, reason: Reason, time: int) -> None:
        name = _scope_name(case)
        self._open[name].remove(case)
        if not self._open[name]:
            del self._open[name]
        self._cases.resolve(case, reason, time)

    def _page(self, word: str, name: str) -> Page:
        return self.pages.open(page_of(word) + name)

    def _count(self, case: Case, change: int, scope: Scope) -> None:
        word, name = case.alert.words[0], _scope_name(case)
        reviews = scope.reviews - self._page(word, name).starts.get(word, 0)
        observe(case.alert, case.alert.observed_count + change, reviews)

    def _raise(self, rises: list[tuple[float, int, str]], name: str, scope: Scope) -> None:
        cases, (_, uses, word) = self._cases, rises[0]
        page = self._page(word, name)
        last = page.last_uses(word)[-uses:]
        if not last:  # It made room for a later word of this same review.
            return
        marks, before = sorted(mark for _, mark in last), last[0][0] - 1
        earlier = page.count(word) - uses
        history = before - max(page.starts.get(word, 0), scope.start)
        page.restart(word, uses)
        # The same reviews make several words new, and are one alert.
        if any(
            case.alert.words[0] == word or 3 * len({*marks} & {*case.marks}) >= uses
            for case in self._open.get(name, ())
        ):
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
        case = cases.create("emerging", word_subject(word, name), about, marks[0], marks[-1])
        case.alert.words = [w for surprise, _, w in rises if surprise >= _COMPANION][:_MOST_WORDS]
        self._open.setdefault(name, []).append(case)
        observe(case.alert, uses, scope.reviews - before)
        expect(case.alert, earlier, history)
        cases.note(case, marks)
        follow_lead(cases, case)
        cases.publish(case)


def _scope_name(case: Case) -> str:
    return case.subject.removeprefix(word_subject(case.alert.words[0], ""))
