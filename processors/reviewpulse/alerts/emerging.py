"""Words of complaint that a category has hardly seen, and now sees often."""

from collections import Counter
from functools import lru_cache

import msgspec

from reviewpulse.alerts.complaints import Complaint
from reviewpulse.alerts.leads import follow_lead
from reviewpulse.alerts.open_alerts import (
    About,
    OpenAlert,
    OpenAlerts,
    expect,
    observe,
    word_subject,
)
from reviewpulse.alerts.review_keys import NAME, ReviewKey, is_live
from reviewpulse.alerts.word_counts import (
    KEPT,
    LEAST_USES,
    MOST_USUAL,
    USE,
    WordPage,
    WordRise,
    page_of,
    use_at,
)
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import Reason
from reviewpulse.records.result import OTHER
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import CachedTable, Table

_SURPRISE = 17.0
"""Chance passes it once in 24 million tries, and a complaint is a few tries."""
_COMPANION = 8.0
"""Enough for another word of the same review to be named in the alert."""
_MOST_WORDS = 5


class WordScope(msgspec.Struct, array_like=True, gc=False):
    """One category in one language. Its clock is its count of reviews, so any volume works."""

    seen: int = 0
    reviews: int = 0
    models: list[str] = []
    start: int = 0
    """The count at which a model was new. Another model may find other words in the same text."""


_SCOPES = Table(AlertKeys.WORD_SCOPE, WordScope)
_PAGES = Table(AlertKeys.WORD_PAGE, WordPage)


class EmergingDetector:
    """Opens an alert when a word that was rare in a category's complaints becomes common."""

    def __init__(self, state: State, open_alerts: OpenAlerts) -> None:
        self.scopes = CachedTable(state, _SCOPES)
        self.pages = CachedTable(state, _PAGES, room=6000)
        self._open_alerts = open_alerts
        # Spares the look-up of about half of all words.
        self._familiar = lru_cache(maxsize=256)(lambda _: set[str]())
        self._familiar_until = 0
        self._weakened: list[OpenAlert] = []
        self._open: dict[str, list[OpenAlert]] = {}
        for open_alert in open_alerts.open.values():
            if open_alert.alert.kind == "emerging":
                self._open.setdefault(_scope_name(open_alert), []).append(open_alert)

    def add(self, complaint: Complaint, review_key: ReviewKey) -> None:
        """Takes every review, since those without words are what the rates are taken over."""
        excerpt, now = complaint.excerpt, self._open_alerts.now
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
        live, use, common = (
            is_live(review_key),
            use_at(place, review_key),
            MOST_USUAL * place + LEAST_USES,
        )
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
                page.mark_common(word)
                familiar.add(word)
            elif not live:
                page.earlier[word] = earlier + 1
            else:
                uses = page.uses.get(word, b"") + use
                if len(uses) > KEPT:
                    uses, page.earlier[word] = uses[USE:], earlier + 1
                page.uses[word] = uses
                if len(uses) >= LEAST_USES * USE:
                    rises.append(page.rise(word, scope.start, place))
        for open_alert in self._open.get(name, ()):
            if live and open_alert.alert.words[0] in excerpt.words:
                self._count(open_alert, 1, scope)
                self._open_alerts.note(open_alert, [review_key])
        if rises and max(rises).surprise >= _SURPRISE:
            self._raise(sorted(rises, reverse=True), name, scope)

    def withdraw(self, complaint: Complaint, review_key: ReviewKey) -> None:
        name, short = complaint.scope, review_key[:NAME]
        for word in complaint.excerpt.words:
            self._page(word, name).remove(word, review_key)
            open_alert = self._open_alerts.find("emerging", word_subject(word, name))
            if open_alert and (
                short in open_alert.review_keys
                or open_alert.alert.observed_count > len(open_alert.review_keys)
            ):
                open_alert.review_keys = [
                    other for other in open_alert.review_keys if other != short
                ]
                self._count(open_alert, -1, self.scopes.open(name))
                self._open_alerts.note(open_alert, news=False)
                self._weakened.append(open_alert)

    def weigh_withdrawals(self) -> None:
        while self._weakened:
            open_alert = self._weakened.pop()
            if (
                open_alert.alert.observed_count <= LEAST_USES // 2
                and open_alert.alert.id in self._open_alerts.open
            ):
                self.end(open_alert, "withdrawn", self._open_alerts.now)

    def end(self, open_alert: OpenAlert, reason: Reason, time: int) -> None:
        name = _scope_name(open_alert)
        self._open[name].remove(open_alert)
        if not self._open[name]:
            del self._open[name]
        self._open_alerts.resolve(open_alert, reason, time)

    def _page(self, word: str, name: str) -> WordPage:
        return self.pages.open(page_of(word) + name)

    def _count(self, open_alert: OpenAlert, change: int, scope: WordScope) -> None:
        word, name = open_alert.alert.words[0], _scope_name(open_alert)
        reviews = scope.reviews - self._page(word, name).starts.get(word, 0)
        observe(open_alert.alert, open_alert.alert.observed_count + change, reviews)

    def _raise(self, rises: list[WordRise], name: str, scope: WordScope) -> None:
        open_alerts, (_, uses, word) = self._open_alerts, rises[0]
        page = self._page(word, name)
        last = page.last_uses(word)[-uses:]
        if not last:  # It made room for a later word of this same review.
            return
        review_keys, before = sorted(review_key for _, review_key in last), last[0].place - 1
        earlier = page.count(word) - uses
        history = before - max(page.starts.get(word, 0), scope.start)
        page.restart(word, uses)
        # The same reviews make several words new, and are one alert.
        if any(
            open_alert.alert.words[0] == word
            or 3 * len({*review_keys} & {*open_alert.review_keys}) >= uses
            for open_alert in self._open.get(name, ())
        ):
            return
        complaints = [
            found for review_key in review_keys if (found := open_alerts.complaints.get(review_key))
        ]
        products = {complaint.product_id for complaint in complaints}
        excerpts = [complaint.excerpt for complaint in complaints]
        groups = Counter(one.group_near(one.text.lower().find(word)) for one in excerpts)
        about = About(
            products.pop() if len(products) == 1 else None,
            name.partition(" ")[2],
            next((group for group, _ in groups.most_common() if group), OTHER),
        )
        open_alert = open_alerts.create(
            "emerging", word_subject(word, name), about, review_keys[0], review_keys[-1]
        )
        open_alert.alert.words = [w for surprise, _, w in rises if surprise >= _COMPANION][
            :_MOST_WORDS
        ]
        self._open.setdefault(name, []).append(open_alert)
        observe(open_alert.alert, uses, scope.reviews - before)
        expect(open_alert.alert, earlier, history)
        open_alerts.note(open_alert, review_keys)
        follow_lead(open_alerts, open_alert)
        open_alerts.publish(open_alert)


def _scope_name(open_alert: OpenAlert) -> str:
    return open_alert.subject.removeprefix(word_subject(open_alert.alert.words[0], ""))
