"""New problems: words of complaint that a category has hardly seen, and now sees often."""

import re
from collections import Counter
from functools import lru_cache
from math import log
from typing import NamedTuple

import msgspec

from reviewpulse.alerts.complaints import Complaint, Complaints
from reviewpulse.alerts.diagnosis import Finding
from reviewpulse.alerts.figures import share
from reviewpulse.alerts.open_alerts import OpenSignal
from reviewpulse.alerts.review_keys import TIME, ReviewKey, moment_of
from reviewpulse.alerts.traits import WORD, SeenReview
from reviewpulse.alerts.word_counts import (
    KEPT,
    LEAST_USES,
    MOST_USUAL,
    USE,
    WordPage,
    WordRise,
    page_of,
    span_of,
    use_at,
)
from reviewpulse.epoch import DAY
from reviewpulse.records.alert import FALSE_ALERTS_PER_MILLION, Signal
from reviewpulse.records.result import OTHER
from reviewpulse.state.base import State
from reviewpulse.state.keys import AlertKeys
from reviewpulse.state.tables import CachedTable, Table

_SURPRISE = 17.0
"""Chance passes it once in 24 million tries, and a complaint is a few tries."""
_MOSTLY = 0.6
_ALIKE = 0.15
_TOKEN = re.compile(r"[a-z]+|[^\W\d]")


class WordScope(msgspec.Struct, array_like=True, gc=False):
    """One category in one language. Its clock is its count of reviews, so any volume works."""

    seen: int = 0
    reviews: int = 0
    models: list[str] = []
    start: int = 0
    """The count at which a reading was new. Another may find other words in the same text."""


_SCOPES = Table(AlertKeys.WORD_SCOPE, WordScope)
_PAGES = Table(AlertKeys.WORD_PAGE, WordPage)


class NewWord(NamedTuple):
    """A word that has emerged, and the complaints that use it, the most typical first."""

    signal: OpenSignal
    complaints: dict[ReviewKey, Complaint]
    product_id: str | None
    """The product that most of them are about, if there is one."""

    def finding(self) -> Finding:
        return Finding([self.signal], list(self.complaints), {}, [], False)


class EmergingDetector:
    """Finds a word that was rare in a category's complaints and has become common."""

    def __init__(self, state: State, complaints: Complaints, false_alerts: float) -> None:
        self.scopes = CachedTable(state, _SCOPES)
        self.pages = CachedTable(state, _PAGES, room=6000)
        self._complaints = complaints
        self._needed = _SURPRISE + log(FALSE_ALERTS_PER_MILLION / false_alerts)
        # Spares the look-up of about half of all words.
        self._familiar = lru_cache(maxsize=256)(lambda _: set[str]())
        self._familiar_until = 0

    def add(self, name: str, review: SeenReview, now: int) -> NewWord | None:
        """Takes every review, since those without words are what the rates are taken over.

        Words are counted for each language and category, which `name` joins with a space.
        """
        scope = self.scopes.open(name)
        if review.reading not in scope.models:
            # Two are kept, since workers swap one after another.
            scope.models, scope.start = [review.reading, *scope.models[:1]], scope.reviews
        scope.seen = now
        place = scope.reviews = scope.reviews + 1
        if not review.words:
            return None
        if now >= self._familiar_until:
            # A page that is never opened expires, and its common words would be new again.
            self._familiar.cache_clear()
            self._familiar_until = now + DAY
        use, common = use_at(place, review.key), MOST_USUAL * place + LEAST_USES
        familiar, open_page, rises = self._familiar(name), self.pages.open, []
        for word in review.words:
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
            elif not review.live:
                page.earlier[word] = earlier + 1
            else:
                uses = page.uses.get(word, b"") + use
                if len(uses) > KEPT:
                    uses, page.earlier[word] = uses[USE:], earlier + 1
                page.uses[word] = uses
                # Most words are used no more often of late than before.
                if (count := len(uses) // USE) >= LEAST_USES and (
                    span_of(uses, LEAST_USES, place) * (earlier + count) <= 2 * place
                ):
                    rises.append(page.rise(word, scope.start, place))
        if rises and max(rises).surprise >= self._needed:
            return self._new_word(max(rises), name, scope, review.reading)
        return None

    def withdraw(self, name: str, review: SeenReview) -> None:
        for word in review.words:
            self.pages.open(page_of(word) + name).remove(word, review.key)

    def _new_word(
        self, rise: WordRise, name: str, scope: WordScope, reading: str
    ) -> NewWord | None:
        _, uses, word = rise
        page = self.pages.open(page_of(word) + name)
        last = page.last_uses(word)[-uses:]
        found = {key: one for _, key in last if (one := self._complaints.get(key))}
        if len(found) < LEAST_USES:  # It made room for a later word of this same review.
            return None
        clauses = {key: one.clause_with(word) or (0, 0) for key, one in found.items()}
        remarks = [found[key].excerpt.complaint_near(span[0]) for key, span in clauses.items()]
        group, _ = Counter(one.group if one else OTHER for one in remarks).most_common(1)[0]
        problems = Counter(one.problem for one in remarks if one and one.problem)
        texts = {key: found[key].excerpt.text[slice(*span)] for key, span in clauses.items()}
        likeness = _likeness(texts, word)
        # A word can come into use in complaints that have nothing else in common, as the name of
        # a new phone does.
        agreeing = max(0, *problems.values(), sum(one.names(word) for one in found.values()))
        if agreeing < _MOSTLY * uses and max(likeness.values()) < _ALIKE:
            return None
        before, earlier = last[0].place - 1, page.count(word) - uses
        history = before - max(page.starts.get(word, 0), scope.start)
        page.restart(word, uses)
        shown = Signal(
            measure="phrase",
            group=group,
            name=word,
            name_zh=word,
            since=moment_of(min(found)),
            count=uses,
            total=scope.reviews - before,
            usual_rate=share(earlier, history),
            usual_count=earlier,
            usual_total=history,
        )
        signal = OpenSignal(WORD + word, "", reading, shown, min(found)[:TIME])
        product_id, count = Counter(one.product_id for one in found.values()).most_common(1)[0]
        ranked = {key: found[key] for key in sorted(found, key=lambda key: -likeness[key])}
        return NewWord(signal, ranked, product_id if count >= _MOSTLY * uses else None)


def _likeness(texts: dict[ReviewKey, str], word: str) -> dict[ReviewKey, float]:
    """How much each clause shares with the others, on average, besides the word itself."""
    parts = {key: {*_TOKEN.findall(text.lower().replace(word, " "))} for key, text in texts.items()}
    return {
        key: sum(
            len(own & other) / (len(own | other) or 1)
            for other in parts.values()
            if other is not own
        )
        / (len(parts) - 1)
        for key, own in parts.items()
    }
