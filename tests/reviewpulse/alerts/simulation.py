"""Seeded shops whose true complaint rates are known, and the score of their alerts."""

import random
import zlib
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec

from reviewpulse import Review
from reviewpulse.alerts.engine import AlertEngine
from reviewpulse.alerts.messages import Message, by_shard
from reviewpulse.alerts.open_alerts import AlertUpdate
from reviewpulse.alerts.publisher import AlertPublisher
from reviewpulse.alerts.replay import AlertReplay
from reviewpulse.counting.ledger import Ledger
from reviewpulse.counting.versions import TimePolicy
from reviewpulse.epoch import DAY, MINUTE, milliseconds
from reviewpulse.records.alert import Handling
from tests.integration.scripted import scripted_result

START = datetime(2024, 1, 1, tzinfo=UTC)
SCRIPTED_TEXTS = (["battery=0.5"], ["battery=-0.5"])


@dataclass
class Shop:
    """Each product has `history` votes at its usual rate, then `after` more at its later one."""

    products: int
    history: int
    after: int = 30
    usual: float = 0.08
    shifted: int = 0
    """How many of the products rise to `risen`."""
    risen: float = 0.4
    a_day: float = 24
    spread: float | None = None
    """If given, usual rates differ between products, by a Beta law of this strength."""
    category: str | None = "phone"
    seed: int = 1

    def reviews(self, texts=SCRIPTED_TEXTS):
        """Product by product, so not in order of time. Each review is one vote."""
        choose, reviews, self.later = random.Random(self.seed), [], {}
        for number in range(self.products):
            product, time, rate = f"p{number}", START, self.usual
            if self.spread:
                rate = choose.betavariate(rate * self.spread, (1 - rate) * self.spread)
            for index in range(self.history + self.after):
                time += timedelta(days=choose.expovariate(self.a_day))
                if number < self.shifted and index >= self.history:
                    rate = self.risen
                    self.later.setdefault(product, []).append(time.replace(microsecond=0))
                text = choose.choice(texts[choose.random() < rate])
                place = {"product_id": product, "timestamp": time, "category": self.category}
                reviews.append(Review(text=text, id=f"{product}-{index}", **place))
        return reviews

    def score(self, alerts):
        """The false wakings, the steady reviews, and how many reviews each caught shift took."""
        false, delays = 0, {}
        for alert in alerts:
            if alert.revision:
                continue
            if alert.product_id is None:
                false += alert.wake and not self.shifted
            elif votes := bisect_right(self.later.get(alert.product_id, []), alert.timestamp):
                delays.setdefault(alert.product_id, votes)
            else:
                false += alert.wake
        steady = self.products * (self.history + self.after) - self.shifted * self.after
        return false, steady, list(delays.values())


@dataclass
class Market:
    """Steady products whose reviews have ratings, attributes and several aspects each.

    Weekends bring twice the reviews, and every fifth week a sale brings eight times as many.
    They are dated only to the day. Products differ in how often they have each problem.
    """

    products: int
    days: int
    a_day: float
    seed: int = 1

    def reviews(self):
        choose, reviews = random.Random(self.seed), []
        for product in range(self.products):
            mentioned = [choose.uniform(0.3, 1.7) * 0.6 / (rank + 1) for rank in range(12)]
            bad = [choose.betavariate(2, 14) if group % 4 < 3 else 1 for group in range(12)]
            mentioned = [
                rate * (0.3 if b == 1 else 1) for rate, b in zip(mentioned, bad, strict=True)
            ]
            for day in range(self.days):
                volume = self.a_day * (2 if day % 7 > 4 else 1) * (8 if day % 35 > 32 else 1)
                for _ in range(int(choose.uniform(0, 2 * volume) + 0.5)):
                    words = [
                        f"g{group}/p{group}x{int(choose.expovariate(0.6))}=-1"
                        if choose.random() < bad[group]
                        else f"g{group}=1"
                        for group in range(12)
                        if choose.random() < mentioned[group]
                    ]
                    text = " ".join(words) or "overall=1"
                    rating = max(1, choose.choice([5, 5, 5, 4]) - 2 * text.count("=-"))
                    attributes = {"region": choose.choice("AAABBC"), "version": f"1.{day // 30}"}
                    facts = {"product_id": f"p{product}", "category": "phone", "rating": rating}
                    facts |= {"timestamp": START + timedelta(day), "attributes": attributes}
                    reviews.append(Review(text=text, id=str(len(reviews)), **facts))
        return reviews


def rehearse(reviews, **options):
    """What `aggregate --alerts` gives for scripted reviews."""
    replay = AlertReplay(**options)
    results = [result_of(review) for review in reviews]
    replay.add(reviews, results, [complaint(review) for review in reviews])
    return list(replay.alerts())


def result_of(review):
    """The whole text is one clause."""
    result = scripted_result(review)
    for mention in result.mentions:
        mention.clause_span = 0, len(review.text)
    return result


def complaint(review):
    return [word for word in review.text.split() if "=" not in word] if "=-" in review.text else []


class Stream:
    """The ledger, engines and publisher as workers run them, on a clock that the test moves."""

    def __init__(self, now=START, restarts=False, engines=3):
        self.now, self.events = now, []
        self.model = "scripted"
        self.states, self.published = [{} for _ in range(engines)], {}
        self._restarts = restarts
        self._ledger = Ledger({})
        self.restart()

    def restart(self):
        self.publisher = AlertPublisher(self.published, sorted(self.published.items()))
        self.engines = [
            AlertEngine(state, sorted(state.items()), engines=len(self.states))
            for state in self.states
        ]

    def send(self, reviews, arrived=None, handlings=()):
        """One batch, which reached Kafka at `arrived` or just now. Returns its events."""
        now = milliseconds(self.now)
        time_policy, versions = TimePolicy(now, MINUTE, 90 * DAY), []
        for review in reviews:
            result = result_of(review)
            result.model = self.model
            reached = milliseconds(arrived(review)) if arrived else now
            versions.append(
                (review.id, time_policy.version_of(review, result, 0, reached, complaint(review)))
            )
        self._ledger.record(versions)
        if self._restarts:
            self.restart()
        return self.run(self._ledger.take_review_changes(), handlings)

    def run(self, review_changes, handlings=()):
        """Until no message is on its way."""
        now, before, due = milliseconds(self.now), len(self.events), range(len(self.engines))
        changes, inboxes = by_shard(review_changes, self._shard), defaultdict(list)
        while due:
            updates, mail, sent = [], [], defaultdict(list)
            for shard in due:
                messages = _carried(inboxes[shard], Message)
                output = self.engines[shard].take(changes.pop(shard, ()), messages, now)
                updates, mail = updates + output.updates, mail + output.mail
                for other in {*range(len(self.engines))} - {shard} if output.changes else ():
                    sent[other] += output.changes
            events, more = self.publisher.take(_carried(updates, AlertUpdate), handlings, now)
            self.events += events
            for name, message in mail + more:
                sent[self._shard(name)].append(message)
            inboxes, due, handlings = sent, sorted(sent), ()
        return self.events[before:]

    def _shard(self, name):
        return zlib.crc32(name.encode()) % len(self.engines)

    def live(self, reviews, lateness=timedelta(0)):
        """One at a time, each at its own time."""
        before = len(self.events)
        for review in reviews:
            self.now = max(self.now, (review.timestamp or self.now) + lateness)
            self.send([review])
        return self.events[before:]

    def handle(self, alert, action, **span):
        until = self.now + timedelta(**span) if span else None
        handling = Handling(alert=alert.id, action=action, timestamp=self.now, until=until)
        return self.send([], handlings=[handling])

    def wait(self, **span):
        self.now += timedelta(**span)
        return self.send([])

    def expire(self):
        """A sweep of all the state, with a retention of 90 days."""
        now = milliseconds(self.now)
        for engine, state in zip(self.engines, self.states, strict=True):
            engine.expire(sorted(state.items()), now - 90 * DAY, now)
        self.run([])

    def stored(self):
        return b"".join(value for one in (*self.states, self.published) for value in one.values())


def _carried(items, kind):
    """As a queue would."""
    return items and msgspec.msgpack.decode(msgspec.msgpack.encode(items), type=list[kind])
